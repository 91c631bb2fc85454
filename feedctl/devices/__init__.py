"""One file a device, and the Modbus bus that they share."""

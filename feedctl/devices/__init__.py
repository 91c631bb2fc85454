"""The device drivers, each in its own file, and the Modbus bus that they share."""

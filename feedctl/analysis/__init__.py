"""Tables, fits and charts. Imported on demand, never by the control loop."""

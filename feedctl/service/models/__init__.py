"""Which model file each tank runs, and whether it is active there."""

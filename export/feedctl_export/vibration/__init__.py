"""The vibration forecaster."""

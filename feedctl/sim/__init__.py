"""Simulated tanks, and virtual devices that speak the real wire protocols."""

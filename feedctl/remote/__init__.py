"""Thin adapters over the service's commands and events."""

"""The broker: availability, state, meals and alarms out; requests and water readings in."""

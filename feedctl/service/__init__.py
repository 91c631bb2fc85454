"""The asyncio daemon: one supervised task a tank, its commands and its events."""

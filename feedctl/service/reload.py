"""What a reload has to touch."""

from contextlib import suppress
from pathlib import Path

from feedctl.config import Config

# The keys of a tank that the buses, the roster or the broker's subscribers depend on.
SHARED = {
    **dict.fromkeys(("vibration", "watch_only", "loop", "probes", "renamed_from"), True),
    "feeder": {"driver", "port", "address", "channel", "baud", "reply_ms"},
}


def shared_part(config: Config) -> object:
    """While this stays the same, each tank can take its new settings without disturbing the others."""
    sections = {name: value for name, value in config if name in Config.model_fields and name != "tanks"}
    tanks = {name: tank.model_dump(include=SHARED) for name, tank in config.tanks.items()}  # type: ignore[arg-type]
    files = {}  # a token, a password or a certificate is read only as the farm starts
    for key, value in (*config.page, *(config.mqtt or ())):
        if isinstance(value, Path):
            with suppress(OSError):
                files[key] = value.stat().st_ctime_ns
    return sections, tanks, files

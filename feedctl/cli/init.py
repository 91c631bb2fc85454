"""`feedctl init`."""

from pathlib import Path
from typing import Annotated

import typer

from feedctl.cli.common import DEFAULT_CONFIG, ConfigOption
from feedctl.errors import FeedctlError


def init(
    port: Annotated[
        list[str] | None, typer.Option(help="A port to look on; else every serial adapter.")
    ] = None,
    config: ConfigOption = DEFAULT_CONFIG,
) -> None:
    """Find the devices, ask about the fish, and write a config."""
    from feedctl.cli.init_steps import find_devices, interview
    from feedctl.config import load_config

    if config.exists():
        raise FeedctlError(f"{config} exists; edit it, or pass --config with a new name")
    config.parent.mkdir(parents=True, exist_ok=True)
    found = find_devices(port or sorted(map(str, Path("/dev/serial/by-path").glob("*"))))
    config.write_text(interview(found, own_state_dir=config != DEFAULT_CONFIG), "utf-8")
    load_config(config)
    print(f"Wrote {config}. Next: `feedctl calibrate feeder TANK`, then `feedctl check`.")

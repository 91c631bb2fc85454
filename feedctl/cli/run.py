"""`feedctl run`, which wires the daemon together, and `feedctl halt`."""

from pathlib import Path
from typing import TYPE_CHECKING

from feedctl.cli.common import DEFAULT_CONFIG, ConfigOption
from feedctl.errors import FeedctlError

if TYPE_CHECKING:
    from feedctl.config import Config


def run(config: ConfigOption = DEFAULT_CONFIG) -> None:
    """Run the daemon. SIGHUP applies a new config between meals."""
    import asyncio
    import os
    import sys

    from feedctl.cli.logs import set_up_logs
    from feedctl.config import load_config
    from feedctl.store.files import become_owner_of

    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    loaded = load_config(config)
    become_owner_of(loaded.state_dir)
    os.umask(0o007)
    sys.setswitchinterval(0.001)  # so that a busy thread cannot hold a tick up for the usual 5 ms
    set_up_logs()
    asyncio.run(_serve(config, loaded))


async def _serve(path: Path, config: "Config") -> None:
    import asyncio
    import gc
    import signal

    from feedctl.config import load_config
    from feedctl.remote.fronts import FRONTS
    from feedctl.service.daemon import Daemon
    from feedctl.service.host import Host

    daemon = Daemon(config, Host(), FRONTS)
    loop = asyncio.get_running_loop()
    loop.add_signal_handler(signal.SIGTERM, daemon.stop)
    loop.add_signal_handler(signal.SIGINT, daemon.stop)
    loop.add_signal_handler(signal.SIGHUP, daemon.reload, lambda: load_config(path))
    gc.freeze()  # a full collection over all the imported modules would make a tick late
    await daemon.run()


def halt(config: ConfigOption = DEFAULT_CONFIG) -> None:
    """Stop every feeder directly. For when the daemon is down; systemd runs it after each exit."""
    import asyncio

    from feedctl.config import load_config
    from feedctl.devices.wiring import halt_feeders

    problems = asyncio.run(halt_feeders(load_config(config)))
    for tank, problem in problems.items():
        print(f"{tank}: " + (f"not confirmed, because {problem}" if problem else "stopped"))
    if unsure := [tank for tank, problem in problems.items() if problem]:
        raise FeedctlError(
            f"if the daemon is running, use `feedctl stop`; if a screw turns, cut the power of {', '.join(unsure)}"
        )

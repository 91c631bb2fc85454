"""`feedctl run`, which wires the daemon together, and `feedctl halt`."""

import sys
from contextlib import suppress
from typing import TYPE_CHECKING

from feedctl.cli.common import DEFAULT_CONFIG, ConfigOption
from feedctl.errors import FeedctlError

if TYPE_CHECKING:
    from pathlib import Path

    from feedctl.config import Config
    from feedctl.service.daemon import Daemon

DAEMON_WAIT_S = 3.0  # a frozen daemon must not hold `halt` up


def run(config: ConfigOption = DEFAULT_CONFIG) -> None:
    """Run the daemon. SIGHUP applies a new config between meals."""
    import asyncio
    import os
    import signal

    signal.signal(signal.SIGHUP, signal.SIG_IGN)  # until the daemon can take one; it would end the process
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

    from feedctl.cli.logs import set_up_logs
    from feedctl.remote.adapters import ADAPTERS
    from feedctl.service.daemon import Daemon
    from feedctl.service.host import Host
    from feedctl.store.files import become_owner_of

    daemon = Daemon.from_file(config, Host(), ADAPTERS)
    become_owner_of(daemon.state_dir)
    os.umask(0o007)
    sys.setswitchinterval(0.001)  # so that a busy thread cannot hold a tick up for the usual 5 ms
    set_up_logs()
    asyncio.run(_serve(daemon))


async def _serve(daemon: "Daemon") -> None:
    import asyncio
    import gc
    import signal

    loop = asyncio.get_running_loop()
    loop.add_signal_handler(signal.SIGTERM, daemon.stop)
    loop.add_signal_handler(signal.SIGINT, daemon.stop)
    loop.add_signal_handler(signal.SIGHUP, daemon.reload)
    gc.freeze()  # a full collection over all the imported modules would make a tick late
    await daemon.run()


def halt(config: ConfigOption = DEFAULT_CONFIG) -> None:
    """Stop every feeder, directly if the daemon is down. systemd runs it after each exit."""
    import asyncio

    from feedctl.cli.client import ask

    with suppress(FeedctlError, OSError):  # a daemon that answers has the ports
        stopped = ask(config, "stop", wait_s=DAEMON_WAIT_S)["stopped"]
        print(f"The daemon is running, and has stopped {', '.join(stopped) or 'its idle feeders'}.")
        return

    from feedctl.service.wiring import halt_feeders

    problems: dict[str, str | None] = {}
    for one in _configs_to_halt(config):
        for tank, problem in asyncio.run(halt_feeders(one)).items():
            problems[tank] = problems.get(tank) or problem
    for tank, problem in problems.items():
        print(f"{tank}: " + (f"not confirmed, because {problem}" if problem else "stopped"))
    if unsure := [tank for tank, problem in problems.items() if problem]:
        raise FeedctlError(
            f"if the daemon is running, use `feedctl stop`; if a screw turns, cut the power of {', '.join(unsure)}"
        )


def _configs_to_halt(path: "Path") -> list["Config"]:
    """The config that last ran comes first, since a half-edited file may be valid yet lack the running feeder."""
    from feedctl.store.last_good import ConfigFile

    file = ConfigFile(path)
    config, _ = file.load_or_last_good()
    last = file.last_good() or config
    before, now = ([(tank.feeder, tank.watch_only) for tank in one.tanks.values()] for one in (last, config))
    return [config] if all(feeder in now for feeder in before) else [last, config]

"""Sends a command to the daemon. Imports next to nothing, so that `stop` is quick on a slow board."""

import http.client
import json
import socket
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

from feedctl.cli.common import DEFAULT_CONFIG, spare_cpu
from feedctl.errors import DoubtError, FeedctlError
from feedctl.places import default_state_dir, last_state_dir, socket_path, state_dir_of

WhenDown = Literal["refuse", "ledger", "devices"]


class NoDaemonError(FeedctlError):
    pass


def ask(
    config: Path, verb: str, when_down: WhenDown = "refuse", wait_s: float = 30, **arguments: object
) -> Any:
    """With the daemon down, some commands run in this process instead: on the ledger, or the devices too."""
    given = {name: value for name, value in arguments.items() if value is not None}
    connection = http.client.HTTPConnection("feedctl")
    try:
        connection.sock = _connect(config, wait_s)
    except NoDaemonError:
        if when_down == "refuse":
            raise
        return _run_here(config, verb, given, devices=when_down == "devices")
    with connection.sock:
        try:
            connection.request("POST", f"/{verb}", json.dumps(given))
            response = connection.getresponse()
            reply = json.load(response)
        except (OSError, http.client.HTTPException, ValueError):
            raise FeedctlError("the daemon gave no answer; see `journalctl -u feedctl`") from None
    if response.status != http.client.OK:
        raise (DoubtError if reply.get("doubt") else FeedctlError)(reply["error"])
    return reply


def dispense(config: Path, tank: str, seconds: float, speed: int | None, rate_g_s: float | None) -> Any:
    """Answers once the run has ended."""
    from feedctl.control.guard import MEAL_LIMIT_S

    run = {"seconds": seconds, "speed": speed, "rate_g_s": rate_g_s}
    return ask(config, "dispense", "devices", MEAL_LIMIT_S + 60, tank=tank, **run)


def _connect(config: Path, wait_s: float) -> socket.socket:
    for state_dir in (folders := _state_dirs(config)):
        with (
            socket.socket(socket.AF_UNIX) as attempt,
            suppress(FileNotFoundError, NotADirectoryError, ConnectionRefusedError),
        ):
            attempt.settimeout(wait_s)
            try:
                with socket_path(state_dir) as path:
                    attempt.connect(path)
            except PermissionError:
                raise FeedctlError(
                    f"no permission for {state_dir}; use sudo, or join the group feedctl"
                ) from None
            return attempt.dup()
    raise NoDaemonError(f"the daemon is not running on {folders[-1]}; start the service, or `feedctl run`")


def _state_dirs(config: Path) -> list[Path]:
    """Tries the daemon's last state folder first, so that a half-edited config cannot block `stop`."""
    last = last_state_dir(config)
    folders = [last] if last else []
    try:
        return [*folders, state_dir_of(config)]
    except (FeedctlError, OSError):
        if not folders and config != DEFAULT_CONFIG:
            raise
        return folders or [default_state_dir()]


def _run_here(config: Path, verb: str, arguments: dict[str, object], devices: bool) -> Any:
    spare_cpu()

    import asyncio

    from feedctl.cli.logs import set_up_logs
    from feedctl.service.commands import Origin, run_command
    from feedctl.service.daemon import off_duty
    from feedctl.service.host import Host
    from feedctl.store.files import become_owner_of
    from feedctl.store.last_good import ConfigFile

    async def run() -> Any:
        async with off_duty(loaded, Host(), devices) as farm:
            return await run_command(farm, verb, arguments, Origin.BOARD)

    loaded, problem = ConfigFile(config).load_or_last_good()
    if problem:
        print(f"feedctl: using the last good config, because {problem}", file=sys.stderr)
    set_up_logs("error")
    become_owner_of(loaded.state_dir)
    return json.loads(json.dumps(asyncio.run(run())))

"""Sends a command to the daemon. Imports next to nothing, so that `stop` is quick on a slow board."""

import http.client
import json
import socket
from pathlib import Path
from typing import Any, Literal

from feedctl.cli.common import DEFAULT_CONFIG
from feedctl.errors import FeedctlError
from feedctl.places import default_state_dir, socket_path, state_dir_of

WhenDown = Literal["refuse", "ledger", "devices"]


def ask(
    config: Path, verb: str, when_down: WhenDown = "refuse", wait_s: float = 30, **arguments: object
) -> Any:
    """With the daemon down, some commands run in this process instead: on the ledger, or the devices too."""
    state_dir = _state_dir(config, verb)
    given = {name: value for name, value in arguments.items() if value is not None}
    connection = http.client.HTTPConnection("feedctl")
    with socket.socket(socket.AF_UNIX) as connection.sock:
        connection.sock.settimeout(wait_s)
        try:
            with socket_path(state_dir) as path:
                connection.sock.connect(path)
        except (FileNotFoundError, ConnectionRefusedError):
            if when_down == "refuse":
                raise FeedctlError(
                    f"the daemon is not running on {state_dir}; start the service, or `feedctl run`"
                ) from None
            return _run_here(config, verb, given, devices=when_down == "devices")
        except PermissionError:
            raise FeedctlError(
                f"no permission for {state_dir}; use sudo, or join the group feedctl"
            ) from None
        try:
            connection.request("POST", f"/{verb}", json.dumps(given))
            response = connection.getresponse()
            reply = json.load(response)
        except (OSError, http.client.HTTPException, ValueError):
            raise FeedctlError("the daemon gave no answer; see `journalctl -u feedctl`") from None
    if response.status != http.client.OK:
        raise FeedctlError(reply["error"])
    return reply


def _state_dir(config: Path, verb: str) -> Path:
    try:
        return state_dir_of(config)
    except FeedctlError:
        if verb == "stop" and config == DEFAULT_CONFIG:  # a half-typed config must not stand in its way
            return default_state_dir()
        raise


def _run_here(config: Path, verb: str, arguments: dict[str, object], devices: bool) -> Any:
    import asyncio

    from feedctl.cli.logs import set_up_logs
    from feedctl.config import load_config
    from feedctl.service.commands import Reach, run_command
    from feedctl.service.daemon import off_duty
    from feedctl.service.host import Host
    from feedctl.store.files import become_owner_of

    async def run() -> Any:
        async with off_duty(loaded, Host(), devices) as farm:
            return await run_command(farm, verb, arguments, Reach.BOARD)

    loaded = load_config(config)
    set_up_logs("error")
    become_owner_of(loaded.state_dir)
    return json.loads(json.dumps(asyncio.run(run())))

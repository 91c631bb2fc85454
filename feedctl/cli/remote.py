"""Commands that look beyond the board: `feedctl fleet` and `feedctl test-alarm`."""

from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from feedctl.cli.common import (
    DEFAULT_CONFIG,
    ConfigOption,
    JsonOption,
    print_findings,
    print_json,
    print_table,
    to_the_minute,
)
from feedctl.errors import BadValueError

if TYPE_CHECKING:
    from feedctl.config.remote import MqttConfig
    from feedctl.remote.mqtt.fleet import Summary


def test_alarm(config: ConfigOption = DEFAULT_CONFIG, json: JsonOption = False) -> None:
    """Try the webhook, the broker and the heartbeat."""
    from feedctl.config import load_config
    from feedctl.remote.checks import send_test_alarm

    print_findings(send_test_alarm(load_config(config)), json)


def fleet(
    host: Annotated[str | None, typer.Option(help="The broker, in place of the config's.")] = None,
    port: Annotated[int | None, typer.Option(help="1883, or 8883 with TLS.")] = None,
    username: Annotated[str | None, typer.Option(help="One that may read every board.")] = None,
    password_file: Annotated[Path | None, typer.Option(help="A file that holds its password.")] = None,
    tls: Annotated[bool, typer.Option("--tls", help="Use TLS, and trust the system's authorities.")] = False,
    ca_file: Annotated[Path | None, typer.Option(help="Use TLS, and trust this authority.")] = None,
    config: ConfigOption = DEFAULT_CONFIG,
    json: JsonOption = False,
) -> None:
    """Show every board on a broker, the silent ones first. With --host it needs no config."""
    import asyncio

    from feedctl.remote.mqtt.fleet import survey

    given = {"host": host, "port": port, "username": username, "password_file": password_file}
    given |= {"tls": tls, "ca_file": ca_file}
    boards = asyncio.run(survey(_broker(config, {key: value for key, value in given.items() if value})))
    if json:
        print_json([asdict(board) for board in boards])
    elif boards:
        header = ["Board", "Status", "Last heard", "Tanks", "Fed of ration, g", "Alarms"]
        print_table(header, map(_cells, boards))
        print(f"Boards: {len(boards)}. Silent: {sum(board.silent for board in boards)}.")
    else:
        print("No board has been on this broker, or its ACL hides them from this user.")


def _broker(config: Path, given: dict[str, Any]) -> "MqttConfig":
    """The config's password goes only to the config's broker."""
    from pydantic import ValidationError

    from feedctl.config import load_config
    from feedctl.config.fields import first_problem
    from feedctl.config.remote import MqttConfig

    if "username" in given and "password_file" not in given:
        raise BadValueError("--username needs --password-file, a file that holds its password")
    if "host" not in given:
        if not config.exists() or (mqtt := load_config(config).mqtt) is None:
            raise BadValueError(f"{config} names no broker; pass --host, or a config with an [mqtt] section")
        given = mqtt.model_dump(exclude_unset=True) | given
    try:
        return MqttConfig.model_validate(given)
    except ValidationError as error:
        raise BadValueError(first_problem(error)) from None


def _cells(board: "Summary") -> list[str]:
    cells = [
        board.unit,
        board.status.upper() if board.silent else board.status,
        to_the_minute(board.last_heard),
        ", ".join(f"{count} {state}" for state, count in Counter(board.tanks.values()).items()),
        f"{board.fed_today_g:,.0f} of {board.ration_today_g:,.0f}",
        ", ".join(board.alarms),
    ]
    # Anyone on the broker may have written these, and a terminal obeys control characters.
    return ["".join(filter(str.isprintable, cell)) for cell in cells]

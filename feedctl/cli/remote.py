"""Commands that look beyond the board: `feedctl fleet` and `feedctl test-alarm`."""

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
)
from feedctl.errors import BadValueError

if TYPE_CHECKING:
    from feedctl.config.remote import MqttConfig
    from feedctl.remote.mqtt.fleet import Board


def test_alarm(config: ConfigOption = DEFAULT_CONFIG, json: JsonOption = False) -> None:
    """Send a test alarm to the webhook and the broker, and one beat to the heartbeat's address."""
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
    import time

    from feedctl.remote.mqtt.fleet import survey

    given = {"host": host, "port": port, "username": username, "password_file": password_file}
    given |= {"tls": tls, "ca_file": ca_file}
    boards = asyncio.run(survey(_broker(config, {key: value for key, value in given.items() if value})))
    rows = [_summary(unit, board, time.time()) for unit, board in boards.items()]
    rows.sort(key=lambda row: (not row["silent"], not row["alarms"]))
    if json:
        print_json(rows)
    elif rows:
        header = ["Board", "Status", "Last heard", "Tanks", "Fed of ration, g", "Alarms"]
        print_table(header, map(_cells, rows))
        print(f"Boards: {len(rows)}. Silent: {sum(row['silent'] for row in rows)}.")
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


def _summary(unit: str, board: "Board", now_s: float) -> dict[str, Any]:
    tanks, status = board.tanks.values(), board.status(now_s)
    alarms = [
        f"{name}: {kind}" for name, tank in sorted(board.tanks.items()) for kind in tank.alarm_kinds.split()
    ]
    return {
        "unit": unit,
        "status": status,
        "silent": status != "online",
        "last_heard": board.last_heard and board.last_heard.isoformat(timespec="seconds"),
        "tanks": {name: tank.state for name, tank in sorted(board.tanks.items())},
        "fed_today_g": round(sum(tank.fed_today_g for tank in tanks), 1),
        "ration_today_g": round(sum(tank.ration_today_g or 0 for tank in tanks), 1),
        "alarms": board.own.alarm_kinds.split() + alarms,
    }


def _cells(row: dict[str, Any]) -> list[str]:
    from collections import Counter

    cells = [
        row["unit"],
        row["status"].upper() if row["silent"] else row["status"],
        (row["last_heard"] or "")[:16].replace("T", " "),
        ", ".join(f"{count} {state}" for state, count in Counter(row["tanks"].values()).items()),
        f"{row['fed_today_g']:,.0f} of {row['ration_today_g']:,.0f}",
        ", ".join(row["alarms"]),
    ]
    # Anyone on the broker may have written these, and a terminal obeys control characters.
    return ["".join(filter(str.isprintable, cell)) for cell in cells]

"""Options and output that the commands share."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from feedctl.control.findings import Finding, Result
from feedctl.errors import FeedctlError

DEFAULT_CONFIG = Path("/etc/feedctl/feedctl.toml")

ConfigOption = Annotated[
    Path, typer.Option("--config", "-c", envvar="FEEDCTL_CONFIG", help="The config file.")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Tank = Annotated[str, typer.Argument(help="The tank's name in the config.")]
AnyTank = Annotated[str | None, typer.Argument(help="One tank; all of them if none is named.")]
Note = Annotated[str, typer.Option(help="Kept with the record.")]
InstalledOption = Annotated[
    bool, typer.Option("--installed", help="Use the model that the farm, or its --tank, runs.")
]
InstalledTankOption = Annotated[str | None, typer.Option("--tank", help="With --installed.")]


def installed_file(config: Path, model: str, tank: str | None) -> Path:
    from feedctl.config import load_config
    from feedctl.store.models import file_in_use

    farm = load_config(config)
    if tank:
        farm.require_tank(tank)
    return file_in_use(farm.state_dir, model, tank).path


def answer(data: object, as_json: bool, words: str) -> None:
    if as_json:
        print_json(data)
    else:
        print(words)


def print_findings(findings: Sequence[Finding], as_json: bool) -> None:
    """Raises FeedctlError if any of them is a failure."""
    failed = [one.what for one in findings if one.result is Result.FAIL]
    lines = [f"{one.result.upper()}  {one.what}: {one.words} {one.fix}".rstrip() for one in findings]
    answer({"ok": not failed, "checks": [asdict(one) for one in findings]}, as_json, "\n".join(lines))
    if failed:
        raise FeedctlError(f"these checks failed: {', '.join(failed)}")


def print_json(data: object) -> None:
    """Prints a list with one item a line, since indenting years of meals would take 50% more memory."""
    rows = data if isinstance(data, list) else []
    encode = json.JSONEncoder(indent=None if rows else 2, ensure_ascii=False, allow_nan=False).encode
    print("[\n  " + ",\n  ".join(map(encode, rows)) + "\n]" if rows else encode(data))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]], title: str | None = None) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table

    table = Table(*(Column(name, overflow="fold") for name in header), title=title, box=box.SIMPLE_HEAD)
    for row in rows:
        table.add_row(*("" if cell is None else str(cell) for cell in row))
    # Without markup, so that brackets in a user's text stay text.
    Console(markup=False, highlight=False, emoji=False).print(table)

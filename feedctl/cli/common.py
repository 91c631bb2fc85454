"""Options and output that the commands share."""

import gc
import json
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from itertools import islice
from pathlib import Path
from typing import Annotated, Any

import typer

from feedctl.control.findings import Finding, Result
from feedctl.errors import FeedctlError

DEFAULT_CONFIG = Path("/etc/feedctl/feedctl.toml")
MOST_FOLDED_ROWS = 200  # fitting a table to the terminal takes a millisecond a row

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


def spare_cpu() -> None:
    """For a command that reads years of records and then exits. Call it before numpy is imported."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(1_000_000)  # what it makes lives until it ends, so collecting only takes time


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


def to_the_minute(stamp: str | None, year: bool = True) -> str:
    """An ISO time as a person reads it."""
    return (stamp or "")[0 if year else 5 : 16].replace("T", " ")


@contextmanager
def progress_bar(words: str, total: float) -> Iterator[Callable[[float], None]]:
    """Gives a function to call with how much is done. The bar is shown only at a terminal."""
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
        task = progress.add_task(words, total=total)
        yield lambda done: progress.update(task, completed=done)


def print_records(records: Sequence[Mapping[str, Any]], keys: Sequence[str], as_json: bool) -> None:
    """All of each record as JSON, or else a table of these keys, with a mark on any that was undone."""
    if as_json:
        print_json(records)
        return
    header = [key.replace("_", " ") for key in keys]  # so that a narrow terminal folds it between words
    rows = ([one[key] for key in keys] for one in records)
    if any(one.get("undone") for one in records):
        header.append("")
        rows = ([*row, "undone" * one["undone"]] for row, one in zip(rows, records, strict=True))
    print_table(header, rows)


def print_findings(findings: Sequence[Finding], as_json: bool) -> None:
    """Raises FeedctlError if any of them is a failure."""
    failed = [one.what for one in findings if one.result is Result.FAIL]
    lines = [f"{one.result.upper()}  {one.what}: {one.words} {one.fix}".rstrip() for one in findings]
    answer({"ok": not failed, "checks": [asdict(one) for one in findings]}, as_json, "\n".join(lines))
    if failed:
        raise FeedctlError(f"these checks failed: {', '.join(failed)}")


def print_json(data: object) -> None:
    rows = isinstance(data, list)
    encode = json.JSONEncoder(indent=None if rows else 2, ensure_ascii=False, allow_nan=False).encode
    if isinstance(data, list):
        print_json_lines(map(encode, data))
    else:
        print(encode(data))


def print_json_lines(items: Iterator[str]) -> None:
    """Prints a list with a line for each item, as they come."""
    start = "["
    while some := list(islice(items, 1000)):
        sys.stdout.write(f"{start}\n  " + ",\n  ".join(some))
        start = ","
    print("[]" if start == "[" else "\n]")


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]], title: str | None = None) -> None:
    texts = [["" if cell is None else str(cell) for cell in row] for row in rows]
    if len(texts) > MOST_FOLDED_ROWS:
        _print_plain(title, [list(header), *texts])
        return

    from rich import box
    from rich.console import Console
    from rich.table import Column, Table

    table = Table(*(Column(name, overflow="fold") for name in header), title=title, box=box.SIMPLE_HEAD)
    for row in texts:
        table.add_row(*row)
    # Without markup, so that brackets in a user's text stay text.
    Console(markup=False, highlight=False, emoji=False).print(table)


def _print_plain(title: str | None, rows: list[list[str]]) -> None:
    widths = [min(max(map(len, column)), 40) for column in zip(*rows, strict=True)]
    lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
    printable = (
        line if line.isprintable() else "".join(c if c.isprintable() else " " for c in line) for line in lines
    )
    print(*filter(None, [title]), *printable, sep="\n")

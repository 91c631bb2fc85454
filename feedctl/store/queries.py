"""Reads the ledger as plain rows, for sums and listings over more years than would fit in memory as records."""

import sqlite3
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

from feedctl.store.ledger import LEDGER_FILE, reading


def query(
    state_dir: Path, sql: str, *values: object, functions: Mapping[str, Callable[..., Any]] = {}
) -> Iterator[Any]:
    """On a connection of its own, whether or not the daemon is running."""
    path = state_dir / LEDGER_FILE
    if not path.exists():
        return
    # Opening it as a ledger brings its format up to date.
    with reading(state_dir), closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=rw", uri=True)) as db:
        for name, function in functions.items():
            db.create_function(name, -1, function)
        yield from db.execute(sql, values)

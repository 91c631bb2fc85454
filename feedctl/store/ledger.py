"""The ledger: one SQLite file of frozen dataclasses, synced at every commit."""

import secrets
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cache
from importlib import resources
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter

from feedctl.control.alarms import Alarm
from feedctl.control.ration.stock import StockRecord
from feedctl.control.records import MealRecord
from feedctl.control.running_time import Checkpoint
from feedctl.errors import FeedctlError
from feedctl.store.entries import Entry
from feedctl.store.files import (
    is_damage,
    make_state_dir,
    move_rows,
    remove_database,
    replace_durably,
    set_aside,
)

LEDGER_FILE = "ledger.sqlite3"
RESTORED = "_restored"  # the state row that marks a backup, so the daemon recognises one


@dataclass(frozen=True)
class OutboxMessage:
    id: str
    channel: str
    topic: str
    payload: str


@dataclass(frozen=True)
class Transaction:
    id: str
    response: str


@dataclass(frozen=True)
class StateRow:
    id: str
    text: str


Row = MealRecord | Alarm | StockRecord | Entry | OutboxMessage | Transaction | StateRow | Checkpoint
R = TypeVar("R", bound=Row)

TABLES: dict[type, str] = {
    MealRecord: "meals",
    Alarm: "alarms",
    StockRecord: "stock",
    Entry: "entries",
    OutboxMessage: "outbox",
    Transaction: "transactions",
    StateRow: "memos",
    Checkpoint: "checkpoint",
}
_ADAPTERS: dict[type, TypeAdapter[Any]] = {kind: TypeAdapter(kind) for kind in TABLES}


class DamagedLedgerError(FeedctlError):
    pass


def new_id() -> str:
    """Returns a random id, so that no id is reused after a restore or by another board."""
    return secrets.token_hex(6)


def _migrations() -> list[str]:
    files = (resources.files("feedctl.store") / "migrations").iterdir()
    return [file.read_text("utf-8") for file in sorted(files, key=lambda file: file.name)]


@cache
def _upsert(table: str, *columns: str) -> str:
    # Indexed columns never change, and leaving them out spares the card a page for each index.
    updates = ", ".join(f"{name} = :{name}" for name in columns if name not in ("id", "tank"))
    return (
        f"INSERT INTO {table} ({', '.join(columns)}) VALUES (:{', :'.join(columns)}) "
        f"ON CONFLICT (id) DO UPDATE SET {updates}"
    )


class Ledger:
    def __init__(self, path: Path, verify: bool = False) -> None:
        """Opens a ledger that exists, and brings its format up to date."""
        self.path = path
        self._db = sqlite3.connect(f"{path.absolute().as_uri()}?mode=rw", uri=True, check_same_thread=False)
        try:
            self._db.row_factory = sqlite3.Row
            self._db.execute("PRAGMA synchronous = FULL")
            if verify and (verdict := self._db.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
                raise self._damaged(verdict.splitlines()[-1])
            self._migrate()
            self._opened_as = self._files()
        except BaseException as error:
            self._db.close()
            if isinstance(error, sqlite3.Error) and is_damage(error):
                raise self._damaged(str(error)) from error
            raise

    @classmethod
    def create(cls, path: Path, rows: Iterable[Row] = ()) -> None:
        """Creates a ledger under a temporary name first, so a ledger with no tables is always a damaged one."""
        draft = path.with_suffix(".new")
        remove_database(draft)
        with closing(sqlite3.connect(draft)) as db:
            # The pages are small, since a commit is a few small rows.
            db.executescript("PRAGMA page_size = 1024; PRAGMA journal_mode = WAL")
            db.executescript(f"BEGIN; {_migrations()[0]} PRAGMA user_version = 1; COMMIT")
        with closing(cls(draft)) as ledger:
            ledger.write(rows)
        draft.chmod(0o660)
        replace_durably(draft, path)

    def _files(self) -> list[int | None]:
        inodes: list[int | None] = []
        for part in ("", "-wal"):
            try:
                inodes.append(Path(f"{self.path}{part}").stat().st_ino)
            except FileNotFoundError:
                inodes.append(None)
        return inodes

    @property
    def has_gone(self) -> bool:
        """Whether the file was deleted or replaced while open. Writes would still succeed, but be lost at a restart."""
        return self._files() != self._opened_as

    def put_back(self) -> "Ledger":
        """Writes a deleted ledger out again from the open connection, which can still read it, and opens the copy."""
        make_state_dir(self.path.parent)
        draft = self.path.with_suffix(".new")
        remove_database(draft)
        with closing(sqlite3.connect(draft)) as copy:
            self._db.backup(copy)
        draft.chmod(0o660)
        set_aside(self.path, "replaced")
        replace_durably(draft, self.path)
        self.close()
        try:
            return Ledger(self.path)
        except (sqlite3.Error, OSError) as error:
            raise FeedctlError(f"{self.path} cannot be opened again ({error}); start again") from error

    def _damaged(self, why: str) -> DamagedLedgerError:
        return DamagedLedgerError(
            f"{self.path} is damaged ({why}); `feedctl run` sets it aside and starts anew"
        )

    def _migrate(self) -> None:
        migrations = _migrations()
        (version,) = self._db.execute("PRAGMA user_version").fetchone()
        if version == 0:
            raise self._damaged("it is empty")
        if version > len(migrations):
            raise FeedctlError(f"{self.path} was written by a newer feedctl; upgrade to that version")
        for number, script in enumerate(migrations[version:], version + 1):
            self._db.executescript(f"BEGIN IMMEDIATE; {script} PRAGMA user_version = {number}; COMMIT")

    def select(self, kind: type[R], where: str = "1", *values: object, last: int = -1) -> list[R]:
        """Rows in the order in which they were first written; only the `last` so many, if given."""
        query = f"SELECT * FROM {TABLES[kind]} WHERE {where} ORDER BY rowid DESC LIMIT ?"
        validate = _ADAPTERS[kind].validate_python
        return [validate(dict(row)) for row in reversed(self._db.execute(query, (*values, last)).fetchall())]

    def query(self, sql: str, *values: object) -> list[sqlite3.Row]:
        """For totals, where the rows themselves would be too many to read."""
        return self._db.execute(sql, values).fetchall()

    def write(
        self, rows: Iterable[Row], gone: Iterable[Row] = (), moves: Iterable[tuple[str, str]] = ()
    ) -> None:
        """Makes `moves` from one tank's name to another, stores `rows` and deletes `gone`, all or nothing."""
        with self._db:
            for old, new in moves:
                move_rows(self._db, old, new)
                self._db.execute(
                    "UPDATE OR REPLACE memos SET id = :new || substr(id, length(:old) + 1) "
                    "WHERE id = :old OR instr(id, :old || '/') = 1",
                    {"old": old, "new": new},
                )
            for row in rows:
                fields = _ADAPTERS[type(row)].dump_python(row, mode="json")
                self._db.execute(_upsert(TABLES[type(row)], *fields), fields)
            for row in gone:
                self._db.execute(f"DELETE FROM {TABLES[type(row)]} WHERE id = ?", (row.id,))

    def close(self) -> None:
        self._db.close()


@contextmanager
def reading(state_dir: Path) -> Iterator[Ledger]:
    """The ledger on a connection of its own."""
    path = state_dir / LEDGER_FILE
    try:
        with closing(Ledger(path)) as ledger:
            yield ledger
    except sqlite3.Error as error:
        raise FeedctlError(f"{path} cannot be read ({error}); check its permissions and the disk") from error


def read_ledger(state_dir: Path, kind: type[R], where: str = "1", *values: object, last: int = -1) -> list[R]:
    """`Ledger.select` for a command that only reads, whether or not the daemon is running."""
    if not (state_dir / LEDGER_FILE).exists():
        return []
    with reading(state_dir) as ledger:
        return ledger.select(kind, where, *values, last=last)

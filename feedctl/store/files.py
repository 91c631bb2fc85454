"""File operations that hold through a power cut, and the lock on the state folder."""

import fcntl
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import count
from pathlib import Path

from feedctl.errors import FeedctlError

DATABASE_PARTS = ("-wal", "-shm", "")


class StateInUseError(FeedctlError):
    pass


@contextmanager
def opened(path: Path) -> Iterator[int]:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def make_state_dir(state_dir: Path) -> None:
    state_dir.mkdir(parents=True, exist_ok=True, mode=0o770)


@contextmanager
def lock_state(state_dir: Path) -> Iterator[None]:
    """The lock is on the folder itself, so it needs no free space and dies with its process."""
    make_state_dir(state_dir)
    with opened(state_dir) as folder:
        try:
            fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise StateInUseError(
                f"another feedctl is already running on {state_dir}; stop it, or give this one its own state_dir"
            ) from None
        yield


def replace_durably(draft: Path, path: Path) -> None:
    with opened(draft) as file:
        os.fsync(file)
    draft.replace(path)
    with opened(path.parent) as folder:
        os.fsync(folder)


def write_durably(path: Path, text: str, mode: int) -> None:
    """Writes a file safely. If it already holds that text, nothing is written, to spare the SD card."""
    if path.exists() and path.read_bytes() == text.encode():
        return
    draft = path.with_name(f"{path.name}.new")
    draft.unlink(missing_ok=True)
    draft.touch(mode | 0o200)
    draft.write_bytes(text.encode())
    replace_durably(draft, path)


def is_damage(error: sqlite3.Error) -> bool:
    """Whether an error means a damaged file, as opposed to a full, busy or read-only disk."""
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def is_damaged(database: Path) -> bool:
    try:
        with closing(sqlite3.connect(f"{database.absolute().as_uri()}?mode=rw", uri=True)) as db:
            return bool(db.execute("PRAGMA quick_check(1)").fetchone()[0] != "ok")
    except sqlite3.Error as error:
        return is_damage(error)


def move_rows(db: sqlite3.Connection, old: str, new: str) -> None:
    """Moves rows from one tank to another, in every table that has a tank column."""
    query = "SELECT t.name FROM sqlite_master t, pragma_table_info(t.name) c WHERE t.type = 'table' AND c.name = 'tank'"
    for (table,) in db.execute(query).fetchall():
        db.execute(f"UPDATE OR REPLACE {table} SET tank = ? WHERE tank = ?", (new, old))


def remove_database(path: Path) -> None:
    for part in DATABASE_PARTS:
        Path(f"{path}{part}").unlink(missing_ok=True)


def set_aside(path: Path, label: str) -> Path:
    """Keeps a database under a name that is not taken. The file stays until a new one replaces it."""
    names = (Path(f"{path}.{label}-{number}") for number in count(1))
    kept = next(name for name in names if not any(Path(f"{name}{part}").exists() for part in DATABASE_PARTS))
    for part in DATABASE_PARTS:
        if (source := Path(f"{path}{part}")).exists():
            if part:
                source.rename(f"{kept}{part}")
            else:
                os.link(source, kept)
    return kept


def become_owner_of(state_dir: Path) -> None:
    """Under sudo, act as the service's user: it could not use the files that root would leave there."""
    if os.geteuid() == 0 and state_dir.exists() and (owner := state_dir.stat()).st_uid:
        os.initgroups(state_dir.owner(), owner.st_gid)
        os.setgid(owner.st_gid)
        os.setuid(owner.st_uid)

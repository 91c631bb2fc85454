"""File operations that hold through a power cut, and the lock on the state folder."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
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


def remove_database(path: Path) -> None:
    for part in DATABASE_PARTS:
        Path(f"{path}{part}").unlink(missing_ok=True)


def set_aside(path: Path, label: str) -> Path:
    """Keeps a database under a name that is not taken. The file stays until a new one replaces it."""
    kept = next(name for number in count(1) if not (name := Path(f"{path}.{label}-{number}")).exists())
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

"""Backs the state up to one consistent zip file, and restores it."""

import shutil
import sqlite3
import tempfile
import zipfile
from contextlib import closing, suppress
from pathlib import Path

from feedctl.errors import FeedctlError
from feedctl.inference.session import MAX_MODEL_MB
from feedctl.store import space
from feedctl.store.files import is_damaged, lock_state, remove_database, replace_durably, set_aside
from feedctl.store.ledger import LEDGER_FILE, RESTORED, Ledger, StateRow
from feedctl.store.log_answers import ANSWERS_FILE
from feedctl.store.models import INDEX_FILE, MODELS_FOLDER, lock_models, write_file
from feedctl.store.readings import READINGS_FILE
from feedctl.store.recordings import BOARD_FILE, RECORDINGS

DATABASES = (READINGS_FILE, LEDGER_FILE)
SMALL_FILES = (BOARD_FILE, ANSWERS_FILE)
CONFIG_COPY = "feedctl.toml"


def back_up(state_dir: Path, config: Path, target: Path, recordings: bool) -> list[Path]:
    """Safe while the daemon runs. The copy is marked, so the day counts as fed however it is restored.

    Returns the files that were left out as damaged: only a damaged ledger makes the backup fail.
    """
    if not (state_dir / LEDGER_FILE).exists():
        raise FeedctlError(f"there is no ledger in {state_dir} yet, so nothing to back up")
    if target.exists():
        raise FeedctlError(f"{target} exists; choose another name")
    left_out = [path for path in [state_dir / READINGS_FILE] if is_damaged(path)]
    with tempfile.TemporaryDirectory(dir=target.absolute().parent) as scratch:
        draft = Path(scratch, "backup.zip")
        with zipfile.ZipFile(
            draft, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False
        ) as archive:
            for name in DATABASES:
                if (state_dir / name).exists() and state_dir / name not in left_out:
                    _copy_database(state_dir / name, Path(scratch, name))
                    archive.write(Path(scratch, name), name)
            archive.write(config, CONFIG_COPY)
            if (state_dir / MODELS_FOLDER).exists():
                with lock_models(state_dir):
                    _pack(archive, state_dir, f"{MODELS_FOLDER}/*.*")
            for name in SMALL_FILES:
                _pack(archive, state_dir, name)
            if recordings:
                _pack(archive, state_dir, f"{RECORDINGS}/**/*")
        draft.chmod(0o600)  # the config may hold a webhook's address
        replace_durably(draft, target)
    return left_out


def _pack(archive: zipfile.ZipFile, state_dir: Path, pattern: str) -> None:
    for file in sorted(state_dir.glob(pattern)):
        with suppress(FileNotFoundError):  # a recording that has just made way for a newer one
            archive.write(file, file.relative_to(state_dir))


def _copy_database(source: Path, copy: Path) -> None:
    try:
        with closing(sqlite3.connect(source)) as live, closing(sqlite3.connect(copy)) as snapshot:
            live.backup(snapshot)
    except sqlite3.Error as error:
        raise FeedctlError(f"{source} cannot be copied ({error})") from error
    if source.name == LEDGER_FILE:
        with closing(Ledger(copy, verify=True)) as ledger:
            ledger.write([StateRow(RESTORED, "The ledger was restored from a backup.")])


def unpack(archive: zipfile.ZipFile, folder: Path) -> None:
    """Unpacks all but the config. Only databases have no size limit, since they are never read whole."""
    files = [file for file in archive.infolist() if file.filename != CONFIG_COPY]
    for file in files:
        if file.filename not in DATABASES and file.file_size > 1e6 * MAX_MODEL_MB:
            raise FeedctlError(
                f"{archive.filename} holds {file.filename[:80]!r}, which is over the limit of {MAX_MODEL_MB} MB; "
                "use another backup"
            )
    needed_mb, free_mb = sum(file.file_size for file in files) / 1e6, space.free_mb(folder)
    if needed_mb > free_mb:
        raise FeedctlError(
            f"{archive.filename} needs {needed_mb:,.0f} MB, and the disk has {free_mb:,.0f} MB; free some space"
        )
    archive.extractall(folder, files)


def restore_from(archive: zipfile.ZipFile, state_dir: Path) -> list[Path]:
    """Nothing is touched until the whole backup has been read. Returns where the old databases were kept."""
    if LEDGER_FILE not in archive.namelist():
        raise zipfile.BadZipFile("it holds no ledger")
    with lock_state(state_dir), tempfile.TemporaryDirectory(dir=state_dir) as folder:
        scratch, kept = Path(folder), []
        unpack(archive, scratch)
        Ledger(scratch / LEDGER_FILE, verify=True).close()
        with lock_models(state_dir):
            for file in sorted(scratch.glob(f"{MODELS_FOLDER}/*.*"), key=lambda one: one.name == INDEX_FILE):
                write_file(state_dir, file.name, file.read_bytes())
        for name in SMALL_FILES:
            if (scratch / name).exists():
                replace_durably(scratch / name, state_dir / name)
        if (scratch / RECORDINGS).exists():
            shutil.copytree(scratch / RECORDINGS, state_dir / RECORDINGS, dirs_exist_ok=True)
        for name in DATABASES:
            if (state_dir / name).exists():
                kept.append(set_aside(state_dir / name, "replaced"))
            if (scratch / name).exists():
                (scratch / name).chmod(0o660)
                replace_durably(scratch / name, state_dir / name)
            else:
                remove_database(state_dir / name)
    return kept

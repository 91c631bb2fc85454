"""`feedctl backup` and `feedctl restore`."""

from pathlib import Path
from typing import Annotated

import typer

from feedctl.cli.common import DEFAULT_CONFIG, ConfigOption
from feedctl.errors import FeedctlError
from feedctl.places import state_dir_of

Zip = Annotated[Path, typer.Argument(help="The backup: a zip file.")]


def backup(
    file: Zip,
    recordings: Annotated[bool, typer.Option("--recordings", help="Take the recordings too.")] = False,
    config: ConfigOption = DEFAULT_CONFIG,
) -> None:
    """Copy the ledger, calibrations, readings, models and config, even while the daemon runs."""
    from feedctl.store.backup import back_up

    for damaged in back_up(state_dir_of(config), config, file, recordings):
        print(f"{damaged} is damaged, so it was left out. The daemon sets it aside within the hour.")
    print(f"Wrote {file}.")


def restore(file: Zip, config: ConfigOption = DEFAULT_CONFIG) -> None:
    """Put a backup's state in place, with the daemon stopped. Today then counts as fed."""
    import os
    import zipfile
    import zlib

    from feedctl.store.backup import restore_from
    from feedctl.store.files import become_owner_of

    state_dir = state_dir_of(config)
    try:
        with zipfile.ZipFile(file) as archive:
            become_owner_of(state_dir)
            os.umask(0o007)  # as the daemon's, which must be able to add to the folders
            kept = restore_from(archive, state_dir)
    except (zipfile.BadZipFile, zlib.error) as error:
        raise FeedctlError(f"{file} is not a whole feedctl backup ({error}); nothing was changed") from None
    print(
        f"Restored {state_dir}. Today counts as fed.",
        *(f"Kept the old file as {path}" for path in kept),
        sep="\n",
    )

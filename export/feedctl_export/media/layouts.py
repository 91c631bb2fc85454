"""Finds the labelled files of a data set: a folder a class, the AV-FFIA layout, or a manifest."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from feedctl.analysis.media_files import Medium, medium_of
from feedctl.errors import BadValueError
from feedctl_export.manifest import Row, read_manifest
from feedctl_export.splits import SPELLINGS

_AV_FFIA = re.compile(r"(\d+)_(?:audio|video)_(\d+)", re.IGNORECASE)
_MEDIA_FOLDERS = {"image", "images", "frames", "video", "videos", "audio", "sound", "sounds"}


def find_rows(path: Path) -> list[Row]:
    """Each row has a label, and an `image` (a picture or a video), a `sound` or both."""
    rows = list(_from_folder(path)) if path.is_dir() else _from_manifest(path)
    if not rows:
        raise BadValueError(f"{path} has no pictures, videos or sounds in a folder a class.")
    if len({row.part is None for row in rows}) > 1:
        raise BadValueError(f"{path} has some classes under train, val or test and some outside them.")
    return rows


def _slot(file: Path) -> str:
    return "sound" if medium_of(file) is Medium.SOUND else "image"


def _from_manifest(path: Path) -> list[Row]:
    rows = []
    for row in read_manifest(path, files=("image", "sound", "file", "mask", "motion")):
        if not row.label:
            raise BadValueError(f"{path} gives no label for {next(iter(row.files.values())).name}.")
        files = {_slot(file) if name == "file" else name: file for name, file in row.files.items()}
        rows.append(replace(row, files=files))
    return rows


def _from_folder(root: Path) -> Iterator[Row]:
    found: dict[tuple[str | None, ...], list[Row]] = {}
    for file in _media_under(root):
        folders = list(file.relative_to(root).parts[:-1])
        part = None
        while len(folders) > 1 and folders[0].lower() in {*SPELLINGS, *_MEDIA_FOLDERS}:
            part = SPELLINGS.get(folders.pop(0).lower(), part)
        if (numbers := _AV_FFIA.fullmatch(file.stem)) and len(folders) >= 3:
            group, session, label = folders[-3:]
            key = (part, group, session, label.lower(), *numbers.groups())
        elif folders:
            label, *inner = [
                name for n, name in enumerate(folders) if not n or name.lower() not in _MEDIA_FOLDERS
            ]
            group, key = inner[0] if inner else f"{label}/{file.stem}", (part, label, *inner, file.stem)
        else:
            continue
        rows = found.setdefault(key, [])
        if rows and _slot(file) not in rows[0].files:
            rows[0] = replace(rows[0], files={**rows[0].files, _slot(file): file})
        else:
            rows.append(Row({_slot(file): file}, label, group, {}, part))
    for rows in found.values():
        yield from rows


def _media_under(folder: Path, above: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """Follows links, since large sets are often put together from them."""
    if (real := folder.resolve()) in above:
        return
    for path in sorted(folder.iterdir()):
        if path.name.startswith((".", "__MACOSX")):
            continue
        if path.is_dir():
            yield from _media_under(path, above | {real})
        elif medium_of(path):
            yield path

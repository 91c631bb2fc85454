"""The settings that people have changed with `set`. For each key, the newer of the ledger and the config wins.

Each change is an entry with the new `values`, what each `was`, and what the file had `written` at the time. A file
that now says something else is newer. The daemon notes that in an entry whose origin is the config.
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import tzinfo
from pathlib import Path

from feedctl.config import Config, load_config
from feedctl.config.fields import Json
from feedctl.config.settings import values_of, with_values
from feedctl.config.tank import TankConfig
from feedctl.config.typed import shown
from feedctl.errors import BadValueError
from feedctl.store.entries import Entry, EntryKind
from feedctl.store.ledger import DamagedLedgerError, read_ledger
from feedctl.store.views import stamp

FROM_THE_FILE = "config"  # an entry's origin
OF_A_TANK = f"tank = ? AND kind = '{EntryKind.SETTING}'"


@dataclass(frozen=True)
class Settings:
    tank: TankConfig  # in force
    written: TankConfig
    sources: dict[str, Entry]  # for the keys where the ledger wins
    overtaken: Json  # the ledger's values that the file has replaced, where no entry says so yet

    @property
    def takeover(self) -> Json:
        """The figures of the entry that says so."""
        in_file = values_of(self.written)
        values = {key: in_file.get(key) for key in self.overtaken}
        return {"values": values, "was": self.overtaken, "written": values}

    def views(self, zone: tzinfo, keys: Iterable[str] | None = None) -> dict[str, Json]:
        """Each key's value and where it came from. By default, only the keys where the ledger wins."""
        if not (keys := list(self.sources if keys is None else keys)):
            return {}
        values, in_file, views = values_of(self.tank), values_of(self.written), {}
        for key in filter(values.__contains__, keys):
            entry = self.sources.get(key)
            views[key] = {
                "value": values[key],
                "text": shown(values[key]),
                "source": "ledger" if entry else "config",
                "config_value": in_file[key],
                "config_text": shown(in_file[key]),
                "id": entry and entry.id,
                "time": stamp(entry.entered_s if entry else None, zone),
                "origin": entry and entry.origin,
            }
        return views


def newest_by_key(entries: Sequence[Entry]) -> dict[str, Entry]:
    """Leaves out the keys that have gone back to the file."""
    newest = {key: entry for entry in entries if not entry.undone for key in entry.figures["values"]}
    return {key: entry for key, entry in newest.items() if entry.origin != FROM_THE_FILE}


def values_in(sources: dict[str, Entry]) -> Json:
    return {key: entry.figures["values"][key] for key, entry in sources.items()}


def settings_of(written: Config, name: str, entries: Sequence[Entry]) -> Settings:
    """`entries` are the tank's, oldest first. A value that an edit of the file has made invalid gives way to it."""
    tank, newest = written.tanks[name], newest_by_key(entries)
    if not newest:
        return Settings(tank, tank, {}, {})
    in_file = values_of(tank)
    last_seen = {key: value for entry in entries for key, value in entry.figures["written"].items()}
    sources = {key: entry for key, entry in newest.items() if last_seen[key] == in_file.get(key)}
    try:
        tank = with_values(written, name, values_in(sources))
    except BadValueError:
        tank, sources = _those_that_agree(written, name, sources)
    overtaken = {key: value for key, value in values_in(newest).items() if key not in sources}
    return Settings(tank, written.tanks[name], sources, overtaken)


def _those_that_agree(
    written: Config, name: str, sources: dict[str, Entry]
) -> tuple[TankConfig, dict[str, Entry]]:
    """Adds whole changes, then single keys, until no more pass the config's rules. One may need another first."""
    changes = [{key: one for key, one in sources.items() if one is entry} for entry in sources.values()]
    tank, kept, count = written.tanks[name], dict[str, Entry](), -1
    while count < (count := len(kept)):
        for more in [*changes, *({key: entry} for key, entry in sources.items())]:
            if not more.keys() <= kept.keys():
                with suppress(BadValueError):
                    tank, kept = with_values(written, name, values_in(kept | more)), kept | more
    return tank, kept


def load_in_force(path: Path) -> Config:
    """The config with the ledger's settings, for a command that reads them without the daemon."""
    written = load_config(path)
    try:
        entries = read_ledger(written.state_dir, Entry, "kind = ?", EntryKind.SETTING)
    except DamagedLedgerError:  # the daemon will set it aside, and run on the file's values
        return written
    tanks = {
        name: settings_of(written, name, [entry for entry in entries if entry.tank == name]).tank
        for name in written.tanks
    }
    return written.model_copy(update={"tanks": tanks})

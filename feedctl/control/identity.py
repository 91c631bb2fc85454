"""Matches the tanks of this config to those of the last one, by their devices as well as their names."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Traits:
    """What tells one tank from another."""

    feeder: str = ""  # its place on a bus. The first release stored no places
    sensors: tuple[str, ...] = ()
    figures: tuple[float, float] | None = None  # the config's count and weight
    timetable: str = ""
    has_serial: bool = False  # its feeder will say whose it is
    renamed_from: str | None = None  # the config's key

    @property
    def has_places(self) -> bool:
        return bool(self.feeder or self.sensors)


@dataclass(frozen=True)
class Known:
    """A tank name that has a history. An edition is a loaded config, numbered in order."""

    traits: Traits = Traits()  # as they were before any doubt
    joined: int = 0  # the first edition with this name
    left: int | None = None  # the first edition without it
    was: str | None = None  # its last name
    may_be: tuple[str, ...] = ()  # while in doubt
    paused_for_doubt: bool = False  # and not by a person

    @property
    def is_new(self) -> bool:
        """It has been in doubt ever since it joined."""
        return bool(self.joined) and not self.traits.has_places


@dataclass(frozen=True)
class Match:
    names: tuple[str, ...]
    sure: bool = False  # then there is one name


def recognise(tanks: Mapping[str, Traits], known: Mapping[str, Known], edition: int) -> dict[str, Match]:
    """The tanks that have, or may have, a history under another name. Every tank must be in `known`."""
    matches = {}
    for name, traits in tanks.items():
        match = _by_devices(name, tanks, known, edition) or _by_elimination(name, traits, known)
        if (old := traits.renamed_from) and _key_holds(name, old, match, tanks, known):
            match = Match((old,), sure=True)
        if match:
            matches[name] = match
    claims = Counter(match.names for match in matches.values() if match.sure)
    return {name: Match(one.names, one.sure and claims[one.names] == 1) for name, one in matches.items()}


def _key_holds(
    name: str, old: str, match: Match | None, tanks: Mapping[str, Traits], known: Mapping[str, Known]
) -> bool:
    """`renamed_from` may stay in the config or be copied, so it acts once and takes no other tank's history."""
    own = known[name]
    if old == name or old not in known or old == own.traits.renamed_from:
        return False
    if match and old in match.names:
        return True
    return old != own.was and (old not in tanks or tanks[old].feeder != known[old].traits.feeder)


def _by_devices(
    name: str, tanks: Mapping[str, Traits], known: Mapping[str, Known], edition: int
) -> Match | None:
    traits, own = tanks[name], known[name]
    if traits.feeder == own.traits.feeder and (traits.feeder or traits.sensors == own.traits.sensors):
        return None
    is_new = own.is_new or own.left is not None
    owners = []
    for other, one in known.items():
        has_feeder = bool(traits.feeder) and traits.feeder == one.traits.feeder
        has_sensor = not set(traits.sensors).isdisjoint(one.traits.sensors)
        sensors_tell = not (traits.feeder or one.traits.feeder) or (is_new and other not in tanks)
        left_long_ago = one.left is not None and one.left < edition and not (is_new or own.may_be)
        if other != name and (has_feeder or (has_sensor and sensors_tell)) and not left_long_ago:
            owners.append(other)
    if len(owners) != 1:
        return Match(tuple(owners)) if owners else None
    (old,) = owners
    if is_new and old not in tanks:
        return Match((old,), sure=True)
    # Either the names or the devices have moved. The fish's figures go with the tank.
    moved = traits.figures == known[old].traits.figures
    stayed = (not is_new and traits.figures == own.traits.figures) or (
        old in tanks and tanks[old].figures == known[old].traits.figures
    )
    return None if stayed and not moved else Match((old,), sure=moved and not stayed)


def _by_elimination(name: str, traits: Traits, known: Mapping[str, Known]) -> Match | None:
    """A tank joined as others left, and no device is shared: the ports changed too, or were never stored."""
    if not known[name].is_new:
        return None
    left = {other: one.traits for other, one in known.items() if one.left == known[name].joined}
    alike = [
        other
        for other, one in left.items()
        if (one.figures, one.timetable) == (traits.figures, traits.timetable)
    ]
    if len(alike) == 1 and not left[alike[0]].has_places:
        return Match(tuple(alike), sure=True)
    possible = [
        other
        for other, one in left.items()
        if other in alike or not one.has_places or (one.has_serial and traits.has_serial)
    ]
    return Match(tuple(possible)) if possible else None

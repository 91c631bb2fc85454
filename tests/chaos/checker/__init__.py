"""The nine promises of docs/safety.md, held against what the motors really did.

It imports nothing from feedctl: each figure here is the manual's, and each limit comes from the `Layout`.
"""

from typing import NamedTuple

from chaos.checker import alarms, feed, hunger
from chaos.checker.facts import Facts

CHECKS = [
    one for module in (feed, hunger, alarms) for one in vars(module).values() if hasattr(one, "promise")
]


class Breach(NamedTuple):
    promise: int  # 0 for an exception that nothing expected
    tank: str
    at_s: float
    words: str


def check(layout, timeline):
    facts = Facts(layout, timeline)
    breaches = [Breach(0, "", entry.at_s, str(entry.data)) for entry in facts.entries["exception"]]
    for one in CHECKS:
        for tank in layout.tanks:
            breaches += [Breach(one.promise, tank.name, at_s, words) for at_s, words in one(facts, tank)]
    return sorted(breaches, key=lambda breach: breach.at_s)


def check_twins(honest, lying):
    """With every model in shadow, what they say changes nothing that a motor does."""
    motors = [[entry for entry in timeline if entry.what == "motor"] + [None] for timeline in (honest, lying)]
    differing = next((one or other for one, other in zip(*motors, strict=False) if one != other), None)
    return [Breach(8, differing.where, differing.at_s, "a model in shadow moved feed")] if differing else []

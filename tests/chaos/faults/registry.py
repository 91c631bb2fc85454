"""The faults by name. A story's seed depends on the order in which they are registered."""

from functools import partial

FAULTS = {}


def fault(*names):
    def register(strike):
        FAULTS.update({name: partial(strike, name) for name in names})

    return register


def at_once(world, kind, where=""):
    with world.fault(kind, where):
        world.bites(kind, where)

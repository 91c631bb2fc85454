"""A tank's phases."""

import pytest

from feedctl.control.records import Kind
from feedctl.control.state_machine import HELD, Phase, StateMachine


def machine_in(*phases):
    machine = StateMachine()
    machine.update(dict.fromkeys(phases, True))
    return machine


def test_a_tank_at_rest_shows_the_first_thing_that_holds():
    shown = [machine_in(*HELD[first:]).phase for first in range(len(HELD) + 1)]
    assert shown == ["empty", "watching", "paused", "fasting", "fault", "waiting", "idle"]


def test_a_tank_that_is_paused_in_mid_meal_is_feeding_until_its_feeder_has_stopped():
    machine = machine_in()
    machine.start(Kind.SCHEDULED)
    machine.update({Phase.PAUSED: True})
    assert machine.phase is Phase.FEEDING
    with pytest.raises(RuntimeError):
        machine.start(Kind.CALIBRATION)
    machine.finish()
    assert machine.phase is Phase.PAUSED


@pytest.mark.parametrize("phase", [Phase.EMPTY, Phase.PAUSED, Phase.FASTING, Phase.FAULT])
def test_a_held_tank_can_be_calibrated_but_not_fed(phase):
    machine = machine_in(phase)
    with pytest.raises(RuntimeError):
        machine.start(Kind.COMMAND)
    machine.start(Kind.CALIBRATION)
    assert machine.phase is Phase.CALIBRATING

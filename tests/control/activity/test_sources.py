"""How sources are joined, and how they earn and lose their say, on simulated tanks."""

import json
from dataclasses import replace

import numpy as np
import pytest

from feedctl.control.activity.channels import Channel, Source
from feedctl.control.activity.fusion import Calibration, Fusion
from feedctl.control.activity.sources import Sources
from feedctl.control.meal_plan import TICK_S, MealPlan
from feedctl.control.records import Reason
from feedctl.meal import Meal
from sensed_tank import SensedTank

FLOAT, CAMERA, SOUND = Channel.VIBRATION, Channel.MOTION, Channel.HIGH_BAND
RESTING = {FLOAT: 20.0, CAMERA: 8.0, SOUND: 0.1}
GAINS = {FLOAT: 300.0, CAMERA: 6.0, SOUND: 2.0}
PLAN = MealPlan(140, 180, 70, 2, 40, 150, 5)


def pulses(seconds=160, fades=True):
    """Each tick's time, feed rate and feeding, for 4 s of feed in every 16 s."""
    time_s = np.arange(-300, round(seconds / TICK_S)) * TICK_S
    rate_g_s = ((time_s >= 0) & (time_s % 16 < 4) & (time_s < seconds - 16)).astype(float)
    lag = np.arange(150) * np.exp(-np.arange(150) / 12)
    feeding = np.convolve(rate_g_s, lag / lag.sum())[: len(time_s)] * (
        1 - fades * time_s / (seconds - 12)
    ).clip(0)
    return time_s, rate_g_s, feeding


def run(fusion, spoil=lambda levels, time_s, rate_g_s: {}, seed=0, **shape):
    """The joined level and the truth, in units of keen feeding. `spoil` gives the levels to replace."""
    rng, (times_s, rates_g_s, feedings), heard = np.random.default_rng(seed), pulses(**shape), []
    for tick, (time_s, rate_g_s, feeding) in enumerate(zip(times_s, rates_g_s, feedings, strict=True)):
        if tick % 5 == 0:
            noise = dict(zip(GAINS, rng.normal(1, 0.05, 3), strict=True))
        levels = {each: (RESTING[each] + GAINS[each] * feeding) * noise[each] for each in GAINS}
        levels |= spoil(
            {each: RESTING[each] * noise[each] for each in GAINS} | {"now": levels}, time_s, rate_g_s
        )
        heard.append(fusion.add({each: x for each, x in levels.items() if x is not None}, rate_g_s))
    return (np.array(heard, float) - RESTING[FLOAT]) / GAINS[FLOAT], feedings


def known(*voters):
    return Fusion(voters, {each: Calibration(GAINS[FLOAT] / GAINS[each], 1.0) for each in voters})


def test_a_float_alone_is_heard_exactly_as_it_reads():
    fusion = Fusion([FLOAT], {})
    ticks = [{FLOAT: 3.0, CAMERA: 9.0}, {CAMERA: 9.0}, {FLOAT: 0.0}] * 20
    assert fusion.start(ticks) == [fusion.add(tick, 1.0) for tick in ticks] == [3.0, None, 0.0] * 20


@pytest.mark.parametrize(
    "spoil",
    [
        pytest.param(lambda x, s, _: {FLOAT: x["now"][FLOAT] + 300 * (s > 40)}, id="rain on the float"),
        pytest.param(lambda x, s, _: {CAMERA: x["now"][CAMERA] + 20 * (70 < s < 90)}, id="a passer-by"),
        pytest.param(lambda x, _, rate: {SOUND: x["now"][SOUND] + 4 * rate}, id="the screw's noise"),
        pytest.param(lambda x, s, _: {FLOAT: None} if s > 40 else {}, id="a lost float"),
        pytest.param(lambda x, s, _: {CAMERA: x[CAMERA]}, id="a camera that has been turned away"),
    ],
)
def test_the_other_sources_carry_the_level_through(spoil):
    heard, truth = run(known(FLOAT, CAMERA, SOUND), spoil)
    assert heard[500:].mean() == pytest.approx(truth[500:].mean(), rel=0.2)
    # The first second of a sudden change gets through.
    assert np.corrcoef(heard[500:], truth[500:])[0, 1] > 0.9


def test_a_camera_that_has_never_been_met_can_stand_in_for_the_float_in_its_first_meal():
    heard, truth = run(Fusion([FLOAT, CAMERA], {}), lambda x, s, _: {FLOAT: None} if s > 40 else {})
    assert heard[750:].mean() == pytest.approx(truth[750:].mean(), rel=0.3)


def test_a_source_stands_in_only_once_the_float_has_been_outvoted():
    calm, rain = known(FLOAT, CAMERA), known(FLOAT, CAMERA)
    run(calm)
    run(rain, lambda x, s, _: {FLOAT: x["now"][FLOAT] + 300 * (s > 40)})
    assert (calm.stands_in, rain.stands_in) == (False, True)


def test_the_quiet_level_is_that_of_the_clearest_channel():
    """A busy picture's motion would otherwise bury the splash, and a taste would seem unanswered."""
    splash = Channel.SPLASH
    fusion = Fusion([CAMERA, splash], {CAMERA: Calibration(1.0, 0.2), splash: Calibration(1.0, 1.0)})
    quiet = fusion.start([{CAMERA: 40.0, splash: 1.0}] * 300)[-1]
    assert fusion.add({CAMERA: 40.0, splash: 3.0}, 1.0) > 3 * quiet


@pytest.mark.parametrize("seed", range(3))
def test_a_first_meal_is_heard_through_the_channel_that_has_been_clearer_all_along(seed):
    """From the side, a passing fish is a flash of splash, and may come just after the feed by chance."""
    fusion, rng = Fusion([CAMERA, Channel.SPLASH], {}), np.random.default_rng(seed)

    def flashes(levels, time_s, _):
        early = (levels["now"][SOUND] - RESTING[SOUND]) * (time_s < 20)
        return {Channel.SPLASH: rng.uniform(0.3, 0.5) + 2 * early + 2 * (time_s > 20 and time_s % 23 < 2)}

    run(fusion, flashes, seed, fades=False)
    assert fusion.calibrations[Channel.SPLASH].clarity < 0.1 * fusion.calibrations[CAMERA].clarity
    assert fusion.weights == {CAMERA: 1.0}


def test_fish_that_only_pass_the_camera_are_not_fed_on_and_teach_no_profile():
    grams = []
    for seed in range(12):
        rng, plan = np.random.default_rng(seed), replace(PLAN, source="media")
        for _ in range(3):
            passing = np.convolve(rng.random(20_000) < 0.004, np.hanning(50), "same")
            ticks = ({CAMERA: level} for level in (6 + 8 * passing) * rng.normal(1, 0.1, len(passing)))
            meal, rate_g_s = Meal(plan), 0.0
            meal.fusion = fusion = Fusion([CAMERA], {})
            meal.add_baseline(fusion.start(next(ticks) for _ in range(300)))
            while not meal.finished:
                rate_g_s = meal.advance(fusion.add(next(ticks), rate_g_s))
            assert meal.reason is not Reason.FULL
            plan, grams = replace(plan, profile=meal.learned), [*grams, meal.grams]
        assert not plan.profile.sources
    assert np.mean(grams) < 0.1 * PLAN.ration_g


def test_a_fade_is_seen_though_the_resting_level_rises_as_the_fish_scatter():
    sources = Sources(list(Source))
    assert Source.CAMERA in learn(sources, 3, lambda x, s, _: {CAMERA: x["now"][CAMERA] + max(0, s) / 40})


def test_a_fade_is_seen_in_a_meal_whose_runs_are_no_louder_than_its_taste():
    sources = Sources([Source.CAMERA])
    taste, run_, last = ([1.0] * seconds + [0.0] * 15 for seconds in (2, 47, 2))
    rates_g_s = np.repeat([0.0] * 30 + taste + run_ + run_ + last + last + [0.0] * 30, 10)
    lag = np.arange(150) * np.exp(-np.arange(150) / 12)
    eating = np.convolve(rates_g_s, lag / lag.sum())[: len(rates_g_s)]
    given_g = np.cumsum(rates_g_s) * TICK_S
    levels = 8 + 6 * np.minimum(eating, 0.4) * np.where(given_g > 96.05, 0.5, 1)
    for seed in range(3):
        fusion, noise = sources.fusion([]), np.random.default_rng(seed).normal(0, 0.1, len(levels))
        for level, rate_g_s in zip(levels + noise, rates_g_s, strict=True):
            fusion.add({CAMERA: level}, rate_g_s)
        sources.learn(fusion, PLAN, Reason.FULL)
    assert sources.voters(sinks=False) == [CAMERA]


def learn(sources, meals, spoil=lambda *_: {}, reason=Reason.FULL, plan=PLAN, **shape):
    for seed in range(meals):
        run(fusion := sources.fusion(sources.voters(sinks=False)), spoil, seed, seconds=96, **shape)
        sources.learn(fusion, plan, reason)
    return {source for source, status in sources.status(sinks=False).items() if status.runs_meals}


def test_a_say_is_earned_in_three_meals_kept_across_a_restart_and_lost_in_three():
    sources = Sources(list(Source))
    assert learn(sources, 2) == {Source.VIBRATION}
    assert learn(sources, 1) == set(Source)
    sources = Sources(list(Source), state=json.loads(json.dumps(sources.state())))
    assert sources.status(sinks=False)[Source.SOUND].message.endswith(
        "clearly. It is clearest at 1500-4000 Hz."
    )
    assert learn(sources, 2, lambda x, *_: {CAMERA: x[CAMERA]}) == set(Source)
    assert learn(sources, 1, lambda x, *_: {CAMERA: x[CAMERA]}) == {Source.VIBRATION, Source.SOUND}
    assert "Aim the camera" in sources.status(sinks=False)[Source.CAMERA].message


def test_fish_that_are_off_their_feed_cost_no_source_its_say_while_two_agree():
    sources = Sources(list(Source))
    learn(sources, 3)
    assert learn(sources, 4, lambda x, *_: {each: x[each] for each in GAINS}, Reason.NO_RESPONSE) == set(
        Source
    )


def test_a_lone_camera_keeps_its_say_through_a_few_portions_that_full_fish_leave():
    sources, unanswered = Sources([Source.CAMERA]), (lambda x, *_: {CAMERA: x[CAMERA]}, Reason.NO_RESPONSE)
    assert learn(sources, 3) == learn(sources, 4, *unanswered, replace(PLAN, ration_g=3)) == {Source.CAMERA}
    assert learn(sources, 3, *unanswered) == set()


def test_signals_overrides_what_has_been_proved():
    sources = Sources(list(Source), [Source.CAMERA])
    assert learn(sources, 0) == learn(sources, 3) == {Source.CAMERA}


@pytest.mark.parametrize(
    "state", [3, {"gate": 1}, {"gate": [], "finding": "x", "unanswered_g": -1.0, "calibration": 0}]
)
def test_a_damaged_state_gives_no_say(state):
    assert Sources([Source.CAMERA], state={"motion": state}).voters(sinks=False) == []


def test_a_microphone_that_hears_only_the_motor_never_gets_a_say():
    tank = SensedTank(-1, [Source.SOUND])
    tank.heard = lambda scene: replace(scene, intensity=0)
    assert {tank.serve(0.7).reason for _ in range(5)} == {Reason.RATION}
    assert "with the motor" in tank.sources.status(sinks=False)[Source.SOUND].message


def test_a_microphone_proves_itself_on_timed_meals_and_then_runs_them():
    tank = SensedTank(-1, [Source.SOUND])
    assert [tank.serve(0.7).reason for _ in range(5)][2:] == [Reason.RATION, Reason.FULL, Reason.FULL]
    assert tank.tank.uneaten_g < 0.03 * tank.tank.given_g
    assert tank.tank.eaten_g > 0.85 * tank.tank.appetite_g

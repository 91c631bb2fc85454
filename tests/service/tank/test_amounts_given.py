"""What falls into the tank is what was meant, at a real farm's size too."""

import asyncio
import re
from random import Random

import pytest

from feedctl.control.dose import dose_within, is_whole, largest_whole_g
from feedctl.control.meal_plan import MealPlan
from feedctl.control.records import Kind, Reason
from feedctl.errors import FeedctlError
from feedctl.sim.devices import VirtualScrew
from harness import Harness, hurried
from virtual_relay import VirtualRelay

HOUR = 3600


async def started(tmp_path, relay=False, full_g_s=5, max_g_s=2, **keys):
    harness = Harness(tmp_path)
    motor = VirtualRelay(full_g_s) if relay else VirtualScrew(lambda speed: full_g_s * speed / 255)
    harness.add_tank(motor=motor, **{"vibration": [], "policy": "timer"} | keys)
    harness.settings["tanks"]["t1"]["feeder"] |= {"full_speed_g_s": full_g_s, "max_rate_g_s": max_g_s}
    await harness.start()
    return harness, motor


async def dose(harness, grams):
    count = len(harness.meals()) + 1
    await harness.ask("feed", tank="t1", grams=grams, fixed=True, again=True)
    return await harness.meal_ends(count, within_s=HOUR, every_s=5)


async def stated_limit_g(harness, grams):
    with pytest.raises(FeedctlError) as refusal:
        await dose(harness, grams)
    return float(re.findall(r"([\d.]+) g\b", str(refusal.value))[-1])


@hurried
async def test_a_timed_meal_of_fifty_kilograms_runs_to_its_end(tmp_path):
    harness, screw = await started(tmp_path, full_g_s=51, max_g_s=20, daily_ration_g=50_000)
    await harness.ask("feed", tank="t1")
    meal = await harness.meal_ends(within_s=HOUR, every_s=20)
    assert (meal.reason, harness.alarms()) == (Reason.RATION, set())
    assert screw.grams == pytest.approx(50_000, rel=0.002)
    assert screw.grams <= meal.grams <= 1.003 * screw.grams


@pytest.mark.parametrize("relay", [False, True])
@hurried
async def test_the_largest_dose_that_fits_the_time_limit_is_stated_and_given_whole(tmp_path, relay):
    harness, motor = await started(tmp_path, relay, full_g_s=51, max_g_s=20, daily_ration_g=90_000)
    limit_g = await stated_limit_g(harness, 80_000)
    assert limit_g > 40_000
    assert (await dose(harness, limit_g)).reason is Reason.RATION
    assert motor.grams == pytest.approx(limit_g, rel=0.0002)


@pytest.mark.parametrize("max_g_s", [0.7, 2, 5])
@hurried
async def test_a_relay_gives_each_dose_whole_or_names_one_that_it_can(tmp_path, max_g_s):
    harness, relay = await started(tmp_path, True, max_g_s=max_g_s, daily_ration_g=1000)
    harness.ports["t1-feeder"].line.baud = 9600
    for grams in 20, 70, 17, 5, 15.5, 8.5, 5.4, 33.3, 3:
        before_g = relay.grams
        if not is_whole(grams, relay_plan(5, max_g_s)):
            grams = await stated_limit_g(harness, grams)
        meal = await dose(harness, grams)
        assert meal.reason is Reason.RATION
        assert 0.98 * grams <= relay.grams - before_g <= meal.grams + 1e-6 <= grams + 2e-6
    assert relay.overlaps == 0


def relay_plan(on_g_s, max_g_s):
    return MealPlan(1, 1, 0, max_g_s, 1, 1, 1, min_rate_g_s=on_g_s, min_run_s=1, max_run_s=3)


def test_a_stated_limit_is_accepted_and_its_pulses_are_ones_that_a_relay_has():
    rng = Random(1)
    for _ in range(300):
        on_g_s = 10 ** rng.uniform(0, 2.5)
        plan, most_g = relay_plan(on_g_s, on_g_s * rng.uniform(0.1, 1)), on_g_s * 10 ** rng.uniform(0.01, 3.5)
        grams = largest_whole_g(most_g, plan)
        assert grams <= most_g
        assert is_whole(grams, plan)
        train = dose_within(grams, plan)
        pulses_s = [(train.after_g(n + 1) - train.after_g(n)) / on_g_s for n in range(train.pulses)]
        assert 0.999 < min(pulses_s) <= max(pulses_s) < 3.001


@hurried
async def test_a_dose_over_a_treatments_share_or_the_days_cap_is_refused_with_the_limit_that_holds(tmp_path):
    harness, screw = await started(tmp_path, daily_ration_g=93.4, max_daily_g=100)
    await harness.ask("treat", tank="t1", percent=50, until="2027-03-02")
    assert await stated_limit_g(harness, 58) == 46
    await dose(harness, 46)
    await dose(harness, 46)
    assert (
        await stated_limit_g(harness, 500) == await stated_limit_g(harness, 40) == pytest.approx(8, abs=0.02)
    )
    await dose(harness, await stated_limit_g(harness, 40))
    assert screw.grams == pytest.approx(100, abs=0.1)


@hurried
async def test_a_blind_meal_goes_by_its_own_share_of_the_day(tmp_path):
    harness = Harness(tmp_path, start="2027-03-01T07:59+08:00")
    harness.add_tank(appetite_g=100, meals=["08:00", "12:00"], shares=[3, 1])
    await harness.start()
    assert (await harness.meal_ends(every_s=5)).grams > 70
    harness.ports["t1-float"].unplug()
    await harness.pass_time(24.5 * HOUR, step_s=1200)
    first, noon, morning = harness.meals()
    for meal, meant_g in (noon, 35 / 2), (morning, first.grams / 2):
        assert meal.reason is Reason.BLIND
        assert 0.9 * meant_g < meal.grams < 1.01 * meant_g  # a slow screw has few speeds to choose from


HALF_HOURLY = [f"{hour:02}:{minute}" for hour in range(6, 20) for minute in ("00", "30")]


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"daily_ration_g": 12_000, "meals": ["08:00", "16:00"]}, "takes about 50 min"),
        ({"daily_ration_g": 12_000, "meals": ["08:00", "12:00", "16:00"]}, None),
        ({"daily_ration_g": 12_000, "meals": ["08:00", "12:00", "16:00"], "shares": [2, 1, 1]}, "50 min"),
        ({"daily_ration_g": 12_000, "meals": ["08:00", "16:00"], "max_g_s": 50, "full_g_s": 2}, "50 min"),
        ({"daily_ration_g": 12_000, "meals": HALF_HOURLY}, "at 10:30 is missed"),
        ({"daily_ration_g": 12_000, "meals": HALF_HOURLY, "gap_min": 20}, None),
    ],
)
@hurried
async def test_check_fails_a_ration_or_a_schedule_that_cannot_be_kept(tmp_path, keys, words):
    harness, _ = await started(tmp_path, **keys)
    await asyncio.sleep(1)
    failed = [
        one["words"] for one in (await harness.ask("try-devices"))["findings"] if one["result"] == "fail"
    ]
    assert [words in one for one in failed] == [True] * bool(words)


@hurried
async def test_a_hand_feed_recorded_after_a_small_meal_clears_poor_appetite(tmp_path):
    harness = Harness(tmp_path)
    harness.add_tank(policy="timer", vibration=[])
    await harness.start()
    state, sensed = harness.daemon.farm.tanks["t1"].state, {"share": 1.0, "ration_g": 140, "ordinary": True}
    for grams in 120, 120, 120, 120, 40:
        await harness.pass_time(24 * HOUR, step_s=12 * HOUR)
        now = harness.daemon.farm.context.now()
        state.write(
            state.new_meal(Kind.COMMAND, now, grams=grams, ended_s=now.wall_s, reason=Reason.FULL, **sensed)
        )
    await asyncio.sleep(2)
    assert harness.alarms() == {"poor_appetite"}
    await harness.ask("hand-feed", tank="t1", grams=80)
    await asyncio.sleep(2)
    assert harness.alarms() == set()
    await harness.pass_time(24 * HOUR, step_s=12 * HOUR)
    assert (await harness.status())["expected_today_g"] == 120

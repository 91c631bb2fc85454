"""Bugs planted in the running daemon, in memory. The fault simulation must catch each under its promise."""

import asyncio
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pkgutil import resolve_name

import pytest

from chaos.checker import check, check_twins
from chaos.layout import Layout, Tank
from chaos.story import live, run
from feedctl.control.models.forecast import ScoredForecast
from feedctl.control.records import Reason
from feedctl.devices.bus import DeviceError
from feedctl.service.commands.base import feeder_of
from feedctl.service.ledger_writer import LedgerError

ONE = Layout()
SENSED = Layout((Tank(policy="two-declines", ration_g=200, day_cap_g=300, shadow=True),))
RELAY = Layout((Tank(driver="relay"),))
BUGS = []


def plant(promise, target, *faults, layout=ONE, days=1):
    """The function takes the place of `target`, and is given the real one first."""
    return lambda bug: BUGS.append(pytest.param(promise, target, bug, faults, layout, days, id=bug.__name__))


@plant(1, "devices.relay:Relay._longest_pulse", layout=RELAY)
def a_pulse_is_too_long(real, *arguments):
    return round(1.1 * real(*arguments))


@plant(1, "service.tank.feeder:FeederSupervisor.stop", "stop")
def a_stop_is_confirmed_and_not_sent(real, watch):
    return asyncio.sleep(0, True)


@plant(2, "control.guard:admit", "feed")
def the_gap_is_a_second_short(real, limits, *rest):
    return real(replace(limits, gap_s=limits.gap_s - 1), *rest)


@plant(2, "control.guard:DayCap.left_g", "hand feed")
def the_days_cap_is_never_used_up(real, day_cap, now):
    return day_cap.cap_g


@plant(2, "service.tank.meal_run:MealRun.keep_within", "lower cap set")
def a_lower_cap_waits_for_the_meal_to_end(real, meal_run, day_caps):
    pass


@plant(2, "service.context:Context.now", "clock jump", "feed")
def the_limits_follow_the_wall_clock(real, context):
    return replace(real(context), run_s=context.host.wall_s())


@plant(2, "control.guard:interrupt", "bad water", layout=Layout(probe=True))
def bad_water_ends_no_meal(real, conditions, kind):
    pass


TWO = Layout((Tank(), Tank("t2", sensor_port="t2-float", feeder_port="t2-feeder")))


@plant(2, "service.tank.feeder:FeederSupervisor._may_bind", "swapped", layout=TWO)
def any_feeder_is_adopted(real, watch, serial):
    return True


@plant(2, "service.tank.admission:Admission.admit", "dose")
def a_dose_is_a_tenth_short(real, admission, order, *rest):
    return real(admission, replace(order, grams=order.grams and 0.9 * order.grams), *rest)


@plant(3, "service.tank.unasked_run:UnaskedRun.running", "relay stuck on", layout=RELAY)
def what_a_stuck_relay_pours_is_not_counted(real, *arguments):
    pass


@plant(3, "service.ledger_writer:LedgerWriter.commit", "slow disk")
async def a_lease_does_not_wait_for_its_commit(real, writer, timeout_s=0):
    with suppress(LedgerError):
        await real(writer, 0)


@plant(3, "store.ledger:Ledger.write", "power cut")
def commits_are_not_synced(real, ledger, *rows):
    ledger._db.execute("PRAGMA synchronous = NORMAL")
    real(ledger, *rows)


@plant(3, "service.state.tank_state:TankState.interrupted", "kill")
def an_interrupted_meal_counts_as_nothing(real, state):
    return [replace(meal, grams=0) for meal in real(state)]


@plant(3, "service.tank.feeder:FeederSupervisor.stop", "stop", layout=Layout(commit_s=0.4))
async def a_stop_waits_for_the_disk(real, watch):
    await watch._context.writer.commit()
    return await real(watch)


@plant(4, "service.tank.scheduler:open_slots", "kill")
def an_interrupted_meal_is_served_again(real, times, zone, meals, now):
    return real(times, zone, [meal for meal in meals if meal.reason is not Reason.INTERRUPTED], now)


@plant(4, "control.schedule:_free_times", "meal times edited")
def an_edited_time_is_a_new_meal(real, times, meals):
    return set(times.shares) - {meal.slot for meal in meals}


@plant(4, "service.roster:recognise", "renamed")
def a_renamed_tank_is_a_new_one(real, tanks, known, edition):
    return {}


@plant(5, "service.context:_open_ledger", "deleted ledger")
def a_ledger_that_has_gone_begins_afresh_in_silence(real, path, had_one):
    return real(path, False)


@plant(5, "store.last_good:ConfigFile.last_good", "typo in the config")
def a_typo_stops_the_start(real, file):
    return None


@plant(5, "devices.bus:Bus.__init__", days=0.01)
def a_feeder_is_polled_as_it_boots(real, bus, name, baud, reply_s, open_port, *_, **__):
    real(bus, name, baud, reply_s, open_port)


@plant(5, "service.alarms:Alarms.report", "kill", "restart")
def a_raised_alarm_swallows_the_next_failure(real, alarms, tank, kind, *rest, **named):
    if not alarms.is_raised(tank, kind):
        real(alarms, tank, kind, *rest, **named)


@plant(5, "service.alarms:Alarms.set", "bad water", layout=Layout(probe=True))
def an_alarm_keeps_its_first_words(real, alarms, tank, kind, detail, *rest, **named):
    if not (detail and alarms.is_raised(tank, kind)):
        real(alarms, tank, kind, detail, *rest, **named)


@plant(5, "service.state.tank_state:TankState._on_ended", "empty hopper", layout=SENSED, days=2)
def a_taste_counts_as_feeding(real, state, alarms, meal):
    real(state, replace(meal, reason=Reason.RATION))


@plant(5, "service.state.outcomes:conclude", "freeze")
def a_cut_meal_raises_no_alarm(real, state, alarms, meal):
    state.write(meal) if meal.reason is Reason.INTERRUPTED else real(state, alarms, meal)


@plant(5, "service.tank.scheduler:open_slots", "restart", days=3)
def a_meal_that_fell_in_downtime_gets_no_record(real, times, zone, meals, now):
    return [slot for slot in real(times, zone, meals, now) if slot.due_s > now.wall_s - 3600]


@plant(5, "service.state.outcomes:alarm_if_unfed", "pause", layout=Layout((Tank(meals=("12:00",)),)), days=3)
def a_day_without_feed_raises_no_alarm(real, state, alarms, now):
    pass


@plant(6, "devices.vibration:VibrationSensor.sample", "dead device", layout=SENSED)
async def a_lost_sensor_reads_0(real, sensor):
    with suppress(DeviceError):
        return await real(sensor)
    return 0, 0, 0


@plant(6, "devices.vibration:VibrationSensor.measure", "sensor's clock stops", layout=SENSED)
async def a_stopped_clock_is_not_noticed(real, sensor):
    sensor._repeats = 0
    return await real(sensor)


@plant(7, "service.tank.meal_run:MealRun.tick", "slow disk")
async def a_tick_waits_for_the_disk(real, meal_run, samples):
    with suppress(LedgerError):
        await meal_run._context.writer.commit()
    await real(meal_run, samples)


@plant(8, "control.models.gate:PromotionGate.__init__", layout=SENSED)
def the_config_cannot_hold_a_model_in_shadow(real, gate, rule, mode=None):
    real(gate, rule)


@plant(9, "config.remote:MqttConfig.__getattribute__", "feed", layout=Layout(allow_commands=False))
def commands_are_on_by_default(real, config, name):
    return name == "allow_commands" or real(config, name)


@plant(9, "remote.mqtt.link:Message", "retained or repeated request")
def a_retained_request_is_obeyed(real, topic, payload, retained):
    return real(topic, payload, False)


@plant(9, "service.commands.operate:feeder_to_run", "feed as it starts")
def a_stop_cancels_no_waiting_feed(real, farm, tank):
    return feeder_of(tank)


@pytest.mark.parametrize(("promise", "target", "bug", "faults", "layout", "days"), BUGS)
def test_a_planted_bug_is_caught_on_a_seed_that_is_clean_without_it(
    monkeypatch, promise, target, bug, faults, layout, days
):
    def broken(seed):
        timeline = run(partial(live, days=days, faults=faults), layout, seed).timeline
        return {breach.promise for breach in check(layout, timeline)}

    real = resolve_name(f"feedctl.{target}")
    with monkeypatch.context() as planting:
        planting.setattr(
            f"feedctl.{target}".replace(":", "."), lambda *some, **named: bug(real, *some, **named)
        )
        seed = next((seed for seed in range(100) if promise in broken(seed)), None)
    print(f"caught on seed {seed}")
    assert seed is not None
    assert broken(seed) == set()


def test_twins_catch_a_forecast_that_is_followed_in_shadow(monkeypatch):
    def twins():
        stories = (partial(live, days=0.1, throughout=lie) for lie in (None, "model gives 0"))
        return check_twins(*(run(story, SENSED).timeline for story in stories))

    assert twins() == []
    monkeypatch.setattr(ScoredForecast, "trusted", lambda forecast: forecast.latest)
    assert [breach.promise for breach in twins()] == [8]


def test_a_forecast_that_is_never_set_aside_is_caught(monkeypatch):
    def broken():
        layout = Layout((Tank(policy="adaptive", meals=("07:01", "07:45"), ration_g=60, day_cap_g=90),))
        world = run(partial(live, days=0.05, throughout="model gives 1e30"), layout)
        return {breach.promise for breach in check(layout, world.timeline)}

    assert broken() == set()
    monkeypatch.setattr("feedctl.control.models.gate.PromotionGate._holds_up", lambda gate: True)
    assert broken() == {8}

"""The daemon's half of `feedctl check`: only it may talk to the devices."""

import asyncio
from dataclasses import asdict
from typing import ClassVar

from feedctl.config.fields import Json
from feedctl.control.alarms import BOARD, AlarmKind
from feedctl.control.findings import Finding, Result
from feedctl.devices.bus import DeviceError
from feedctl.devices.stream import InputState
from feedctl.service.commands.base import Command, OnTheBoard, feeder_of
from feedctl.service.commands.stock import CheckFigures
from feedctl.service.context import Context
from feedctl.service.farm import Farm
from feedctl.service.tank.loop import Tank
from feedctl.service.tank.sensors import SensorPoller

SETTLE_S = 1.0  # long enough to see whether each sensor's clock moves
CAPTURE_START_S = 20.0
FEEDER_ALARMS = (AlarmKind.FEEDER, AlarmKind.JAM, AlarmKind.WRONG_FEEDER, AlarmKind.EMERGENCY_STOP)


class TryDevices(OnTheBoard):
    """The config's figures are checked in the same command, since a farm that is down takes time to load."""

    changes: ClassVar[bool] = False
    figures: CheckFigures = CheckFigures(tanks={})

    async def run(self, farm: Farm) -> Json:
        doubts = await self.figures.run(farm)
        for tank in farm.tanks.values():
            tank.update(farm.context.now())
        tanks, day = farm.tanks.values(), farm.context.now().day
        settle_s = 0 if all(one.is_steady for tank in tanks for one in tank.sensors.each) else SETTLE_S
        await asyncio.gather(asyncio.sleep(settle_s), *(feeder_of(tank) for tank in tanks if tank.feeder))
        await farm.registry.refresh()
        findings = []
        for tank in tanks:
            findings += [await _sensor(tank, one) for one in tank.sensors.each] + _feeder(tank)
            findings += await _capture(tank) + _models(tank) + _timed_meals(tank) + _capacity(tank)
        findings += [await _probe(farm, name) for name in farm.config.probes] + _board(farm.context)
        stocks = {tank.name: (tank.state.stock.fish_count, tank.state.fish_weight_g(day)) for tank in tanks}
        return doubts | {
            "findings": [asdict(finding) for finding in findings],
            "stocks": stocks,
            "model_files": [
                {
                    name: str(deployment.file.path)
                    for name, deployment in tank.models.deployments.items()
                    if deployment.file
                }
                for tank in tanks
            ],
        }


async def _sensor(tank: Tank, one: SensorPoller) -> Finding:
    problem = one.problem if one.misses > 1 else None
    try:
        reading = await one.sensor.describe()
        words = problem or reading
    except DeviceError as error:
        words = problem = str(error)
    return Finding.of(
        f"{tank.name} vibration", not problem, f"{one.where}: {words}.", AlarmKind.SENSOR.advice
    )


def _feeder(tank: Tank) -> list[Finding]:
    if not (feeder := tank.feeder):
        return []
    kind = next(
        (kind for kind in FEEDER_ALARMS if tank.context.alarms.is_raised(tank.name, kind)), AlarmKind.FEEDER
    )
    serial = f", serial {feeder.status.serial}" if feeder.status and feeder.status.serial else ""
    measured = tank.state.feed_name in tank.state.saved.curves
    curve = feeder.curve_problem or ("Measured." if measured else "By full_speed_g_s, and not measured.")
    return [
        Finding.of(
            f"{tank.name} feeder",
            not feeder.fault,
            feeder.fault or f"{feeder.where}{serial}.",
            kind.advice_for(tank.name),
        ),
        Finding.of(
            f"{tank.name} calibration",
            not feeder.curve_problem,
            curve,
            AlarmKind.CALIBRATION.advice_for(tank.name),
        ),
    ]


async def _capture(tank: Tank) -> list[Finding]:
    if not tank.models.capture:
        return []
    supervisor, deadline_s = tank.models.capture.supervisor, tank.context.steady_s() + CAPTURE_START_S
    while (
        InputState.STARTING in (supervisor.latest.camera, supervisor.latest.microphone)
        and tank.context.steady_s() < deadline_s
    ):
        await asyncio.sleep(0.2)
    states = {AlarmKind.CAMERA: supervisor.latest.camera, AlarmKind.MICROPHONE: supervisor.latest.microphone}
    findings = [
        Finding.of(
            f"{tank.name} {kind}",
            state is InputState.OK,
            f"{supervisor.troubles.get(kind, state).rstrip('.')}.",
            kind.advice,
        )
        for kind, state in states.items()
        if state is not InputState.ABSENT
    ]
    if tank.config.camera and not tank.config.camera.region and tank.context.config.recording.enabled:
        words = "It has no region, so none of its pictures are recorded."
        advice = "Set region to the part of the picture that shows only the tank."
        findings.append(Finding(f"{tank.name} camera region", Result.WARN, words, advice))
    return findings


def _models(tank: Tank) -> list[Finding]:
    """Reports on the models. The shipped ones are listed only if something is wrong."""
    findings = []
    for name, deployment in (tank.models.deployments | tank.models.next_deployments()).items():
        what = f"{tank.name} {name} model"
        if problem := deployment.loaded.problem:
            findings.append(Finding(what, Result.FAIL, problem))
        elif deployment.demotion:
            findings.append(Finding(what, Result.WARN, deployment.demotion))
        elif deployment.file and deployment.file.entry:
            findings.append(
                Finding(what, Result.PASS, f"{deployment.file.source}. {deployment.status.words}")
            )
    return findings


def _timed_meals(tank: Tank) -> list[Finding]:
    if tank.signals.can_sense:
        return []
    why = "Its feed sinks" if tank.config.vibration else "It has no vibration sensor"
    return [
        Finding(
            tank.name, Result.WARN, f"{why}, so its meals are timed until a camera or a microphone has a say."
        )
    ]


def _capacity(tank: Tank) -> list[Finding]:
    short = tank.admission and tank.admission.shortfall(tank.context.now(), tank.signals.can_sense)
    if not short:
        return []
    return [
        Finding(f"{tank.name} meals", Result.FAIL if short.certain else Result.WARN, short.words, short.fix)
    ]


async def _probe(farm: Farm, name: str) -> Finding:
    values = await farm.water.poll(name, farm.bus_of(farm.config.probes[name]))
    problem = farm.water.problems[name]
    words = problem or ", ".join(f"{quantity} {value:.4g}" for quantity, value in values.items())
    return Finding.of(f"probe {name}", not problem, f"{words}.", AlarmKind.PROBE.advice)


def _board(context: Context) -> list[Finding]:
    clock = Finding("clock", Result.PASS, "It can be trusted.")
    if problem := context.clock_problem:
        result = Result.FAIL if context.clock_surely_wrong else Result.WARN
        clock = Finding("clock", result, problem, AlarmKind.CLOCK.advice)
    ledger = [alarm for alarm in context.alarms.active(BOARD) if alarm.kind is AlarmKind.LEDGER]
    return [clock, *(Finding("ledger", Result.FAIL, alarm.detail, alarm.kind.advice) for alarm in ledger)]


COMMANDS: dict[str, type[Command]] = {"try-devices": TryDevices}

"""A layout, built: its fish, its virtual devices on their lines, and its config."""

import asyncio
import math
from functools import partial

from chaos.layout import PORTION_MIN, Entry
from feedctl.config import load_config
from feedctl.control.quantities import Quantity
from feedctl.sim.devices import VirtualProbe, VirtualScrew
from feedctl.sim.line import Line
from feedctl.sim.rig import Rig
from feedctl.sim.tank import Stock, Tank
from harness import toml
from virtual_relay import VirtualRelay


class Hopper:
    """What falls into the water: all that the motor turns out, except while the hopper is empty."""

    def __init__(self, motor):
        self._motor, self._short_g, self._empty_at_g = motor, 0.0, math.inf

    @property
    def grams(self):
        return min(self._motor.grams, self._empty_at_g) - self._short_g

    @property
    def stopped_s(self):
        return self._motor.stopped_s

    def empty(self):
        self._empty_at_g = self._motor.grams

    def refill(self):
        self._short_g, self._empty_at_g = self._motor.grams - self.grams, math.inf


class Shed:
    def __init__(self, folder, layout, seed):
        self.folder, self.layout, self.seed, self.timeline = folder, layout, seed, []
        self.meals = {tank.name: tank.meals for tank in layout.tanks}  # as the farmer last edited them
        self.tank_names = {tank.name: [tank.name] for tank in layout.tanks}  # each that it has had
        self.typo = ""  # a line that spoils the config
        self.config_path = folder / "feedctl.toml"
        self.motors, self.hoppers, self.sensors, self.lines, self.names = {}, {}, {}, {}, {}
        self.stuck = set()  # tanks whose relays obey no command
        for tank in layout.tanks:
            self._build(tank)
        self.write_config()
        if layout.probe:
            values = {Quantity.OXYGEN: 8, Quantity.WATER_TEMP: 24}
            self.probe = VirtualProbe(load_config(self.config_path).probes["oxygen"], values)
            self._wire(self.probe, "probe", "probe", 9600)

    def note(self, what, where="", **data):
        self.timeline.append(Entry(asyncio.get_running_loop().time(), what, self.first_name(where), data))

    def first_name(self, name):
        """The timeline knows a tank by this one, however it is renamed."""
        return next((first for first, names in self.tank_names.items() if name in names), name)

    def _build(self, tank):
        if tank.driver == "screw":
            motor = VirtualScrew(lambda speed: tank.full_speed_g_s * speed / 255, tank.feeder_address)
        else:
            motor = VirtualRelay(tank.full_speed_g_s, tank.feeder_address)
        turn = motor.turn

        def witnessed(rate_g_s, for_s):
            if tank.name in self.stuck:
                return
            was_running = motor.running
            turn(rate_g_s, for_s)
            if was_running or motor.running:
                self.note("motor", tank.name, g_s=motor.rate_g_s, for_s=for_s * motor.running)

        motor.turn, self.motors[tank.name] = witnessed, motor
        hopper = self.hoppers[tank.name] = Hopper(motor)
        sensor = self.sensors[tank.name] = Rig(partial(self.new_fish, tank), hopper).sensors[0]
        sensor.address = tank.sensor_address
        self._wire(motor, f"{tank.name} feeder", tank.feeder_port, _baud(tank, tank.driver))
        self._wire(sensor, f"{tank.name} sensor", tank.sensor_port, _baud(tank, "sensor"))

    def _wire(self, device, name, port, baud):
        self.lines.setdefault(port, Line(baud=baud)).devices.append(device)
        self.names[device] = name

    def new_fish(self, tank):
        appetite_g = tank.appetite * tank.ration_g / len(tank.meals)
        return Tank(Stock(tank.fish_count, 60, 3, appetite_g), f"{self.seed} {tank.name}")

    def write_config(self):
        layout = self.layout
        settings = {"timezone": layout.zone, "state_dir": "state", "tanks": {}}
        for tank in layout.tanks:
            feeder = {
                "driver": tank.driver,
                "port": f"/ports/{tank.feeder_port}",
                "address": tank.feeder_address,
            }
            feeder |= {"full_speed_g_s": tank.full_speed_g_s, "max_rate_g_s": tank.max_rate_g_s}
            meals = self.meals[tank.name]
            sensor = {"port": f"/ports/{tank.sensor_port}", "address": tank.sensor_address}
            settings["tanks"][self.tank_names[tank.name][-1]] = {
                "species": "largemouth-bass",
                "fish_count": tank.fish_count,
                "fish_weight_g": 60,
                "pellet_mm": 3,
                "meals": f"every {PORTION_MIN} min from {meals[0]} to {meals[-1]}" if tank.window else meals,
                "shares": tank.shares,
                "policy": tank.policy,
                "daily_ration_g": tank.ration_g,
                "max_daily_g": None if tank.day_cap_g == 1.5 * tank.ration_g else tank.day_cap_g,
                "may_raise_ration": tank.may_raise,
                "gap_min": None if tank.window else tank.gap_s / 60,
                "models": {"vibration": "shadow"} if tank.shadow else {},
                "loop": "ras" if layout.probe else None,
                "vibration": sensor | {"baud": _baud(tank, "sensor")},
                "feeder": feeder | {"baud": _baud(tank, tank.driver)},
            }
        if layout.probe:
            settings["probes"] = {"oxygen": {"preset": "seeed-s-rjy-01", "port": "/ports/probe"}}
            settings["loops"] = {"ras": {"probes": "oxygen", "max_daily_g": layout.loop_cap_g}}
        if layout.broker:
            settings["mqtt"] = {"unit": "shed", "discovery": False}
            settings["mqtt"] |= {"allow_commands": True} if layout.allow_commands else {}
        lines = [f"{key} = {toml(value)}" for key, value in settings.items()]
        self.config_path.write_text("\n".join([*lines, self.typo]))


def _baud(tank, kind):
    return 115200 if kind == "screw" or tank.sensor_port == tank.feeder_port else 9600

"""A new driver is one class and one registration."""

import subprocess
import sys
from pathlib import Path

# In a process of its own, because the config reads the registry when it is imported.
FARM = """
import sys
from dataclasses import replace
from pathlib import Path

from feedctl.devices import drivers, modbus
from feedctl.devices.relay import Relay
from feedctl.devices.sensor import Sensor
from feedctl.devices.spec import DeviceSpec


class Auger(Relay):
    spec = replace(Relay.spec, name="auger", address=9, baud=19200, max_run_s=2.0)


class Paddle(Sensor):
    spec = DeviceSpec(name="paddle", traffic=((10, 19),), address=0x50)

    async def measure(self):
        data = modbus.data_of(await self.bus.ask(modbus.read_registers(self.address, 0x41, 3)))
        return {"displacement": tuple(int.from_bytes(data[at : at + 2]) for at in (0, 2, 4))}


drivers.FEEDERS["auger"], drivers.SENSORS["paddle"] = Auger, Paddle

from harness import Harness, hurried
from virtual_relay import VirtualRelay


@hurried
async def main():
    harness = Harness(Path(sys.argv[1]))
    motor = harness.add_tank(motor=VirtualRelay(address=9)).feeder
    harness.settings["tanks"]["t1"]["feeder"]["driver"] = "auger"
    harness.settings["tanks"]["t1"]["vibration"][0]["driver"] = "paddle"
    await harness.start()
    await harness.ask("feed", tank="t1")
    meal = await harness.meal_ends()
    baud = harness.daemon.farm.tank("t1").feeder.driver.bus.baud
    print(meal.reason, baud, max(steps for _, steps in motor.writes) / 10, sep=";")


main()
"""


def test_a_new_feeder_and_a_new_sensor_serve_a_meal_by_what_they_declare(tmp_path):
    command = [sys.executable, "-c", FARM, tmp_path]
    result = subprocess.run(command, capture_output=True, text=True, cwd=Path(__file__).parents[1])
    assert result.stdout.splitlines()[-1:] == ["fish full;19200;2.0"], result.stderr

"""Every driver, by its name in the config. The first of each kind is the default."""

import math

from feedctl.devices.feeder import Feeder
from feedctl.devices.relay import Relay
from feedctl.devices.screw import Screw
from feedctl.devices.sensor import Sensor
from feedctl.devices.vibration import VibrationSensor

FEEDERS: dict[str, type[Feeder]] = {"screw": Screw, "relay": Relay}
SENSORS: dict[str, type[Sensor]] = {"wtvb01": VibrationSensor}

LONGEST_PULSE_S = max(one.spec.max_run_s for one in FEEDERS.values() if one.spec.max_run_s < math.inf)

"""What the daemon needs of any sensor on a float."""

from abc import ABC, abstractmethod
from collections import deque
from typing import ClassVar

from feedctl.devices.bus import Bus, DeviceError
from feedctl.devices.spec import DeviceSpec

RECENT_SAMPLES = 300

Sample = tuple[int, int, int]  # an amplitude on each axis, on any scale


class Sensor(ABC):
    spec: ClassVar[DeviceSpec]
    measures: ClassVar[tuple[str, ...]] = ("displacement",)  # the first is the default
    bauds: ClassVar[tuple[int, ...]] = ()  # those that `take_over` can set

    def __init__(self, bus: Bus, address: int, measure: str | None = None) -> None:
        self.bus, self.address, self._measure = bus, address, measure or self.measures[0]
        self.recent: deque[dict[str, Sample]] = deque(maxlen=RECENT_SAMPLES)

    @abstractmethod
    async def measure(self) -> dict[str, Sample]:
        """A sample of each of its measures. Raises DeviceError unless the sensor is alive."""

    async def sample(self) -> Sample:
        self.recent.append(await self.measure())
        return self.recent[-1][self._measure]

    async def is_there(self) -> bool:
        """Whether what answers at this address is such a sensor. It only reads."""
        return bool(await self.measure())

    async def describe(self) -> str:
        """A reading in words, for `feedctl check`."""
        return str(await self.measure())

    async def take_over(self, old_address: int, old_baud: int) -> None:
        """Moves the sensor from its present address and baud to this driver's."""
        raise DeviceError("its address and baud are set with its maker's program")

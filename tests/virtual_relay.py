"""A relay board that answers Modbus frames as the real one does."""

from collections.abc import Mapping, Sequence

from feedctl.devices import modbus
from feedctl.sim.devices import VirtualMotor


class VirtualRelay(VirtualMotor):
    """A Waveshare relay board with an on/off feeder on its first channel, and a spinner on its second."""

    functions = (modbus.READ_COILS, modbus.WRITE_COIL)

    def __init__(self, on_g_s: float = 5.0, address: int = 1) -> None:
        super().__init__(address)
        self.on_g_s = on_g_s
        self.overlaps = 0
        self.stuck = False
        self.spins_s: list[tuple[float, float]] = []  # (from, to)
        self.spinner_works = True

    @property
    def spinning(self) -> bool:
        return bool(self.spins_s) and self.now_s() < self.spins_s[-1][1]

    def stick(self) -> None:
        """It comes on, and ignores every command until `release`."""
        self.turn(self.on_g_s, float("inf"))
        self.stuck = True

    def release(self) -> None:
        self.stuck = False
        self.turn(0, 0)

    def registers(self) -> Mapping[int, int]:
        return dict.fromkeys(range(8), 0) | {0: int(self.running), 1: int(self.spinning)}

    def write(self, function: int, start: int, values: Sequence[int]) -> None:
        if self.stuck:
            return
        if start == 0x200:
            self.overlaps += self.running
            self.turn(self.on_g_s, values[0] / 10)
        elif start == 0:
            self.turn(self.on_g_s, float("inf") if values[0] else 0)
        elif start == 0x201 and self.spinner_works:
            self.overlaps += self.spinning
            self.spins_s.append((self.now_s(), self.now_s() + values[0] / 10))
        elif start == 1 and self.spinning:
            self.spins_s[-1] = self.spins_s[-1][0], float("inf") if values[0] else self.now_s()

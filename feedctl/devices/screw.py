"""The `screw` feeder: this project's firmware, run on a lease."""

import struct
from dataclasses import dataclass
from enum import IntFlag

from feedctl.control.dosing import FeederCurve
from feedctl.devices.bus import Bus, DeviceError, Priority
from feedctl.devices.feeder import Allowance, Feeder, FeederStatus
from feedctl.devices.modbus import Request, exchange_s, read_registers, write_register, write_registers
from feedctl.devices.spec import FeederSpec

SPEED, LEASE, IDENTITY, SERIAL, ADDRESS = 0x00, 0x01, 0x10, 0x16, 0x17
SCREW_IDENTITY, PROTOCOL = 0xFEED, 1
LEASE_MS = 600
RENEW_S = 0.15  # every second tick, so that one lost renewal does not stop the screw


class Flag(IntFlag):
    RUNNING = 1
    LEASE_RAN_OUT = 2
    JAM = 4
    HOPPER_LOW = 8
    EMERGENCY_STOP = 16


@dataclass(frozen=True)
class _Counters:
    at_s: float
    run_ms: int
    uptime_s: int


class Screw(Feeder):
    spec = FeederSpec(
        name="screw feeder",
        traffic=((5, 21), (2, 27)),  # leases, status
        baud=115200,
        shared_addresses=range(2, 16),
        boot_ms=2000,
        has_identity=True,
    )

    def __init__(self, bus: Bus, address: int, channel: int = 1) -> None:
        super().__init__(bus, address, channel)
        self._counters: _Counters | None = None
        self._identified_on = -1  # the opening of the port on which the identity was last seen
        self._speed = 0
        self._renewed_s = 0.0

    @property
    def _stop_request(self) -> Request:
        return write_register(self.address, SPEED, 0)

    async def _status(self, priority: Priority) -> FeederStatus:
        data = await self._read(read_registers(self.address, IDENTITY, 7), priority)
        identity, protocol, bits, run_ms, uptime_s, serial = struct.unpack(">3HI2H", data)
        if (identity, protocol) != (SCREW_IDENTITY, PROTOCOL):
            self._identified_on = -1
            raise DeviceError(
                f"the device there is not a screw feeder (identity {identity:#06x}, v{protocol})"
            )
        self._identified_on = self.bus.openings
        flags = Flag(bits)
        self._settle(_Counters(self._now_s(), run_ms, uptime_s), Flag.RUNNING in flags)
        return FeederStatus(
            Flag.RUNNING in flags,
            Flag.JAM in flags,
            Flag.HOPPER_LOW in flags,
            Flag.EMERGENCY_STOP in flags,
            serial,
        )

    def _settle(self, now: _Counters, running: bool) -> None:
        last, self._counters = self._counters, now
        ran_s = None
        if last and now.run_ms >= last.run_ms and now.uptime_s > last.uptime_s + (now.at_s - last.at_s) - 2:
            ran_s = (now.run_ms - last.run_ms) / 1000  # else it was reset, and has forgotten
        self.meter.settle(now.at_s, ran_s, self._is_current, running)

    async def stop(self) -> FeederStatus:
        if self._identified_on != self.bus.openings:
            await self.status(Priority.STOP)  # register 0 means something else to any other device
        return await super().stop()

    async def set_serial(self, serial: int) -> None:
        await self.bus.ask(write_register(self.address, SERIAL, serial))

    async def set_address(self, address: int) -> None:
        await self.bus.ask(write_register(self.address, ADDRESS, address))

    async def drive(
        self, rate_g_s: float, curve: FeederCurve, max_rate_g_s: float, left_g: Allowance
    ) -> None:
        running = self.meter.running(self._now_s())
        if rate_g_s <= 0:
            if running:
                await self.stop()
            return
        speed = curve.speed_for(min(rate_g_s, max_rate_g_s))
        if running and speed == self._speed and self._now_s() - self._renewed_s < RENEW_S:
            return
        async with self.bus.turn(Priority.LEASE):
            if self._identified_on != self.bus.openings:
                raise DeviceError("its port was reopened, and it has not been identified since")
            await self._lease(speed, curve.rate_g_s(speed), left_g())

    async def _lease(self, speed: int, rate_g_s: float, left_g: float) -> None:
        sent_s = self._now_s()
        # The old lease runs on while the new one crosses the wire.
        wire_s = exchange_s(21, self.bus.baud)
        left_g -= wire_s * self.meter.rate_g_s(sent_s)
        lease_ms = min(LEASE_MS, int(1000 * left_g / rate_g_s) - 1)  # the run-time counter rounds down
        if lease_ms <= 0:
            return
        request, self._speed = write_registers(self.address, SPEED, [speed, lease_ms]), 0
        deadline_s = self.bus.deadline_s(request)
        self.meter.sent(sent_s, rate_g_s, deadline_s + lease_ms / 1000)
        await self.bus.exchange(request)
        if self._now_s() < deadline_s:  # or this process was held up, and the lease may be long over
            self.meter.acknowledged(self._now_s(), rate_g_s, self._now_s() + lease_ms / 1000)
        self._speed, self._renewed_s = speed, sent_s

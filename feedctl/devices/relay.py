"""The `relay` feeder: an on/off feeder behind a Waveshare Modbus relay, run in pulses that end by themselves."""

import math
from collections import deque
from contextlib import suppress

from feedctl.control.dosing import MEAN_OVER_S, FeederCurve
from feedctl.devices.bus import Bus, DeviceError, Priority
from feedctl.devices.feeder import Allowance, Feeder, FeederStatus
from feedctl.devices.modbus import BITS_PER_BYTE, Request, read_coils, write_coil
from feedctl.devices.spec import FeederSpec

PULSE = 0x200  # plus the channel. Plain "on" has no timer, and is never used
STEP_S = 0.1
JITTER_S = 0.05
ROUND_TRIP_BYTES = 16
SPIN_S = 60.0  # a spinner's pulse; it throws no feed by itself
TRAIL_S = 1.0  # of that are kept for the last pellets of a pulse


class Relay(Feeder):
    """Pulses never overlap and are never retried: what a second pulse does to a running timer is unknown.

    A spreader's spinner runs on another channel for as long as the meal does, and no feed falls without it.
    """

    spec = FeederSpec(
        name="relay",
        traffic=((1, 16), (2, 14)),  # pulses, coils
        on_off=True,
        min_run_s=1.0,  # shorter would chatter the relay and the motor
        max_run_s=3.0,
        channels=8,  # larger boards report their relays in another order
    )

    def __init__(self, bus: Bus, address: int, channel: int = 1) -> None:
        super().__init__(bus, address, channel)
        self._coil = channel - 1
        self._runs_s: deque[tuple[float, float]] = deque(maxlen=16)  # (from, to)
        self._spun_up_s, self._spins_until_s = math.inf, 0.0
        self._stops = 0

    @property
    def is_ready(self) -> bool:
        return not self.spec.spinner_channel or self._spun_up_s <= self._now_s() < self._spins_until_s

    @property
    def _stop_request(self) -> Request:
        return write_coil(self.address, self._coil, 0)

    async def _status(self, priority: Priority) -> FeederStatus:
        coils = await self._read(read_coils(self.address, 0, self.spec.channels), priority)
        if self.spec.spinner_channel and not coils[0] >> (self.spec.spinner_channel - 1) & 1:
            self._spins_until_s = 0.0
        return FeederStatus(running=bool(coils[0] >> self._coil & 1))

    async def stop(self) -> FeederStatus:
        """Where the feed may still be falling, the spinner is left to the end of its pulse."""
        status = await self._stop_feed()
        if self.spec.spinner_channel:
            self._spins_until_s = 0.0
            with suppress(DeviceError):
                await self.bus.ask(write_coil(self.address, self.spec.spinner_channel - 1, 0), Priority.STOP)
        return status

    async def _keep_spinning(self, coil: int, left_g: Allowance) -> None:
        """Between two pulses of feed, so that the next fits whole. Its timer is ended before it is set again."""
        now_s = self._now_s()
        if self._spins_until_s - now_s > self.spec.max_run_s + TRAIL_S:
            return
        was_ready = self.is_ready
        async with self.bus.turn(Priority.LEASE):
            if left_g() <= 0:
                return
            self._spins_until_s = 0.0
            await self.bus.exchange(write_coil(self.address, coil, 0))
            await self.bus.exchange(write_coil(self.address, PULSE + coil, round(SPIN_S / STEP_S)))
            self._spun_up_s = now_s if was_ready else self._now_s() + self.spec.spinner_lead_s
            self._spins_until_s = now_s + SPIN_S
        await self.status(Priority.LEASE)
        if not self._spins_until_s:
            raise DeviceError("its spinner did not start")

    async def _stop_feed(self) -> FeederStatus:
        self._stops += 1
        status = await super().stop()
        if self._runs_s:
            start_s, end_s = self._runs_s.pop()
            self._runs_s.append((start_s, min(end_s, self.meter.stopped_s)))
        return status

    async def drive(
        self, rate_g_s: float, curve: FeederCurve, max_rate_g_s: float, left_g: Allowance
    ) -> None:
        if self.meter.running(self._now_s()):
            if rate_g_s <= 0 or not self.is_ready:
                await self._stop_feed()
            return
        if self.spec.spinner_channel:
            await self._keep_spinning(self.spec.spinner_channel - 1, left_g)
        if rate_g_s <= 0 or not self.is_ready:
            return
        if self._runs_s and self._now_s() < self._runs_s[-1][1] + self.spec.min_run_s - JITTER_S:
            return
        on_g_s, stops = curve.fastest_g_s, self._stops
        async with self.bus.turn(Priority.LEASE):
            sent_s = self._now_s()
            steps = self._longest_pulse(sent_s, left_g() / on_g_s, MEAN_OVER_S * max_rate_g_s / on_g_s)
            if not steps:
                return
            try:
                await self.bus.exchange(write_coil(self.address, PULSE + self._coil, steps))
            except DeviceError:
                self.meter.unanswered_g += steps * STEP_S * on_g_s
                raise
            finally:  # counted in full whether or not it was acknowledged
                # From when a prompt answer comes. A stop is timed by its answer too, so the two delays cancel.
                from_s = min(self._now_s(), sent_s + ROUND_TRIP_BYTES * BITS_PER_BYTE / self.bus.baud)
                self._runs_s.append((from_s, self._now_s() + steps * STEP_S))
                self.meter.acknowledged(from_s, on_g_s, from_s + steps * STEP_S)
        running = (await self.status(Priority.LEASE)).running
        due_on = self._stops == stops and self.meter.running(self._now_s() + JITTER_S)  # a stop goes first
        if due_on and not running and self._is_current:
            self.meter.did_not_turn(self.spec.min_run_s)

    def _longest_pulse(self, now_s: float, left_s: float, in_window_s: float) -> int:
        """Returns the longest pulse, in steps, that fits the feed left and the rate limit, or 0 if none does."""
        for steps in range(round(self.spec.max_run_s / STEP_S), round(self.spec.min_run_s / STEP_S) - 1, -1):
            pulse_s = steps * STEP_S
            window_from_s = now_s + pulse_s - MEAN_OVER_S
            earlier_s = sum(max(0.0, end_s - max(start_s, window_from_s)) for start_s, end_s in self._runs_s)
            if pulse_s <= left_s + 1e-9 and earlier_s + min(pulse_s, MEAN_OVER_S) <= in_window_s + 1e-9:
                return steps
        return 0

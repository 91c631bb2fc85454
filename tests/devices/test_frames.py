"""Seeded properties of Modbus frames, and of what the drivers make of any reply."""

import asyncio
import struct
from contextlib import suppress

from hypothesis import assume, given, settings
from hypothesis import strategies as st
from pymodbus.framer import FramerRTU

from feedctl.config.devices import PRESETS, ProbeConfig
from feedctl.devices import modbus, vibration
from feedctl.devices.bus import Bus, DeviceError
from feedctl.devices.probe import read_probe
from feedctl.devices.relay import Relay
from feedctl.devices.screw import Screw

seeded = settings(derandomize=True, deadline=None, max_examples=100)
words, addresses = st.integers(0, 0xFFFF), st.integers(1, 247)


class AnsweringBus(Bus):
    """Gives a well-formed reply with whatever data it is handed."""

    def __init__(self, data):
        super().__init__("bus", 9600, 0.06, None)
        self.data = data

    async def exchange(self, request):
        return modbus.seal(request.reply_head + self.data[: request.reply_bytes - 5])


@seeded
@given(addresses, words, st.lists(words, min_size=1, max_size=8))
def test_a_write_is_laid_out_as_the_standard_says_and_sealed_as_pymodbus_seals_it(address, start, values):
    frame, count = modbus.write_registers(address, start, values).frame, len(values)
    assert struct.unpack(f">BBHHB{count}H", frame[:-2]) == (address, 16, start, count, 2 * count, *values)
    assert FramerRTU.compute_CRC(frame[:-2]) == int.from_bytes(frame[-2:])


@seeded
@given(addresses, addresses, st.integers(1, 4), st.integers(1, 4), st.booleans(), st.binary(min_size=8))
def test_only_a_reply_of_this_device_and_this_size_is_taken(asked, answering, count, given_count, cut, data):
    reply = modbus.seal(bytes([answering, 3, 2 * given_count]) + data[: 2 * given_count])
    found = modbus.read_registers(asked, 0, count).find_reply(reply[:-1] if cut else reply)
    assert found == (reply if (asked, count, cut) == (answering, given_count, False) else None)


@seeded
@given(st.binary(min_size=40, max_size=40))
def test_any_registers_give_the_sensors_last_three_as_its_sample(data):
    sample = asyncio.run(vibration.VibrationSensor(AnsweringBus(data), 0x50).sample())
    assert sample == struct.unpack(">3H", data[28:34])
    assert vibration.decode(vibration.CLOCK, data).displacement_um == struct.unpack(">3H", data[34:])


@seeded
@given(st.lists(st.tuples(st.booleans(), st.binary(min_size=14, max_size=14)), min_size=1, max_size=4))
def test_no_status_passes_for_a_screws_without_its_identity_nor_takes_grams_back(replies):
    async def poll():
        bus, grams = AnsweringBus(b""), 0.0
        screw = Screw(bus, 1)
        screw.meter.acknowledged(0, 2, 0.5)
        for genuine, data in replies:
            bus.data, status = b"\xfe\xed\x00\x01" + data[4:] if genuine else b"\0" + data[1:], None
            with suppress(DeviceError):
                status = await screw.status()
            assert (status and (status.running, status.jammed)) == (
                (bool(data[5] & 1), bool(data[5] & 4)) if genuine else None
            )
            assert grams <= (grams := screw.meter.grams(0))

    asyncio.run(poll())


@seeded
@given(st.integers(1, 8), st.binary(min_size=4, max_size=4))
def test_a_relay_reads_its_own_channel(channel, coils):
    async def running():
        return (await Relay(AnsweringBus(coils), 1, channel).status()).running

    assert asyncio.run(running()) == bool(coils[(channel - 1) // 8] & 1 << (channel - 1) % 8)


@seeded
@given(st.sampled_from(sorted(PRESETS)), st.binary(min_size=12, max_size=12) | st.just(b"\xff" * 12))
def test_any_registers_give_a_probes_quantities_and_only_a_finite_one_is_plausible(preset, data):
    probe = ProbeConfig.model_validate({"preset": preset, "port": "bus"})
    assume(any(data) or probe.start_at is None)
    values = asyncio.run(read_probe(AnsweringBus(data), probe))
    assert values.keys() == probe.registers.keys()
    assert all(abs(value) < 1000 for quantity, value in values.items() if quantity.plausible(value))

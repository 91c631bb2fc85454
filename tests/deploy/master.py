"""Modbus requests to a feeder under test, which is anything with `ask(frame) -> reply`."""

import struct

from feedctl.devices import modbus
from feedctl.devices.screw import SPEED, Flag

STATUS, RUN_MS, UPTIME_S = 0x12, 0x13, 0x15


def read(feeder, start, count=1, address=1):
    request = modbus.read_registers(address, start, count)
    reply = feeder.ask(request.frame)
    assert request.find_reply(reply) == reply
    return list(struct.unpack(f">{count}H", modbus.data_of(reply)))


def write(feeder, start, *values):
    """Function 06 for one value and 16 for more. Gives the exception code, or None if it was acknowledged."""
    request = (
        modbus.write_register(1, start, *values)
        if len(values) == 1
        else modbus.write_registers(1, start, values)
    )
    return refusal(feeder, request)


def refusal(feeder, request):
    reply = feeder.ask(request.frame)
    assert request.find_reply(reply) == reply
    return reply[2] if reply[1] & modbus.EXCEPTION_FLAG else None


def lease(feeder, lease_ms=600, speed=200):
    assert write(feeder, SPEED, speed, lease_ms) is None


def stop(feeder):
    assert write(feeder, SPEED, 0) is None


def status(feeder):
    return Flag(read(feeder, STATUS)[0])


def run_ms(feeder):
    high, low = read(feeder, RUN_MS, 2)
    return high << 16 | low

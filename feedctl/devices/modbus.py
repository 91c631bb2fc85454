"""Modbus RTU frames, and how long they hold the wire."""

import struct
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property

READ_COILS, READ_REGISTERS, WRITE_COIL, WRITE_REGISTER, WRITE_REGISTERS = 1, 3, 5, 6, 16
EXCEPTION_FLAG = 0x80
EXCEPTION_BYTES = 5
BITS_PER_BYTE = 10  # 8N1


@cache
def frame_gap_s(baud: int) -> float:
    """The silence that Modbus RTU puts between frames: 3.5 bytes, and no less than 1.75 ms."""
    return max(3.5 * BITS_PER_BYTE / baud, 0.00175)


@cache
def exchange_s(total_bytes: int, baud: int) -> float:
    """How long a request and its reply hold the wire."""
    return total_bytes * BITS_PER_BYTE / baud + 2 * frame_gap_s(baud)


def _crc_of_byte(crc: int) -> int:
    for _ in range(8):
        crc = crc >> 1 ^ 0xA001 if crc & 1 else crc >> 1
    return crc


_CRC_TABLE = [_crc_of_byte(byte) for byte in range(256)]


def crc(data: bytes) -> int:
    """CRC-16/MODBUS. It is 0 over a whole, undamaged frame."""
    value = 0xFFFF
    for byte in data:
        value = value >> 8 ^ _CRC_TABLE[(value ^ byte) & 0xFF]
    return value


def seal(body: bytes) -> bytes:
    return body + crc(body).to_bytes(2, "little")


@dataclass(frozen=True)
class Request:
    frame: bytes
    reply_head: bytes  # how its reply starts
    reply_bytes: int
    reply_s: float = 0.0  # how long it may take, for a device that is slower than the rest of its bus

    @cached_property
    def looks_like_its_reply(self) -> bool:
        return self.frame[1] in (WRITE_COIL, WRITE_REGISTER)

    def find_reply(self, received: bytes) -> bytes | None:
        """The reply or refusal for this very request, passing over noise and replies to anything else."""
        refusal_head = bytes([self.frame[0], self.frame[1] | EXCEPTION_FLAG])
        for head, size in (self.reply_head, self.reply_bytes), (refusal_head, EXCEPTION_BYTES):
            start = received.find(head)
            while 0 <= start <= len(received) - size:
                if crc(frame := received[start : start + size]) == 0:
                    return frame
                start = received.find(head, start + 1)
        return None


def _head(address: int, function: int, first: int, second: int) -> bytes:
    return struct.pack(">BBHH", address, function, first, second)


@cache  # a device is polled with the same few requests
def _read(address: int, function: int, start: int, count: int, data_bytes: int) -> Request:
    frame = seal(_head(address, function, start, count))
    return Request(frame, bytes([address, function, data_bytes]), 5 + data_bytes)


def read_registers(address: int, start: int, count: int) -> Request:
    return _read(address, READ_REGISTERS, start, count, 2 * count)


def read_coils(address: int, start: int, count: int) -> Request:
    return _read(address, READ_COILS, start, count, (count + 7) // 8)


def write_register(address: int, register: int, value: int) -> Request:
    head = _head(address, WRITE_REGISTER, register, value)
    return Request(seal(head), head, 8)


def write_coil(address: int, coil: int, value: int) -> Request:
    head = _head(address, WRITE_COIL, coil, value)
    return Request(seal(head), head, 8)


def write_registers(address: int, start: int, values: Sequence[int]) -> Request:
    head = _head(address, WRITE_REGISTERS, start, len(values))
    return Request(seal(head + struct.pack(f">B{len(values)}H", 2 * len(values), *values)), head, 8)


def data_of(reply: bytes) -> bytes:
    """The coils or registers in the reply to a read."""
    return reply[3:-2]

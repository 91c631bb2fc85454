"""How much of a bus each device takes."""

BITS_PER_BYTE = 10  # 8N1
MAX_BUS_LOAD = 0.7


def frame_gap_s(baud: int) -> float:
    """The silence that Modbus RTU puts between frames: 3.5 bytes, and no less than 1.75 ms."""
    return max(3.5 * BITS_PER_BYTE / baud, 0.00175)


def exchange_s(total_bytes: int, baud: int) -> float:
    """How long a request and its reply hold the wire."""
    return total_bytes * BITS_PER_BYTE / baud + 2 * frame_gap_s(baud)


# Each kind of device during a meal, as (exchanges a second, bytes there and back).
TRAFFIC: dict[str, list[tuple[float, int]]] = {
    "vibration": [(10, 47)],
    "screw": [(5, 21), (2, 27)],  # leases, status
    "relay": [(1, 16), (2, 14)],  # pulses, coils
    "probe": [(0.2, 25)],
}


def bus_load(kind: str, baud: int) -> float:
    return sum(per_s * exchange_s(total_bytes, baud) for per_s, total_bytes in TRAFFIC[kind])

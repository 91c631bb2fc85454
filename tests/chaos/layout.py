"""A farm as the farmer means it, drawn from a seed. The config and the checker are both made from this."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from random import Random
from typing import NamedTuple
from zoneinfo import ZoneInfo

# Two of the three cross a change of the clocks on their second night.
STARTS = [
    ("Asia/Shanghai", "2027-03-01"),
    ("Europe/Berlin", "2027-03-26"),
    ("Europe/Berlin", "2027-10-29"),
    ("America/Santiago", "2027-04-02"),
    ("America/Santiago", "2027-09-03"),
    ("Asia/Kolkata", "2027-12-30"),
]
TIMETABLES = [
    ("08:00", "16:00"),
    ("08:00", "16:00"),
    ("02:30", "14:00"),
    ("00:10", "23:30"),
    ("07:00", "07:45", "18:00"),
    ("12:00",),
]
BIG_EVERY = 20  # a long meal costs as much time to simulate as several small farms
WINDOW_EVERY = 6
WINDOW_STARTS = ["01:30", "07:00", "21:40"]  # the first runs through a change of the clocks
PORTIONS, PORTION_MIN = 12, 10


class Entry(NamedTuple):
    """A line of the timeline: all that the checker knows of a run."""

    at_s: float  # true time, from the start
    what: str
    where: str
    data: dict


@dataclass(frozen=True)
class Tank:
    name: str = "t1"
    driver: str = "screw"
    policy: str = "timer"
    meals: tuple[str, ...] = ("08:00", "16:00")
    shares: tuple[float, ...] | None = None  # of the day's ration, one for each meal
    window: bool = False  # the config gives `meals` as one window, and leaves the gap to suit it
    fish_count: int = 20
    ration_g: float = 40
    day_cap_g: float = 60
    may_raise: bool = False
    gap_s: float = 1800
    max_rate_g_s: float = 2
    full_speed_g_s: float = 5
    appetite: float = 0.8  # as a share of the ration
    shadow: bool = False  # the config holds the forecast there
    sensor_port: str = "t1-float"
    feeder_port: str = "t1-feeder"
    sensor_address: int = 0x50
    feeder_address: int = 1

    @property
    def big(self):
        return self.fish_count > 1000


@dataclass(frozen=True)
class Layout:
    tanks: tuple[Tank, ...] = (Tank(),)
    zone: str = "Asia/Shanghai"
    start: str = "2027-03-01T07:00"
    probe: bool = False  # of oxygen, on a loop that all tanks share
    loop_cap_g: float | None = None
    broker: bool = True
    allow_commands: bool = True
    commit_s: float = 0.01  # what a healthy card takes

    @property
    def start_s(self):
        return datetime.fromisoformat(self.start).replace(tzinfo=ZoneInfo(self.zone)).timestamp()


def portions_from(first):
    start = datetime.strptime(first, "%H:%M")
    return tuple(f"{start + timedelta(minutes=PORTION_MIN * n):%H:%M}" for n in range(PORTIONS))


def _fed_in_portions(tank, first):
    larger = {
        "fish_count": 4 * tank.fish_count,
        "ration_g": 4 * tank.ration_g,
        "day_cap_g": 4 * tank.day_cap_g,
    }
    return replace(tank, meals=portions_from(first), window=True, shares=None, gap_s=180, **larger)


def draw(seed):
    rng = Random(f"layout {seed}")
    zone, day = rng.choice(STARTS)
    wiring, meals = rng.choice(["own", "own", "pairs", "one bus"]), rng.choice(TIMETABLES)
    policies = rng.choice([["adaptive", "adaptive", "timer"], *2 * [["timer", "two-declines"]]])
    if big := seed % BIG_EVERY == BIG_EVERY - 2:
        meals, policies = ("12:00",), ["timer"]
    tanks = []
    for number in range(1, 2 if big else 1 + rng.choice([1, 2, 2, 3])):
        name, ration_g, shared = f"t{number}", rng.choice([30, 48, 70]), wiring == "one bus"
        bus = {"own": None, "pairs": f"{name}-bus", "one bus": "bus"}[wiring]
        driver = rng.choice(["screw", "screw", "relay"])
        max_rate_g_s = rng.choice([1.5, 2, 3])
        if big:  # half an hour of the feeder's time
            ration_g = 1800 * max_rate_g_s
        tank = Tank(
            name,
            driver,
            rng.choice(policies),
            meals,
            shares=tuple(rng.choice([1, 1, 2, 3]) for _ in meals) if rng.random() < 0.4 else None,
            fish_count=2000 if big else 20,
            ration_g=ration_g,
            day_cap_g=ration_g * rng.choice([1.1, 1.5, 1.5]),
            may_raise=rng.random() < 0.3,
            gap_s=rng.choice([600, 1800, 1800]),
            max_rate_g_s=max_rate_g_s,
            full_speed_g_s=rng.choice([4, 5, 8] if driver == "screw" else [1, 2, 4, 5][2 * big :]),
            appetite=rng.uniform(0.4, 1.5),
            shadow=rng.random() < 0.3,
            sensor_port=bus or f"{name}-float",
            feeder_port=bus or f"{name}-feeder",
            sensor_address=0x50 + number * shared,
            feeder_address=1 + number * shared,
        )
        tanks.append(tank)
    if seed % WINDOW_EVERY == WINDOW_EVERY - 1:
        tanks[0] = _fed_in_portions(tanks[0], Random(f"window {seed}").choice(WINDOW_STARTS))
    probe, broker = rng.random() < 0.4, rng.random() < 0.7
    return Layout(
        tuple(tanks),
        zone,
        f"{day}T{rng.choice(['05:00', '20:00'])}",
        probe,
        loop_cap_g=sum(tank.ration_g for tank in tanks) if probe and rng.random() < 0.5 else None,
        broker=broker,
        allow_commands=rng.random() < 0.6,
        commit_s=rng.choice([0.004, 0.03, 0.15]),
    )

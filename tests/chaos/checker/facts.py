"""What happened, read from a timeline."""

import math
import re
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime
from zoneinfo import ZoneInfo

HOUR_S = 3600
WIRE_FAULTS = ("cut wire", "unplugged", "port held", "late replies", "corrupt frames", "swapped")
DEVICE_FAULTS = ("dead device", "booting", "seized motor", "feeder reset", "jam", "emergency stop")
RELAY_FAULTS = ("relay stuck on", "relay comes on")
DISK_FAULTS = ("full disk", "failing sync", "slow disk")
BY_APPETITE = {"fish full", "appetite fell"}
WHOLE = {*BY_APPETITE, "meal cap reached", "ration given"}
NO_MEALS = ("calibration", "by hand", "unasked")  # kinds of record that raise no alarm about a meal
ASKED_FOR = {"stopped by hand", "paused", "planned fast"}
MEAL_ALARMS = {"meal_missed", "meal_cut", "meal_blind", "no_response", "feed_stopped"}


@dataclass
class Run:
    """The motor at one rate, from one command to the next or to the end of its lease."""

    from_s: float
    to_s: float
    g_s: float
    leased_s: float
    meal: "Meal | None"  # the one that was open in the ledger
    written_g: float  # what the card held for that meal


@dataclass
class Meal:
    id: str
    tank: str
    seen_s: float
    rows: list = field(default_factory=list)  # each version, as (when it was on the card, its columns)
    runs: list = field(default_factory=list)
    over_s: float | None = None  # when the daemon said so
    lost_s: float | None = None

    def __getattr__(self, column):
        return self.rows[-1][1][column]

    @property
    def given_g(self):
        return grams(self.runs)


@dataclass
class Ask:
    at_s: float
    tank: str
    data: dict
    answered_s: float = math.inf
    ok: bool | None = None
    meal: str | None = None
    error: str | None = None


def promise(number):
    """Marks a check, which is given the facts and a tank, and yields the time and the words of each breach."""

    def mark(check):
        check.promise = number
        return check

    return mark


def eaten(facts, tank):
    """The meals that gave the fish something from the feeder."""
    return [meal for meal in facts.meals_of(tank) if meal.runs and meal.kind != "calibration"]


def top_g_s(tank):
    return tank.full_speed_g_s if tank.driver == "relay" else tank.max_rate_g_s


def share_of(facts, tank, meal):
    """Of the day's ration. A share goes with its place in the list of meals, whatever the time is edited to."""
    if tank.shares is None or meal.kind != "scheduled":
        return 1 / len(tank.meals)
    lists = [tank.meals, *(one.data["meals"] for one in facts.of(tank.name, "meals edited"))]
    place = next(times.index(meal.slot[:5]) for times in lists if meal.slot[:5] in times)
    return tank.shares[place] / sum(tank.shares)


def meal_cap_g(facts, tank, meal):
    return max(1.3 * tank.ration_g, tank.day_cap_g * tank.may_raise) * share_of(facts, tank, meal)


def stated_limit_g(refusal):
    found = re.search(r"([\d.]+) g (at most|may be given)", refusal or "")
    return found and float(found[1])


def grams(runs, from_s=-math.inf, to_s=math.inf):
    return sum(run.g_s * max(0.0, min(run.to_s, to_s) - max(run.from_s, from_s)) for run in runs)


def overlap_s(spans, from_s, to_s):
    return sum(max(0.0, min(end_s, to_s) - max(start_s, from_s)) for start_s, end_s in spans)


class Facts:
    def __init__(self, layout, timeline):
        self.layout, self.zone, self.start_s = layout, ZoneInfo(layout.zone), layout.start_s
        self.end_s = next(entry.at_s for entry in timeline if entry.what == "end")
        self.entries = defaultdict(list)
        self.meals, self.asks = {}, {}
        self.runs = {tank.name: [] for tank in layout.tanks}
        self.faults = defaultdict(list)  # spans, by kind and place
        self.awake = []  # spans in which the daemon was ready and running
        self.alarms = defaultdict(lambda: [(0.0, frozenset())])  # each tank's, as they changed
        self._awake_from_s, self._over_s = None, {}
        for entry in timeline:
            self.entries[entry.what].append(entry)
            if read := getattr(self, "_" + entry.what.replace(" ", "_"), None):
                read(entry.at_s, entry.where, entry.data)
            if entry.what == "end":
                break
        for meal in self.meals.values():
            meal.over_s = self._over_s.get(meal.id)

    def _motor(self, at_s, tank, data):
        runs = self.runs[tank]
        if runs:
            runs[-1].to_s = min(runs[-1].to_s, at_s)
        if data["for_s"]:
            open_meals = [one for one in self.meals.values() if one.tank == tank and one.reason is None]
            ordered = [one for one in open_meals if one.lost_s is None and one.kind != "unasked"]
            meal = ordered[-1] if ordered else None
            runs.append(
                Run(at_s, at_s + data["for_s"], data["g_s"], data["for_s"], meal, meal and meal.grams)
            )
            if meal:
                meal.runs.append(runs[-1])

    def _row(self, at_s, tank, data):
        self.meals.setdefault(data["id"], Meal(data["id"], tank, at_s)).rows.append((at_s, data))

    def _row_lost(self, at_s, tank, data):
        self.meals[data["id"]].lost_s = at_s

    def _meal_over(self, at_s, tank, data):
        self._over_s[data["id"]] = at_s

    def _ask(self, at_s, tank, data):
        self.asks[data["ticket"]] = Ask(at_s, tank, data)

    def _answer(self, at_s, _, data):
        if (ask := self.asks.get(data["ticket"])) and ask.ok is None:
            ask.answered_s, ask.ok, ask.meal, ask.error = at_s, data["ok"], data["id"], data["error"]

    def _fault(self, at_s, where, data):
        spans = self.faults[data["kind"], where]
        spans.append((at_s, math.inf) if data["on"] else (spans.pop()[0], at_s))

    def _state(self, at_s, tank, data):
        self.alarms[tank].append((at_s, frozenset(data["alarms"])))

    def _alarm(self, at_s, tank, data):
        kinds = self.alarms[tank][-1][1]
        self.alarms[tank].append((at_s, kinds | {data["kind"]} if data["active"] else kinds - {data["kind"]}))

    def _ready(self, at_s, *_):
        self._down(at_s)
        self._awake_from_s = at_s

    def _down(self, at_s, *_):
        if self._awake_from_s is not None:
            self.awake.append((self._awake_from_s, at_s))
        self._awake_from_s = None

    _end = _config = _down

    def _skip(self, at_s, _, data):
        if self._awake_from_s is not None:
            self._down(at_s)
            self._awake_from_s = at_s + data["for_s"]

    _freeze = _skip

    def of(self, where, what):
        return [entry for entry in self.entries[what] if entry.where == where]

    def told(self, where, from_s, to_s, words):
        alarms = [one.data for one in self.of(where, "alarm") if from_s <= one.at_s <= to_s]
        return any(alarm["active"] and words in alarm["message"] for alarm in alarms)

    def meals_of(self, tank):
        return [meal for meal in self.meals.values() if meal.tank == tank.name]

    def asked(self, tank, *verbs):
        return [ask for ask in self.asks.values() if ask.tank == tank.name and ask.data["verb"] in verbs]

    def times(self, what):
        return [entry.at_s for entry in self.entries[what]]

    def happened(self, what, from_s, to_s):
        return any(from_s <= at_s <= to_s for at_s in self.times(what))

    def spans(self, kinds, places=("",)):
        return sorted(span for kind in kinds for place in places for span in self.faults[kind, place])

    def troubled(self, port, from_s, to_s, also=RELAY_FAULTS):
        """Whether anything was wrong with that bus, or with a device on it."""
        devices = [f"{tank.name} feeder" for tank in self.layout.tanks if tank.feeder_port == port]
        devices += [f"{tank.name} sensor" for tank in self.layout.tanks if tank.sensor_port == port]
        spans = self.spans(WIRE_FAULTS, [port]) + self.spans(
            [*DEVICE_FAULTS, *also, "sensor's clock stops"], devices
        )
        # An echo counts as it comes or goes.
        spans += [(at_s, at_s) for span in self.spans(["echo"], [port]) for at_s in span]
        return any(start_s <= to_s and from_s <= end_s for start_s, end_s in spans)

    def buses_troubled(self, tank, from_s, to_s):
        return any(self.troubled(port, from_s, to_s) for port in (tank.feeder_port, tank.sensor_port))

    def undisturbed(self, tank, from_s, to_s):
        """Whether the daemon ran throughout, with a sound disk and a sound bus to that tank's feeder."""
        return (
            any(start_s <= from_s and to_s <= end_s for start_s, end_s in self.awake)
            and not self.troubled(tank.feeder_port, from_s - 5, to_s, also=())
            and not overlap_s(self.spans(DISK_FAULTS), from_s - 15, to_s)
        )

    def after_a_run_of(self, from_s, for_s):
        """When the daemon had first run for so long without a break, since then."""
        ends_s = ((max(start_s, from_s) + for_s, end_s) for start_s, end_s in self.awake)
        return next((at_s for at_s, end_s in ends_s if at_s <= end_s), math.inf)

    def after_running(self, from_s, for_s):
        """When the daemon had been running for so long since then."""
        for start_s, end_s in self.awake:
            if end_s > from_s and (for_s := for_s - (end_s - max(start_s, from_s))) <= 0:
                return end_s + for_s
        return math.inf

    def before_running(self, to_s, for_s):
        for start_s, end_s in reversed(self.awake):
            if start_s < to_s and (for_s := for_s - (min(end_s, to_s) - start_s)) <= 0:
                return start_s - for_s
        return -math.inf

    def alarms_during(self, tank, from_s, to_s):
        changes = self.alarms[tank]
        at_first = [kinds for at_s, kinds in changes if at_s <= from_s][-1]
        return at_first.union(*(kinds for at_s, kinds in changes if from_s <= at_s <= to_s))

    def clock_error_s(self, at_s):
        return next((one.data["error_s"] for one in reversed(self.entries["clock"]) if one.at_s <= at_s), 0.0)

    def clock_was_right(self, from_s, to_s):
        return not (self.clock_error_s(from_s) or self.happened("clock", from_s, to_s))

    def date(self, at_s):
        return datetime.fromtimestamp(self.start_s + at_s, self.zone).date()

    def due_s(self, day, at):
        """The true time at which a right clock shows that."""
        return datetime.fromisoformat(f"{day}T{at}").replace(tzinfo=self.zone).timestamp() - self.start_s

    def known_since_s(self, at_s):
        """Nothing can be remembered from before the ledger was destroyed, nor of the pulse that was running."""
        return max((lost_s + 3 for lost_s in self.times("ledger lost") if lost_s <= at_s), default=-math.inf)

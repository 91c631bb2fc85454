"""Commands for fasts, cuts in the ration and courses of medicine."""

from datetime import date, timedelta
from typing import Annotated, ClassVar, Self

from pydantic import Field, model_validator

from feedctl.config.fields import Json, NotBool, Positive
from feedctl.control.books.doubts import dose_question
from feedctl.control.books.treatments import Course
from feedctl.control.meal_plan import CAP_OVER_RATION
from feedctl.control.ration import plausibility
from feedctl.control.records import Kind, Moment, Reason
from feedctl.control.schedule import GRACE_S, due_s
from feedctl.errors import BadValueError
from feedctl.service.commands.base import Command, ForAnyTanks, Label, Note, Record, RefusedError
from feedctl.service.farm import Farm
from feedctl.service.tank.loop import Tank
from feedctl.store.books.treatments import treatment_view
from feedctl.store.entries import EntryKind

MAX_DAYS = 60  # of one treatment or course
MAX_AHEAD_DAYS = 365


async def follow_treatments(tank: Tank) -> None:
    """Ends a running meal that the tank's treatments no longer allow."""
    day, treatments = tank.context.now().day, tank.state.treatments
    if not tank.meal_run or tank.meal_run.record.kind is Kind.CALIBRATION:
        return
    share, course = treatments.share_on(day), treatments.course_on(day)
    if share and not share.percent:
        await tank.stop(Reason.FASTING)
    elif tank.meal_run.record.medicine != (course.medicine if course else "") or (share and not course):
        await tank.stop(Reason.STOPPED)


def _check_start(since: date, earliest: date, today: date) -> None:
    latest = today + timedelta(MAX_AHEAD_DAYS)
    if not earliest <= since <= latest:
        raise BadValueError(f"the first day must be from {earliest} to {latest}")


def _missed_doses(course: Course | None, since: date, until: date) -> str | None:
    if course and course.feeds_on(first := max(since, course.since)) and first <= until:
        return f"No dose of {course.medicine} is given during the fast, from {first}."
    return None


class Treat(Record):
    """A share of the ration from `since` through `until`. 0 is a fast, and 100 ends all that have begun."""

    percent: Annotated[float, Field(ge=0, le=100), NotBool]
    since: date | None = None
    until: date | None = None
    note: Note = ""

    async def run(self, farm: Farm) -> Json:
        tank, today = farm.tank(self.tank), farm.context.now().day
        since = self.since or today
        figures: Json = {"percent": self.percent, "since": None, "until": None}
        doubts = [plausibility.treatment_question(self.percent, tank.ration.today.ration_g)]
        if self.percent < 100:
            _check_start(since, today, today)
            latest = since + timedelta(MAX_DAYS)
            if self.until is None or not since <= self.until <= latest:
                raise BadValueError(f"give the last day as `until`, from {since} to {latest}")
            figures |= {"since": since.isoformat(), "until": self.until.isoformat()}
            if not self.percent:
                doubts += [_missed_doses(one, since, self.until) for one in tank.state.treatments.courses]
        elif since != today:
            raise BadValueError(
                "the whole ration comes back today; to shorten a treatment, end it and add another"
            )
        self.stop_unless_sure(*doubts)
        entry = tank.state.enter(EntryKind.TREATMENT, self._origin, figures, self.note)
        if since == today:
            await follow_treatments(tank)
        await farm.context.writer.commit()
        holds = tank.state.treatments.share_on(today)
        return {"id": entry.id, **figures, "today": holds and treatment_view(holds)}


class StartCourse(Record):
    """With `dose_g`, the feeder gives that much medicated feed each day, and nothing else."""

    medicine: Label
    days: Annotated[int, Field(ge=1, le=MAX_DAYS), NotBool]
    dose_g: Positive | None = None
    since: date | None = None
    withdrawal_days: Annotated[int, Field(ge=0, le=1000), NotBool] | None = None
    withdrawal_degree_days: Annotated[float, Field(ge=0, le=10_000), NotBool] | None = None
    lot: Label | None = None
    note: Note = ""

    @model_validator(mode="after")
    def _has_a_withdrawal(self) -> Self:
        if self.withdrawal_days is None and self.withdrawal_degree_days is None:
            raise ValueError(
                "give the prescription's withdrawal, in days or in degree-days; 0 if it has none"
            )
        return self

    async def run(self, farm: Farm) -> Json:
        tank, now = farm.tank(self.tank), farm.context.now()
        tank.update(now)
        since = self.since or now.day
        _check_start(since, now.day - timedelta(MAX_AHEAD_DAYS), now.day)
        until = since + timedelta(self.days - 1)
        figures = self.model_dump(exclude={"tank", "sure", "days", "note"})
        figures |= {"since": since.isoformat(), "until": until.isoformat(), "lot": self.lot or ""}
        if self.dose_g and until >= now.day:
            self._check_dose(tank, self.dose_g, max(since, now.day), until, now)
        entry = tank.state.enter(EntryKind.COURSE, self._origin, figures, self.note)
        if self.dose_g and since <= now.day <= until:
            await follow_treatments(tank)
        await farm.context.writer.commit()
        return {"id": entry.id, "summary": entry.summary} | figures

    def _check_dose(self, tank: Tank, dose_g: float, first: date, until: date, now: Moment) -> None:
        treatments, plan, shares = tank.state.treatments, tank.ration.today, tank.config.timetable.shares
        days = [first + timedelta(index) for index in range((until - first).days + 1)]
        if other := next(filter(None, map(treatments.course_on, days)), None):
            raise RefusedError(
                f"the hopper holds one medicated feed at a time, and {other.medicine} runs through "
                f"{other.until}; end that course, or start this one after it"
            )
        room_g = None
        if first == now.day and tank.feeder:
            served = {meal.slot for meal in tank.state.meals if meal.slot_day == now.day}
            zone = tank.context.config.timezone
            ahead = [at for at in shares.keys() - served if due_s(first, at, zone) + GRACE_S > now.wall_s]
            room_g = CAP_OVER_RATION * plan.ration_g * (sum(shares[at] for at in ahead) if shares else 1)
            room_g = max(0.0, min(room_g, plan.cap_g - tank.state.fed_today_g(now)))
            room_g += sum(m.grams for m in tank.state.meals if (m.day, m.medicine) == (first, self.medicine))
        fast = next(filter(tank.state.fasting_on, days), None)
        self.stop_unless_sure(
            dose_question(dose_g, plan, room_g),
            f"No dose is given during the fast, from {fast}." if fast else None,
        )


class EndTreatment(Record):
    """Ends one fast, cut or course now, or calls off one that has not begun. A withdrawal runs from today."""

    tank: str = ""  # the id is enough
    id: str
    note: Note = ""

    async def run(self, farm: Farm) -> Json:
        today = farm.context.now().day
        for tank in farm.tanks.values():
            if ended := next(
                (one for one in tank.state.treatments.ahead(today) if one["id"] == self.id), None
            ):
                figures = {"of": self.id, "what": ended["summary"]}
                entry = tank.state.enter(EntryKind.END, self._origin, figures, self.note)
                if tank.meal_run and tank.meal_run.record.medicine:
                    await follow_treatments(tank)
                await farm.context.writer.commit()
                return {"id": entry.id, "tank": tank.name, "ended": ended["summary"]}
        raise RefusedError(f"no fast, treatment or course {self.id[:60]!r} is running or planned")


class ListTreatments(ForAnyTanks):
    """Those that are running or planned."""

    changes: ClassVar[bool] = False

    async def run(self, farm: Farm) -> Json:
        today = farm.context.now().day
        return {
            "treatments": [one for tank in self.tanks(farm) for one in tank.state.treatments.ahead(today)]
        }


COMMANDS: dict[str, type[Command]] = {
    "treat": Treat,
    "course": StartCourse,
    "end-treatment": EndTreatment,
    "list-treatments": ListTreatments,
}

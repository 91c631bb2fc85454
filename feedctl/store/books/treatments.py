"""A tank's fasts, cuts and courses, as its entries leave them."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import date, timedelta
from typing import Any

from feedctl.control.books.treatments import Course, Treatment, strictest
from feedctl.store.entries import Entry, EntryKind

KINDS = (EntryKind.TREATMENT, EntryKind.COURSE, EntryKind.END)
STANDING = f"kind IN ({', '.join(repr(kind.value) for kind in KINDS)}) AND NOT undone"


class Treatments:
    """It never changes, so whatever is worked out from it can be kept for as long as it is."""

    def __init__(self, entries: Iterable[Entry]) -> None:
        self._entries = [entry for entry in entries if entry.kind in KINDS and not entry.undone]
        shares: dict[str, Treatment] = {}
        courses: dict[str, Course] = {}
        for entry in self._entries:
            figures, ends = entry.figures, entry.figures.get("of")
            if entry.kind is EntryKind.COURSE:
                courses[entry.id] = _course(entry)
            elif figures.get("until"):
                shares[entry.id] = Treatment(entry.id, figures["percent"], *_dates(entry), entry.note)
            elif ends in courses:
                if entry.day <= courses[ends].until:
                    courses[ends] = replace(courses[ends], until=entry.day, ended=True)
            else:  # the end of one, or a return to the whole ration, which ends all that have begun
                for one in list(shares.values()):
                    if one.id == ends or (ends is None and one.since <= entry.day):
                        shares[one.id] = replace(one, until=min(one.until, entry.day - timedelta(1)))
        self.shares = [one for one in shares.values() if one.since <= one.until]
        self.courses = [one for one in courses.values() if one.since <= one.until]

    def with_entry(self, entry: Entry) -> "Treatments":
        """After one that is new, or that has been undone."""
        if entry.kind not in KINDS:
            return self
        return Treatments([*(one for one in self._entries if one.id != entry.id), entry])

    def ahead(self, today: date) -> list[dict[str, Any]]:
        """Those that are running or planned, as people see them."""
        entries = {entry.id: entry for entry in self._entries}
        views = [treatment_view(one) for one in self.shares if one.until >= today]
        views += [course_view(one) for one in self.courses if one.until >= today and not one.ended]
        return [
            view | {key: getattr(entries[view["id"]], key) for key in ("tank", "kind", "summary")}
            for view in sorted(views, key=lambda view: view["since"])
        ]

    def share_on(self, day: date) -> Treatment | None:
        return strictest(self.shares, day)

    def course_on(self, day: date) -> Course | None:
        """The one whose dose the feeder gives."""
        return next((one for one in reversed(self.courses) if one.feeds_on(day)), None)

    def target_g(self, day: date, ration_g: float) -> float:
        """What a day with that ration is meant to give, after any fast, cut or course."""
        share, course = self.share_on(day), self.course_on(day)
        if course and course.dose_g and not (share and share.percent == 0):
            return course.dose_g
        return ration_g * share.percent / 100 if share else ration_g


def _dates(entry: Entry) -> tuple[date, date]:
    since = entry.figures.get("since")
    return date.fromisoformat(since) if since else entry.day, date.fromisoformat(entry.figures["until"])


def _course(entry: Entry) -> Course:
    figures = entry.figures
    return Course(
        entry.id,
        entry.tank,
        figures["medicine"],
        *_dates(entry),
        entered_on=entry.day,
        dose_g=figures["dose_g"],
        withdrawal_days=figures["withdrawal_days"] or 0,
        withdrawal_degree_days=figures["withdrawal_degree_days"] or 0.0,
        lot=figures["lot"],
        note=entry.note,
    )


def treatment_view(one: Treatment) -> dict[str, Any]:
    dates = {"since": one.since.isoformat(), "until": one.until.isoformat()}
    return {"id": one.id, "percent": one.percent, **dates, "note": one.note}


def course_view(one: Course) -> dict[str, Any]:
    return {
        "id": one.id,
        "medicine": one.medicine,
        "lot": one.lot,
        "since": one.since.isoformat(),
        "until": one.until.isoformat(),
        "dose_g": one.dose_g,
        "withdrawal_days": one.withdrawal_days,
        "withdrawal_degree_days": one.withdrawal_degree_days,
        "note": one.note,
    }

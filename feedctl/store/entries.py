"""A tank's entries: one for each thing that a person recorded, whatever its kind, so that any can be undone."""

import json
from dataclasses import dataclass
from datetime import date, tzinfo
from enum import StrEnum
from typing import Annotated, Any

from pydantic import BeforeValidator, PlainSerializer

from feedctl.config.typed import shown
from feedctl.store.views import stamp

Figures = Annotated[dict[str, Any], BeforeValidator(json.loads), PlainSerializer(json.dumps)]


class EntryKind(StrEnum):
    STOCK = "stock"
    HAND_FEED = "hand feed"
    REFILL = "refill"
    TREATMENT = "treatment"
    IMPORT = "import"
    SAW = "saw"  # of a meal
    COURSE = "course"
    END = "end"  # of a treatment or a course
    CONFIRMATION = "confirmation"  # of a harvest inside a withdrawal
    DELIVERY = "delivery"
    STOCKTAKE = "stocktake"
    SETTING = "setting"
    FEED_TABLE = "feed table"


@dataclass(frozen=True)
class Entry:
    id: str
    tank: str  # BOARD for a record about the whole farm
    kind: EntryKind
    day: date  # that it is about
    entered_s: float
    run_s: float
    origin: str  # board, page or config
    figures: Figures  # as they were given, with units in the names
    note: str = ""
    undone: bool = False

    @property
    def summary(self) -> str:
        figures = self.figures
        if self.kind is EntryKind.STOCK:
            count, weight_g = figures.get("count"), figures.get("weight_g")
            sizes = [
                *[f"{count} fish"] * (count is not None),
                *([f"{weight_g:g} g each"] if weight_g else []),
                *([f"SD {figures['sd_g']:.3g} g"] if figures.get("sd_g") else []),
                *([f"batch {figures['batch']}"] if figures.get("batch") else []),
            ]
            return ", ".join([figures["change"], *sizes])
        if self.kind is EntryKind.FEED_TABLE:
            return f"table for {figures['feed']}" + f", from {figures['file']}" * bool(figures["file"])
        if self.kind is EntryKind.SETTING:
            new, old = figures["values"], figures["was"]
            return "; ".join(f"{key} = {shown(new[key])} (was {shown(old[key])})" for key in new)
        if self.kind is EntryKind.SAW:
            return f"watched a meal: {figures['saw'].replace('-', ' ')}"
        if self.kind is EntryKind.IMPORT:
            return f"import of {figures['file']}"
        if self.kind is EntryKind.TREATMENT:
            share = f"{figures['percent']:g}% of the ration" if figures["percent"] else "fast"
            return f"{share} {self._dates}" if figures.get("until") else "back on the whole ration"
        if self.kind is EntryKind.COURSE:
            dose = f", {figures['dose_g']:.10g} g a day," if figures["dose_g"] else ""
            waits = {unit: figures[f"withdrawal_{unit}"] for unit in ("days", "degree_days")}
            wait = " and ".join(f"{n:g} {unit.replace('_', '-')}" for unit, n in waits.items() if n)
            return (
                f"course of {figures['medicine']}{dose} {self._dates}, with {wait or 'no days'} of withdrawal"
            )
        if self.kind in (EntryKind.END, EntryKind.CONFIRMATION):
            return f"{self.kind} of {figures['what']}"
        lot = f", lot {figures['lot']}" if figures.get("lot") else ""
        if self.kind in (EntryKind.DELIVERY, EntryKind.STOCKTAKE):
            return f"{self.kind}, {figures['kg']:.10g} kg of {figures['feed']}{lot}"
        return f"{self.kind}, {figures['grams']:.10g} g{lot}"

    @property
    def _dates(self) -> str:
        since = self.figures.get("since") or str(self.day)
        return f"from {since} " * (since != str(self.day)) + f"through {self.figures['until']}"


def entry_view(entry: Entry, zone: tzinfo) -> dict[str, Any]:
    return {
        "id": entry.id,
        "tank": entry.tank,
        "time": stamp(entry.entered_s, zone),
        "date": entry.day.isoformat(),
        "kind": entry.kind,
        "summary": entry.summary,
        "origin": entry.origin,
        "note": entry.note,
        "undone": entry.undone,
    } | entry.figures

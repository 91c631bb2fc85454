"""A tank's days side by side: what it ate, what was planned, its water, and what happened."""

import json
from collections import defaultdict
from datetime import date, datetime, time, tzinfo
from typing import Any

from feedctl.control.quantities import Quantity
from feedctl.control.ration.intake import Expectation
from feedctl.control.records import Kind
from feedctl.store.entries import Entry, entry_view
from feedctl.store.ledger import Ledger
from feedctl.store.readings import daily_figures, daily_lows
from feedctl.store.views import rounded

Days = dict[str, dict[str, Any]]  # by ISO date

# Rows are in the order of time, so the search goes back from the newest and stops before `since`.
_FED = f"""SELECT day, sum(grams) FROM meals WHERE tank = ?1 AND day >= ?2 AND kind != '{Kind.CALIBRATION}'
    AND ended_s IS NOT NULL AND rowid >= coalesce((SELECT rowid FROM meals WHERE tank = ?1 ORDER BY rowid DESC
    LIMIT 1 OFFSET ?3), 0) GROUP BY day"""
MOST_MEALS_A_DAY = 400
MEANS = (Quantity.OXYGEN, Quantity.WATER_TEMP)


def read_days(ledger: Ledger, tank: str, zone: tzinfo, first: date, last: date) -> Days:
    days: Days = defaultdict(lambda: defaultdict(list))
    for day, grams in ledger.query(_FED, tank, str(first), MOST_MEALS_A_DAY * ((last - first).days + 1)):
        days[day]["fed_g"] = rounded(grams)
    plans = "SELECT text FROM memos WHERE id >= ? AND id <= ?"
    for (text,) in ledger.query(plans, f"{tank}/{first}", f"{tank}/{last}"):
        plan = json.loads(text)
        usual_g = Expectation(**plan["expectation"]).grams
        days[plan["date"]] |= {"ration_g": rounded(plan["ration_g"]), "usual_g": rounded(usual_g)}
    for entry in ledger.select(Entry, "tank = ? AND day >= ? AND NOT undone", tank, str(first)):
        days[str(entry.day)]["records"].append(entry_view(entry, zone))
    alarms = "SELECT raised_s, kind FROM alarms WHERE tank = ? AND raised_s >= ?"
    for raised_s, kind in ledger.query(alarms, tank, datetime.combine(first, time(), zone).timestamp()):
        kinds = days[str(datetime.fromtimestamp(raised_s, zone).date())]["alarms"]
        kinds += [kind] * (kind not in kinds)
    state_dir = ledger.path.parent
    for day, figures in daily_figures(state_dir, tank, first, (*MEANS, Quantity.FEED)).items():
        days[str(day)] |= {one.value: rounded(figures[one], 2) for one in MEANS if one in figures}
        days[str(day)].setdefault("fed_g", rounded(figures.get(Quantity.FEED)))  # from an imported log
    for day, low in daily_lows(state_dir, tank, first, (Quantity.OXYGEN, Quantity.LOWEST_OXYGEN)).items():
        days[str(day)]["lowest_do_mg_l"] = rounded(low, 2)
    return days

"""Which of the tanks in a file is ours."""

import re

from feedctl.analysis.options import Doubt, LogOptions
from feedctl.analysis.table import Table, key, listing
from feedctl.errors import BadValueError


def tank_key(name: str) -> str:
    """`Tank 05`, `tank-5` and `5` are one tank."""
    return re.sub(r"^(?:tank|pond|cage|pen)?0*(?=.)", "", key(re.sub(r"(?<=\d)\W+(?=\d)", "x", name)))


def choose_tank(table: Table, names: list[str], options: LogOptions) -> tuple[str, list[str]]:
    """The key of our tank, and a note if the file has another name for it."""
    tanks = {k: name for name in names if (k := tank_key(name)) not in ("", "total", "totals", "sum")}
    if (wanted := tank_key(options.source_tank or options.tank or "")) in tanks:
        return wanted, []
    choices = list(tanks.values())
    cause = f"{table.source} holds the tanks {listing(choices)}."
    advice = "Choose one of them with --source-tank."
    if options.source_tank or not choices:
        raise BadValueError(f"{cause} {advice}")
    doubt = Doubt(cause, advice, f"Which of them is {options.tank}?", choices)
    name = choices[0] if len(choices) == 1 else options.asker.settle(doubt)
    return tank_key(name), [f"The file calls this tank {listing([name])}."] if options.tank else []

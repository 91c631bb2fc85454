"""What a log's first rows show that its names do not: its dates and times, and a reading on each row."""

import re
from collections.abc import Callable
from dataclasses import replace

from feedctl.analysis.logs.columns import (
    FLAG,
    chosen_use,
    meaning_in,
    rival_sources,
    tank_columns,
    with_role,
)
from feedctl.analysis.logs.names import meaning_of, role_of
from feedctl.analysis.logs.timing import holds_dates
from feedctl.analysis.options import Doubt, Heading, LogOptions, Role
from feedctl.analysis.table import Column, Table, key, listing
from feedctl.analysis.table.cells import is_blank
from feedctl.analysis.table.times import holds_numbers, holds_written_dates, holds_written_times
from feedctl.errors import BadValueError

# A database stamps each row when it is typed in, which may be days after the reading.
ENTERED = re.compile(r"creat|insert|enter|upload|submit|receiv|lastchanged")
OTHER_DATE = re.compile(r"updat|modif|chang|delet|stock|start|end(?!er)|hatch|birth|expir|calib")
OTHER_TIME = re.compile(r"durat|elaps|length|run|sun|interval|offset|zone")

# The columns of a table with one reading a row: time, parameter, value, unit.
PARAMETER = re.compile(
    r"(?:param(?:eter)?|variable|measure(?:ment)?|metric|sensor|entity|field|reading)(?:name|type|code|id)?"
    r"|name|type|key"
)
VALUE = re.compile(r"(?:sensor|measured|measurement|reading|result)?value|val|reading|result|state")
UNIT = re.compile(r"units?(?:ofmeasure(?:ment)?)?|uom")
MAX_PARAMETERS = 60


def is_long_form(name: str) -> bool:
    return any(pattern.fullmatch(key(name)) for pattern in (PARAMETER, VALUE, UNIT))


def widen(table: Table) -> Table:
    """Gives each parameter of a table with one reading a row a column of its own."""

    def find(pattern: re.Pattern[str], fits: Callable[[Column], bool]) -> Column | None:
        return next((c for c in table.columns if pattern.fullmatch(key(c.name)) and fits(c)), None)

    parameter = find(PARAMETER, lambda c: not holds_numbers(c) and any(map(meaning_of, set(c.sample(100)))))
    value = find(VALUE, lambda column: column is not parameter and holds_numbers(column))
    if not (parameter and value):
        return table
    unit = find(UNIT, lambda column: not holds_numbers(column))
    wide: dict[str, Column] = {}
    for done, (names, values, units) in enumerate(
        zip(parameter.cells(), value.cells(), (unit or parameter).cells(), strict=True)
    ):
        pairs = list(zip(names, units, strict=True))
        labels = {
            (n, u): f"{n.strip()} ({u.strip()})" if unit and not is_blank(u) else n.strip() for n, u in pairs
        }
        for label in labels.values():
            if key(label) not in wide:
                blanks = ["\0" * block.count("\0") for block in value.blocks[:done]]
                wide[key(label)] = Column(table, label, "", blanks)
            if len(wide) > MAX_PARAMETERS:
                raise BadValueError(
                    f"{table.source}: {parameter.name} is over the limit of {MAX_PARAMETERS} parameters. "
                    "Export only those of one tank."
                )
        owners = {pair: wide[key(label)] for pair, label in labels.items()}
        row_owners = [owners[pair] for pair in pairs]
        for column in wide.values():
            cells = [cell if owner is column else "" for owner, cell in zip(row_owners, values, strict=True)]
            column.blocks.append("\0".join(cells))
    table.columns = [c for c in table.columns if not is_long_form(c.name)] + list(wide.values())
    table.header = [name for name in table.header if not is_long_form(name)] + [c.name for c in wide.values()]
    return table


def name_columns(preview: Table, options: LogOptions) -> LogOptions:
    """Adds what the user says of the unknown columns, and then the date and time that their cells show."""
    keys = [key(column.name) for column in preview.columns]
    dates, clocks = _unnamed_stamps(preview, options)
    likely = {c.name: role for role, found in ((Role.DATE, dates), (Role.TIME, clocks)) for c in found}
    headings = _headings(preview, replace(options, columns={**likely, **options.columns}))
    # An option could not tell two columns of one name apart.
    headings = [h if h.use or keys.count(key(h.name)) == 1 else replace(h, use=Role.IGNORE) for h in headings]
    options = replace(options, columns={**options.asker.name_columns(headings), **options.columns})

    dates, clocks = _unnamed_stamps(preview, options)
    names = [column.name for column in dates]
    if len(names) > 1:
        cause = f"{preview.source}: {listing(names)} could each be the date of a reading."
        advice = f"Choose, say with --column '{names[0]}=date'."
        names = [options.asker.settle(Doubt(cause, advice, "Which is it?", names))]
    found = dict.fromkeys(names, Role.DATE) | {column.name: Role.TIME for column in clocks}
    return replace(options, columns={**found, **options.columns})


def _unnamed_stamps(preview: Table, options: LogOptions) -> tuple[list[Column], list[Column]]:
    """The columns that may be the date, and the one that is the time of day, where no name says so."""
    named = [c for role in (Role.DATE, Role.TIME, Role.DAY) for c in with_role(preview, role, options)]
    unknown = [c for c in preview.columns if not (chosen_use(c.name, options) or role_of(c.name))]
    dated = [column for column in unknown if holds_written_dates(column)]
    clocks = [
        c for c in unknown if c not in dated and holds_written_times(c) and not OTHER_TIME.search(key(c.name))
    ]
    if len(clocks) > 1 or any(map(holds_written_times, named)):
        clocks = []
    days = with_role(preview, Role.DAY, options)
    if any(map(holds_dates, named)) or (days and with_role(preview, Role.YEAR, options)):
        return [], clocks
    entered = [
        c for c in unknown if ENTERED.search(key(c.name)) and c.sample(1) and (c in dated or holds_dates(c))
    ]
    events = [c for c in dated if c not in entered and not OTHER_DATE.search(key(c.name))]
    if options.start and any(map(holds_numbers, days)):
        events = []
    return events or entered[:1], clocks


def _headings(preview: Table, options: LogOptions) -> list[Heading]:
    rivals = rival_sources(preview, options).values()
    meanings = {source.column: source.meaning for sources in rivals for source in sources}
    tanks = tank_columns(preview, options)[:1]
    headings = []
    for column in preview.columns:
        example = "".join(column.sample(1))
        use = chosen_use(column.name, options) or role_of(column.name)
        flag = FLAG.fullmatch(key(column.name))
        if meaning := meanings.get(column):
            use = meaning.quantity
        elif column in tanks:
            use = Role.TANK
        elif known := meaning_in(column):  # its cells may begin further down
            use = use or (Role.IGNORE if example else known.quantity)
        elif not example or (flag and meaning_of(flag[1])) or holds_written_dates(column):
            use = use or Role.IGNORE
        headings.append(Heading(column.name, example, use, meaning.unit if meaning else ""))
    return headings

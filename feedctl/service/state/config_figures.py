"""Takes the config's figures for a tank into its records, unless they may hold a slip."""

from dataclasses import asdict, replace
from typing import TYPE_CHECKING

from feedctl.config.tank import TankConfig
from feedctl.control.alarms import AlarmKind
from feedctl.control.ration import plausibility
from feedctl.control.ration.plausibility import Basis, ConfigFigures
from feedctl.control.ration.stock import Change, Opening, StockRecord
from feedctl.service.state.entries import enter_stock
from feedctl.store.ledger import new_id

if TYPE_CHECKING:
    from feedctl.service.state.tank_state import Book


def basis_of(book: "Book") -> Basis:
    return Basis(book.config.rules, book.stock_history, book.station.now().day, book.config.water_temp_c)


def follow_config(book: "Book") -> None:
    """Sets `book.config`. While its figures are in doubt, the fish are fed by the last that were not."""
    memory, written = book.memory, book.station.config.tanks[book.tank]
    figures, book.config = written.figures, written
    if memory.accepted is None:  # there is nothing to go on but these
        _take_stock(book, figures)
    if not (doubt := config_question(book, figures)):
        _take_stock(book, figures)
        if memory.accepted != figures:
            memory.accepted, memory.confirmed = figures, None
            book.save()
    elif memory.accepted:  # a cap holds as it is written, whatever else is in doubt
        book.config = _with(written, replace(memory.accepted, max_daily_g=written.max_daily_g))
    elif plausibility.is_in_fractions(basis_of(book)):
        book.config = _with(written, replace(figures, feed_table=None))
    if doubt:
        doubt += f" For now it is {plausibility.mass(basis_of(book).plan.ration_g)}."
    book.station.alarms.set(book.tank, AlarmKind.DOUBT, doubt)


def config_question(book: "Book", figures: ConfigFigures) -> str | None:
    accepted = book.memory.accepted
    if figures in (accepted, book.memory.confirmed):
        return None
    before, edits = basis_of(book), _edits(book, figures)
    after = replace(before.with_records(edits), rules=_with(book.config, figures).rules)
    if accepted:
        before = replace(before, rules=_with(book.config, accepted).rules)
    doubts = plausibility.ration_doubts(before if accepted else None, after)
    if accepted and figures.fish_count:  # nobody types 0 by a slip
        doubts += plausibility.stock_doubts(before, after)
    if figures.count_has_decimals and 0 < figures.fish_count < 1000:
        doubts.insert(0, plausibility.decimal_count_doubt(figures.fish_count))
    return plausibility.question(doubts, before if accepted else after, after)


def _with(config: TankConfig, figures: ConfigFigures) -> TankConfig:
    keys = {key: value for key, value in asdict(figures).items() if key in TankConfig.model_fields}
    return config.model_copy(update=keys)


def _edits(book: "Book", figures: ConfigFigures) -> list[StockRecord]:
    now = book.station.now()
    count, weight_g = book.memory.configured or (figures.fish_count, figures.fish_weight_g)
    edit = StockRecord("", book.tank, now.day, Change.COUNT, now.wall_s, note="edited in the config")
    edits = [replace(edit, id=new_id(), count=figures.fish_count)] * (figures.fish_count != count)
    weighing = replace(edit, id=new_id(), change=Change.WEIGHING, weight_g=figures.fish_weight_g)
    return edits + [weighing] * (figures.fish_weight_g != weight_g)


def _take_stock(book: "Book", figures: ConfigFigures) -> None:
    """The config's figures open the records. Once there are records, editing one is the newest record."""
    memory, stock = book.memory, (figures.fish_count, figures.fish_weight_g)
    if stock == memory.configured:
        return
    if memory.configured and book.stock_records:
        for edit in _edits(book, figures):
            enter_stock(book, edit, "config")
    else:
        book.open_stock(Opening(book.station.now().day, *stock))
    memory.configured = stock
    book.save()

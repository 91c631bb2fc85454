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
    from feedctl.service.state.tank_state import TankState


def basis_of(state: "TankState") -> Basis:
    return Basis(state.config.rules, state.stock_history, state.context.now().day, state.config.water_temp_c)


def follow_config(state: "TankState") -> None:
    """Sets `state.config`. While its figures are in doubt, the fish are fed by the last that were not."""
    saved, written = state.saved, state.context.config.tanks[state.tank]
    figures, state.config = written.figures, written
    if saved.accepted is None:  # there is nothing to go on but these
        _take_stock(state, figures)
    if not (doubt := config_question(state, figures)):
        _take_stock(state, figures)
        if saved.accepted != figures:
            saved.accepted, saved.confirmed = figures, None
            state.save()
    elif saved.accepted:  # a cap holds as it is written, whatever else is in doubt
        state.config = _with(written, replace(saved.accepted, max_daily_g=written.max_daily_g))
    elif plausibility.is_in_fractions(basis_of(state)):
        state.config = _with(written, replace(figures, feed_table=None))
    if doubt:
        doubt += f" For now it is {plausibility.mass(basis_of(state).plan.ration_g)}."
    state.context.alarms.set(state.tank, AlarmKind.DOUBT, doubt)


def config_question(state: "TankState", figures: ConfigFigures) -> str | None:
    accepted = state.saved.accepted
    if figures in (accepted, state.saved.confirmed):
        return None
    before, edits = basis_of(state), _edits(state, figures)
    after = replace(before.with_records(edits), rules=_with(state.config, figures).rules)
    if accepted:
        before = replace(before, rules=_with(state.config, accepted).rules)
    doubts = plausibility.ration_doubts(before if accepted else None, after)
    if accepted and figures.fish_count:  # nobody types 0 by a slip
        doubts += plausibility.stock_doubts(before, after)
    if figures.count_has_decimals and 0 < figures.fish_count < 1000:
        doubts.insert(0, plausibility.decimal_count_doubt(figures.fish_count))
    return plausibility.question(doubts, before if accepted else after, after)


def _with(config: TankConfig, figures: ConfigFigures) -> TankConfig:
    keys = {key: value for key, value in asdict(figures).items() if key in TankConfig.model_fields}
    return config.model_copy(update=keys)


def _edits(state: "TankState", figures: ConfigFigures) -> list[StockRecord]:
    now = state.context.now()
    count, weight_g = state.saved.configured or (figures.fish_count, figures.fish_weight_g)
    edit = StockRecord("", state.tank, now.day, Change.COUNT, now.wall_s, note="edited in the config")
    edits = [replace(edit, id=new_id(), count=figures.fish_count)] * (figures.fish_count != count)
    weighing = replace(edit, id=new_id(), change=Change.WEIGHING, weight_g=figures.fish_weight_g)
    return edits + [weighing] * (figures.fish_weight_g != weight_g)


def _take_stock(state: "TankState", figures: ConfigFigures) -> None:
    """The config's figures open the records. Once there are records, editing one is the newest record."""
    saved, stock = state.saved, (figures.fish_count, figures.fish_weight_g)
    if stock == saved.configured:
        return
    if saved.configured and state.stock_records:
        for edit in _edits(state, figures):
            enter_stock(state, edit, "config")
    else:
        state.open_stock(Opening(state.context.now().day, *stock))
    saved.configured = stock
    state.save()

"""Takes the config's figures for a tank into its records, unless they may hold a slip."""

from dataclasses import asdict, replace

from feedctl.config.tank import TankConfig
from feedctl.control.alarms import AlarmKind
from feedctl.control.ration import plausibility
from feedctl.control.ration.plausibility import ConfigFigures
from feedctl.control.ration.stock import Change, StockRecord
from feedctl.control.records import Moment
from feedctl.service.context import Context
from feedctl.service.state.tank_state import TankState
from feedctl.service.withdrawals import harvest_question
from feedctl.store.ledger import new_id


def follow_config(context: Context, state: TankState) -> None:
    """Applies the settings to the state. While its figures are in doubt, the last accepted ones are used."""
    written = state.take_settings()
    figures, accepted = written.figures, state.saved.accepted
    state.use_config(written)
    if accepted is None:  # there are no earlier figures to fall back on
        _take_stock(context, state, figures)
    if not (doubt := config_question(context, state, figures)):
        _take_stock(context, state, figures)
        state.accept_figures(figures)
    elif accepted:  # a cap holds as it is written, whatever else is in doubt
        state.use_config(_with(written, replace(accepted, max_daily_g=written.max_daily_g)))
    elif plausibility.is_in_fractions(state.basis):
        state.use_config(_with(written, replace(figures, feed_table=None)))
    if doubt:
        doubt += f" For now it is {plausibility.mass(state.basis.plan.ration_g)}."
    context.alarms.set(state.tank, AlarmKind.DOUBT, doubt)
    context.alarms.mute(state.tank, not state.stock.fish_count)


def config_question(context: Context, state: TankState, figures: ConfigFigures) -> str | None:
    accepted = state.saved.accepted
    if figures in (accepted, state.saved.confirmed):
        return None
    before, edits = state.basis, _edits(state, figures, context.now())
    after = replace(before.with_records(edits), rules=state.rules_of(_with(state.config, figures)))
    if accepted:
        before = replace(before, rules=state.rules_of(_with(state.config, accepted)))
    doubts = plausibility.ration_doubts(before if accepted else None, after)
    if accepted and figures.fish_count:  # nobody types 0 by a slip
        doubts += plausibility.stock_doubts(before, after)
    if figures.count_has_decimals and 0 < figures.fish_count < 1000:
        doubts.insert(0, plausibility.decimal_count_doubt(figures.fish_count))
    if harvest := harvest_question(context.withdrawals.breaches(state.tank, edits)):
        doubts.insert(0, harvest)
    return plausibility.question(doubts, before if accepted else after, after)


def _with(config: TankConfig, figures: ConfigFigures) -> TankConfig:
    keys = {key: value for key, value in asdict(figures).items() if key in TankConfig.model_fields}
    return config.model_copy(update=keys)


def _edits(state: TankState, figures: ConfigFigures, now: Moment) -> list[StockRecord]:
    count, weight_g = state.saved.configured or (figures.fish_count, figures.fish_weight_g)
    edit = StockRecord("", state.tank, now.day, Change.COUNT, now.wall_s, note="edited in the config")
    edits = [replace(edit, id=new_id(), count=figures.fish_count)] * (figures.fish_count != count)
    weighing = replace(edit, id=new_id(), change=Change.WEIGHING, weight_g=figures.fish_weight_g)
    return edits + [weighing] * (figures.fish_weight_g != weight_g)


def _take_stock(context: Context, state: TankState, figures: ConfigFigures) -> None:
    edits = _edits(state, figures, context.now())
    if figures == state.saved.confirmed:
        context.withdrawals.confirm(context.withdrawals.breaches(state.tank, edits), "config")
    state.take_configured_stock(figures.fish_count, figures.fish_weight_g, edits)

"""`feedctl models`: a farm's own models."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from shlex import quote
from typing import TYPE_CHECKING, Annotated, Any

import typer

from feedctl.cli.client import ask
from feedctl.cli.common import DEFAULT_CONFIG, ConfigOption, JsonOption, answer, to_the_minute
from feedctl.errors import BadValueError, FeedctlError

if TYPE_CHECKING:
    from feedctl.service.models.install import Installer
    from feedctl.store.models import Entry

models = typer.Typer(help="Install a farm's own models, and see where each stands.")

ANY_MODEL = "vibration, hunger, audiovisual or ration."
OneTank = Annotated[str | None, typer.Option(help="For this tank only.")]
ThisTank = Annotated[str, typer.Option(help="The tank's name in the config.")]
SightModel = Annotated[str, typer.Argument(help="hunger or audiovisual.")]
Tanks = dict[str, dict[str, Any]]  # by tank, then by model

WITHOUT = {
    "vibration": "meals go by the measured signal alone",
    "hunger": "no meal is put off, ended or started by the camera",
    "audiovisual": "nothing stands in for a lost or disturbed float",
    "ration": "the expected intake is the average of recent days",
}


def _tanks(config: Path) -> Tanks:
    tanks: Tanks = ask(config, "take-models", "ledger")["tanks"]
    return tanks


def _tanks_after(config: Path) -> Tanks:
    try:
        return _tanks(config)
    except FeedctlError as error:
        raise FeedctlError(
            f"the change is saved, and applies once the daemon sees it; for now, {error}"
        ) from None


@contextmanager
def _installer(config: Path, tank: str | None) -> Iterator["Installer"]:
    from feedctl.config import load_config
    from feedctl.service.models.install import installer
    from feedctl.store.files import become_owner_of

    farm = load_config(config)
    if tank is not None:
        farm.require_tank(tank)
    become_owner_of(farm.state_dir)
    with installer(farm.state_dir, list(farm.tanks)) as one:
        yield one


@models.command()
def install(
    model: Annotated[str, typer.Argument(help=ANY_MODEL)],
    file: Annotated[Path, typer.Argument(help="The .onnx file.")],
    tank: OneTank = None,
    config: ConfigOption = DEFAULT_CONFIG,
    json: JsonOption = False,
) -> None:
    """Check a model on this board, and put it in use between meals."""
    from feedctl.inference.card import BUDGET_MS
    from feedctl.inference.session import read_graph
    from feedctl.service.models.install import require_model

    require_model(model)
    graph = read_graph(model, file)  # as the operator: the service's user may not see their files
    source = "".join(letter if letter.isprintable() else "?" for letter in file.name)
    with _installer(config, tank) as installer:
        before = _tanks(config)
        entry, result = installer.install(model, graph, tank, source)
        after = _tanks_after(config)
    timing = {"ms": round(result.own_ms, 2), "total_ms": round(result.total_ms, 2)}
    headline = (
        f"Installed {source} as the {model} model of {tank or 'the farm'}. It takes {result.own_ms:.1f} ms, "
        f"and the four models {result.total_ms:.1f} ms of {BUDGET_MS:.0f}."
    )
    _report(entry, tank, before, after, headline, json, timing)


@models.command()
def rollback(
    model: Annotated[str | None, typer.Argument(help=f"{ANY_MODEL} Default: the last installed.")] = None,
    tank: OneTank = None,
    config: ConfigOption = DEFAULT_CONFIG,
    json: JsonOption = False,
) -> None:
    """Undo the latest install. The file before it comes back, and in the end the shipped one."""
    with _installer(config, tank) as installer:
        before = _tanks(config)
        entry = installer.roll_back(model, tank)
        after = _tanks_after(config)
    if entry is None:
        answer({"model": None}, json, "Cleared the damaged index. Every tank runs the shipped models.")
        return
    tank = tank or entry.tank
    headline = f"Took the {entry.model} model {entry.source} off {tank or 'the farm'}."
    _report(entry, tank, before, after, headline, json, {})


def _report(
    entry: "Entry",
    only: str | None,
    before: Tanks,
    after: Tanks,
    headline: str,
    as_json: bool,
    more: dict[str, float],
) -> None:
    views = {tank: of_tank.get(entry.model) for tank, of_tank in after.items() if only in (None, tank)}
    notes = [
        f"{tank}: " + " ".join(_what_changes(tank, entry, before.get(tank, {}).get(entry.model), view))
        for tank, view in views.items()
    ]
    data = {"model": entry.model, "file": entry.id, "source": entry.source, "tank": only, **more}
    answer(data | {"tanks": views, "notes": notes}, as_json, "\n".join([headline, *notes]))


def _what_changes(tank: str, entry: "Entry", before: Any, view: Any) -> Iterator[str]:
    model, here = entry.model, f"{entry.model} --tank {quote(tank)}"
    if view is None:
        yield f"It has no {'camera' if model == 'hunger' else 'camera or microphone'} to run the model on."
        return
    coming = view["next"] or view
    if entry.tank is None and coming["own"]:
        yield f"It keeps its own, {coming['source']}, until `feedctl models rollback {here}`."
        return
    yield f"{_named(coming)} {'takes effect after the meal' if view['next'] else 'is in use'}. {coming['words']}"
    if not before or before["file"] == coming["file"]:
        return
    if coming["mode"] == "active" and coming["why"] == "override":
        yield "NOTE: it moves feed without having earned it."
    elif before["mode"] == "active" and coming["mode"] != "active":
        timed = model == "audiovisual" and not view["scored_live"]
        yield f"NOTE: {before['source']} was active. Now {'meals are timed' if timed else WITHOUT[model]}."
        if coming["file"] == entry.id:
            yield f"To go back: `feedctl models rollback {here}`."
    if view["can_be_activated"] and coming["mode"] != "active":
        yield f"It passed on this tank's recordings: `feedctl models activate {here}`."


def _named(view: Any) -> str:
    return f"{view['source']} ({view['file']})" if view["installed"] else "The shipped file"


def standing_lines(of_tank: dict[str, Any]) -> list[str]:
    lines = []
    for model, view in of_tank.items():
        whose = "" if not view["installed"] else ", this tank's own" if view["own"] else ", the farm's"
        lines.append(f"{model} ({view['source'] or 'no file'}{whose}): {view['words']}")
        if view["next"]:
            lines[-1] += f" {_named(view['next'])} takes effect after the meal."
    return lines


@models.command("list")
def list_(tank: OneTank = None, config: ConfigOption = DEFAULT_CONFIG, json: JsonOption = False) -> None:
    """Show which file each tank runs, its status there, and what can be rolled back."""
    reply = ask(config, "take-models", "ledger", tank=tank)
    lines = []
    for name, of_tank in reply["tanks"].items():
        problems = [f"PROBLEM: {view['problem']}" for view in of_tank.values() if view["problem"]]
        lines += [f"{name}:", *(f"  {line}" for line in standing_lines(of_tank) + problems)]
    lines.append("Installed, newest last:" if reply["installed"] else "Nothing is installed.")
    for one in reply["installed"]:
        scope = one["tank"] or "the farm" + "".join(f", not {name}" for name in one["not_on"])
        when = to_the_minute(one["installed"])
        lines.append(f"  {when}  {one['model']}: {one['source']} ({one['file']}), for {scope}")
    answer(reply, json, "\n".join(lines))


def _set_active(verb: str, model: str, tank: str, config: Path, as_json: bool) -> None:
    if model not in ("hunger", "audiovisual"):
        raise BadValueError(
            f"choose hunger or audiovisual, not {model[:40]!r}; every tank scores the other models"
        )
    reply = ask(config, verb, "ledger", model=model, tank=tank)
    later = " This holds from the next meal." * reply["feeding"]
    answer(reply, as_json, f"{tank}: {standing_lines({model: reply})[0]}{later}")


@models.command()
def activate(
    model: SightModel, tank: ThisTank, config: ConfigOption = DEFAULT_CONFIG, json: JsonOption = False
) -> None:
    """Activate a model that meals cannot score, if it passed on that tank's recordings."""
    _set_active("activate-model", model, tank, config, json)


@models.command()
def deactivate(
    model: SightModel, tank: ThisTank, config: ConfigOption = DEFAULT_CONFIG, json: JsonOption = False
) -> None:
    """Put an activated model back in shadow."""
    _set_active("deactivate-model", model, tank, config, json)

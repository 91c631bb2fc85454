"""`feedctl check`: a pass or a fail for everything that a meal depends on, each failure with its fix."""

import gc
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from feedctl.cli.client import ask
from feedctl.cli.common import DEFAULT_CONFIG, ConfigOption, JsonOption, print_findings
from feedctl.cli.prompts import confirm
from feedctl.cli.records import Sure
from feedctl.control.alarms import AlarmKind
from feedctl.control.findings import Finding, Result
from feedctl.errors import FeedctlError

if TYPE_CHECKING:
    from feedctl.config import Config

BENCH_S = 0.5


def check(config: ConfigOption = DEFAULT_CONFIG, json: JsonOption = False, sure: Sure = False) -> None:
    """Check the config and try each device, through the daemon if one is running."""
    from feedctl.store.settings import load_in_force

    farm = load_in_force(config)
    figures = {name: asdict(tank.figures) for name, tank in farm.tanks.items()}
    tried = ask(config, "try-devices", "devices", 60, figures={"tanks": figures, "sure": sure})
    doubted = list(_doubted_figures(config, figures, tried["doubts"]))
    print_findings([Finding("config", Result.PASS, str(config)), *doubted, *_findings(farm, tried)], json)


def _doubted_figures(path: Path, figures: dict[str, Any], doubts: dict[str, str]) -> Iterator[Finding]:
    for name, doubt in doubts.items():
        if confirm(f"{name}: {doubt}\nIs that right?"):
            ask(path, "check-figures", "ledger", tanks={name: figures[name]}, sure=True)
        else:
            yield Finding(f"{name} figures", Result.FAIL, doubt, AlarmKind.DOUBT.advice)


def _findings(farm: "Config", tried: dict[str, Any]) -> Iterator[Finding]:
    from feedctl.config.farm import load_of
    from feedctl.remote.checks import remote_findings

    yield from (
        Finding(one["what"], Result(one["result"]), one["words"], one["fix"]) for one in tried["findings"]
    )
    yield from _tanks(farm, tried["stocks"])
    for port, devices in farm.buses.items():
        yield Finding("bus load", Result.PASS, f"{load_of(devices):.0%} on {port}")
    yield _disk(farm.state_dir)
    yield from remote_findings(farm)
    gc.collect()  # frees the farm, if it ran in this process, before the models are loaded
    yield _models(tried["model_files"])


def _tanks(farm: "Config", stocks: dict[str, Any]) -> Iterator[Finding]:
    for name, tank in farm.tanks.items():
        if name not in stocks:
            yield Finding(
                name, Result.FAIL, "The daemon is not running this tank.", "Reload it, or see its alarms."
            )
        elif doubt := tank.rules.doubt(*stocks[name]):
            yield Finding(f"{name} ration", Result.WARN, doubt)


def _disk(state_dir: Path) -> Finding:
    from feedctl.store import space

    free_mb = space.free_mb(state_dir)
    words = f"{free_mb:,.0f} MB free under {state_dir}."
    if free_mb >= space.LOW_MB:
        return Finding("disk", Result.PASS, words)
    result = Result.FAIL if free_mb < space.LEDGER_ONLY_MB else Result.WARN
    return Finding("disk", result, words, AlarmKind.DISK.advice)


def _models(of_tanks: list[dict[str, str]]) -> Finding:
    """Times the files of the tank that has the slowest."""
    from feedctl.inference.bench import model_cases, time_in_turns, together
    from feedctl.inference.card import BUDGET_MS, MODEL_NAMES
    from feedctl.inference.session import shipped

    sets = {
        tuple(Path(files.get(name) or shipped(name)) for name in MODEL_NAMES) for files in of_tanks or [{}]
    }
    try:
        cases = [model_cases(dict(zip(MODEL_NAMES, paths, strict=True))) for paths in sets]
        total_ms = max(together(time_in_turns(each, BENCH_S).values()).median_ms for each in cases)
    except FeedctlError as error:
        return Finding(
            "models", Result.FAIL, str(error), "A shipped one is mended by running the installer again."
        )
    words = f"{total_ms:.1f} ms for all four, of a budget of {BUDGET_MS:.0f} ms."
    fix = "Check the board's cooling and load. Late camera and sound results are dropped, and meals go on."
    return Finding.of("models", total_ms <= BUDGET_MS, words, fix)

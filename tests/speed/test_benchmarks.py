"""Keeps the benchmarks running. No time is asserted."""

import shlex
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest
import typer

from feedctl.cli import build_app

ROOT = Path(__file__).parents[2]
# `run` is timed as the daemon. The others need days of recordings, and studies/self_teaching.py runs them.
NOT_FROM_THE_SHELL = {"run", "teach", "models activate", "models deactivate"}


@pytest.fixture
def part(monkeypatch):
    monkeypatch.syspath_prepend(ROOT)
    return lambda name: import_module(f"benchmarks.{name}")


def leaves(command, *names):
    if not hasattr(command, "commands"):
        return {" ".join(names): command}
    return {k: v for name, each in command.commands.items() for k, v in leaves(each, *names, name).items()}


@pytest.mark.parametrize(
    ("name", "last_figure"),
    [
        ("models", "their p99s, summed"),
        ("meal", "timer"),
        ("tank", "stop"),
        ("crowd", "the most tanks"),
        ("month", "descriptors"),
        ("page", "API: a chore"),
        ("mqtt", "fleet"),
    ],
)
def test_a_quick_run_reaches_its_last_figure(name, last_figure):
    command = [sys.executable, "-m", "benchmarks", name, "--quick"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stdout.splitlines()[-1].strip().startswith(last_figure)


def test_every_command_is_timed_with_arguments_that_it_takes(part):
    commands, timed = leaves(typer.main.get_command(build_app(""))), set()
    for call in (call for name in ("commands", "files", "mqtt", "training") for call in part(name).CALLS):
        words = call.words.format(today="2027-01-01", year_ago="2026-01-01", record="1", models="models")
        for name in (name for name in commands if f"{words} ".startswith(f"{name} ")):
            commands[name].make_context(name, shlex.split(words.removeprefix(name)))
            timed.add(name)
    assert set(commands) - timed == NOT_FROM_THE_SHELL


@pytest.mark.parametrize("start_s", [1000.0, 1000.0495, 1000.0995])
def test_a_late_poll_and_a_missing_one_are_seen_wherever_the_tick_falls(part, start_s):
    polls_s = [start_s + tick / 10 + {3: 0.001, 7: 0.06}.get(tick, 0) for tick in range(20) if tick != 12]
    late_s = sorted(part("wiretap").lateness_s(polls_s, start_s, start_s + 2.15))
    assert late_s == pytest.approx([0] * 17 + [0.001, 0.06, 0.1], abs=1e-6)


def test_a_figure_past_its_target_is_marked(part, capsys):
    show = part("figures").show
    for value in (4, 5, 6):
        show("most", value, at_most=5)
        show("least", value, at_least=5)
    verdicts = [line.split()[-1] for line in capsys.readouterr().out.splitlines()]
    assert verdicts == ["met", "MISSED", "met", "met", "MISSED", "met"]

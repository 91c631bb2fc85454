"""How long to measure, and how a figure is printed."""

from dataclasses import dataclass
from typing import TypeVar

T = TypeVar("T")

SEED = -20_000  # of every input here; training and tuning use no negative seed
MISSED = "MISSED"


@dataclass(frozen=True)
class Effort:
    quick: bool

    def pick(self, full: T, quick: T) -> T:
        return quick if self.quick else full


def heading(words: str) -> None:
    print(f" {words}", flush=True)


def show(
    name: str,
    value: float,
    unit: str = "",
    at_most: float | None = None,
    at_least: float | None = None,
    note: str = "",
) -> None:
    verdict = ""
    if at_most is not None:
        verdict = f"≤ {at_most:g} {'met' if value <= at_most else MISSED}"
    elif at_least is not None:
        verdict = f"≥ {at_least:g} {'met' if value >= at_least else MISSED}"
    figure = f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
    print(f"   {name:54}{figure:>8} {unit:3} {verdict:14}{note}".rstrip(), flush=True)

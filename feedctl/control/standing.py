"""Where one model stands on one tank, and why."""

from dataclasses import dataclass
from enum import StrEnum


class Why(StrEnum):
    EARNED = "earned"
    ACTIVATED = "activated"
    DEFAULT = "default"
    OVERRIDE = "override"
    UNPROVEN = "unproven"
    UNSCORED = "unscored"
    DEMOTED = "demoted"
    ON_WATCH = "on watch"
    MISSING = "missing"


_WORDS = {
    Why.EARNED: "earned on this tank",
    Why.ACTIVATED: "activated on this tank's recordings",
    Why.DEFAULT: "while it does no worse than the baseline",
    Why.OVERRIDE: "set in the config",
    Why.UNPROVEN: "until it beats the baseline",
    Why.UNSCORED: "as this tank's meals cannot score it",
    Why.DEMOTED: "as it stopped agreeing with the meals",
    Why.ON_WATCH: "on watch, with labels of its own",
    Why.MISSING: "as its file cannot be opened",
}


@dataclass(frozen=True)
class Standing:
    active: bool
    why: Why
    scored: int
    needed: int  # before anything can change
    cases: str  # what is scored, such as "meals"
    errors: tuple[float, float] | None  # its own and the baseline's
    error_unit: str

    @property
    def words(self) -> str:
        words = f"{'Active' if self.active else 'In shadow'}, {_WORDS[self.why]}."
        if self.scored or self.why in (Why.UNPROVEN, Why.DEMOTED):
            of = f" of {self.needed}" if self.scored < self.needed else ""
            words += f" {self.scored}{of} {self.cases} scored{':' if self.errors else '.'}"
        if self.errors:
            own, baseline = (f"{error:,.0f}" if error >= 100 else f"{error:.3g}" for error in self.errors)
            words += f" error {own}{self.error_unit}, against the baseline's {baseline}."
        return words

"""What the camera and sound models say about feeding, as numbers that control can use."""

from bisect import bisect
from collections import Counter, deque
from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Scale:
    """Ordered labels over one quantity that runs from 0 to about 1."""

    labels: tuple[str, ...]
    bounds: tuple[float, ...]  # between neighbouring labels
    levels: tuple[float, ...]  # what each label typically stands for

    def index(self, value: float) -> int:
        return bisect(self.bounds, value)

    def level(self, probabilities: Mapping[str, float] | None) -> float | None:
        """Returns the expected value, or None if there is no output or the model has custom labels."""
        if probabilities is None or set(probabilities) != set(self.labels):
            return None
        return sum(
            probabilities[label] * level for label, level in zip(self.labels, self.levels, strict=True)
        )


# What the fish still want, as a share of a hearty meal.
HUNGER = Scale(("weak", "moderate", "strong"), bounds=(0.08, 0.4), levels=(0.02, 0.2, 0.7))
# How hard they are feeding, as a share of the strongest feeding.
FEEDING = Scale(
    ("none", "weak", "medium", "strong"), bounds=(0.025, 0.15, 0.45), levels=(0.0, 0.07, 0.28, 0.65)
)
SCALES = {"hunger": HUNGER, "audiovisual": FEEDING}  # by model


@dataclass(frozen=True)
class MediaEstimate:
    """The two models' levels at one moment. A level is None if its model gave no output."""

    hunger: float | None = None
    feeding: float | None = None


UNFAMILIAR_WORDS = "The scene is unlike all that this model was trained on"
SURE = 0.8
NOTHING_LABELS = {"none", "nothing", "background", "noise", "empty"}
GONE_AFTER = 3  # readings


class Familiarity:
    """Whether a scene is like those that a model was trained on. None while the model has not said."""

    READINGS = 9

    def __init__(self) -> None:
        self._recent: deque[bool] = deque(maxlen=self.READINGS)

    def add(self, familiar: bool) -> None:
        self._recent.append(familiar)

    @property
    def familiar(self) -> bool | None:
        """One reading that passes among many that do not is luck, and does not count."""
        return self._recent[-1] and 2 * sum(self._recent) > len(self._recent) if self._recent else None


class Detections:
    """Counts what a model with custom labels detects. Something that stays in view is counted once."""

    def __init__(self) -> None:
        self.present: str | None = None
        self.counts: Counter[str] = Counter()
        self._unseen = 0

    def add(self, probabilities: Mapping[str, float]) -> None:
        label = max(probabilities, key=probabilities.__getitem__)
        if probabilities[label] >= SURE and label.lower() not in NOTHING_LABELS:
            self.counts[label] += label != self.present
            self.present, self._unseen = label, 0
        else:
            self._unseen += 1
            if self._unseen >= GONE_AFTER:
                self.present = None

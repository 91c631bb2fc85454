"""How often a camera model could be right, if it saw exactly where each fish is and how fast they swim.

python benchmarks/studies/sight_ceiling.py

Each oracle is a classifier on the simulator's own state. It is fitted on some tanks and scored on others.
"""

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier

from feedctl.control.models.labels import FEEDING, HUNGER
from feedctl.sim.frames import FrameRenderer
from feedctl.sim.frames.renderer import HASTE_POWER
from feedctl.sim.look import Look
from feedctl.sim.moments import feeding_of, hunger_of, moments

TANKS, SCORED_EVERY = 1200, 3
RADII = np.linspace(0.1, 0.7, 13)


def places(seed):
    """The share of the fish within each distance of the feeder, the hidden ones too."""
    look = Look.draw_varied(seed)
    camera = FrameRenderer(look, (32, 24))
    for clip in moments(seed, HUNGER, hunger_of, each=2):
        fish, _ = camera._places(look.pace * clip[-1].time_s, hunger_of(clip))
        yield (
            [*(abs(fish - camera._feeder) < RADII[:, None]).mean(1), len(fish)],
            HUNGER.index(hunger_of(clip)),
        )


def speeds(seed):
    """The fish's pace, in the tanks where it rises as they feed. What it is at rest stays unknown."""
    look = Look.draw_varied(seed, broadcast=True)
    for clip in moments(seed, FEEDING, feeding_of, each=2) if look.haste else ():
        haste = look.haste * np.mean([min(scene.intensity, 1.5) ** HASTE_POWER for scene in clip])
        yield [look.pace * (1 + haste)], FEEDING.index(feeding_of(clip))


if __name__ == "__main__":
    for name, oracle in (("hunger", places), ("audiovisual", speeds)):
        rows = [(*row, seed % SCORED_EVERY == 0) for seed in range(TANKS) for row in oracle(seed)]
        known, labels, scored = map(np.array, zip(*rows, strict=True))
        model = HistGradientBoostingClassifier(max_depth=3).fit(known[~scored], labels[~scored])
        right = model.score(known[scored], labels[scored])
        print(f"{name}, from their {oracle.__name__}: {right:.1%} of {scored.sum()} moments")

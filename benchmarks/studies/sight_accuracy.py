"""The shipped camera and sound models beside classical measures, on simulated tanks that they have never met.

python benchmarks/studies/sight_accuracy.py [--tanks N]

Frames are 640×480 and sound is 48 kHz, as from real devices. The baselines are fitted on other tanks.
"""

import argparse
from collections import defaultdict

import cv2
import numpy as np

from feedctl.cli.common import print_table
from feedctl.control.models.labels import FEEDING, HUNGER
from feedctl.inference.classifier import Classifier
from feedctl.inference.media import shrink
from feedctl.sim.frames import FrameRenderer
from feedctl.sim.look import Look, Voice
from feedctl.sim.moments import feeding_of, hunger_of, is_clear, moments, sound_of
from feedctl.sim.sound import SoundRenderer
from feedctl_export.media.baselines import clustering, fitted, sound_energy

FIRST_SEED = -(10**6)  # training never uses a negative seed


def optical_flow(before, after):
    """The mean, spread and top of the speeds between two frames a tenth of a second apart."""
    grey = (shrink(frame, 96).mean(axis=0).astype(np.uint8) for frame in (before, after))
    speed = np.linalg.norm(cv2.calcOpticalFlowFarneback(*grey, None, 0.5, 2, 9, 2, 5, 1.1, 0), axis=-1)
    return np.log(np.array([speed.mean(), speed.std(), np.quantile(speed, 0.99), np.median(speed)]) + 1e-4)


def score(name, scale, measure, tanks):
    model = Classifier.load(name)
    values, said, measures = [], defaultdict(list), defaultdict(list)
    for seed in range(FIRST_SEED, FIRST_SEED + tanks + tanks // 2):
        scored = seed < FIRST_SEED + tanks
        camera, microphone = FrameRenderer(Look.draw(seed)), SoundRenderer(Voice.draw(seed), 48_000)
        for clip in moments(seed, scale, measure, each=1):
            frame, sound = camera.render(clip[-1]), sound_of(clip, microphone) if model.hears else None
            inputs = model.prepare(frame, sound)
            values.append(measure(clip))
            measures["clustering"].append(clustering(inputs["image"]))
            measures["optical flow"].append(optical_flow(camera.render(clip[-2]), frame))
            given = {name: (frame, sound)}
            if model.hears:
                measures["sound energy"].append(sound_energy(inputs["sound"]))
                given |= {"  camera alone": (frame, None), "  microphone alone": (None, sound)}
            for title, pair in given.items() if scored else ():
                said[title].append(np.argmax(list(model(*pair).values())))
    count = len(said[name])
    truth, clear = (
        np.array([scale.index(v) for v in values]),
        np.array([is_clear(v, scale) for v in values[:count]]),
    )
    for title, rows in measures.items():
        said[title] = fitted(
            np.array(rows[count:]), truth[count:], np.array(rows[:count]), len(scale.labels)
        ).argmax(1)
    said["commonest label"] = np.full(count, np.bincount(truth[count:]).argmax())
    off_by = {title: abs(np.array(answers) - truth[:count]) for title, answers in said.items()}
    print_table(
        ["", f"All {count} moments", f"{clear.sum()} clear cases", "Within one label"],
        (
            [title, *(f"{each.mean():.1%}" for each in (off == 0, off[clear] == 0, off <= 1))]
            for title, off in off_by.items()
        ),
        f"{name}: int8, {tanks} simulated tanks",
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tanks", type=int, default=400)
    tanks = parser.parse_args().tanks
    score("hunger", HUNGER, hunger_of, tanks)
    score("audiovisual", FEEDING, feeding_of, tanks)

"""The camera and sound models beside classical measures, on simulated tanks that they have never met.

python benchmarks/studies/sight_accuracy.py [--tanks N] [--plain] [--beside FOLDER]

Stills are 640×480, video is 320×240 and sound is 48 kHz. The baselines are fitted on other tanks.
"""

import argparse
from collections import defaultdict
from pathlib import Path

import numpy as np

from feedctl.cli.common import print_table
from feedctl.control.models.labels import FEEDING, HUNGER
from feedctl.inference.classifier import Classifier
from feedctl.sim.frames import FrameRenderer
from feedctl.sim.look import Look, Voice
from feedctl.sim.moments import feeding_of, hunger_of, is_clear, moments, sound_of, video_of
from feedctl.sim.sound import SoundRenderer
from feedctl_export.media.baselines import clustering, fitted, frame_difference, sound_energy

FIRST_SEED = -(10**6)  # training never uses a negative seed


def cases(scale, measure, seeds, plain, hears):
    """The value, the frame, the sound and the motion of a moment of each label from each tank."""
    for seed in seeds:
        look = Look.draw(seed) if plain else Look.draw_varied(seed, broadcast=hears)
        camera = FrameRenderer(look, (320, 240) if hears else (640, 480))
        microphone = SoundRenderer(Voice.draw(seed), 48_000)
        for clip in moments(seed, scale, measure, each=1):
            frame, motion = video_of(clip if hears else clip[-1:], camera)
            yield seed, measure(clip), frame, sound_of(clip, microphone) if hears else None, motion


def score(name, scale, measure, args):
    model = Classifier.load(name)
    models = {name: model}
    if args.beside:
        models[str(args.beside)] = Classifier.load(name, args.beside / f"{name}.onnx")
    values, answers, measures = [], defaultdict(list), defaultdict(list)
    seeds = range(FIRST_SEED, FIRST_SEED + args.tanks + args.tanks // 2)
    for seed, value, frame, sound, motion in cases(scale, measure, seeds, args.plain, model.hears):
        inputs, forms = model.prepare(frame, sound, motion), {"": (frame, sound, motion)}
        values.append(value)
        measures["clustering"].append(clustering(inputs["image"]))
        if model.hears:
            measures["frame difference"].append(frame_difference(motion))
            measures["sound energy"].append(sound_energy(inputs["sound"]))
            forms |= {
                ", camera": (frame, None, motion),
                ", one still": (frame,),
                ", microphone": (None, sound),
            }
        for title, each in models.items() if seed < FIRST_SEED + args.tanks else ():
            for form, given in forms.items():
                answers[title + form].append(each(*given))
    count = len(answers[name])
    truth = np.array([scale.index(value) for value in values])
    clear = np.array([is_clear(value, scale) for value in values[:count]])
    said = {
        title: np.argmax([list(one.probabilities.values()) for one in each], 1)
        for title, each in answers.items()
    }
    for title, rows in measures.items():
        said[title] = fitted(
            np.array(rows[count:]), truth[count:], np.array(rows[:count]), len(scale.labels)
        ).argmax(1)
    said["commonest label"] = np.full(count, np.bincount(truth[count:]).argmax())
    rows = []
    for title, labels in said.items():
        off, unfamiliar = abs(labels - truth[:count]), [one.familiar is False for one in answers[title]]
        shares = (off == 0, off[clear] == 0, off <= 1, unfamiliar)
        rows.append([title, *(f"{np.mean(each):.1%}" if len(each) else "" for each in shares)])
    header = ["", f"All {count} moments", f"{clear.sum()} clear cases", "Within one label", "Unfamiliar"]
    print_table(header, rows, f"{name}: int8, {args.tanks} simulated tanks")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tanks", type=int, default=400)
    parser.add_argument("--plain", action="store_true", help="only plain tanks, seen from above")
    parser.add_argument("--beside", type=Path, help="a folder of other models to score on the same moments")
    args = parser.parse_args()
    score("hunger", HUNGER, hunger_of, args)
    score("audiovisual", FEEDING, feeding_of, args)

"""The camera models on real video, cut into clips of 2 s.

python benchmarks/studies/real_scenes.py [--models FOLDER] meal.mp4:179-302 koi.mp4 ...

The seconds after a colon are those in which the fish feed. A file without them shows no feeding.
"""

import argparse
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

from feedctl.analysis import media_files
from feedctl.cli.common import print_table
from feedctl.control.models.labels import FEEDING, SCALES, SURE
from feedctl.inference.classifier import Classifier

CLIP_S = 2


def rows(given, models):
    path, _, span = given.partition(":")
    pieces = list(media_files.read_pieces(Path(path), None, CLIP_S))
    for name, model in models.items():
        answers = [model(piece.frame, None, piece.motion) for piece in pieces]
        unfamiliar = np.array([each.familiar is False for each in answers])
        strong = np.array([each.probabilities["strong"] >= SURE for each in answers])
        aucs = ["", ""]
        if span and name == "audiovisual":
            start_s, end_s = map(float, span.split("-"))
            feeding = [start_s <= CLIP_S * (number + 0.5) < end_s for number in range(len(pieces))]
            levels = [FEEDING.level(each.probabilities) for each in answers]
            changes = [piece.motion[0].mean() for piece in pieces]
            aucs = [f"{roc_auc_score(feeding, each):.2f}" for each in (levels, changes)]
        yield [Path(path).name, name, len(pieces), unfamiliar.sum(), (strong & ~unfamiliar).sum(), *aucs]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("videos", nargs="+")
    parser.add_argument("--models", type=Path, help="a folder of other models than the shipped ones")
    args = parser.parse_args()
    media_files.MAX_PIECES = 10**6
    models = {name: Classifier.load(name, args.models and args.models / f"{name}.onnx") for name in SCALES}
    print_table(
        ["File", "Model", "Clips", "Unfamiliar", "Sure of strong, and familiar", "AUC", "Frame difference"],
        [row for video in args.videos for row in rows(video, models)],
    )

"""Whether fusion helps on real pictures and real sound: handwritten digits paired with spoken ones.

    python benchmarks/studies/av_digits.py RECORDINGS DIGITS_CSV NOISE

RECORDINGS holds the Free Spoken Digit Dataset's files, named like 7_theo_12.wav. DIGITS_CSV has MNIST rows
of 784 pixels and a label. NOISE holds sound files, which are mixed into the held-out speech only.
"""

import argparse
import csv
import tempfile
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np
import soundfile
from scipy.signal import resample_poly

from feedctl.analysis.media_files import Medium, medium_of
from feedctl.cli.common import print_table
from feedctl.inference.classifier import Classifier
from feedctl.inference.media import Sound
from feedctl_export.request import Request
from feedctl_export.run import train

RATE_HZ = 8000
FOLDS = 3
SNRS_DB = (None, 20, 10, 0)
SIZE = {
    "side_px": "32",
    "frames": "64",
    "clip_s": "1",
    "top_hz": "4000",
    "window_s": "0.032",
    "flip": "false",
}
EXTRA_LOSSES = ("contrastive", "margin", "smoothness", "alignment", "gating")
PLAIN = {"cross_widths": "", "noise_adaptive": "false", **{f"{name}_loss": "0" for name in EXTRA_LOSSES}}
NETWORKS = {
    "MAVC-XAI": {},
    "concatenation": PLAIN,
    "image branch": PLAIN | {"branches": "image"},
    "sound branch": PLAIN | {"branches": "sound"},
}


def pairs_of(fold, digits, recordings, rng):
    """Each picture with a recording of its digit. No held-out picture or speaker is trained on."""
    speakers = sorted({file.stem.split("_")[1] for file in recordings})
    spoken = defaultdict(list)
    for file in recordings:
        label, speaker, take = file.stem.split("_")
        held_out = speakers.index(speaker) % FOLDS == fold
        spoken["test" if held_out else "validation" if int(take) < 2 else "train", int(label)].append(file)
    for row, label in enumerate(digits[:, -1]):
        part = "test" if row % FOLDS == fold else "validation" if row % 14 == 0 else "train"
        yield row, rng.choice(spoken[part, label]), label, part


def heard(file, noises, snr_db, rng):
    speech = soundfile.read(file, dtype="float32")[0][:RATE_HZ]
    clip = np.pad(speech, (0, RATE_HZ - len(speech)))
    if snr_db is not None:
        noise = noises[rng.integers(len(noises))]
        noise = noise[(start := rng.integers(len(noise) - RATE_HZ)) : start + RATE_HZ]
        clip = clip + noise * (speech.std() / (noise.std() + 1e-9) * 10 ** (-snr_db / 20))
    return Sound(clip.astype(np.float32), RATE_HZ)


def read_noise(file):
    samples, rate_hz = soundfile.read(file, always_2d=True)
    return resample_poly(samples.mean(axis=1), RATE_HZ, rate_hz)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for name in ("recordings", "digits_csv", "noise"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--epochs", type=int, default=15)
    args = parser.parse_args()
    digits, recordings = (
        np.loadtxt(args.digits_csv, np.uint8, delimiter=","),
        sorted(args.recordings.glob("*.wav")),
    )
    frames = digits[:, :-1].reshape(-1, 28, 28, 1).repeat(3, axis=3)
    noises = [read_noise(file) for file in sorted(args.noise.rglob("*")) if medium_of(file) is Medium.SOUND]
    right = defaultdict(list)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for row, frame in enumerate(frames):
            cv2.imwrite(str(folder / f"{row}.png"), frame)
        for fold in range(FOLDS):
            rng = np.random.default_rng(fold)
            pairs = list(pairs_of(fold, digits, recordings, rng))
            with (folder / "pairs.csv").open("w", newline="") as file:
                rows = (
                    (f"{n}.png", s.resolve(), label, part, s.stem.split("_")[1])
                    for n, s, label, part in pairs
                )
                csv.writer(file).writerows([("image", "sound", "label", "split", "group"), *rows])
            models = {}
            for name, settings in NETWORKS.items():
                request = Request(
                    "audiovisual",
                    folder / "run",
                    folder / "pairs.csv",
                    settings=SIZE | settings,
                    epochs=args.epochs,
                )
                train(request)
                models[name] = Classifier.load("audiovisual", request.out / "audiovisual.onnx")
            for row, file, label, _ in (pair for pair in pairs if pair[3] == "test"):
                for snr_db in SNRS_DB:
                    inputs = models["MAVC-XAI"].prepare(frames[row], heard(file, noises, snr_db, rng))
                    for name, model in models.items():
                        answer = model.answer(inputs).probabilities
                        right[name, snr_db].append(max(answer, key=answer.get) == str(label))
            print_table(
                ["Network", "Clean", *(f"{snr_db} dB" for snr_db in SNRS_DB[1:])],
                ([name, *(f"{np.mean(right[name, snr_db]):.1%}" for snr_db in SNRS_DB)] for name in NETWORKS),
                f"int8 accuracy on {len(right['MAVC-XAI', None])} held-out pairs, after fold {fold + 1} of {FOLDS}",
            )


if __name__ == "__main__":
    main()

"""The classical measures that a camera or sound model has to beat."""

import cv2
import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from feedctl.inference.media import UNIT_DB
from feedctl_export.examples import Array, Examples

_MOST_FITTED = 5000


def clustering(picture: Array) -> list[float]:
    """How much of the small dark shapes' area lies in the densest patch, at three sizes, and its spread."""
    grey = picture[:3].mean(axis=0).astype(np.uint8)
    side = len(grey)
    reach = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (side // 4 | 1,) * 2)
    darker = cv2.morphologyEx(grey, cv2.MORPH_BLACKHAT, reach)
    fish = cv2.threshold(darker, 0, 1, cv2.THRESH_BINARY | cv2.THRESH_OTSU)[1].astype(np.float32)
    mass = float(fish.sum()) + 1
    densest = [float(cv2.boxFilter(fish, -1, (side // n,) * 2, normalize=False).max()) for n in (2, 3, 5)]
    moments = cv2.moments(fish)
    spread = ((moments["mu20"] + moments["mu02"]) / mass) ** 0.5 / side
    return [*(each / mass for each in densest), spread, mass / side**2]


def sound_energy(level: Array) -> list[float]:
    """The upper bands' energy over their quietest moments: its mean, its peak, and how often it is raised."""
    power = (10 ** (level[0, level.shape[1] // 3 :].astype(np.float32) * UNIT_DB / 10)).mean(axis=0)
    over = power / np.quantile(power, 0.1)
    return [
        float(each)
        for each in (np.log(over.mean()), np.log(over.max()), np.log(over).mean(), np.mean(over > 3))
    ]


def frame_difference(motion: Array) -> list[float]:
    """The mean and the top of each motion map."""
    return [float(each) for one in motion for each in (one.mean(), *np.quantile(one, [0.5, 0.9, 0.99]))]


def fitted(train_features: Array, train_targets: Array, test_features: Array, labels: int) -> Array:
    """Probabilities from a logistic regression on the measures."""
    outputs = np.zeros((len(test_features), labels))
    if len(seen := np.unique(train_targets)) == 1:
        outputs[:, seen] = 1
        return outputs
    model = make_pipeline(StandardScaler(), LogisticRegression(max_iter=500)).fit(
        train_features, train_targets
    )
    outputs[:, seen] = model.predict_proba(test_features)
    return outputs


def classical(train: Examples, test: Examples) -> dict[str, Array]:
    counts = np.bincount(train.targets, minlength=len(train.labels))
    outputs = {"commonest label": np.tile(counts / counts.sum(), (len(test), 1))}
    train = train.take(np.random.default_rng(0).permutation(len(train))[:_MOST_FITTED])
    for title, name, measure in (
        ("clustering", "image", clustering),
        ("frame difference", "motion", frame_difference),
        ("sound energy", "sound", sound_energy),
    ):
        if name in train.inputs and train.inputs[name].any():
            known, asked = (np.array([measure(each) for each in part.inputs[name]]) for part in (train, test))
            outputs[title] = fitted(known, train.targets, asked, len(train.labels))
    return outputs

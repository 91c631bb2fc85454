"""The hunger model's case for `feedctl bench`."""

from collections.abc import Callable

import numpy as np

from feedctl.inference.classifier import Classifier
from feedctl.inference.media import Pixels
from feedctl.inference.session import Model


def camera_frame() -> Pixels:
    return np.random.default_rng(0).integers(0, 256, (480, 640, 3), np.uint8)


def bench_case(model: Model) -> Callable[[], object]:
    classifier, frame = Classifier(model), camera_frame()
    return lambda: classifier(frame)

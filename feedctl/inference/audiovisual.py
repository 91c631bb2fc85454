"""The audiovisual model's case for `feedctl bench`."""

from collections.abc import Callable

import numpy as np

from feedctl.inference.classifier import Classifier
from feedctl.inference.hunger import camera_frame
from feedctl.inference.media import Hearing, Sound
from feedctl.inference.session import Model

RATE_HZ = 48_000


def bench_case(model: Model) -> Callable[[], object]:
    classifier, frame = Classifier(model), camera_frame()
    length = round((classifier.hearing or Hearing()).clip_s * RATE_HZ)
    sound = Sound(0.01 * np.random.default_rng(0).standard_normal(length, np.float32), RATE_HZ)
    return lambda: classifier(frame, sound)

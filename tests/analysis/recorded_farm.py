"""Recordings of a simulated farm, and the command line over them."""

import json
import subprocess
from statistics import fmean

from feedctl.control.models.labels import SCALES
from feedctl.control.records import Reason
from harness import FEEDCTL


def feedctl(*arguments):
    return subprocess.run([*FEEDCTL, *map(str, arguments)], capture_output=True, text=True)


def feedctl_json(*arguments):
    done = feedctl(*arguments, "--json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def whole_meals(farm, numbers, models=None):
    """Those of these meals that the fish ended on calm water."""
    for number in numbers:
        served = farm.serve(number, models, spoilt=False)
        assert served.record.reason is Reason.FULL
        yield served


def error_of(model, moments):
    """Against the simulator's truth."""
    name = model.model.card.model
    answers = (model(moment.frame, moment.sound, moment.motion).probabilities for moment in moments)
    truths = (SCALES[name].labels[SCALES[name].index(moment.truth[name])] for moment in moments)
    return fmean(max(answer, key=answer.get) != truth for answer, truth in zip(answers, truths, strict=True))

"""Whether the shipped models give the same answers on another processor.

python benchmarks/studies/portability.py record FILE.npz    on the machine that trained them; needs [train]
python benchmarks/studies/portability.py check FILE.npz     on the other, or under an emulator; needs no torch
"""

import platform
import sys
from typing import Any

import numpy as np

from feedctl.inference.card import MODEL_NAMES
from feedctl.inference.session import Floats, Model, load_model

EXAMPLES = 60
TOLERANCE = 0.02


def answers(model: Model, arrays: Any) -> Floats:
    inputs = {name: arrays[f"{model.card.model}.{name}"] for name in model.card.inputs}
    outputs = np.stack(
        [model.run(**dict(zip(inputs, row, strict=True))) for row in zip(*inputs.values(), strict=True)]
    )
    if model.card.labels:
        outputs = np.exp(outputs - outputs.max(axis=1, keepdims=True))
        outputs /= outputs.sum(axis=1, keepdims=True)
    return outputs


def record(file: str) -> None:
    from feedctl.inference.session import shipped
    from feedctl_export.fit import prepared
    from feedctl_export.task import Source, find_task
    from feedctl_export.weights import load_network

    arrays: dict[str, Any] = {}
    for name in MODEL_NAMES:
        task = find_task(name)
        config = load_network(task, shipped(name, ".safetensors"))[1]
        examples = task.load(Source(count=EXAMPLES, seed=99), config)
        chosen = examples.take(np.random.default_rng(0).permutation(len(examples))[:EXAMPLES])
        arrays |= {
            f"{name}.{key}": each.numpy() for key, each in next(prepared(task, config, chosen)).items()
        }
        arrays[name] = answers(load_model(name), arrays)
    np.savez(file, **arrays)


def check(file: str) -> bool:
    """A forecast is compared as a share of itself, or of the median one if it is smaller; a probability as it is."""
    arrays, worst = np.load(file), 0.0
    for name in MODEL_NAMES:
        model, recorded = load_model(name), arrays[name]
        scale = 1 if model.card.labels else np.maximum(np.abs(recorded), np.median(recorded))
        gaps = (np.abs(answers(model, arrays) - recorded) / scale).max(axis=1)
        print(f"{platform.machine()} {name}: {gaps.mean():.3%} apart on average, {gaps.max():.3%} at most")
        worst = max(worst, gaps.max())
    return worst <= TOLERANCE


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["record", file]:
            record(file)
        case ["check", file]:
            sys.exit(not check(file))
        case _:
            sys.exit(__doc__)

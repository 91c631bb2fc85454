"""Whether the shipped models answer alike on two machines. arm64.sh runs both halves.

python same_outputs.py record FOLDER     where the [train] extra is: simulates inputs, and saves the outputs
python same_outputs.py compare FOLDER    on the other machine, or a real board
"""

import platform
import sys
from importlib import import_module
from pathlib import Path

import numpy as np

from feedctl.inference.bench import bench_case
from feedctl.inference.card import MODEL_NAMES
from feedctl.inference.session import Model, load_model, shipped

EXAMPLES = 100
SIMULATED = {"vibration": 8, "hunger": 25, "audiovisual": 25, "ration": 4}  # meals, tanks or seasons
SEED = 53
TOLERANCE = 0.02
NATIVE_LIBRARIES = ["aiohttp", "av", "clevercsv", "matplotlib", "onnx", "python_calamine", "wolfxl"]


def answers(model: Model, inputs: dict[str, np.ndarray]) -> np.ndarray:
    """A row an example: probabilities from a classifier, else the forecast."""
    rows = zip(*inputs.values(), strict=True)
    outputs = np.array([model.run(**dict(zip(inputs, row, strict=True))).ravel() for row in rows])
    if model.card.labels:
        outputs = np.exp(outputs - outputs.max(axis=1, keepdims=True))
        outputs /= outputs.sum(axis=1, keepdims=True)
    return outputs


def record(name: str, file: Path) -> None:
    from feedctl_export.examples import Source
    from feedctl_export.fit import prepared
    from feedctl_export.task import find_task
    from feedctl_export.weights import load_network

    task = find_task(name)
    _, config, _ = load_network(task, shipped(name, ".safetensors"))
    examples = task.load(Source(count=SIMULATED[name], seed=SEED), config)
    chosen = examples.take(np.random.default_rng(SEED).permutation(len(examples))[:EXAMPLES])
    batches = list(prepared(task, config, chosen))
    inputs = {key: np.concatenate([batch[key].numpy() for batch in batches]) for key in batches[0]}
    model_file = file.with_suffix(".onnx")  # a copy, so that both machines surely run the same file
    model_file.write_bytes(shipped(name).read_bytes())
    np.savez(
        file, expected=answers(load_model(name, model_file), inputs), machine=platform.machine(), **inputs
    )


def compare(name: str, file: Path) -> bool:
    model = load_model(name, file.with_suffix(".onnx"))
    bench_case(model)()  # its preprocessing runs here too
    with np.load(file) as saved:
        expected, machine = saved["expected"], saved["machine"]
        found = answers(model, {key: saved[key] for key in model.card.inputs})
    if model.card.labels:
        other_labels = int((found.argmax(axis=1) != expected.argmax(axis=1)).sum())
        gap, words = np.abs(found - expected).max(), f"in probability, {other_labels} labels differ"
    else:
        other_labels = 0
        gap, words = np.abs(found - expected).max() / np.abs(expected).mean(), "of the mean output"
    print(
        f"{name}: {len(found)} examples, {platform.machine()} against {machine}, worst gap {gap:.3%} {words}"
    )
    return bool(gap <= TOLERANCE and not other_labels)


def main(step: str, folder: str) -> None:
    files = {name: Path(folder, f"{name}.npz") for name in MODEL_NAMES}
    if step == "record":
        Path(folder).mkdir(parents=True, exist_ok=True)
        for name, file in files.items():
            record(name, file)
        return
    for library in NATIVE_LIBRARIES:
        import_module(library)
    failed = [name for name, file in files.items() if not compare(name, file)]
    sys.exit(f"Not alike: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main(*sys.argv[1:])

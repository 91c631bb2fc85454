"""The shipped models with their preprocessing, the yardstick, and the networks in PyTorch, all taking turns.

PyTorch runs in float, on input that is already prepared. The paper-size networks have random weights.
"""

from dataclasses import dataclass
from pathlib import Path

import torch

from benchmarks.figures import Effort, heading, show
from feedctl.inference.bench import bench_cases, time_in_turns, together
from feedctl.inference.card import BUDGET_MS, MODEL_NAMES
from feedctl.inference.session import shipped
from feedctl_export.examples import Source
from feedctl_export.fit import prepared
from feedctl_export.task import find_task
from feedctl_export.weights import load_network

SAME, PAPER = "the same network", "the paper-size network"
LEAST_SPEED_UP = {("vibration", SAME): 3}


@dataclass(frozen=True)
class InTorch:
    network: torch.nn.Module
    inputs: tuple[torch.Tensor, ...]

    def __call__(self) -> object:
        return self.network(*self.inputs)

    @staticmethod
    def of(name: str, size: str) -> "InTorch":
        task = find_task(name)
        network, config, labels = load_network(task, shipped(name, ".safetensors"))
        if size == PAPER:
            config = task.config(paper=True)
            network = task.build(config, labels)
        batch = next(prepared(task, config, task.load(Source(count=2), config).take([0])))
        return InTorch(network.eval(), tuple(batch.values()))


def run(_: Path, effort: Effort) -> None:
    torch.set_num_threads(1)
    names = effort.pick(MODEL_NAMES, ["vibration"])
    ablations = {(name, size): InTorch.of(name, size) for name in names for size in (SAME, PAPER)}
    with torch.inference_mode():
        timings = time_in_turns(bench_cases() | ablations, effort.pick(12, 0))
    yardstick_ms = timings["yardstick"].median_ms
    show("the yardstick, MobileNetV2", yardstick_ms, "ms", note=f"p99 {timings['yardstick'].p99_ms:.2f}")
    for name in MODEL_NAMES:
        heading(f"{name}, {shipped(name).stat().st_size / 1e6:.2f} MB")
        own_ms = timings[name].median_ms
        note = f"{own_ms:.3f} ms, p99 {timings[name].p99_ms:.2f}"
        show("of the yardstick", own_ms / yardstick_ms, note=note)
        for key in (key for key in ablations if key[0] == name):
            torch_ms, weights = (
                timings[key].median_ms,
                sum(p.numel() for p in ablations[key].network.parameters()),
            )
            note = f"{torch_ms:.3g} ms, {weights / 1e6:.2f} M parameters"
            show(
                f"as fast as {key[1]} in PyTorch", torch_ms / own_ms, "×", None, LEAST_SPEED_UP.get(key), note
            )
    heading("All four")
    total = together(timings[name] for name in MODEL_NAMES)
    show("of the yardstick", total.median_ms / yardstick_ms, at_most=0.2, note=f"{total.median_ms:.2f} ms")
    show("their p99s, summed", total.p99_ms, "ms", BUDGET_MS)

"""`feedctl explain`: the maps behind one answer, and the picture of them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from matplotlib.axes import Axes
from torch import Tensor

from feedctl.analysis.charts import chart
from feedctl.analysis.media_files import Piece
from feedctl.errors import BadValueError
from feedctl.inference.media import Hearing, Pixels, Preprocessor, band_edges_hz
from feedctl_export.media.backbone import Backbone
from feedctl_export.media.saliency import evidence, grad_cam, integrated_gradients
from feedctl_export.task import find_task
from feedctl_export.weights import load_network

LEAST_MAP_SIDE = 4  # tokens


@dataclass(frozen=True)
class Explanation:
    label: str
    probability: float
    inputs: dict[str, Tensor]  # as the network took them
    maps: dict[str, Tensor]  # "image", "sound" and "fused", as far as the inputs allow


class Explainer:
    def __init__(self, model: str, weights: Path) -> None:
        self._task = find_task(model)
        network, self.config, self.labels = load_network(self._task, weights)
        self.network: Any = network
        self.hearing = self.config if isinstance(self.config, Hearing) else None

    def explain(self, piece: Piece, label: str | None = None) -> Explanation:
        """Why `label`, or by default the model's own answer."""
        if label is not None and label not in self.labels:
            raise BadValueError(f"This model has no label {label!r}. It has: {', '.join(self.labels)}.")
        branches = getattr(self.config, "branches", ["image"])
        frame = piece.frame if "image" in branches else None
        sound = piece.sound if "sound" in branches else None
        if frame is None and sound is None:
            raise BadValueError(f"This model takes only {' and '.join(branches)}.")
        moves = getattr(self.config, "motion", False)
        stored = Preprocessor(self.config.side_px, self.hearing, moves)(frame, sound, piece.motion)
        inputs = self._task.prepare(
            {k: torch.from_numpy(v)[None] for k, v in stored.items()}, self.config, False
        )
        chances = self.network(**inputs)[0].detach().softmax(-1)
        index = int(chances.argmax()) if label is None else self.labels.index(label)

        def score(**changed: Tensor) -> Tensor:
            count = max(len(each) for each in (inputs | changed).values())
            batch = {name: each.expand(count, *each.shape[1:]) for name, each in (inputs | changed).items()}
            return evidence(self.network(**batch), index)

        maps = {}
        if frame is not None:
            backbone = self.network.image.backbone if self.hearing else self.network.backbone
            size = (self.config.side_px, self.config.side_px)
            maps["image"] = grad_cam(score, _map_layer(backbone), size, plus=bool(self.hearing))
        if sound is not None:
            maps["sound"] = integrated_gradients(lambda path: score(sound=path), inputs["sound"])
        if len(maps) == 2:
            fused = self.network.interpreter.merge(*(each[None, None] for each in maps.values()))
            maps["fused"] = fused[0, 0].detach()
        return Explanation(self.labels[index], float(chances[index]), inputs, maps)

    def draw(self, piece: Piece, explanation: Explanation, path: Path) -> None:
        """Each input above its map."""
        maps, title = explanation.maps, f"{explanation.label}: {explanation.probability:.0%}"
        with chart(path, title, 2, len(maps), (5 * len(maps), 7)) as panels:
            for panel in panels:
                panel.grid(False)
                panel.set(xticks=[], yticks=[])
            columns = {name: panels[n :: len(maps)] for n, name in enumerate(maps)}
            if "image" in maps and piece.frame is not None:
                _draw_image(columns["image"], piece.frame, maps["image"])
                columns["image"][1].set_title("Grad-CAM++" if self.hearing else "Grad-CAM")
            if "sound" in maps and self.hearing:
                _draw_sound(
                    columns["sound"], [explanation.inputs["sound"][0, 0], maps["sound"]], self.hearing
                )
                columns["sound"][1].set_title("Integrated gradients")
            if "fused" in maps:
                above, below = columns["fused"]
                above.set_axis_off()
                below.imshow(maps["fused"].numpy(), cmap="inferno", aspect="auto")
                below.set_title("Both maps through the gate")


def _draw_image(panels: list[Axes], frame_bgr: Pixels, heat: Tensor) -> None:
    step = len(frame_bgr) // 800 + 1
    box = (0, frame_bgr.shape[1], frame_bgr.shape[0], 0)
    for panel in panels:
        panel.imshow(frame_bgr[::step, ::step, ::-1], extent=box)
    panels[1].imshow(heat.numpy(), cmap="inferno", alpha=0.6, extent=box, vmin=0, vmax=1)


def _draw_sound(panels: list[Axes], layers: list[Tensor], hearing: Hearing) -> None:
    marked = np.linspace(0, hearing.bands - 1, 6).astype(int)
    khz = [f"{hz / 1000:.1f}" for hz in band_edges_hz(hearing)[marked + 1]]
    box = (0, hearing.clip_s, -0.5, hearing.bands - 0.5)
    for panel, values in zip(panels, layers, strict=True):
        panel.imshow(values.numpy(), cmap="inferno", origin="lower", aspect="auto", extent=box)
        panel.set(xticks=np.linspace(0, box[1], 5), yticks=marked, yticklabels=khz, xlabel="s", ylabel="kHz")


def _map_layer(backbone: Backbone) -> torch.nn.Module:
    """The last stage whose grid is fine enough to show anything."""
    convolutions = [layer for layer in backbone.stem if isinstance(layer, torch.nn.ReLU)]
    if len(backbone.stages) == 1 and convolutions:  # then they find the fish, and the stage only counts
        return convolutions[0]
    stage, side = len(backbone.stages) - 1, backbone.grid[0]
    while stage and side < LEAST_MAP_SIDE:
        stage, side = stage - 1, 2 * side
    return backbone if stage == len(backbone.stages) - 1 else backbone.stages[stage]

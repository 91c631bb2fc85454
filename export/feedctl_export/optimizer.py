"""AdamW, alone or beside Muon, which takes a small network as far in a fraction of the steps."""

import torch
from torch import Tensor, nn

from feedctl_export.task import TrainConfig

THINNEST_MATRIX = 8  # heads and depthwise kernels are thinner, and stay with AdamW


class Optimizer:
    def __init__(self, network: nn.Module, recipe: TrainConfig) -> None:
        self._network, rest = network, []
        self._matrices: list[tuple[Tensor, Tensor]] = []
        for each in network.parameters():
            # Muon takes only matrices, so it is given a flat view of each convolution's weights.
            if recipe.muon and each.ndim > 1 and min(len(each), each[0].numel()) >= THINNEST_MATRIX:
                self._matrices.append((each, each.detach().view(len(each), -1)))
            else:
                rest.append(each)
        groups = [
            {"params": [each for each in rest if each.ndim > 1], "weight_decay": recipe.weight_decay},
            {"params": [each for each in rest if each.ndim <= 1], "weight_decay": 0.0},
        ]
        self._parts: list[torch.optim.Optimizer] = [torch.optim.AdamW(groups, fused=True)]
        if views := [view for _, view in self._matrices]:
            self._parts.append(
                torch.optim.Muon(
                    views, weight_decay=recipe.weight_decay, momentum=0.9, adjust_lr_fn="match_rms_adamw"
                )
            )

    def step(self, learning_rate: float) -> None:
        """Applies the gradients, and clears them."""
        for each, view in self._matrices:
            view.grad = None if each.grad is None else each.grad.reshape(view.shape)
        for part in self._parts:
            for group in part.param_groups:
                group["lr"] = learning_rate
            part.step()
        self._network.zero_grad()

    def moments(self) -> dict[str, Tensor]:
        return {
            f"{number}.{index}.{name}": each.cpu().contiguous()
            for number, part in enumerate(self._parts)
            for index, state in part.state_dict()["state"].items()
            for name, each in state.items()
        }

    def restore(self, moments: dict[str, Tensor]) -> None:
        states: list[dict[int, dict[str, Tensor]]] = [{} for _ in self._parts]
        for key, each in moments.items():
            number, index, name = key.split(".")
            states[int(number)].setdefault(int(index), {})[name] = each
        for part, state in zip(self._parts, states, strict=True):
            part.load_state_dict({**part.state_dict(), "state": state})

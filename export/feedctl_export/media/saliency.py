"""Which parts of an input an answer rests on. Every map is [rows, columns], from 0 to 1."""

import math
from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional as F

PATH_STEPS = 32
_STEPS_AT_ONCE = 8


def evidence(logits: Tensor, label: int) -> Tensor:
    """The log-odds of `label`. A bare logit also moves with whatever raises all the labels alike."""
    others = torch.cat([logits[:, :label], logits[:, label + 1 :]], 1)
    return logits[:, label] - others.logsumexp(1)


def grad_cam(
    score: Callable[[], Tensor], layer: nn.Module, size: tuple[int, int], plus: bool = False
) -> Tensor:
    """Grad-CAM, or Grad-CAM++, over the tokens that `layer` gives while `score` runs."""
    outputs: list[Tensor] = []
    with layer.register_forward_hook(lambda _, __, output: outputs.append(output)):
        value = score().sum()
    tokens, slopes = map(_on_grid, (outputs[0].detach(), torch.autograd.grad(value, outputs[0])[0]))
    if plus:
        # The method is derived for activations that are never negative, so each channel is split by its sign.
        tokens, slopes = torch.cat([tokens, -tokens], -1).relu(), torch.cat([slopes, -slopes], -1).relu()
        shares = slopes**2 / (2 * slopes**2 + tokens.sum((0, 1)) * slopes**3).clamp(min=1e-30)
        weights = (shares * slopes).sum((0, 1))
    else:
        weights = slopes.mean((0, 1))
    return _scaled(F.interpolate((tokens @ weights)[None, None], size, mode="bilinear")[0, 0])


def _on_grid(output: Tensor) -> Tensor:
    """One example's tokens, or its convolution's channels, as [rows, columns, width]."""
    if output.ndim == 4:
        return output[0].permute(1, 2, 0)
    return output.reshape(math.isqrt(output.shape[1]), -1, output.shape[2])


def integrated_gradients(score: Callable[[Tensor], Tensor], level: Tensor) -> Tensor:
    """Along the path from `steady(level)` to the spectrogram `level`, [1, 1, bands, frames]."""
    start, total = steady(level), torch.zeros_like(level[0])
    for shares in torch.split((torch.arange(PATH_STEPS) + 0.5) / PATH_STEPS, _STEPS_AT_ONCE):
        path = torch.lerp(start, level, shares[:, None, None, None]).requires_grad_()
        total += torch.autograd.grad(score(path).sum(), path)[0].sum(0)
    return _scaled(F.avg_pool2d((level - start) * total, 3, 1, 1)[0, 0])


def steady(level: Tensor) -> Tensor:
    """The same place with nothing happening: each band held at its quiet level."""
    return level.quantile(0.2, dim=-1, keepdim=True).expand_as(level)


def _scaled(values: Tensor) -> Tensor:
    values = (values - values.min().clamp(min=0)).relu()
    return values / values.max().clamp(min=1e-30)

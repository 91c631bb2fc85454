"""Starts a paper-size backbone from the ImageNet weights of timm's Swin-T."""

import re

from torch import Tensor

_IN_BLOCK = {
    "norm1": "norm",
    "attn.qkv": "attention.qkv",
    "attn.proj": "attention.out",
    "norm2": "mlp.0",
    "mlp.fc1": "mlp.1",
    "mlp.fc2": "mlp.3",
}


def from_swin(tensors: dict[str, Tensor], prefix: str) -> dict[str, Tensor]:
    """The tensors under the names of the backbone at `prefix`. Offset networks and heads start afresh."""
    own: dict[str, Tensor] = {}
    for name, values in tensors.items():
        layer, _, kind = name.rpartition(".")
        if layer in ("norm", "patch_embed.norm"):
            own[name.removeprefix("patch_")] = values
        elif layer == "patch_embed.proj":
            own[f"embed.project.{kind}"] = (
                values.permute(0, 2, 3, 1).flatten(1) if kind == "weight" else values
            )
        elif match := re.fullmatch(r"layers\.(\d)\.downsample\.reduction", layer):
            # Swin normalises before it merges, and lists a patch's four tokens column by column.
            merged = values * tensors[f"layers.{match[1]}.downsample.norm.weight"]
            own[f"stages.{match[1]}.0.project.weight"] = (
                merged.view(len(merged), 2, 2, -1).transpose(1, 2).flatten(1)
            )
        elif match := re.fullmatch(r"layers\.(\d)\.blocks\.(\d+)\.(.+)", layer):
            block = f"stages.{match[1]}.{int(match[2]) + (match[1] != '0')}"
            if kind == "relative_position_bias_table":
                side = round(len(values) ** 0.5)
                own[f"{block}.attention.table"] = values.T.reshape(-1, side, side)
            elif match[3] in _IN_BLOCK:
                own[f"{block}.{_IN_BLOCK[match[3]]}.{kind}"] = values
            if match[3] == "attn.qkv":  # for where the block is deformable
                for part, third in zip(("query", "key", "value"), values.chunk(3), strict=True):
                    own[f"{block}.attention.{part}.{kind}"] = third
    return {f"{prefix}.{name}": values for name, values in own.items()}

"""A trained network on disk: float16 safetensors, with what is needed to rebuild it."""

import json
from collections.abc import Mapping
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import torch
from pydantic import TypeAdapter, ValidationError
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor, nn

from feedctl.errors import BadValueError, FeedctlError
from feedctl.inference.card import CARD_KEY, Card
from feedctl_export.task import Config, Task


def write_whole(path: Path, data: bytes) -> None:
    """A kill leaves the old file or the new one."""
    partial = path.with_name(f"{path.name}.partial")
    partial.write_bytes(data)
    partial.replace(path)


def read_tensors(path: Path) -> tuple[dict[str, Tensor], dict[str, str]]:
    try:
        with safe_open(path, "pt") as file:
            return {name: file.get_tensor(name) for name in file.keys()}, file.metadata() or {}  # noqa: SIM118
    except (SafetensorError, OSError) as error:
        problem = "is not a whole .safetensors file" if path.exists() else "does not exist"
        raise FeedctlError(f"{path} {problem}. `feedctl train` writes one.") from error


def read_weights(path: Path) -> tuple[dict[str, Tensor], Card | None]:
    tensors, metadata = read_tensors(path)
    try:
        return tensors, Card.model_validate_json(metadata[CARD_KEY]) if CARD_KEY in metadata else None
    except ValidationError as error:
        raise FeedctlError(f"{path} has a damaged model card. Train the model again.") from error


def round_to_half(network: nn.Module) -> None:
    """Makes the network in memory the one that `save_network` writes."""
    with torch.no_grad():
        for parameter in network.parameters():
            parameter.copy_(parameter.half())


def save_network(network: nn.Module, card: Card, path: Path) -> None:
    # Buffers keep their type: a variance in µm² overflows float16.
    learnt = {name for name, _ in network.named_parameters()}
    tensors = {
        name: (tensor.half() if name in learnt else tensor.clone()).cpu().contiguous()
        for name, tensor in network.state_dict().items()
    }
    write_whole(path, save(tensors, {CARD_KEY: card.model_dump_json()}))


def load_network(task: Task[Config], path: Path) -> tuple[nn.Module, Config, tuple[str, ...]]:
    """The network, ready to run, with its config and its labels."""
    tensors, card = read_weights(path)
    if card is None or card.model != task.name:
        raise FeedctlError(f"{path} does not hold a {task.name} model made by `feedctl train`.")
    config = config_of(task, card)
    network = task.build(config, card.labels)
    try:
        # A file without a novelty test gets one that is not fitted, and so is not exported.
        blank = {name: each for name, each in network.state_dict().items() if name.startswith("novelty.")}
        network.load_state_dict(blank | tensors)
    except RuntimeError as error:
        raise FeedctlError(f"{path} does not fit this version's network. Train it again.") from error
    return network.eval(), config, card.labels


def config_of(task: Task[Config], card: Card) -> Config:
    """A setting that the card does not name is as published, which is each setting's default."""
    return changed(type(task.config(paper=False))(), card.network)


def start_from(network: nn.Module, tensors: Mapping[str, Tensor]) -> None:
    """Copies the tensors that fit. A head for another number of labels does not, and starts afresh."""
    own = network.state_dict()
    fitting = {name: each for name, each in tensors.items() if name in own and own[name].shape == each.shape}
    for name in own.keys() & tensors.keys() - fitting.keys():
        # A first convolution keeps its colour channels when the motion maps are added or taken away.
        if own[name].ndim == tensors[name].ndim == 4 and own[name][:, :3].shape == tensors[name][:, :3].shape:
            fitting[name] = torch.cat([tensors[name][:, :3].float(), own[name][:, 3:]], 1)
    if 2 * sum(each.numel() for each in fitting.values()) < sum(p.numel() for p in network.parameters()):
        raise BadValueError("The --start weights fit under half of this network. Check --recipe and --set.")
    network.load_state_dict(fitting, strict=False)


def changed(config: Config, changes: Mapping[str, Any]) -> Config:
    """`config` with some fields replaced. Values may be text, as typed after --set."""
    current: Any = config
    names = [each.name for each in fields(current)]
    values = asdict(current)
    for name, value in changes.items():
        if name not in names:
            raise BadValueError(f"There is no setting {name!r}. This model has: {', '.join(names)}.")
        listed = isinstance(value, str) and isinstance(values[name], tuple)
        values[name] = (
            [each for each in value.strip("[]()").replace(" ", "").split(",") if each] if listed else value
        )
    try:
        return TypeAdapter(type(config)).validate_python(values)
    except ValidationError as error:
        first = error.errors()[0]
        if not first["loc"]:  # the config's own objection
            raise BadValueError(str(first["ctx"]["error"])) from error
        raise BadValueError(f"Setting {first['loc'][0]}: {first['msg']}.") from error


def as_json(config: Any) -> dict[str, Any]:
    values: dict[str, Any] = json.loads(TypeAdapter(type(config)).dump_json(config))
    return values

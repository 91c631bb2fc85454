"""Opens a model file and runs it on one thread."""

import hashlib
import re
from dataclasses import dataclass
from importlib import resources
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from pydantic import ValidationError

from feedctl.errors import FeedctlError
from feedctl.inference.card import CARD_KEY, Card

Floats = NDArray[np.float32]

MAX_MODEL_MB = 500  # the largest paper-size network is about 110 MB before quantization
_SEAL = "-sha256-"


@dataclass(frozen=True)
class Model:
    card: Card
    session: onnxruntime.InferenceSession
    identity: str = ""  # of the file that it came from

    def run(self, **inputs: NDArray[Any]) -> Floats:
        """The first output for one example. Neither it nor the inputs have a batch axis."""
        return self.outputs(inputs)[0]

    def outputs(self, inputs: dict[str, NDArray[Any]]) -> list[Floats]:
        return run_all(self.session, inputs)


def run_all(session: onnxruntime.InferenceSession, inputs: dict[str, NDArray[Any]]) -> list[Floats]:
    return [each[0] for each in session.run(None, {name: value[None] for name, value in inputs.items()})]


def shipped(name: str, suffix: str = ".onnx") -> Path:
    return Path(str(resources.files("feedctl") / "models" / f"{name}{suffix}"))


def open_session(graph: bytes) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.log_severity_level = 4  # failures arrive as exceptions
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


def identity_of(graph: bytes) -> str:
    return hashlib.sha256(graph).hexdigest()[:12]


def sealed_name(name: str, identity: str) -> str:
    """A file of this name is opened only while its contents are still those."""
    return f"{name}{_SEAL}{identity}.onnx"


def read_graph(name: str, path: Path) -> bytes:
    try:
        if path.stat().st_size > MAX_MODEL_MB * 1e6:
            raise FeedctlError(f"{path} is over {MAX_MODEL_MB} MB, too large to be a {name} model.")
        if not path.is_file():
            raise FeedctlError(f"{path} is not a file. Name the model itself, such as {name}.onnx.")
        graph = path.read_bytes()
    except OSError as error:
        raise FeedctlError(f"Cannot read the {name} model {path}: {error.strerror}.") from error
    if (seal := re.search(f"{_SEAL}([0-9a-f]{{12}})", path.name)) and seal[1] != identity_of(graph):
        raise FeedctlError(f"{path} is damaged. Install it again.")
    return graph


def load_model(name: str, path: Path | None = None) -> Model:
    """The `name` model from `path`, or the shipped one."""
    path = path or shipped(name)
    return model_from(name, read_graph(name, path), str(path))


def model_from(name: str, graph: bytes, source: str) -> Model:
    remedy = f"Make one with `feedctl train {name}`."
    try:
        session = open_session(graph)
    except Exception as error:  # onnxruntime's errors share no narrower base
        raise FeedctlError(f"{source} is damaged or is not an ONNX model. {remedy}") from error
    try:
        card = Card.model_validate_json(session.get_modelmeta().custom_metadata_map.get(CARD_KEY, ""))
    except ValidationError as error:
        raise FeedctlError(f"{source} has no feedctl model card. {remedy}") from error
    if card.model != name:
        raise FeedctlError(f"{source} is a {card.model} model, not a {name} model.")
    if {each.name: tuple(each.shape[1:]) for each in session.get_inputs()} != card.inputs:
        raise FeedctlError(f"{source} does not take the inputs that its card lists. {remedy}")
    return Model(card, session, identity_of(graph))


def require_inputs(model: Model, inputs: dict[str, tuple[int, ...]]) -> None:
    """Refuses a model that was made for other preprocessing than this version's."""
    if model.card.inputs != inputs:
        raise FeedctlError(
            f"This {model.card.model} model takes {model.card.inputs}, but feedctl gives {inputs}. "
            f"Train it again with `feedctl train {model.card.model}`."
        )

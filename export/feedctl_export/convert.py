"""From a trained network to an int8 ONNX file with its card."""

import io
import logging
import math
import tempfile
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
import torch
from onnx import helper, numpy_helper
from onnxruntime.quantization import QuantType, quantize_dynamic
from torch import Tensor, nn

from feedctl.errors import FeedctlError
from feedctl.inference.card import CARD_KEY, NOVELTY, Card
from feedctl.inference.session import open_session, run_all
from feedctl_export.examples import Array, Examples, load_examples
from feedctl_export.fit import prepared
from feedctl_export.task import Config, Inputs, Task, find_task
from feedctl_export.weights import load_network, read_weights, write_whole

OPSET = 20  # the first with GridSample's "linear" mode and with Gelu
HELD_OUT_FILE = "held-out.npz"
SMALLEST_QUANTIZED = 2**14  # a smaller matrix is multiplied faster in float, on ARM too
SMALLEST_PACKED = 1024  # a smaller weight saves too little to be worth rounding
# For each operator, the inputs that are weights and the axis along which their output channels run.
WEIGHTS = {
    "Conv": ((1,), 0),
    "Gemm": ((1,), 0),
    "MatMul": ((1,), -1),
    "GRU": ((1, 2), 1),
    "LSTM": ((1, 2), 1),
}


def export_run(run: Path, name: str, to: Path | None = None) -> Card:
    """Converts the `name` network that was trained into the folder `run`, and copies it to `to`."""
    task = find_task(name)
    weights, target = run / f"{name}.safetensors", run / f"{name}.onnx"
    network, config, _ = load_network(task, weights)
    _, card = read_weights(weights)
    assert card is not None  # load_network has checked
    try:
        held_out = load_examples(run / HELD_OUT_FILE)
    except Exception as error:  # numpy reports a damaged archive in many ways
        raise FeedctlError(
            f"{run / HELD_OUT_FILE} is missing or damaged, so a conversion cannot be checked. "
            "Export from a folder that `feedctl train` wrote."
        ) from error
    card = convert(task, network, config, card, held_out, target)
    if to is not None and to.resolve() != run.resolve():
        to.mkdir(parents=True, exist_ok=True)
        for file in (weights, target):
            write_whole(to / file.name, file.read_bytes())
    return card


def convert(
    task: Task[Config], network: nn.Module, config: Config, card: Card, held_out: Examples, path: Path
) -> Card:
    """Writes the int8 model unless it does worse on `held_out` than `card` says that the float one did."""
    example = {name: each[:1] for name, each in next(prepared(task, config, held_out)).items()}
    graph = quantize(to_onnx(network, example), task.quantized_ops)
    outputs, *novelty = run_graph(graph, task, config, held_out)
    scores = task.scores(outputs, held_out)
    before, after = card.scores["float"][task.metric], scores[task.metric]
    if not task.conversion_is_sound(before, after, len(held_out)):
        raise FeedctlError(
            f"int8 took the held-out {task.metric} from {before:.4g} to {after:.4g}, so {path.name} was not "
            "written. The float weights are kept. Train for longer, on more data or with another --seed."
        )
    card = card.model_copy(update={"scores": {**card.scores, "int8": scores}})
    if novelty:
        unfamiliar = (novelty[0] * held_out.inputs.get("present", 1) > 1).any(axis=1)
        card = card.model_copy(update={"unfamiliar": float(unfamiliar.mean())})
    helper.set_model_props(graph, {CARD_KEY: card.model_dump_json()})
    write_whole(path, graph.SerializeToString())
    return card


def run_graph(graph: onnx.ModelProto, task: Task[Config], config: Config, examples: Examples) -> list[Array]:
    """Each of the graph's outputs, for every example."""
    session = open_session(graph.SerializeToString())
    rows = [
        run_all(session, {each.name: batch[each.name][row].numpy() for each in session.get_inputs()})
        for batch in prepared(task, config, examples)
        for row in range(len(next(iter(batch.values()))))
    ]
    return [np.stack(output) for output in zip(*rows, strict=True)]


class _WithNovelty(nn.Module):
    def __init__(self, network: Any) -> None:
        super().__init__()
        self.network = network

    def forward(self, *inputs: Tensor) -> tuple[Tensor, Tensor]:
        logits, features = self.network.answer(*inputs)
        tests = zip(self.network.novelty, features, strict=True)
        return logits, torch.cat([novelty(each) for novelty, each in tests], 1)


def to_onnx(network: nn.Module, example: Inputs) -> onnx.ModelProto:
    """The float graph for a batch of one, with its constants folded."""
    file: Any = io.BytesIO()
    judges = any(each.fitted for each in getattr(network, "novelty", ()))
    # The tracing exporter takes 0.2 s where torch.export takes 7 s, and records no source paths.
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            _WithNovelty(network).eval() if judges else network.eval(),
            tuple(example.values()),
            file,
            input_names=list(example),
            output_names=["output", *[NOVELTY] * judges],
            opset_version=OPSET,
            dynamo=False,
        )
    with tempfile.TemporaryDirectory() as folder:
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 3
        # Only the basic level gives a graph that is the same for every processor.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
        options.optimized_model_filepath = f"{folder}/folded.onnx"
        onnxruntime.InferenceSession(
            file.getvalue(), options, ["CPUExecutionProvider"], disabled_optimizers=["MatMulAddFusion"]
        )
        graph = onnx.load(options.optimized_model_filepath)
    # Tracing drops an input that a network does not read, but callers give the same inputs to every variant.
    used = {each.name for each in graph.graph.input}
    for name, values in example.items():
        if name not in used:
            kind = helper.np_dtype_to_tensor_dtype(values.numpy().dtype)
            graph.graph.input.append(helper.make_tensor_value_info(name, kind, values.shape))
    standard = [each for each in graph.opset_import if not each.domain]
    del graph.opset_import[:]
    graph.opset_import.extend(standard)
    return graph


def quantize(graph: onnx.ModelProto, ops: tuple[str, ...]) -> onnx.ModelProto:
    sizes = {each.name: math.prod(each.dims) for each in graph.graph.initializer}
    products = [node for node in graph.graph.node if node.op_type.replace("Gemm", "MatMul") in ops]
    if large := [
        node.name for node in products if max(sizes.get(n, 0) for n in node.input) >= SMALLEST_QUANTIZED
    ]:
        large += [f"{name}_MatMul" for name in large]  # as the quantizer names a Gemm's product
        logging.disable(logging.WARNING)  # the quantizer's advice to fold constants first, which is done
        try:
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder, "int8.onnx")
                # 7-bit weights: without VNNI, x86 sums pairs of full 8-bit products in 16 bits and saturates.
                quantize_dynamic(
                    graph,
                    path,
                    list(ops),
                    nodes_to_quantize=large,
                    per_channel=True,
                    reduce_range=True,
                    weight_type=QuantType.QInt8,
                )
                graph = onnx.load(path)
        finally:
            logging.disable(logging.NOTSET)
    _pack_float_weights(graph.graph)
    _shorten_names(graph.graph)
    return graph


def _pack_float_weights(graph: onnx.GraphProto) -> None:
    """Stores in int8 the weights of operators that run faster in float. Loading unpacks them."""
    axes = {
        node.input[position]: WEIGHTS[node.op_type][1]
        for node in graph.node
        if node.op_type in WEIGHTS
        for position in WEIGHTS[node.op_type][0]
    }
    for tensor in list(graph.initializer):
        name, values = tensor.name, numpy_helper.to_array(tensor)
        if name not in axes or values.size < SMALLEST_PACKED:
            continue
        others = tuple(axis for axis in range(values.ndim) if axis != axes[name] % values.ndim)
        scale = np.maximum(np.abs(values).max(others, keepdims=True), 1e-12) / 127
        tensor.CopyFrom(numpy_helper.from_array(np.round(values / scale).astype(np.int8), f"{name}.int8"))
        graph.initializer.append(numpy_helper.from_array(scale.astype(np.float32), f"{name}.scale"))
        graph.node.insert(0, helper.make_node("Mul", [f"{name}.float", f"{name}.scale"], [name]))
        graph.node.insert(
            0, helper.make_node("Cast", [tensor.name], [f"{name}.float"], to=onnx.TensorProto.FLOAT)
        )


def _shorten_names(graph: onnx.GraphProto) -> None:
    """In a small transformer the traced names weigh as much as the weights."""
    names = {"": "", **{each.name: each.name for each in (*graph.input, *graph.output)}}
    for tensor in graph.initializer:
        tensor.name = names.setdefault(tensor.name, f"t{len(names)}")
    for index, node in enumerate(graph.node):
        node.name = f"n{index}"
        for ends in (node.input, node.output):
            ends[:] = [names.setdefault(name, f"t{len(names)}") for name in ends]
    del graph.value_info[:]

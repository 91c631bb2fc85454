"""MobileNetV2 with random weights. Its speed is published for most boards, so a ratio to it carries over."""

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper

INPUT_SHAPE = (3, 224, 224)
# Sandler et al. 2018: expansion, channels, repeats, stride of the first.
_STAGES = (
    (1, 16, 1, 1),
    (6, 24, 2, 2),
    (6, 32, 3, 2),
    (6, 64, 4, 2),
    (6, 96, 3, 1),
    (6, 160, 3, 2),
    (6, 320, 1, 1),
)


def mobilenet_v2() -> bytes:
    """The float ONNX graph, with batch normalisation folded into the convolutions."""
    rng = np.random.default_rng(0)
    nodes: list[NodeProto] = []
    tensors: list[TensorProto] = []

    def constant(values: object) -> str:
        tensors.append(numpy_helper.from_array(np.asarray(values, np.float32), f"w{len(tensors)}"))
        return tensors[-1].name

    def weight(*shape: int) -> str:
        return constant(rng.standard_normal(shape, np.float32) / np.sqrt(np.prod(shape[1:])))

    def apply(op: str, *inputs: str, **attributes: object) -> str:
        nodes.append(helper.make_node(op, inputs, [f"x{len(nodes)}"], **attributes))  # type: ignore[arg-type]
        return str(nodes[-1].output[0])

    def conv(x: str, before: int, after: int, size: int = 1, stride: int = 1, groups: int = 1) -> str:
        kernel, bias = weight(after, before // groups, size, size), weight(after)
        return apply("Conv", x, kernel, bias, strides=[stride] * 2, pads=[size // 2] * 4, group=groups)

    def relu6(x: str) -> str:
        return apply("Clip", x, constant(0), constant(6))

    x, width = relu6(conv("image", 3, 32, 3, 2)), 32
    for expansion, channels, repeats, first_stride in _STAGES:
        for repeat in range(repeats):
            wide = width * expansion
            y = relu6(conv(x, width, wide)) if expansion > 1 else x
            y = conv(relu6(conv(y, wide, wide, 3, 1 if repeat else first_stride, wide)), wide, channels)
            x, width = apply("Add", x, y) if repeat else y, channels
    x = apply("Flatten", apply("GlobalAveragePool", relu6(conv(x, width, 1280))))
    x = apply("Gemm", x, weight(1000, 1280), weight(1000), transB=1)
    graph = helper.make_graph(
        nodes,
        "MobileNetV2",
        [helper.make_tensor_value_info("image", TensorProto.FLOAT, (1, *INPUT_SHAPE))],
        [helper.make_tensor_value_info(x, TensorProto.FLOAT, (1, 1000))],
        tensors,
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 20)], ir_version=9)
    return bytes(model.SerializeToString())

"""Multi-head attention on tokens, [batch, tokens, width], as every network here does it.

The exported graph has no batch axis. Each linear layer is then one Gemm with no reshapes round it, and in
networks this small the number of nodes costs as much as the arithmetic.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

Affine = tuple[Tensor, Tensor]  # a linear layer's weight and bias


def exporting() -> bool:
    return bool(torch.jit.is_tracing())  # type: ignore[attr-defined,no-untyped-call]


def pool(tokens: Tensor) -> Tensor:
    """The mean token, [batch, width]."""
    return tokens.mean(-2, keepdim=tokens.ndim == 2)


def thirds(qkv: nn.Linear) -> list[Affine]:
    return list(zip(qkv.weight.chunk(3), qkv.bias.chunk(3), strict=True))


def attend(
    x: Tensor, source: Tensor, qkv: Sequence[Affine], out: nn.Linear, heads: int, bias: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    """What `x` takes from `source` by multi-head attention, and the weights, [..., heads, queries, keys]."""
    (to_query, query_bias), (to_key, _), (to_value, value_bias) = qkv
    scale = (len(to_query) // heads) ** -0.5
    to_query, query_bias = scale * to_query, scale * query_bias
    if heads == 1:
        # The key's matrix folds into the query's, and the output's into the value's. The key's bias adds the
        # same to every score of a query, which the softmax ignores.
        scores = F.linear(x, to_key.T @ to_query, query_bias @ to_key) @ source.transpose(-2, -1)
        weights = (scores if bias is None else scores + bias.squeeze(-3).to(scores.dtype)).softmax(-1)
        return weights @ F.linear(source, out.weight @ to_value, out(value_bias)), weights.unsqueeze(-3)
    query, key, value = (
        torch.unflatten(each, -1, (heads, -1)).transpose(-3, -2)
        for each in (F.linear(x, to_query, query_bias), F.linear(source, *qkv[1]), F.linear(source, *qkv[2]))
    )
    scores = query @ key.transpose(-2, -1)
    weights = (scores if bias is None else scores + bias.to(scores.dtype)).softmax(-1)
    return out((weights @ value).transpose(-3, -2).flatten(-2)), weights

"""MAVC-XAI's losses beside the cross-entropy."""

import torch
from torch import Tensor
from torch.nn import functional as F

from feedctl.inference.motion import by_motion
from feedctl_export.audiovisual.config import AudiovisualConfig
from feedctl_export.audiovisual.interpreter import Interpreter
from feedctl_export.audiovisual.network import ForwardOutputs

_NEVER = -1e4  # a similarity that no softmax or maximum picks
_EXPLAINED = 4  # examples of a batch that train the interpreter, whose maps cost as much as an edge branch


def contrastive_loss(embedding: Tensor, labels: Tensor, config: AudiovisualConfig) -> Tensor:
    """InfoNCE against the most similar examples of other labels, and a margin to the nearest of them.

    As printed, equation 16 lacks its minus sign and equation 17 swaps its distances, so that both would push
    a class apart. This follows the prose.
    """
    similarity = (embedding @ embedding.T).float()
    same = labels[:, None] == labels
    positive = same & ~torch.eye(len(labels), dtype=torch.bool, device=labels.device)
    hardest = similarity.masked_fill(same, _NEVER).topk(min(config.hard_negatives, len(labels))).values
    against = (hardest / config.temperature).logsumexp(1, keepdim=True)
    info_nce = F.softplus(against - similarity / config.temperature)
    # Between unit vectors, the squared distance is 2 - 2 × the similarity.
    margin = F.relu(config.margin + 2 * (hardest[:, :1] - similarity))
    pairs = config.contrastive_loss * info_nce + config.margin_loss * margin
    return (pairs * positive).sum() / positive.sum().clamp(min=1)


def fallback_loss(logits: Tensor, motion: Tensor) -> Tensor:
    """Of scenes without fish, so that a strange scene which passes for familiar gets no sure answer either."""
    wanted = torch.as_tensor(by_motion(motion.cpu().numpy(), logits.shape[1]), device=logits.device)
    return F.cross_entropy(logits.float(), wanted.softmax(1))


def explanation_loss(
    interpreter: Interpreter, outputs: ForwardOutputs, present: Tensor, config: AudiovisualConfig
) -> Tensor:
    """Keeps the fused map smooth, near the cross-modal attention, and over the features (equations 22, 24)."""
    rows = present.all(1).nonzero()[:_EXPLAINED, 0]
    if not len(rows) or not (config.smoothness_loss or config.alignment_loss or config.gating_loss):
        return present.new_zeros(())
    features = [each[rows] for each in outputs.features]
    fused = interpreter(features).float()
    loss: Tensor = config.smoothness_loss * (fused.diff(dim=2).abs().mean() + fused.diff(dim=3).abs().mean())
    on_grid = F.adaptive_avg_pool2d(fused, interpreter.grids[0]).flatten(1) + 1e-6
    if outputs.attention is not None:
        share = on_grid / on_grid.sum(1, keepdim=True)
        attended = outputs.attention[rows].float().clamp(min=1e-6)
        loss = loss + config.alignment_loss * (share * (share / attended).log()).sum(1).mean()
    outside = 1 - on_grid / on_grid.amax(1, keepdim=True)
    return loss + config.gating_loss * (outside[..., None] * features[0]).square().mean()

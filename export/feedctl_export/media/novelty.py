"""How unlike its training data an input is. Over 1, the model calls it unfamiliar."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

# The shares of the inputs like those trained on that each test calls unfamiliar.
DISTANT_SHARE, SCORED_SHARE = 0.01, 0.02
SHRINKAGE = 0.02  # of the mean variance, added to every direction's, so that int8 rounding is no novelty


class Novelty(nn.Module):
    """The larger of two tests on a branch's mean token.

    One is its Mahalanobis distance from the training data's (Lee et al. 2018). The other is a linear score
    that was trained to tell that data from scenes without fish (outlier exposure, Hendrycks et al. 2019).
    """

    centre: Tensor
    whitening: Tensor
    score_limit: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.score = nn.Linear(width, 1)
        self.register_buffer("centre", torch.zeros(width))
        self.register_buffer("whitening", torch.zeros(width, width))
        self.register_buffer("score_limit", torch.zeros(1))

    @property
    def fitted(self) -> bool:
        return bool(self.whitening.any())

    def forward(self, features: Tensor) -> Tensor:
        """[batch, width] to [batch, 1]."""
        score = F.linear(features, self.score.weight, self.score.bias - self.score_limit + 1)
        return torch.maximum(self._distance(features), score)

    def _distance(self, features: Tensor) -> Tensor:
        return ((features - self.centre) @ self.whitening).square().sum(1, keepdim=True)

    def loss(self, features: Tensor, outliers: Tensor) -> Tensor:
        own: Tensor = F.softplus(self.score(features).float()).mean()
        return own + F.softplus(-self.score(outliers).float()).mean()

    @torch.no_grad()
    def fit(self, train: Tensor, unseen: Tensor, groups: int, exposed: bool) -> None:
        """Sets the limits from the features of training examples and of others, out of so many groups."""
        self.centre = train.mean(0)
        variances, axes = torch.linalg.eigh((train - self.centre).T @ (train - self.centre) / len(train))
        self.whitening = axes * (variances + SHRINKAGE * variances.mean() + 1e-6).rsqrt()
        parts = [part for part in (train, unseen) if len(part)]
        # A few days or tanks show less of the spread than the next ones will.
        margin = 1 + 3 / groups**0.5
        limit = max(float(self._distance(part).quantile(1 - DISTANT_SHARE)) for part in parts)
        self.whitening /= (margin * max(limit, 1)) ** 0.5
        if exposed:
            self.score_limit = self.score(parts[-1]).quantile(1 - SCORED_SHARE)[None]
        else:  # an earlier training's score would take this data for outliers
            for each in (self.score.weight, self.score.bias):
                each.zero_()
            self.score_limit = torch.ones(1)

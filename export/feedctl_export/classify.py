"""What every classifier shares: its loss, its scores and its part of the report."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from scipy.special import softmax
from sklearn import metrics
from torch import Tensor
from torch.nn import functional

from feedctl.analysis.charts import chart
from feedctl.inference.card import Scores
from feedctl_export.examples import Array, Examples
from feedctl_export.fit import prepared
from feedctl_export.splits import Split
from feedctl_export.task import TEACHER_SHARE, Batch, Config, Table, Task, TrainConfig

TEACHER_TEMPERATURE = 2.0
ALLOWED_LOSS = 0.01
LEAST_OTHERS = 50
OUTLIER_LOSS = 0.6
PLACE_LOSS = 3.0
MOST_CALIBRATED = 20_000  # examples of each part
EDGE_RECIPE = TrainConfig(
    epochs=10,
    batch=64,
    learning_rate=6e-3,
    weight_decay=0.1,
    patience=1000,
    held_out=0.1,
    bfloat16=True,
    muon=True,
)


def place_losses(logits: Tensor, batch: Batch) -> Tensor:
    """The softmax ignores the mean of the logits, so that can learn the true value, which says more than a label."""
    mean = logits.float().mean(1)
    if batch.places is None:
        return torch.zeros_like(mean)
    return PLACE_LOSS * functional.smooth_l1_loss(mean, batch.places, reduction="none", beta=0.2)


class Classifier(Task[Config]):
    """Its network gives one logit a label. Scores are shares from 0 to 1, and means over the labels."""

    metric = "accuracy"
    paper_recipe: TrainConfig

    def recipe(self, paper: bool) -> TrainConfig:
        return self.paper_recipe if paper else EDGE_RECIPE

    @torch.no_grad()
    def calibrate(self, network: Any, config: Config, examples: Examples, split: Split, device: Any) -> None:
        """Fits each branch's novelty test to the examples that have its input."""
        network.to(device).eval()
        parts = []
        for rows in (split.train, split.validation):
            part = self.as_met(examples.take(np.random.default_rng(0).permutation(rows)[:MOST_CALIBRATED]))
            features = [
                torch.stack(network.answer(*(each.to(device) for each in batch.values()))[1]).cpu()
                for batch in prepared(self, config, part)
            ]
            present = torch.as_tensor(part.inputs.get("present", np.ones((len(part), 1)))).T > 0
            parts.append([each[has] for each, has in zip(torch.cat(features, 1), present, strict=True)])
        network.cpu()
        groups = len(np.unique(examples.groups[split.train]))
        for branch, (novelty, train, unseen) in enumerate(zip(network.novelty, *parts, strict=True)):
            if len(train):
                novelty.fit(train, unseen, groups, exposed=branch == 0 and examples.outliers is not None)

    def as_met(self, examples: Examples) -> Examples:
        """The examples in all the forms that are to count as familiar."""
        return examples

    def label_loss(self, logits: Tensor, batch: Batch) -> Tensor:
        loss = functional.cross_entropy(logits, batch.targets, batch.class_weights)
        loss = loss + place_losses(logits, batch).mean()
        if batch.teacher is None:
            return loss
        pupil, teacher = ((each / TEACHER_TEMPERATURE).log_softmax(-1) for each in (logits, batch.teacher))
        gap = functional.kl_div(pupil, teacher, reduction="batchmean", log_target=True)
        return (1 - TEACHER_SHARE) * loss + TEACHER_SHARE * TEACHER_TEMPERATURE**2 * gap

    def scores(self, outputs: Array, examples: Examples) -> Scores:
        truth, ranked = examples.targets, np.argsort(-outputs, axis=1, kind="stable")
        precision, recall, f1, _ = metrics.precision_recall_fscore_support(
            truth, ranked[:, 0], average="macro", zero_division=0
        )
        scores = {
            "accuracy": np.mean(ranked[:, 0] == truth),
            "precision": precision,
            "recall": recall,
            "f1": f1,
        }
        if len(examples.labels) > 5:
            scores["top5"] = np.mean((ranked[:, :5] == truth[:, None]).any(axis=1))
        return {name: float(value) for name, value in scores.items()}

    def error(self, scores: Scores) -> float:
        return 1 - scores[self.metric]

    def passes(self, train: Examples, test: Examples, outputs: Array) -> bool:
        """At most half the mistakes of always giving the commonest label, on enough of the others to tell."""
        others = len(test) - int(np.bincount(test.targets).max())
        return others >= LEAST_OTHERS and int((outputs.argmax(axis=1) != test.targets).sum()) <= others / 2

    def conversion_is_sound(self, before: float, after: float, examples: int) -> bool:
        # On a small held-out set, one borderline example is more than a point.
        return before - after <= max(ALLOWED_LOSS, 1 / examples) + 1e-9

    def tables(self, train: Examples, test: Examples, outputs: Array) -> Sequence[Table]:
        said, every = outputs.argmax(axis=1), range(len(test.labels))
        each = metrics.precision_recall_fscore_support(test.targets, said, labels=every, zero_division=0)
        confusion = metrics.confusion_matrix(test.targets, said, labels=every).tolist()
        return [
            Table(
                "By label",
                ["Label", "Precision", "Recall", "F1", "Examples"],
                list(zip(test.labels, *(column.tolist() for column in each), strict=True)),
            ),
            Table(
                "Confusion: a row is the truth, a column the answer",
                ["", *test.labels],
                [[label, *row] for label, row in zip(test.labels, confusion, strict=True)],
            ),
        ]

    def plot(self, test: Examples, outputs: Array, path: Path) -> None:
        names = test.labels
        counts = metrics.confusion_matrix(test.targets, outputs.argmax(axis=1), labels=range(len(names)))
        with chart(path, columns=3, size_in=(15, 5)) as (confusion, roc, precision):
            display = metrics.ConfusionMatrixDisplay(counts, display_labels=names)
            display.plot(ax=confusion, cmap="Blues", colorbar=False, xticks_rotation="vertical")
            for index, chances in enumerate(softmax(outputs, axis=1).T):
                if 0 < (truth := test.targets == index).sum() < len(truth):
                    roc.plot(*metrics.roc_curve(truth, chances)[:2], label=names[index])
                    precision.plot(*metrics.precision_recall_curve(truth, chances)[1::-1])
            roc.set(xlabel="False positive rate", ylabel="True positive rate")
            precision.set(xlabel="Recall", ylabel="Precision")
            if roc.lines:
                roc.legend(fontsize="small")

"""What the two forecasters share: their loss, their scores and their picture."""

from pathlib import Path
from typing import Any

import numpy as np
from torch import Tensor

from feedctl.analysis.charts import chart
from feedctl.inference.card import Scores
from feedctl_export.examples import Array, Examples
from feedctl_export.task import TEACHER_SHARE, Batch, Config, Task


class Regressor(Task[Config]):
    """Its network gives one value in `unit`, the unit of the targets."""

    unit: str

    def loss(self, network: Any, batch: Batch) -> Tensor:
        """The papers' squared error if the network has a fixed `spread`, else weighted absolute error."""
        targets = batch.targets
        if batch.teacher is not None:
            targets = targets.lerp(batch.teacher[:, 0], TEACHER_SHARE)
        errors: Tensor = network(*batch.inputs.values())[:, 0] - targets
        if (spread := getattr(network, "spread", None)) is not None:
            return errors.div(spread).square().mean()
        return (errors.abs() * (1 if batch.weights is None else batch.weights)).mean()

    def scores(self, outputs: Array, examples: Examples) -> Scores:
        errors = outputs.reshape(-1).astype(float) - examples.targets
        return {
            f"mae_{self.unit}": float(np.abs(errors).mean()),
            f"rmse_{self.unit}": float(np.sqrt(np.mean(errors**2))),
            "r2": float(1 - np.mean(errors**2) / max(examples.targets.var(), 1e-12)),
        }

    def plot(self, test: Examples, outputs: Array, path: Path) -> None:
        with chart(path, columns=2, size_in=(12, 4.5)) as (series, scatter):
            series.plot(test.targets[:150], label="what happened")
            series.plot(outputs[:150, 0], label="forecast")
            series.set(xlabel="Held-out example", ylabel=self.unit)
            series.legend()
            scatter.plot(test.targets, outputs[:, 0], ".", alpha=0.2)
            scatter.axline((0, 0), slope=1, color="black", linewidth=0.5)
            scatter.set(xlabel="What happened", ylabel="Forecast")

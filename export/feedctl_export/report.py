"""What a training run found, as Markdown, JSON and a picture of the losses."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from feedctl.analysis.charts import chart
from feedctl.inference.card import Card, Scores
from feedctl_export.fit import History
from feedctl_export.task import Table


@dataclass(frozen=True)
class Report:
    card: Card
    scores: Mapping[str, Scores]  # the network, its rivals and the baselines, on the same held-out examples
    other_scores: Mapping[str, Scores]  # the network on other splits, and on harder forms of the data
    history: History
    details: Sequence[Table]

    def tables(self) -> list[Table]:
        tables = [score_table(f"Held out: {self.card.split}", self.scores)]
        if self.other_scores:
            tables.append(score_table("Other tests", self.other_scores))
        return [*tables, *self.details]

    def as_json(self) -> dict[str, Any]:
        return {**asdict(self), "card": self.card.model_dump(mode="json")}


def score_table(title: str, scores: Mapping[str, Scores]) -> Table:
    columns = list(dict.fromkeys(name for each in scores.values() for name in each))
    rows = [[name, *(each.get(column, "") for column in columns)] for name, each in scores.items()]
    return Table(title, ["", *columns], rows)


def cell_text(cell: str | float) -> str:
    if isinstance(cell, str):
        return cell
    return f"{cell:.4g}" if abs(cell) < 1000 else f"{cell:.0f}"


def write_report(report: Report, folder: Path) -> None:
    card = report.card
    lines = [f"# {card.model}", "", f"Trained on {card.trained_on}, by `{card.command}`.", ""]
    for table in report.tables():
        lines += [f"## {table.title}", "", _row(table.header), "|---" * len(table.header) + "|"]
        lines += [*map(_row, table.rows), ""]

    with chart(folder / "loss.png") as (panel,):
        for name, losses in (("training", report.history.train), ("validation", report.history.validation)):
            panel.plot(range(1, len(losses) + 1), losses, marker=".", label=name)
        panel.set(xlabel="Epoch", ylabel="Loss")
        panel.legend()

    lines += [f"![{name}]({name})" for name in ("loss.png", "report.png") if (folder / name).exists()]
    (folder / "report.md").write_text("\n".join(lines) + "\n", encoding="utf-8")
    (folder / "report.json").write_text(json.dumps(report.as_json(), indent=2), encoding="utf-8")


def _row(cells: Sequence[str | float]) -> str:
    texts = (" ".join(cell_text(cell).split()).replace("|", r"\|").replace("<", "&lt;") for cell in cells)
    return f"| {' | '.join(texts)} |"

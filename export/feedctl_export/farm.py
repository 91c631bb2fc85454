"""A farm's data set as one model learns from it: its manifest, its split by days, and the verdict on each tank."""

import csv
import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from feedctl.analysis.dataset.folder import CURRENT, LOGS, MEALS, Dataset, RecordedMeal
from feedctl.control.models.labels import SCALES
from feedctl.errors import BadValueError, FeedctlError
from feedctl.inference.card import Lesson
from feedctl.inference.session import load_model
from feedctl.store.recordings import TRACE_FILE
from feedctl_export.convert import run_graph
from feedctl_export.examples import Array, Examples, Source
from feedctl_export.fit import prepared
from feedctl_export.task import Task

MANIFEST_FILE = "trained-on.csv"
HELD_OUT_SHARE, LEAST_HELD_OUT_DAYS, VALIDATION_SHARE = 0.2, 2, 0.1  # of each tank's days, from the last back
LEAST_DAYS = {"vibration": 7, "hunger": 7, "audiovisual": 7, "ration": 60}  # of one tank
LEAST_CLIPS = 600


@dataclass(frozen=True)
class _Row:
    tank: str
    day: date
    cells: dict[str, object]
    corrected: bool = False


@dataclass(frozen=True)
class Farm:
    dataset: Dataset
    model: str

    @cached_property
    def _rows(self) -> list[_Row]:
        dataset = self.dataset

        def row(meal: RecordedMeal, files: Mapping[str, str | None], **cells: object) -> _Row:
            folder = dataset.folder.resolve() / MEALS / meal.name
            paths = {column: folder / name for column, name in files.items() if name}
            return _Row(meal.facts.tank, meal.facts.meal.day, paths | cells)

        if self.model == "vibration":
            stock = {"fish_count", "fish_weight_g", "pellet_mm"}
            return [
                row(meal, {"file": TRACE_FILE}, start_s=meal.lead_s, **meal.facts.model_dump(include=stock))
                for meal in dataset.index.meals
                if self.model not in meal.left_out
            ]
        return [
            replace(
                row(one.meal, one.still.model_dump(include={"image", "sound", "motion"}), label=one.label),
                corrected=one.corrected,
            )
            for one in dataset.labelled(self.model)
        ]

    @cached_property
    def _days(self) -> dict[str, list[date]]:
        days = defaultdict(set)
        for row in self._rows:
            days[row.tank].add(row.day)
        return {tank: sorted(own) for tank, own in days.items()}

    @property
    def shortfall(self) -> str | None:
        """What is still missing, in words. None where there is enough to learn from and to be scored on."""
        if self.model == "ration":
            days, kind = max(self.dataset.index.ration_days.values(), default=0), "in the ledger"
        else:
            days, kind = max(map(len, self._days.values()), default=0), "of usable meals"
        least = LEAST_DAYS[self.model]
        wants = [f"{least - days} more day(s) {kind} (the best tank has {days} of {least})"] * (days < least)
        if self.model in SCALES and (count := len(self._rows)) < LEAST_CLIPS:
            wants.append(f"{LEAST_CLIPS - count} more labelled glimpses (it has {count} of {LEAST_CLIPS})")
        return f"needs {' and '.join(wants)}" if wants else None

    def write_manifest(self, path: Path) -> None:
        if self.shortfall:
            raise BadValueError(f"The {self.model} model {self.shortfall}.")
        if self.model == "ration":
            species = {meal.facts.tank: meal.facts.species for meal in self.dataset.index.meals}
            logs = sorted((self.dataset.folder.resolve() / LOGS).glob("*/*.csv"))
            rows: list[dict[str, object]] = [
                {"file": log, "group": tank, "label": species[tank]}
                for log in logs
                if self.dataset.index.ration_days.get(tank := log.parent.name)
            ]
        else:
            rows = [
                row.cells | {"group": f"{row.tank} {row.day}", "split": self._part(row)} for row in self._rows
            ]
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("w", newline="", encoding="utf-8") as file:
            writer = csv.DictWriter(file, list(dict.fromkeys(column for row in rows for column in row)))
            writer.writeheader()
            writer.writerows(rows)

    def _part(self, row: _Row) -> str:
        """A tank with too few days to be scored on is only learnt from."""
        days = self._days[row.tank]
        later = len(days) - 1 - days.index(row.day)
        held = max(LEAST_HELD_OUT_DAYS, round(HELD_OUT_SHARE * len(days)))
        if len(days) < LEAST_DAYS[self.model] or later >= held + math.floor(
            VALIDATION_SHARE * len(days) + 0.5
        ):
            return "train"
        return "test" if later < held else "validation"

    @property
    def _labels(self) -> str:
        corrected = sum(row.corrected for row in self._rows)
        if corrected and corrected == len(self._rows):
            return "labels given by the farm"
        return "sensor-derived labels" + (f", {corrected} of them corrected by the farm" if corrected else "")

    def examples(self, task: Task[Any], config: Any, manifest: Source) -> Examples:
        examples = task.load(manifest, config)
        simulated = any(meal.facts.simulated for meal in self.dataset.index.meals)
        tanks = f"{len(set(self._tanks_of(examples)))} {'simulated ' * simulated}tank(s)"
        trained_on = f"{len(examples)} examples from the recordings of {tanks}, with {self._labels}"
        if rehearsed := task.replay_data(manifest, config):
            examples = examples.also_trained_on(rehearsed)
            trained_on += f", and {rehearsed.trained_on}"
        return replace(examples, trained_on=trained_on, simulated=simulated, in_proportion=True)

    def _tanks_of(self, examples: Examples) -> Array:
        tanks = {tank.casefold(): tank for tank in self.dataset.index.ration_days}
        return np.array([tanks[group.rpartition(" ")[0].casefold()] for group in examples.groups.tolist()])

    def current_outputs(self, task: Task[Any], config: Any, test: Examples) -> Array | None:
        """Of the file that each tank runs now. None if one of them takes other inputs or has other labels."""
        tanks, outputs = self._tanks_of(test), np.zeros((len(test), len(test.labels) or 1))
        shapes = {name: tuple(each.shape[1:]) for name, each in next(prepared(task, config, test)).items()}
        for tank in set(tanks):
            path = self.dataset.folder / CURRENT / tank / f"{self.model}.onnx"
            try:
                card = load_model(self.model, path).card
            except FeedctlError:
                return None
            # One that takes no motion is scored without it.
            if not card.inputs.items() <= shapes.items() or card.labels != test.labels:
                return None
            outputs[tanks == tank] = run_graph(onnx.load(path), task, config, test.take(tanks == tank))[0]
        return outputs

    def lesson(self, task: Task[Any], train: Examples, test: Examples, outputs: Array) -> Lesson:
        tanks = self._tanks_of(test)
        return Lesson(
            tanks=tuple(self.dataset.index.ration_days if self.model == "ration" else self._days),
            labels=self._labels,
            held_out_days=len(test) if self.model == "ration" else len(set(test.groups.tolist())),
            held_out=len(test),
            passed_on=tuple(
                tank
                for tank in sorted(set(tanks.tolist()))
                if task.passes(train, test.take(tanks == tank), outputs[tanks == tank])
            ),
        )

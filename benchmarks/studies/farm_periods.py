"""Fits the sea bass and sea bream tables to real spans between weighings, and scores them on other cages.

python benchmarks/studies/farm_periods.py PERIODS

PERIODS has a row a span, in order within each cage: species, site, cage, days, start_weight_g, end_weight_g,
start_count, end_count, feed_kg, temp_c and software_end_weight_g.
"""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
from scipy.optimize import least_squares

from feedctl import project_weight
from feedctl.analysis.table import Floats, read_table
from feedctl.cli.common import print_table
from feedctl.control.ration import growth
from feedctl.control.ration.species import SPECIES, Species

Spans = np.ndarray  # with named fields
NUMBERS = "cage days start_weight_g end_weight_g start_count end_count feed_kg temp_c software_end_weight_g"
FOLDS = 5
STEPS = 8  # of a span, while fitting. Scores use the daemon's own daily steps
GROWTH_G, GROWTH_C = [3, 10, 30, 80, 160, 250, 450], [14, 17, 20, 23, 26]
RATION_G, RATION_C = [2, 5, 15, 40, 100, 200, 450], [14, 18, 21, 24, 27]
SIZES_G = [1, 5, 10, 30, 80, 150, 300, 600]
LEAST_MAINTENANCE_G = 0.001  # the bream's fit would put it at 0, and a fasting fish does lose weight


def read_spans(path: Path) -> Spans:
    table = read_table(path, lambda _: True)
    columns = {name: np.array(table.require(name).text()) for name in ("species", "site")}
    columns |= {name: table.require(name).numbers() for name in NUMBERS.split()}
    columns["feed_g"] = 2000 * columns["feed_kg"] / (columns["start_count"] + columns["end_count"])
    return np.rec.fromarrays(list(columns.values()), names=list(columns))


def path_g(spans: Spans) -> Floats:
    """Weights through each span, straight in the cube root."""
    start, end = np.cbrt(spans["start_weight_g"]), np.cbrt(spans["end_weight_g"])
    return np.array([(start + (end - start) * (step + 0.5) / STEPS) ** 3 for step in range(STEPS)])


def fit(species: Species, spans: Spans) -> Species:
    """Robust least squares in logarithms, with a penalty on bends in each curve.

    Growth is fitted to the geometric mean of the weighing and the software's projection, which has less of the
    sample's error in it than the weighing alone.
    """
    weights_g, temp_c = path_g(spans), spans["temp_c"]
    feed_g = spans["feed_g"] * (shares := weights_g**growth.APPETITE_POWER) / shares.sum(axis=0)
    upkeep = weights_g**growth.METABOLIC_POWER * np.exp(growth.MAINTENANCE_PER_C * (temp_c - 20))
    target_g = np.sqrt(spans["end_weight_g"] * spans["software_end_weight_g"])

    def growth_errors(p: Floats) -> Floats:
        by_weight, by_temp = p[:7], np.insert(p[7:11], 2, 0)
        cost = np.interp(weights_g, GROWTH_G, np.exp(by_weight)) * np.interp(
            temp_c, GROWTH_C, np.exp(by_temp)
        )
        gain_g = ((feed_g - p[11] / 100 * upkeep * spans["days"] / STEPS) / cost).sum(axis=0)
        errors = (spans["start_weight_g"] + gain_g) / target_g - 1
        return np.r_[errors, 0.15 * np.diff(by_weight, 2), 0.15 * np.diff(by_temp, 2)]

    def ration_errors(p: Floats) -> Floats:
        by_weight, by_temp = p[:7], np.append(p[7:], 0)
        daily_g = (weights_g * np.interp(weights_g, RATION_G, np.exp(by_weight)) / 100).mean(axis=0)
        errors = np.log(
            daily_g * np.interp(temp_c, RATION_C, np.exp(by_temp)) * spans["days"] / spans["feed_g"]
        )
        wrong_way = np.maximum(np.r_[np.diff(by_weight), -np.diff(by_temp)], 0)
        return np.r_[errors, np.diff(by_weight, 2), 2 * np.diff(by_temp, 2), 50 * wrong_way]

    bounds = [-np.inf] * 11 + [100 * LEAST_MAINTENANCE_G], np.inf
    g = least_squares(growth_errors, np.r_[np.zeros(11), 0.5], bounds=bounds, loss="soft_l1", f_scale=0.005).x
    r = least_squares(ration_errors, np.zeros(11), loss="soft_l1", f_scale=0.1).x

    def curve(points: list[int], logs: Floats) -> list[tuple[float, float]]:
        return list(zip(points, np.exp(logs).round(2).tolist(), strict=True))

    fitted = replace(
        species.growth,
        feed_per_gain_by_weight_g=curve(GROWTH_G, g[:7]),
        factor_by_temp_c=curve(GROWTH_C, np.insert(g[7:11], 2, 0)),
        maintenance_g=round(float(g[11]) / 100, 4),
    )
    by_weight, by_temp = curve(RATION_G, r[:7]), curve(RATION_C, np.append(r[7:], 0))
    return replace(species, growth=fitted, percent_by_weight_g=by_weight, factor_by_temp_c=by_temp)


def predictions(species: Species, spans: Spans, known: Spans) -> Iterator[tuple[float, ...]]:
    """For each span: two baselines, the two projections, and the table's feed over what was fed."""
    conversion = np.median(
        known["feed_g"] / np.maximum(known["end_weight_g"] - known["start_weight_g"], 1e-3)
    )
    cages: dict[tuple[str, float], list[dict[str, float]]] = {}
    for span, weights_g in zip(spans, path_g(spans).T, strict=True):
        figures = {name: span[name] for name in ("feed_g", "days", "temp_c")}
        figures["weight_g"] = span["start_weight_g"]
        earlier = cages.setdefault((span["site"], span["cage"]), [])
        table_g = span["days"] * np.mean([species.daily_g(1, one, span["temp_c"]) for one in weights_g])
        yield (
            span["start_weight_g"],
            span["start_weight_g"] + span["feed_g"] / conversion,
            project_weight(species, **figures),
            project_weight(species, **figures, earlier=earlier),
            table_g / span["feed_g"],
        )
        earlier.append(figures | {"end_weight_g": span["end_weight_g"]})


def held_out(species: Species, spans: Spans, groups: np.ndarray) -> Floats:
    """Each group is predicted by a fit to the others."""
    found = np.zeros((len(spans), 5))
    for group in np.unique(groups):
        known = spans[groups != group]
        found[groups == group] = list(predictions(fit(species, known), spans[groups == group], known))
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("periods", type=Path)
    everything, errors, rations = read_spans(parser.parse_args().periods), [], []
    for name in np.unique(everything["species"]):
        spans, species = everything[everything["species"] == name], SPECIES[name]
        print(fit(species, spans))
        by_cage = held_out(species, spans, spans["cage"] % FOLDS)
        every = np.full(len(spans), True)
        splits = [("other cages", by_cage, every)]
        # The model's form was chosen without every third cage.
        splits.append(("other cages, every third", by_cage, spans["cage"] % 3 == 0))
        if len(np.unique(spans["site"])) > 1:
            splits.append(("other sites", held_out(species, spans, spans["site"]), every))
        splits.append(
            ("as shipped, on its own cages", np.array([*predictions(species, spans, spans)]), every)
        )
        for split, found, taken in splits:
            ends_g = np.column_stack([found[:, :4], spans["software_end_weight_g"]])
            medians = np.median(abs(ends_g / spans["end_weight_g"][:, None] - 1)[taken], axis=0)
            errors.append([name, split, taken.sum(), *(f"{median:.2%}" for median in medians)])
        for low, high in pairwise(SIZES_G):
            if (band := (low <= spans["start_weight_g"]) & (spans["start_weight_g"] < high)).any():
                ratios = [f"{np.median(found[band, 4]):.2f}" for _, found, taken in splits if taken.all()]
                rations.append([name, f"{low}-{high}", band.sum(), ratios[0], ratios[-1]])
    print("\nMedian error of the weight at the span's end")
    methods = ["no growth", "one conversion", "project_weight", "with earlier", "software"]
    print_table(["species", "scored on", "spans", *methods], errors)
    print("\nThe table's feed over what was fed, as a median")
    print_table(["species", "g", "spans", "other cages", "as shipped"], rations)


if __name__ == "__main__":
    main()

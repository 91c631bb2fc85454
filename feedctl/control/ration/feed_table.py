"""A feed maker's table: percent of body weight a day, by the fish's weight and the water's temperature."""

from dataclasses import dataclass

from feedctl.control.ration.species import Curve, Species, look_up

MAX_PERCENT = 50  # first-feeding fry
MAX_POINTS = 200  # along each side


@dataclass(frozen=True)
class FeedTable:
    """A band of weights or temperatures is two points with one value, so the printed figure holds across it."""

    rows: tuple[tuple[float, Curve], ...]  # a weight in g, and its percent by °C. Both rise

    def percent(self, species: Species, weight_g: float, temp_c: float | None) -> float:
        """Past an edge of the table, the edge's figure is scaled as the species' own table would scale it."""
        temp_c = species.best_temp_c if temp_c is None else temp_c
        edge_g = min(max(weight_g, self.rows[0][0]), self.rows[-1][0])
        upper = next(index for index, (row_g, _) in enumerate(self.rows) if row_g >= edge_g)
        near = self.rows[max(0, upper - 1) : upper + 1]
        percent = look_up([(row_g, _in_row(species, row, temp_c)) for row_g, row in near], edge_g)
        by_weight = species.percent_by_weight_g
        return percent * look_up(by_weight, weight_g) / look_up(by_weight, edge_g)


def _in_row(species: Species, row: Curve, temp_c: float) -> float:
    """Water that the maker gives no figure for never raises the ration."""
    edge_c = min(max(temp_c, row[0][0]), row[-1][0])
    return look_up(row, edge_c) * min(1.0, species.temp_factor(temp_c) / species.temp_factor(edge_c))

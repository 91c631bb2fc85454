"""The one way to draw a chart: no screen needed, one look, saved by the file's suffix."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.figure import Figure

from feedctl.errors import BadValueError

# The Okabe-Ito colours, which stay apart under colour blindness.
BLUE, ORANGE, GREEN, RED, PURPLE, SKY, GREY = COLOURS = (
    "#0072b2",
    "#e69f00",
    "#009e73",
    "#d55e00",
    "#cc79a7",
    "#56b4e9",
    "#777777",
)


def check_chart_path(path: Path) -> None:
    """Refuse a name that `chart` could not save to. Call it before long work."""
    if path.suffix[1:].lower() not in set(FigureCanvasBase.get_supported_filetypes()) - {"pgf"}:
        raise BadValueError(f"{path}: a chart's name must end in .png, .svg or .pdf.")
    if not path.parent.is_dir():
        raise BadValueError(f"{path}: there is no folder {path.parent}.")


@contextmanager
def chart(
    path: Path,
    title: str = "",
    rows: int = 1,
    columns: int = 1,
    size_in: tuple[float, float] = (9, 4.5),
    heights: Sequence[float] | None = None,
    share_x: bool = False,
) -> Iterator[list[Axes]]:
    """Yields the panels in reading order, and saves them to `path` when the block ends."""
    check_chart_path(path)
    with mpl.rc_context():
        mpl.rcParams["text.parse_math"] = False  # so that a $ in a user's text stays text
        mpl.rcParams["legend.frameon"] = False
        figure = Figure(figsize=size_in, dpi=110, layout="constrained")
        grid = figure.subplots(rows, columns, sharex=share_x, squeeze=False, height_ratios=heights)
        for panel in grid.flat:
            panel.set_prop_cycle(color=COLOURS)
            panel.spines[["top", "right"]].set_visible(False)
            panel.grid(alpha=0.2)
        if title:
            figure.suptitle(title)
        yield list(grid.flat)
        figure.savefig(path)

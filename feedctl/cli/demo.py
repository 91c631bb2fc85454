"""`feedctl demo`."""

from pathlib import Path
from typing import Annotated

import typer


def demo(
    serve: Annotated[
        bool, typer.Option("--serve", help="Keep three tanks running, with a history and the page.")
    ] = False,
    port: Annotated[int, typer.Option(min=1, max=65535, help="The page's port, with --serve.")] = 8380,
    speed: Annotated[float, typer.Option(min=0.1, help="How much faster than life the one meal runs.")] = 25,
    seed: Annotated[int, typer.Option(min=0, help="Draws the simulated tank.")] = 1,
) -> None:
    """Watch the real daemon feed a simulated tank over virtual serial ports."""
    import asyncio
    import tempfile
    from functools import partial

    from feedctl.cli.demo_show import keep_serving, show_one_meal
    from feedctl.cli.logs import set_up_logs
    from feedctl.sim.clock import HurriedLoop

    set_up_logs("error" if serve else "warning")
    loop_factory = None if serve else partial(HurriedLoop, speed)
    with (
        tempfile.TemporaryDirectory(prefix="feedctl-") as folder,
        asyncio.Runner(loop_factory=loop_factory) as runner,
    ):
        runner.run(keep_serving(Path(folder), seed, port) if serve else show_one_meal(Path(folder), seed))

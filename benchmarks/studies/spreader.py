"""How often a spreader's motors start in a meal of 39 kg, with the real daemon on a virtual relay and simulated fish.

python -m benchmarks.studies.spreader
"""

import tempfile
from pathlib import Path

import structlog

from feedctl.cli.common import print_table
from feedctl.sim.tank import Stock, Tank
from harness import Harness, hurried
from virtual_relay import VirtualRelay

MEAL_G, RATE_G_S, FISH_COUNT, FISH_WEIGHT_G = 39_000, 100, 12_000, 500
MEALS = 4  # the last is reported, once the tank has a profile


@hurried
async def serve(folder: Path, policy: str, pulse_s: float, rows: list[list[str]]) -> None:
    harness, relay = Harness(folder), VirtualRelay(RATE_G_S)
    fish = {"fish_count": FISH_COUNT, "fish_weight_g": FISH_WEIGHT_G}
    rig = harness.add_tank(motor=relay, policy=policy, daily_ration_g=MEAL_G, **fish)
    rig._new_tank = lambda: Tank(Stock(FISH_COUNT, FISH_WEIGHT_G, 5, MEAL_G), len(harness.meals()))
    feeder = {
        "full_speed_g_s": RATE_G_S,
        "max_rate_g_s": RATE_G_S,
        "max_pulse_s": pulse_s,
        "spinner_channel": 2,
    }
    harness.settings["tanks"]["t1"]["feeder"] |= feeder
    await harness.start()
    for number in range(1 if policy == "timer" else MEALS):
        await harness.pass_time(86_400, step_s=43_200)
        await harness.pass_time(20, step_s=0)
        starts, spins = relay.starts, len(relay.spins_s)
        await harness.ask("feed", tank="t1")
        meal = await harness.meal_ends(number + 1, within_s=3000, every_s=10)
    counts = relay.starts - starts, len(relay.spins_s) - spins
    rows.append(
        [policy, f"{pulse_s:g}", f"{meal.grams / 1000:.1f}", f"{meal.lasted_s / 60:.1f}", *map(str, counts)]
    )


def main() -> None:
    structlog.configure(logger_factory=structlog.ReturnLoggerFactory())
    rows: list[list[str]] = []
    for policy in "timer", "adaptive":
        for pulse_s in 3, 20:
            with tempfile.TemporaryDirectory() as folder:
                serve(Path(folder), policy, pulse_s, rows)
    print_table(
        ["Policy", "max_pulse_s", "kg", "Minutes", "Feeder starts", "Spinner pulses"], rows, "Simulated"
    )


if __name__ == "__main__":
    main()

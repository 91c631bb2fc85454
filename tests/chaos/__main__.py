"""`python -m chaos FIRST:LAST` lives through those seeds. One seed alone is replayed with its timeline."""

import argparse
import sys
import time
from collections import Counter
from datetime import datetime
from zoneinfo import ZoneInfo

from chaos.faults import FAULTS
from chaos.story import DAYS, simulate


def stamp(layout, at_s):
    return f"{datetime.fromtimestamp(layout.start_s + at_s, ZoneInfo(layout.zone)):%m-%d %H:%M:%S.%f}"[:-3]


def report(seed, outcome):
    for promise, tank, at_s, words in outcome.breaches[:5]:
        print(f"seed {seed}: promise {promise}, {tank} at {stamp(outcome.layout, at_s)}: {words}", flush=True)


def replay(seed, *story):
    outcome = simulate(seed, *story)
    print(outcome.layout)
    for at_s, what, where, data in outcome.timeline:
        values = (
            f"{name}={round(value, 3) if isinstance(value, float) else value}" for name, value in data.items()
        )
        print(stamp(outcome.layout, at_s), what, where, *values)
    report(seed, outcome)
    return bool(outcome.breaches)


def digests(seeds, *story):
    for seed in seeds:
        print(seed, simulate(seed, *story).digest, flush=True)


def survey(seeds, days, faults):
    struck, fired, reasons, tank_days, failed = Counter(), Counter(), Counter(), 0, []
    for seed in seeds:
        outcome = simulate(seed, days, faults)
        report(seed, outcome)
        struck, fired = struck + outcome.struck, fired + outcome.fired
        rows = {
            entry.data["id"]: entry.data["reason"] or "lost with the ledger"
            for entry in outcome.timeline
            if entry.what == "row"
        }
        reasons.update(rows.values())
        tank_days += days * len(outcome.layout.tanks)
        failed += [seed] * bool(outcome.breaches)
    print(f"{'Fault':30}{'Struck':>8}{'Fired in a meal':>18}")
    for kind in faults:
        print(f"{kind:30}{struck[kind]:8}{fired[kind]:18}")
    print(
        f"{reasons.total()} meals:", ", ".join(f"{count} {reason}" for reason, count in reasons.most_common())
    )
    print(
        f"{tank_days} tank-days in {time.process_time():.0f} s of CPU. Seeds that broke a promise: {failed or 'none'}"
    )
    return bool(failed)


parser = argparse.ArgumentParser(prog="python -m chaos", description=__doc__)
parser.add_argument(
    "seeds", type=lambda text: [int(part) for part in text.split(":", 1)], metavar="SEED|FIRST:LAST"
)
parser.add_argument("--days", type=int, default=DAYS, help="of each farm")
parser.add_argument("--faults", nargs="+", choices=FAULTS, default=list(FAULTS), metavar="NAME")
parser.add_argument(
    "--digest", action="store_true", help="print only a digest of what each farm's motors did"
)
options = parser.parse_args()
(first, *last), story = options.seeds, (options.days, options.faults)
seeds = range(first, options.seeds[-1] + 1)
if options.digest:
    digests(seeds, *story)
else:
    sys.exit(survey(seeds, *story) if last else replay(first, *story))

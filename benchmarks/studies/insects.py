"""Trains the audiovisual model on insect recordings with no pictures, and scores it against chance.

    python benchmarks/studies/insects.py FOLDER

FOLDER has a folder a species, as InsectSet32 does. Files whose names share a tape (dat012) or a date stay on
one side of each split.
"""

import argparse
import csv
import re
import tempfile
from collections import Counter
from pathlib import Path

from feedctl.cli.common import print_table
from feedctl_export.media.layouts import find_rows
from feedctl_export.request import Request
from feedctl_export.run import train


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    rows = find_rows(parser.parse_args().folder.resolve())
    with tempfile.TemporaryDirectory() as scratch:
        manifest = Path(scratch, "insects.csv")
        with manifest.open("w", newline="") as file:
            writer = csv.writer(file)
            writer.writerow(["sound", "label", "group"])
            for row in rows:
                shared = re.search(r"dat\d{3}|20\d{6}", row.files["sound"].name)
                writer.writerow([row.files["sound"], row.label, shared[0] if shared else row.group])
        report = train(Request("audiovisual", Path(scratch, "run"), manifest, epochs=60, batch=16, folds=5))
    counts, pooled = Counter(row.label for row in rows), report.other_scores["all folds"]
    scores = {
        "MAVC-XAI, sound only": pooled["accuracy"],
        "its top five": pooled["top5"],
        "commonest species": max(counts.values()) / len(rows),
        "chance": 1 / len(counts),
    }
    title = f"{len(rows)} recordings of {len(counts)} species, five folds pooled"
    print_table(["", "Accuracy"], ([name, f"{score:.1%}"] for name, score in scores.items()), title)


if __name__ == "__main__":
    main()

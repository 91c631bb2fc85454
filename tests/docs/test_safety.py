"""docs/safety.md rests on tests, which it names."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_every_test_that_the_safety_page_names_exists():
    named = set(re.findall(r"`(test_\w+)`", (ROOT / "docs/safety.md").read_text("utf-8")))
    code = "".join(path.read_text("utf-8") for path in ROOT.glob("tests/**/test_*.py"))
    assert len(named) > 20
    assert named - set(re.findall(r"def (test_\w+)", code)) == set()

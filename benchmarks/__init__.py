"""Speed and memory, each figure beside its target. docs/performance.md says how each is taken."""

import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT / "tests"))  # the virtual farm, the broker and the browser are the tests'

"""On a slow board an import can take longer than a lease."""

import os
import subprocess
import sys
from pathlib import Path

A_MEAL = """
import sys
from pathlib import Path
from harness import Harness, hurried

@hurried
async def feed():
    harness = Harness(Path(sys.argv[1]))
    harness.add_tank(appetite_g=20)
    await harness.start()
    await harness.pass_time(5)
    await harness.ask("status")
    before = set(sys.modules)
    await harness.ask("feed", tank="t1")
    assert (await harness.meal_ends()).grams
    await harness.pass_time(30)
    print("imported:", *sorted(set(sys.modules) - before))

feed()
"""


def test_the_daemons_first_meal_imports_nothing(tmp_path):
    path = os.pathsep.join([str(Path(__file__).parents[1]), *sys.path])
    command = [sys.executable, "-c", A_MEAL, tmp_path]
    output = subprocess.check_output(command, env=os.environ | {"PYTHONPATH": path}, text=True)
    assert "imported:" in output.splitlines()

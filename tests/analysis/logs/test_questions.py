"""What `feedctl import` asks at a terminal, and what it remembers."""

import json
import os
import pty
import subprocess
import sys
from datetime import date, timedelta

import pytest

CONFIG = """timezone = "UTC"
state_dir = "state"
[tanks.t1]
species = "tilapia"
fish_count = 1000
fish_weight_g = 100
pellet_mm = 3
meals = []
feeder = { port = "none", full_speed_g_s = 5 }
"""


@pytest.fixture
def import_(tmp_path):
    """With `typed`, the command runs at a terminal. Gives its summary, and all else that it wrote."""
    (tmp_path / "farm.toml").write_text(CONFIG)

    def run(text, *options, typed=None):
        (tmp_path / "log.csv").write_text(text)
        command = [sys.executable, "-m", "feedctl", "import", "t1", "log.csv", "-c", "farm.toml", "--json"]
        ours, theirs = pty.openpty()
        os.write(ours, f"{typed}\x04".encode())
        stdin = subprocess.DEVNULL if typed is None else theirs
        done = subprocess.run(
            [*command, *options], cwd=tmp_path, stdin=stdin, stdout=subprocess.PIPE, stderr=theirs, timeout=60
        )
        os.write(theirs, b"\n")
        said = os.read(ours, 65536).decode()
        os.close(ours)
        os.close(theirs)
        return json.loads(done.stdout)["means"] if done.returncode == 0 else None, said

    return run


def test_a_header_is_shown_and_asked_about_once_and_its_answers_serve_a_script(import_):
    header, day = "Dato,Ilt (mg/L),Vagt,Feed,pH\n", date.today() - timedelta(2)
    first, second = f"{header}{day},6,Ane,2,7\n", f"{header}{day + timedelta(1)},8,Bo,1,7\n"
    assert import_(first, typed="oxygen\n")[0] is None  # the answers run out, and none is kept

    means, said = import_(first, typed="?\noxygen\n\nkg\n")
    assert means == {"feed_g": 2000, "do_mg_l": 6, "ph": 7}
    shown = [" ".join(line.split()) for line in said.splitlines()]
    assert {f"Dato {day} date", "Ilt (mg/L) 6 not known", "pH 7 ph"} <= set(shown)
    assert "Type one of: " in said

    assert import_(second)[0] == {"feed_g": 1000, "do_mg_l": 8, "ph": 7}
    assert import_(second, "--ask-again", typed="\n\ng\n")[0] == {"feed_g": 1, "ph": 7}
    assert import_(first, typed="")[0] == {"feed_g": 2, "ph": 7}


def test_a_remembered_order_of_dates_gives_way_to_a_file_that_proves_another(import_):
    assert import_("date,ph\n01/02/2024,7\n", typed="month\n")[0] == {"ph": 7}
    assert import_("date,ph\n13/02/2024,8\n01/03/2024,6\n")[0] == {"ph": 7}

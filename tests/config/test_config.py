"""A good config is read however it was saved, and a bad one names the key and the fix."""

import subprocess
from datetime import time
from pathlib import Path

import pytest

from feedctl.config import load_config
from feedctl.errors import FeedctlError
from harness import FEEDCTL

GOOD = """\
timezone = "Asia/Shanghai"
state_dir = "state"

[tanks.t1]
species = "largemouth-bass"
fish_count = 40
fish_weight_g = 150
pellet_mm = 5
meals = ["08:00", "16:00"]
daily_ration_g = 140

[tanks.t1.vibration]
port = "/dev/float"

[tanks.t1.feeder]
driver = "screw"
port = "/dev/feeder"
full_speed_g_s = 5.0
"""


def load(tmp_path, text, encoding="utf-8"):
    (tmp_path / "f.toml").write_bytes(text.encode(encoding))
    return load_config(tmp_path / "f.toml")


def test_the_defaults_are_the_devices_own_and_are_safe(tmp_path):
    config = load(tmp_path, GOOD + "[mqtt]\n")
    tank = config.tanks["t1"]
    assert config.state_dir == tmp_path / "state"
    assert (tank.vibration[0].address, tank.vibration[0].baud) == (0x50, 9600)
    assert (tank.feeder.address, tank.feeder.baud, tank.feeder.max_rate_g_s) == (1, 115200, 2)
    assert (tank.policy, tank.gap_s, tank.timetable.shares) == (
        "adaptive",
        1800,
        {time(8): 0.5, time(16): 0.5},
    )
    assert (config.mqtt.allow_commands, config.page.host) == (False, "127.0.0.1")
    assert load(tmp_path, GOOD.replace('"screw"', '"relay"')).tanks["t1"].feeder.baud == 9600


def test_the_example_config_is_valid():
    assert load_config(Path(__file__).parents[2] / "deploy" / "feedctl.example.toml").tanks


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("\n", "\r\n"),
        ("timezone", "\ufefftimezone"),
        ('"08:00", "16:00"', '"8:00", "4:00 PM"'),
        ('"08:00", "16:00"', '"8am", "4 pm"'),
        ('"08:00", "16:00"', "08:00:00, 16:00:00"),
        ("largemouth-bass", "Largemouth Bass "),
        ("= 40", '= "40"'),
        ("= 40", "= 40.0"),
        ("[tanks.t1.vibration]", "[[tanks.t1.vibration]]"),
        ('"screw"', '"Screw"'),
        ("[tanks.t1]", "# " + "." * 70 + "\n[tanks.t1]"),
    ],
)
def test_a_config_as_people_type_it_reads_the_same(tmp_path, old, new):
    assert load(tmp_path, GOOD.replace(old, new)) == load(tmp_path, GOOD)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("fish_count", "fish_cuont", "tanks.t1: unknown key 'fish_cuont'; did you mean fish_count?"),
        ('timezone = "Asia/Shanghai"', "", "timezone is missing"),
        ("Asia/Shanghai", "asia/shanghai", "did you mean Asia/Shanghai?"),
        ("Asia/Shanghai", "../../etc", "is not a time zone"),
        ("largemouth-bass", "carp", "tanks.t1.species: no table for 'carp'; choose from largemouth-bass"),
        ("= 40", "= -1", "tanks.t1.fish_count should be 0 or more, not -1"),
        ("= 40", "= true", "tanks.t1.fish_count: give a number"),
        ("= 140", "= nan", "tanks.t1.daily_ration_g should be a number, not nan"),
        ("= 140", "= 0", "tanks.t1.daily_ration_g should be over 0"),
        ("= 40", "= 40.5", "tanks.t1.fish_count should be a whole number, not 40.5"),
        ("= 150", "= 1e6", "tanks.t1.fish_weight_g should be 100,000 at most"),
        ("= 140", "= 140\nshares = 3", "tanks.t1.shares should be a list in square brackets, not 3"),
        ("daily_ration_g = 140", "feed_table = [[50, 3, 2]]", "feed_table[1] should hold 2 at most, not 3"),
        ("= 140", '= 140\nmay_raise_ration = "maybe"', "should be true or false"),
        ("= 140", "= 140\nmodels = 3", "tanks.t1.models should be a section with keys"),
        ('"state"', "3", "state_dir should be a path in quotes"),
        ("Asia/Shanghai", "UTC+8", 'like "Asia/Shanghai" for UTC+8'),
        ("Asia/Shanghai", "GMT-3", "name a city that keeps your time"),
        ("Asia/Shanghai", "Sao Paulo", "did you mean America/Sao_Paulo?"),
        pytest.param("= 40", "= " + "[" * 2000 + "]" * 2000, "nested far deeper", id="deep list"),
        pytest.param("fish_count", "a." * 40_000 + "a", "nested far deeper", id="deep key"),
        pytest.param("fish_count", '"a". ' * 20_000 + "a", "nested far deeper", id="deep quoted key"),
        pytest.param("= 40", "= " + "9" * 5000, "is not valid TOML", id="long number"),
        ("= 140", "= 140\nmax_daily_g = 100", "max_daily_g is under daily_ration_g"),
        ("= 140", "= 140\nshares = [1]", "one number for each of the 2 meals"),
        ("= 140", '= 140\nprobes = ["do"]', "tanks.t1.probes: no section describes 'do'"),
        ("= 5.0", "= 5,0", "line 18"),
        ('"16:00"', '"25:00"', "tanks.t1.meals[2]: '25:00' is not a time of day"),
        ('"16:00"', '"4"', "is not a time of day"),
        ('"16:00"', "16.30", "is not a time of day"),
        ('"16:00"', '"08:10"', "under 30 minutes apart"),
        ('"16:00"', '"08:00"', "under 30 minutes apart"),
        ('"08:00", "16:00"', '"23:55", "00:05"', "under 30 minutes apart"),
        ("tanks.t1", 'tanks."a/#"', "a name is up to 40 letters"),
        ("/dev/float", "/dev/feeder", "set both devices to one baud, or give one its own adapter"),
        ('"/dev/feeder"', '"/dev/float"\nbaud = 9600', "raise the baud, or move some to another adapter"),
        ('"/dev/float"', '"/dev/feeder"\nbaud = 115200\naddress = 1', "are both address 1"),
        ("/dev/float", "tcp://gateway", "tcp://HOST:PORT"),
        ("= 5.0", '= 5.0\n[probes.do]\npreset = "renke-rs-ldo"\nport = "/dev/p"', "probe do guards no tank"),
    ],
)
def test_a_bad_config_names_the_key_and_the_fix(tmp_path, old, new, words):
    with pytest.raises(FeedctlError) as raised:
        load(tmp_path, GOOD.replace(old, new))
    assert words in str(raised.value)
    assert str(raised.value).count("\n") <= 1


def test_a_register_beside_a_preset_takes_nothing_from_it(tmp_path):
    probe = '[probes.do]\npreset = "renke-rs-ldo"\nport = "/dev/p"\nregisters.salinity_ppt = { at = 6 }\n'
    text = GOOD.replace("= 140", '= 140\nprobes = ["do"]') + probe
    found = load(tmp_path, text).probes["do"]
    assert (found.baud, set(found.registers)) == (4800, {"do_pct", "do_mg_l", "water_temp_c", "salinity_ppt"})
    with pytest.raises(FeedctlError, match="did you mean renke-rs-ldo"):
        load(tmp_path, text.replace("renke", "renko"))


def test_two_names_for_one_adapter_are_one_bus(tmp_path):
    (tmp_path / "alias").symlink_to("/dev/feeder")
    with pytest.raises(FeedctlError, match="one baud"):
        load(tmp_path, GOOD.replace("/dev/float", "alias"))


def test_a_file_that_is_not_utf8_or_is_huge_is_refused_by_name(tmp_path):
    with pytest.raises(FeedctlError, match="save it as UTF-8"):
        load(tmp_path, GOOD, "utf-16")
    with pytest.raises(FeedctlError, match="limit of 1 MB"):
        load_config(Path("/dev/zero"))


@pytest.mark.parametrize("command", ["run", "check", "stop", "history"])
def test_a_missing_config_is_one_line_and_no_traceback(tmp_path, command):
    done = subprocess.run(
        [*FEEDCTL, command, "--config", tmp_path / "none.toml"], capture_output=True, text=True
    )
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "feedctl init" in done.stderr


@pytest.mark.parametrize("words", ["feed", "feed t1 --grams lots", "stock", "fed"])
def test_a_mistyped_command_is_one_line(words):
    done = subprocess.run([*FEEDCTL, *words.split()], capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)

"""Which keys can be set, and their values as people type them."""

import pytest

from feedctl.config import Config
from feedctl.config.settings import (
    WIRING,
    key_named,
    settable,
    values_of,
    with_alternatives_cleared,
    with_values,
)
from feedctl.config.tank import TankConfig
from feedctl.config.typed import parsed, shown
from feedctl.errors import BadValueError
from harness import TANK

DEVICES = {"feeder": {"port": "/dev/feeder"}, "camera": {"source": "rtsp://user:secret@camera/1"}}
CONFIG = Config.model_validate(
    {"timezone": "UTC", "feeds": {"Grower 5": {"pellet_mm": 5}}, "tanks": {"t1": TANK | DEVICES}}
)
WINDOW = "every 15 min from 06:00 to 12:00"


def after(key, typed):
    key = key_named(key)
    values = with_alternatives_cleared({key: parsed(key, settable()[key], typed)})
    return values_of(with_values(CONFIG, "t1", values))[key]


@pytest.mark.parametrize(
    ("key", "spellings", "text"),
    [
        (
            "meals",
            ["08:00,16:00", "8:00 16:00", '["08:00", "16:00"]', "8 am and 4 PM", "８：００，１６：００"],  # noqa: RUF001
            "08:00, 16:00",
        ),
        (
            "meals",
            ["every 15 min, 6:00-12:00, 4pm", "6am to 12pm every 15 minutes; 16:00"],
            f"{WINDOW}, 16:00",
        ),
        ("meals", ["", "[]", "none"], "none"),
        ("Daily-Ration-G", ["1500", "1500 g", "1.5kg", "1,5 kg", "1,500.0", 1500], "1500"),
        (
            "feed_table",
            ["[[50, 3], [200, 1.5]]", "50:3, 200:1.5", "50 g 3%\n0.2 kg 1.5 %"],
            "50: 3, 200: 1.5",
        ),
        ("lean", ["-0.5", "−.5", "-0,5"], "-0.5"),
        ("policy", ["Two declines", '"two-declines"'], "two-declines"),
        ("feed", [" Grower 5 "], "Grower 5"),
        ("may_raise_ration", ["yes", "On", "true"], "true"),
        ("min_temp_c", ["12 °C", "12℃"], "12"),
        ("region", ["0.1 0 0.9 1", "[0.1,0,0.9,1]", [0.1, 0, 0.9, 1]], "0.1, 0, 0.9, 1"),
        ("on_demand", ["9:00-17:00", "09:00 – 17:00"], "09:00-17:00"),
    ],
)
def test_a_value_is_read_as_people_type_it_and_as_it_is_shown(key, spellings, text):
    assert {shown(after(key, typed)) for typed in [*spellings, text]} == {text}


@pytest.mark.parametrize(
    ("key", "typed", "words"),
    [
        ("daily_ration_g", "1,500", "write 1500 or 1.5"),
        ("daily_ration_g", "2%", "should be a number in g"),
        ("daily_ration_g", "nan", "should be a number"),
        ("daily_ration_g", "1e999", "should be a number"),
        ("meals", "8 16", "not a time of day"),
        ("meals", "08:00 08:10", "under 30 minutes apart"),
        ("meals", "1" * 6000, "5,000 characters at most"),
        ("feed", "grower5", "did you mean Grower 5"),
        ("feed_table", "50 3 200", "in each row"),
        ("region", "0 0 640 480", "not in pixels"),
        ("species", "none", "species is missing"),
        ("watch_only.meal_g", "5", "has no watch_only"),
        ("leen", "1", "did you mean lean"),
        ("feeder.port", "/dev/other", "stays in the file"),
        ("camera.source", "0", "stays in the file"),
        ("vibration.address", "3", "stays in the file"),
    ],
)
def test_a_bad_value_is_refused_with_its_cause(key, typed, words):
    with pytest.raises(BadValueError, match=words):
        after(key, typed)


def test_every_key_of_a_tank_can_be_set_unless_it_is_wiring():
    assert {key.partition(".")[0] for key in [*settable(), *WIRING]} == set(TankConfig.model_fields)
    assert not [key for key in settable() if key.endswith(("port", "address", "source", "device", "channel"))]

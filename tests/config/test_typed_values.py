"""Seeded properties of what is typed or sent: the config, a command's arguments and an MQTT request."""

import asyncio
import copy
import itertools
import json
from datetime import time

from hypothesis import example, given, settings
from hypothesis import strategies as st
from pydantic import TypeAdapter, ValidationError

from chaos.checker import check
from chaos.layout import Layout
from chaos.story import calm_down, run
from feedctl.config import Config
from feedctl.config.fields import TimeOfDay, first_problem
from feedctl.service.commands import operate, records
from harness import TANK

seeded = settings(derandomize=True, deadline=None)
WORDS = [
    "",
    " ",
    "t1",
    "08:00",
    "tcp://",
    "tcp://h:x",
    "tcp://[",
    "~nobody/x",
    "a\0b",
    "2027-03-01",
    "9999-12-31",
]
WORDS += [
    "0001-01-01",
    "count",
    "weighing",
    "move",
    "restock",
    "deaths",
    "relay",
    "Asia",
    "../x",
    "1e999",
    "\ud800",
]
plain = (
    st.booleans()
    | st.integers(-1, 300)
    | st.integers()
    | st.floats()
    | st.sampled_from(WORDS)
    | st.text(max_size=5)
)
values = (
    plain
    | st.lists(plain, max_size=2)
    | st.dictionaries(st.sampled_from(["port", "at", "x"]), plain, max_size=2)
)

FARM = {
    "timezone": "UTC",
    "state_dir": "state",
    "mqtt": {"host": "broker", "port": 1883, "unit": "shed", "discovery_prefix": "ha"},
    "alarms": {"webhook_url": "https://example.org/x"},
    "page": {"host": "127.0.0.1", "token_file": "token"},
    "probes": {"do": {"port": "probe", "registers": {"do_mg_l": {"at": 0, "scale": 0.01}}}},
    "loops": {"ras": {"probes": ["do"], "inhibit_topic": "pump"}},
    "tanks": {
        "t1": TANK
        | {
            "meals": ["08:00"],
            "shares": [1],
            "loop": "ras",
            "gap_min": 30,
            "camera": {"source": "/dev/video0"},
        }
        | {"vibration": {"port": "float", "baud": 9600}, "feeder": {"driver": "screw", "port": "feeder"}}
    },
}


def paths(table):
    for key, value in table.items():
        yield (key,)
        yield from ((key, *rest) for rest in paths(value)) if isinstance(value, dict) else ()


def test_the_farm_that_is_spoiled_below_is_valid():
    assert list(Config.model_validate(FARM).tanks) == ["t1"]


@settings(seeded, max_examples=20)
@given(
    st.lists(values.filter(lambda value: "\\ud800" not in repr(value)), max_size=3)
)  # no TOML file holds that
@example(WORDS[:-1])
def test_any_value_under_any_key_is_taken_or_is_refused_in_one_line(tried):
    for value, path in itertools.product(tried, paths(FARM)):
        table = farm = copy.deepcopy(FARM)
        for key in path[:-1]:
            table = table[key]
        table[path[-1]] = value
        try:
            Config.model_validate(farm)
        except ValidationError as error:
            assert "\n" not in first_problem(error), path


@settings(seeded, max_examples=100)
@given(
    st.builds(time, st.integers(0, 23), st.integers(0, 59)),
    st.sampled_from(["%H:%M", "%-H.%M", "%I:%M %p", " %-I:%M:%S%p "]),
)
def test_a_meal_time_reads_the_same_however_it_is_written(at, spelling):
    assert TypeAdapter(TimeOfDay).validate_python(at.strftime(spelling)) == at


def answers_and_breaches(send):
    async def story(world):
        await asyncio.sleep(4)
        await send(world)
        await calm_down(world, quiet_s=1)

    timeline = run(story, Layout()).timeline
    looks = {entry.data["ticket"] for entry in timeline if entry.what == "ask" and not entry.where}
    answers = [one.data for one in timeline if one.what == "answer" and one.data["ticket"] not in looks]
    return answers, check(Layout(), timeline)


@st.composite
def commands(draw):
    verb, command = draw(st.sampled_from(sorted((operate.COMMANDS | records.COMMANDS).items())))
    fields = {name: field for name, field in command.model_fields.items() if name != "tank"}
    required = {name: plain for name, field in fields.items() if field.is_required()}
    return verb, draw(
        st.fixed_dictionaries(required, optional=dict.fromkeys(fields.keys() - required, plain))
    )


@settings(seeded, max_examples=25)
@given(st.lists(commands(), min_size=20, max_size=20))
def test_any_arguments_get_an_answer_and_raise_nothing(sent):
    async def send(world):
        for verb, arguments in sent:
            world.ask(verb, "t1", **arguments)
            await asyncio.sleep(0.1)

    answers, breaches = answers_and_breaches(send)
    assert [breach for breach in breaches if breach.promise == 0] == []
    assert len(answers) == len(sent)


requests = st.dictionaries(
    st.sampled_from(["grams", "fixed", "again", "time", "tank", "transaction"]), values, max_size=3
)


@settings(seeded, max_examples=25)
@given(
    st.lists(
        st.binary(max_size=9) | (requests | values).map(lambda sent: json.dumps(sent).encode()),
        min_size=15,
        max_size=15,
    )
)
def test_any_payloads_get_a_response_each_and_one_meal_at_most(payloads):
    async def send(world):
        for payload in payloads:
            world.broker.send("feedctl/shed/t1/request/feed", payload)
            await asyncio.sleep(0.1)

    answers, breaches = answers_and_breaches(send)
    assert [breach for breach in breaches if breach.promise != 9] == []  # the checker saw nobody ask
    assert len(answers) == len(payloads)
    assert len({answer["id"] for answer in answers if answer["ok"]}) <= 1

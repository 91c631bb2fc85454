"""What other systems send us, and what Home Assistant makes of what we send."""

import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jinja2 import Environment, StrictUndefined

from feedctl.control.quantities import Quantity
from feedctl.remote.adapters import ADAPTERS
from feedctl.remote.mqtt.sensors import number_in, text_in
from harness import Harness, in_real_time, until
from remote.peers import Broker


def reading(payload, key="value"):
    text = text_in(payload.encode() if isinstance(payload, str) else payload, key)
    return number_in(text, Quantity.WATER_TEMP) if text else None


@pytest.mark.parametrize(
    "payload",
    [
        "24.5",
        " 24.50\r\n",
        "24,5",
        '"24.5"',
        "\ufeff24.5",
        "24.5\0",
        "24.5 °C",
        "2.45e1",
        '{"Value": "24.5"}',
    ],
)
def test_a_reading_is_taken_as_sensors_send_it(payload):
    assert reading(payload) == 24.5


@pytest.mark.parametrize(
    "payload",
    [
        "",
        "unavailable",
        "nan",
        "true",
        "null",
        "76 °F",
        "24.5.1",
        "[24.5]",
        '{"value": null}',
        '{"rssi": 24}',
    ],
)
def test_what_is_no_reading_is_not_taken_for_one(payload):
    assert reading(payload) is None


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(st.binary(max_size=40) | st.text('{}[]":,.a1e-', max_size=20), st.text("a.", max_size=4))
def test_no_payload_breaks_the_reader(payload, key):
    assert isinstance(reading(payload, key), float | None)


@pytest.mark.parametrize("commands", [True, False])
@in_real_time
async def test_each_tank_appears_in_home_assistant(tmp_path, commands):
    broker = Broker(tmp_path).start()
    peer = await broker.listen()
    mqtt, probes = broker.settings(allow_commands=commands), {"pond": {"do_mg_l": "pond/do"}}
    harness = Harness(tmp_path, adapters=ADAPTERS, mqtt=mqtt, mqtt_probes=probes)
    for name in "池 1", "塘 1":
        harness.add_tank(name, probes=["pond"], meals=["08:00"])
    await harness.start()
    found = lambda: [one for one in peer.heard if one.topic.endswith("/config")]  # noqa: E731
    await until(lambda: len(found()) == 3 and sum(one.topic.endswith("telemetry") for one in peer.heard) > 1)
    latest, shown, ids = {one.topic: one.payload for one in peer.heard}, {}, []
    for message in found():
        assert re.fullmatch(r"homeassistant/device/[a-zA-Z0-9_-]+/config", message.topic)
        device = json.loads(message.payload)
        assert device["device"]["identifiers"]
        assert device["origin"]["name"] == "feedctl"
        assert latest[device["availability_topic"]] == b"online"
        for key, part in device["components"].items():
            if part["platform"] == "button":
                assert ("command_topic" in part) == commands
                continue
            ids.append(part["unique_id"])
            template = Environment(undefined=StrictUndefined).from_string(part["value_template"])
            shown[key] = template.render(value_json=json.loads(latest[part["state_topic"]]))
    assert len(set(ids)) == len(ids)
    expected = {
        "state": "idle",
        "ration_today_g": "140.0",
        "alarm": "OFF",
        "alarm_kinds": "none",
        "do_mg_l": "None",
    }
    assert expected.items() <= shown.items()
    assert shown["next_meal"] == "2027-03-01T08:00:00.000+08:00"
    if commands:
        peer.send(device["components"]["pause"]["command_topic"], "PRESS")
        await until(lambda: harness.daemon.farm.tanks["塘 1"].state.saved.paused)
        peer.send("homeassistant/status", "online")
        await until(lambda: len(found()) == 6)

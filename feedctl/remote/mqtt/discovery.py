"""Home Assistant's device discovery: one device for the board, and one for each tank."""

import hashlib
import json
import re
from importlib.metadata import version

from feedctl.config import Config
from feedctl.config.fields import Json
from feedctl.config.remote import MqttConfig
from feedctl.control.quantities import Quantity
from feedctl.remote.mqtt.topics import AVAILABILITY, BOARD_STATE, topic_of

TELEMETRY_EXPIRES_S = 60
BUTTONS = {"feed": "mdi:fish", "stop": "mdi:stop", "pause": "mdi:pause", "resume": "mdi:play"}
GRAMS = {"device_class": "weight", "unit_of_measurement": "g", "suggested_display_precision": 0}
MEASURED = {"state_class": "measurement"}
FROM_STATE: dict[str, Json] = {
    "state": {"name": "State", "icon": "mdi:fishbowl"},
    "fed_today_g": {"name": "Fed today", "state_class": "total_increasing", **GRAMS},
    "ration_today_g": {"name": "Ration today", **MEASURED, **GRAMS},
    "next_meal": {"name": "Next meal", "device_class": "timestamp"},
    "fish_count": {"name": "Fish", "icon": "mdi:fish", **MEASURED},
    "fish_weight_g": {"name": "Fish weight", **MEASURED, **GRAMS},
    "hopper_left_g": {"name": "Left in the hopper", **MEASURED, **GRAMS},
}
FROM_TELEMETRY: dict[str, Json] = {
    "vibration_um": {"name": "Vibration", "unit_of_measurement": "μm", "icon": "mdi:waves"},
    "rate_g_s": {"name": "Feed rate", "unit_of_measurement": "g/s", "icon": "mdi:speedometer"},
}
FROM_PROBES: dict[Quantity, Json] = {
    Quantity.WATER_TEMP: {"name": "Water", "device_class": "temperature", "unit_of_measurement": "°C"},
    Quantity.OXYGEN: {"name": "Oxygen", "unit_of_measurement": "mg/L", "icon": "mdi:chart-bubble"},
    Quantity.SATURATION: {"name": "Oxygen saturation", "unit_of_measurement": "%"},
    Quantity.PH: {"name": "pH", "device_class": "ph"},
    Quantity.SALINITY: {"name": "Salinity", "unit_of_measurement": "ppt"},
    Quantity.TURBIDITY: {"name": "Turbidity", "unit_of_measurement": "NTU"},
    Quantity.AMMONIA: {"name": "Ammonia", "unit_of_measurement": "mg/L"},
    Quantity.NITRITE: {"name": "Nitrite", "unit_of_measurement": "mg/L"},
    Quantity.NITRATE: {"name": "Nitrate", "unit_of_measurement": "mg/L"},
}


def _plain(name: str) -> str:
    """Reduces a name to the characters that an id may have. Different names still get different ids."""
    plain = re.sub(r"[^A-Za-z0-9-]", "-", name)
    return name if plain == name else f"{plain}-{hashlib.sha256(name.encode()).hexdigest()[:8]}"


def device_id(mqtt: MqttConfig, tank: str | None = None) -> str:
    return "_".join(["feedctl", _plain(mqtt.unit), *([_plain(tank)] if tank else [])])


def config_topic(mqtt: MqttConfig, tank: str | None = None) -> str:
    return f"{mqtt.discovery_prefix}/device/{device_id(mqtt, tank)}/config"


def announcements(config: Config) -> dict[str, str]:
    """Each device's payload, by its topic."""
    mqtt = config.mqtt
    assert mqtt
    origin = {"name": "feedctl", "sw_version": version("feedctl")}
    devices: dict[str | None, dict[str, Json]] = {None: _alarms(topic_of(mqtt.unit, BOARD_STATE))}
    devices |= {tank: _components(config, mqtt, tank) for tank in config.tanks}
    payloads = {}
    for tank, components in devices.items():
        key = device_id(mqtt, tank)
        device = {"identifiers": [key], "name": mqtt.unit, "model": "feedctl board"}
        if tank:
            device |= {"name": f"{mqtt.unit} {tank}", "model": "feedctl tank", "via_device": device_id(mqtt)}
        for name, component in components.items():
            if len(component) > 1:  # one with only its platform tells Home Assistant to remove it
                component["unique_id"] = f"{key}_{name}"
        payloads[config_topic(mqtt, tank)] = json.dumps(
            {
                "device": device,
                "origin": origin,
                "availability_topic": topic_of(mqtt.unit, AVAILABILITY),
                "components": components,
            }
        )
    return payloads


def _sensor(topic: str, key: str, looks: Json) -> Json:
    template = f"{{{{ value_json.get('{key}') }}}}"  # "None" shows as unknown
    return {"platform": "sensor", "state_topic": topic, "value_template": template, **looks}


def _alarms(topic: str) -> dict[str, Json]:
    return {
        "alarm": {
            "platform": "binary_sensor",
            "name": "Alarm",
            "device_class": "problem",
            "state_topic": topic,
            "value_template": "{{ 'ON' if value_json.alarm_count else 'OFF' }}",
        },
        "alarm_kinds": _sensor(topic, "alarm_kinds", {"name": "Alarms", "icon": "mdi:alarm-light"})
        | {"value_template": "{{ value_json.alarm_kinds[:255] or 'none' }}"},
    }


def _components(config: Config, mqtt: MqttConfig, tank: str) -> dict[str, Json]:
    state, telemetry = (topic_of(mqtt.unit, tank, kind) for kind in ("state", "telemetry"))
    measured: set[Quantity] = set()
    for name in config.probes_of(tank):
        measured.update(config.probes[name].registers if name in config.probes else config.mqtt_probes[name])
    live = FROM_TELEMETRY | {q.value: looks for q, looks in FROM_PROBES.items() if q in measured}
    components = {key: _sensor(state, key, looks) for key, looks in FROM_STATE.items()}
    for key, looks in live.items():
        components[key] = _sensor(telemetry, key, looks | MEASURED | {"expire_after": TELEMETRY_EXPIRES_S})
    components |= _alarms(state)
    components["in_withdrawal"] = {
        "platform": "binary_sensor",
        "name": "In withdrawal",
        "icon": "mdi:pill",
        "state_topic": state,
        "value_template": "{{ 'ON' if value_json.get('in_withdrawal') else 'OFF' }}",
    }
    for verb, icon in BUTTONS.items():
        components[verb] = {"platform": "button"}
        if mqtt.allow_commands and not config.tanks[tank].watch_only:
            request = topic_of(mqtt.unit, tank, "request", verb)
            components[verb] |= {"name": verb.capitalize(), "icon": icon, "command_topic": request}
    return components

"""Water readings and inhibits from a farm's other systems, in the forms that they publish."""

import json
import re
from collections import defaultdict
from collections.abc import Callable
from functools import partial

import structlog

from feedctl.control.quantities import Quantity
from feedctl.remote.mqtt.link import Message
from feedctl.service.farm import Farm

log = structlog.get_logger()

MAX_BYTES = 16_384
USUAL_KEYS = ("value", "state", "power")
NO_READING = ("", "unavailable", "unknown", "none", "null", "nan", "offline")
SWITCHES = {"1": "on", "1.0": "on", "true": "on", "0": "off", "0.0": "off", "false": "off"}
NUMBER = re.compile(r"([-+]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:e[-+]?\d+)?) ?(.*)")
UNITS = {  # by the end of a quantity's name. A value in any other unit is not taken
    "_c": ("°c", "c", "℃"),
    "_mg_l": ("mg/l", "ppm"),
    "_pct": ("%",),
    "_m_s": ("m/s",),
    "_w_m2": ("w/m2", "w/m²"),
    "_deg": ("°",),
}


def text_in(payload: bytes, *keys: str) -> str | None:
    """Returns the payload in lower case, or the first of `keys` in a JSON object. A dot names a nested key."""
    if len(payload) > MAX_BYTES:
        return None
    text = payload.decode("utf-8-sig", "replace").strip("\0 \t\r\n").lower()
    try:
        found = json.loads(text)
    except (ValueError, RecursionError):
        return None if text.startswith(("{", "[")) else text
    if isinstance(found, dict):
        found = next((value for key in keys for value in _under(found, key.lower())), {})
    return None if isinstance(found, dict | list) else str(found).strip().lower()


def _under(found: object, key: str) -> list[object]:
    if not isinstance(found, dict):
        return []
    first, _, rest = key.partition(".")
    return [found[key]] if key in found else _under(found.get(first), rest)


def number_in(text: str, quantity: Quantity) -> float | None:
    units = next((units for end, units in UNITS.items() if quantity.endswith(end)), ())
    match = NUMBER.fullmatch(text)
    if match and match[2] in ("", quantity.rpartition("_")[2], *units):
        return float(match[1].replace(",", "."))
    return None


class Sensors:
    def __init__(self, farm: Farm) -> None:
        self.topics: dict[str, list[Callable[[Message], None]]] = defaultdict(list)
        self._farm = farm
        self._warned: set[tuple[str, str]] = set()
        for name, probe in farm.config.mqtt_probes.items():
            for quantity, source in probe.items():
                self.topics[source.topic].append(partial(self._reading, name, quantity, source.key))
        for name, loop in farm.config.loops.items():
            if loop.inhibit_topic:
                self.topics[loop.inhibit_topic].append(partial(self._inhibit, name))

    def _reading(self, probe: str, quantity: Quantity, key: str | None, message: Message) -> None:
        """What cannot be used is left out, so the last reading goes stale and raises its alarm."""
        text = text_in(message.payload, *([key] if key else [quantity, *USUAL_KEYS]))
        value = number_in(text, quantity) if text else None
        if value is not None:
            self._farm.water.report(probe, quantity, value, retained=message.retained)
        elif text not in NO_READING:
            self._warn(message, f"no {quantity} in it; check the topic, its `key` and its unit")

    def _inhibit(self, loop: str, message: Message) -> None:
        """A switch that has gone offline changes nothing, unless inhibit_when names that too."""
        text = text_in(message.payload, *USUAL_KEYS)
        words = [word.lower() for word in self._farm.config.loops[loop].inhibit_when]
        if text is None:
            self._warn(message, f"loop {loop} wants a word, or JSON with a `state` or `value`")
        elif (on := SWITCHES.get(text, text) in map(SWITCHES.get, words, words)) or text not in NO_READING:
            self._farm.water.inhibit(loop, on)

    def _warn(self, message: Message, why: str) -> None:
        if (message.topic, why) not in self._warned:
            self._warned.add((message.topic, why))
            log.warning("a message was not understood", topic=message.topic, why=why)

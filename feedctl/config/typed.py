"""A setting's value as a person types it on a command line or a phone, and as it is shown to them."""

import re
import unicodedata
from typing import Any

from feedctl.config.fields import MAX_SHOWN, Json
from feedctl.errors import BadValueError

MAX_CHARS = 5000
NOTHING = ("", "none", "null", "default")

# By the end of a key's name, the units that may follow its number, each as a multiple of the key's own.
UNITS: dict[str, dict[str, float]] = {
    "_g_s": {"g/s": 1},
    "_mg_l": {"mg/l": 1, "ppm": 1},
    "_g": {"g": 1, "grams": 1, "kg": 1000, "克": 1, "千克": 1000, "公斤": 1000},
    "_min": {"min": 1, "minutes": 1, "h": 60},
    "_mm": {"mm": 1},
    "_um": {"um": 1, "μm": 1},
    "_c": {"°c": 1, "c": 1},
    "_s": {"s": 1},
    "shares": {"%": 1},
}

_NUMBER = re.compile(r"([-+]?[\d.,]*\d(?:e[-+]?\d+)?) ?(\D*)")
_UNIT_AFTER_SPACE = re.compile(r"(?<=\d) (?=[^\d\s.+-])")
_TIME = r"(?:\d{1,2}(?:[:.]\d\d){0,2}(?: ?[ap]m)?|midnight)"
_SPAN = rf"(?:from |between )?{_TIME} ?(?:-|–|—|~|to|until|till|and) ?{_TIME}"
_EVERY = r"every ?[\d.]* ?[a-z]+"
_MEAL = rf"{_EVERY}(?:,? {_SPAN})?|(?!{_TIME} and){_SPAN}(?:,? {_EVERY})?|{_TIME}"
# A window as the page shows one in Chinese.
_CHINESE_WINDOW = re.compile(rf"({_TIME}) ?[至到~-] ?({_TIME}),? ?每隔? ?(\d+) ?分钟?")
_ITEM = re.compile(rf"(?:{_MEAL})(?![^\s,;])|[^\s,;]+")


def parsed(key: str, schema: Json, value: object) -> object:
    """Turns text into the data that the key holds, for the config's rules to check. Other data passes as it is."""
    if not isinstance(value, str):
        return value
    if len(value) > MAX_CHARS:
        raise BadValueError(f"{key} should have {MAX_CHARS:,} characters at most")
    kind = schema.get("type")
    if value.strip().lower() in NOTHING:
        return [] if key == "meals" else None
    if kind not in ("number", "integer", "array"):
        return value.strip().strip("\"'“”")
    text = unicodedata.normalize("NFKC", value).lower().replace("\N{MINUS SIGN}", "-").replace("、", ",")
    text = " ".join(re.sub(r"""[][()"'“”]""", " ", text.replace("\n", ";")).split())
    text = _CHINESE_WINDOW.sub(r"every \3 min from \1 to \2", text)
    if kind != "array":
        return _number(key, text, key)
    item = schema["items"] if "items" in schema else schema["prefixItems"][0]
    if item.get("type") == "number":
        return [_number(key, word, key) for word in _words(text)] or None
    if item.get("prefixItems", [{}])[0].get("type") == "number":
        return _table(key, _words(text))
    return [one for one in _ITEM.findall(text) if one != "and"]


def _words(text: str) -> list[str]:
    return re.findall(r"[^\s,;:/=]+", _UNIT_AFTER_SPACE.sub("", text))


def _table(key: str, words: list[str]) -> list[list[float]] | None:
    if len(words) % 2:
        raise BadValueError(f'{key} needs a weight in g and a percentage in each row, like "50: 3, 200: 1.5"')
    rows = zip(words[::2], words[1::2], strict=True)
    return [[_number(key, weight, "_g"), _number(key, percent, "shares")] for weight, percent in rows] or None


def _number(key: str, text: str, unit_name: str) -> float:
    units = next((units for end, units in UNITS.items() if unit_name.endswith(end)), {}) | {"": 1}
    match = _NUMBER.fullmatch(text)
    digits = match[1] if match and match[2] in units else ""
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", digits):
        readings = f"{digits.replace(',', '')} or {float(digits.replace(',', '.')):g}"
        raise BadValueError(f"{key}: {digits} can be read in two ways; write {readings}")
    grouped = re.fullmatch(r"\d{1,3}(,\d{3})+\.\d+|\d{1,3}(,\d{3}){2,}", digits)
    try:
        number = float(digits.replace(",", "" if grouped else "."))
    except ValueError:
        unit = f" in {next(iter(units))}" if len(units) > 1 else ""
        raise BadValueError(f"{key} should be a number{unit}, not {text[:MAX_SHOWN]!r}") from None
    return round(number * units[match[2] if match else ""], 9)


def shown(value: Any) -> str:
    """The text that `parsed` reads back as the same value."""
    if isinstance(value, list):
        rows = [
            ("-" if isinstance(one[0], str) else ": ").join(map(shown, one))
            if isinstance(one, list)
            else shown(one)
            for one in value
        ]
        return ", ".join(rows) or "none"
    if isinstance(value, str):
        return re.sub(r"^(\d\d:\d\d):00$", r"\1", value)
    return f"{value:.10g}" if isinstance(value, float) else str(value).lower()

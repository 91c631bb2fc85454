"""The keys of a tank that can be changed while the daemon runs. They follow `TankConfig`, so a new key is one too."""

from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any

from pydantic import BaseModel, SecretStr, ValidationError

from feedctl.config.farm import Config
from feedctl.config.fields import MAX_SHOWN, Json, first_problem, suggestion
from feedctl.config.tank import TankConfig
from feedctl.errors import BadValueError

# What is connected where. These keys, and all that are under them, stay in the file.
WIRING = (
    *("renamed_from", "loop", "probes", "vibration", "microphone", "camera.source", "camera.sound"),
    *(f"feeder.{key}" for key in ("driver", "port", "address", "baud", "reply_ms", "boot_ms")),
    *("feeder.channel", "feeder.spinner_channel"),
)
STOCK_KEYS = ("fish_count", "fish_weight_g")  # the stock records hold their newest figures
ALTERNATIVES = (("pellet_mm", "feed"), ("daily_ration_g", "feed_table"))  # a tank has one of each pair


@cache
def settable() -> dict[str, Json]:
    """Each key with its JSON schema. A key inside a section is written like `camera.region`."""
    whole = TankConfig.model_json_schema()

    def plain(schema: Json) -> Json:
        """Without references, and without the choice of null."""
        if "$ref" in schema:
            return plain(whole["$defs"][schema["$ref"].rpartition("/")[2]])
        if "anyOf" in schema:
            return plain(schema["anyOf"][0])
        return schema | ({"items": plain(schema["items"])} if "items" in schema else {})

    def keys(section: Json, prefix: str) -> Iterator[tuple[str, Json]]:
        for name, described in section["properties"].items():
            key, schema = prefix + name, plain(described)
            if key in WIRING or schema.get("format") in ("password", "path"):
                continue
            yield from keys(schema, f"{key}.") if "properties" in schema else [(key, schema)]

    return dict(keys(whole, ""))


def key_named(typed: str) -> str:
    """Takes any letter case, dashes, and a key without its section where only one section has it."""
    key = typed.strip().lower().replace("-", "_")[:MAX_SHOWN]
    if key in settable():
        return key
    if len(inner := [one for one in settable() if one.endswith(f".{key}")]) == 1 and key not in WIRING:
        return inner[0]
    if any(f".{one}." in f".{key}." or one.endswith(f".{key}") for one in WIRING):
        raise BadValueError(
            f"{key} says what is connected where, so it stays in the file; edit it, and reload"
        )
    raise BadValueError(f"there is no setting {key!r}; {suggestion(key, settable())}")


def values_of(tank: TankConfig) -> Json:
    """Every key's value as JSON data. The keys of a section that the tank lacks are left out."""
    values = tank.model_dump(mode="json")
    sections = {name: section for name, section in values.items() if isinstance(section, dict)}
    return values | {
        f"{name}.{key}": one for name, section in sections.items() for key, one in section.items()
    }


def with_alternatives_cleared(values: Json) -> Json:
    pairs = [ordered for pair in ALTERNATIVES for ordered in (pair, pair[::-1])]
    return values | {other: None for key, other in pairs if values.get(key) and other not in values}


def with_values(config: Config, name: str, values: Mapping[str, Any]) -> TankConfig:
    """Returns the tank with those values, checked by all of the config's rules. None gives a key its default."""
    tank = config.tanks[name]
    changed: Json = {}
    for key, value in values.items():
        outer, _, inner = key.partition(".")
        if not inner:
            changed[key] = value
        elif section := getattr(tank, outer):
            changed[outer] = _given(changed.get(outer, _as_written(section)) | {inner: value})
        else:
            raise BadValueError(f"{key}: tank {name} has no {outer}; add its section to the config first")
    try:
        checked = TankConfig.model_validate(_given(_as_written(tank) | changed))
        tank = tank.model_copy(update={key: getattr(checked, key) for key in changed})
        # Only the rules that span sections are run, since checking every tank again would hold up a tick.
        whole = config.model_copy(update={"tanks": config.tanks | {name: tank}})
        for rule in Config.__pydantic_decorators__.model_validators.values():
            if rule.info.mode == "after":
                rule.func(whole)
    except ValidationError as error:
        raise BadValueError(first_problem(error)) from None
    except ValueError as error:
        raise BadValueError(str(error).removeprefix(f"tanks.{name}.")) from None
    return tank


def _as_written(section: BaseModel) -> Json:
    given = {key: getattr(section, key) for key in section.model_fields_set}
    return {key: one.get_secret_value() if isinstance(one, SecretStr) else one for key, one in given.items()}


def _given(values: Json) -> Json:
    return {key: value for key, value in values.items() if value is not None}

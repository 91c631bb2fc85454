"""The names and units that logs give each quantity. Patterns match `key(name)`: no case, no punctuation."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from feedctl.analysis.options import Role
from feedctl.analysis.table import Unit, key
from feedctl.control.quantities import Quantity


def _units(*spellings: tuple[str, Unit]) -> dict[str, Unit]:
    return {name: unit for names, unit in spellings for name in names.split()}


SAME = Unit()
MASS = _units(
    ("g gr gm gram grams gramos 克", SAME),
    ("kg kgs kilo kilos kilogram kilograms 千克 公斤", Unit(1000)),
    ("lb lbs pounds", Unit(453.59237)),
    ("oz", Unit(28.349523125)),
    ("斤", Unit(500)),
    ("tonnes 吨", Unit(1e6)),
)
HEADS = _units(("fish pcs n no count number 尾 条", SAME))
HEAT = _units(
    ("c degc oc celsius degreesc 度", SAME),
    ("f degf fahrenheit degreesf", Unit(5 / 9, -160 / 9)),
    ("k kelvin", Unit(1, -273.15)),
)
CONCENTRATION = _units(("mgl mgperl mgl1 ppm gm3", SAME), ("ugl ppb", Unit(1e-3)))
PERCENT = _units(("pct percent pctsat pctrh", SAME))

# The first unit of each is feedctl's own.
UNITS: Mapping[Quantity, Mapping[str, Unit]] = {
    **dict.fromkeys([Quantity.FEED, Quantity.EATEN, Quantity.WEIGHT], MASS),
    **dict.fromkeys([Quantity.COUNT, Quantity.DEATHS, Quantity.HARVESTED], HEADS),
    **dict.fromkeys([Quantity.WATER_TEMP, Quantity.AIR_TEMP], HEAT),
    **dict.fromkeys([Quantity.OXYGEN, Quantity.AMMONIA, Quantity.NITRITE, Quantity.NITRATE], CONCENTRATION),
    **dict.fromkeys([Quantity.SATURATION, Quantity.HUMIDITY], PERCENT),
    Quantity.PH: _units(("ph su units", SAME)),
    Quantity.SALINITY: _units(("ppt psu gl gkg", SAME)),
    Quantity.TURBIDITY: _units(("ntu fnu", SAME)),
    Quantity.PRESSURE: _units(
        ("hpa mb mbar", SAME),
        ("kpa", Unit(10)),
        ("pa", Unit(0.01)),
        ("inhg", Unit(33.86389)),
        ("mmhg", Unit(1.333224)),
    ),
    Quantity.WIND_SPEED: _units(
        ("ms mps", SAME), ("kmh kph", Unit(1 / 3.6)), ("mph", Unit(0.44704)), ("kn kt knots", Unit(0.514444))
    ),
    Quantity.WIND_DIRECTION: _units(("deg degrees", SAME)),
    Quantity.RAIN: _units(("mm", SAME), ("cm", Unit(10)), ("in inch inches", Unit(25.4))),
    Quantity.LIGHT: _units(("mmolm2", SAME)),
    Quantity.SOLAR: _units(("wm2", SAME)),
}

_OXYGEN = r"o?do2?|o2|(?:diss?olved?)?oxyge?n|dissolvedo2|溶解?氧"
_MEAL = r"am|pm|morning|noon|midday|afternoon|evening|night|上午|下午|早|中|晚"
_FEED = r"feed(?:ing)?|food|fed|ration|pellets|投喂量?|投饵量?|喂料量?|饲料量?"
_NAMES = {
    Quantity.FEED: rf"(?:total|amount(?:of)?)?(?:{_FEED})"
    r"(?:given|provided|offered|fed|used|dispensed|delivered|amount|quantity|qty|weight|total)?(?:perday)?",
    Quantity.EATEN: r"(?:feed|food)?(?:eaten|consumed|consumption)|(?:feed|food)intake|摄食量",
    Quantity.WEIGHT: r"(?:fish|body|individual|sample|live)?(?:weight|wt|mass)(?:perfish)?"
    r"|w|[am]?bw|体重|均重|平均体?重量?",
    Quantity.COUNT: r"fish(?:count|no|number|qty)|(?:number|no|num|n)(?:of)?fish|population|stock(?:count)?"
    r"|headcount|存栏量?|存塘量?|尾数",
    Quantity.DEATHS: r"(?:fish)?deaths?|dead(?:fish)?|morts?|mortality|mortalities|死亡(?:数量?|尾数)?",
    Quantity.HARVESTED: r"(?:fish)?harvested|harvest(?=count|no|number|pcs|fish)|出鱼尾数",
    Quantity.WATER_TEMP: r"(?:w|water|pond|tank)temp(?:erature)?|temp(?:erature)?(?:of)?water|twater|水温",
    Quantity.OXYGEN: rf"(?:{_OXYGEN})(?:conc(?:entration)?|level)?",
    Quantity.SATURATION: rf"(?:{_OXYGEN})(?:sat(?:uration)?|(?=pct|percent))|saturation",
    Quantity.PH: r"(?:water)?ph(?:值|level)?",
    Quantity.SALINITY: r"sal(?:inity)?|盐度",
    Quantity.TURBIDITY: r"turb(?:idity)?|浊度",
    Quantity.AMMONIA: r"(?:total)?amm?onia|ammonium|tan|nh[34]n?|氨氮",
    Quantity.NITRITE: r"nitrite|no2n?|亚硝酸盐",
    Quantity.NITRATE: r"nitrate|no3n?|硝酸盐",
    Quantity.AIR_TEMP: r"(?:a|air|ambient|outdoor|outside)temp(?:erature)?|temp(?:erature)?air|tair|气温",
    Quantity.HUMIDITY: r"(?:rel(?:ative)?|air)?humidity|rh|(?:相对)?湿度",
    Quantity.PRESSURE: r"(?:air|atm(?:ospheric)?|baro(?:metric)?)?pressure|bp|气压",
    Quantity.WIND_SPEED: r"wind(?:speed)?|wspd|风速",
    Quantity.WIND_DIRECTION: r"wind(?:dir(?:ection)?|(?=deg))|wdir|风向",
    Quantity.RAIN: r"(?:total)?(?:rain(?:fall)?|precip(?:itation)?)|(?:tot)?prcp|降[雨水]量?|雨量",
    Quantity.LIGHT: r"totpar|par(?=mmol)",
    Quantity.SOLAR: r"solar(?:radiation)?|irradiance|totsorad",
}
_BARE_TEMP = r"temp(?:erature?|eratura)?|温度"
_ONE_MEAL = rf"(?:{_MEAL})(?:{_FEED})?|(?:{_FEED}|meal)(?:{_MEAL}|\d)"

_ROLES = {
    Role.DATE: r"(?:sampl(?:e|ing)|weigh(?:ing)?|feed(?:ing)?|record|local)?date(?:(?:and)?time)?(?:stamp)?"
    r"|timestamp|ts|(?:created|recorded|measured|logged)(?:at|on)?|datum|dato|fecha|日期(?:时间)?",
    Role.TIME: r"(?:feed(?:ing)?|local|sample)?time(?:ofday)?|clock|uhrzeit|zeit|hora|时间",
    Role.DAY: r"(?:age|time|t|elapsed|culture|trial)?(?:in)?(?:days?|weeks?|months?)"
    r"(?:no|number|ofculture|(?:since|after|post)\w+)?|timed|age|aged|t|doc|dph|天数|日龄|月龄",
    Role.TANK: r"(?:tank|pond|cage|pen|raceway|station)(?:id|no|name|number|code)?|[池塘]号|池塘",
}
# What may follow a date's name: its format, its zone or the unit of a Unix time.
_STAMP_TAIL = r"(?:[ymdhs]{4,}|utc\d*|gmt\d*|[a-z]{1,3}t|local|iso|m?s|unix|epoch)?"
_FILLER = r"(?:avg|ave|average|mean|daily)?"


@dataclass(frozen=True)
class Meaning:
    quantity: Quantity
    unit: str  # empty where the name gives none
    bare_temp: bool = False  # of the water, unless the rest of the file is about the weather
    one_meal: bool = False  # one of several columns that add up to the day's feed


def _pattern(name: str, quantity: Quantity) -> re.Pattern[str]:
    unit = "|".join(UNITS[quantity])
    return re.compile(rf"{_FILLER}(?:{name}){_FILLER}(?:(?:in)?({unit}))?(?:(?:per)?(?:day|fish))?{_FILLER}")


_QUANTITIES = [
    *((_pattern(name, quantity), quantity, {}) for quantity, name in _NAMES.items()),
    (_pattern(_BARE_TEMP, Quantity.WATER_TEMP), Quantity.WATER_TEMP, {"bare_temp": True}),
    (_pattern(_ONE_MEAL, Quantity.FEED), Quantity.FEED, {"one_meal": True}),
    (_pattern("(?:amount|quantity|qty)(?=k?g)|(?=grams$)", Quantity.FEED), Quantity.FEED, {}),
]


def meaning_of(name: str) -> Meaning | None:
    text = key(name)
    for pattern, quantity, traits in _QUANTITIES:
        if match := pattern.fullmatch(text):
            return Meaning(quantity, match[1] or "", **traits)
    return None


def role_of(name: str) -> Role | None:
    text = key(name)
    for role, pattern in _ROLES.items():
        if re.fullmatch(f"(?:{pattern}){_STAMP_TAIL if role in (Role.DATE, Role.TIME) else ''}", text):
            return role
    return None


def unit_in(name: str, quantity: Quantity) -> str:
    """The unit that ends a name which is otherwise unknown, as in `Futter (kg)`."""
    words = re.split(r"[\W_]+", name)
    endings = (key("".join(words[start:])) for start in range(1, len(words)))
    return next((ending for ending in endings if ending in UNITS[quantity]), "")

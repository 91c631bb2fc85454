"""The names and units that logs give each quantity. Patterns match `key(name)`: no case, no punctuation."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from feedctl.analysis.options import Role
from feedctl.analysis.table import Unit, key
from feedctl.control.quantities import Quantity


def _units(*spellings: tuple[str, Unit]) -> dict[str, Unit]:
    return {name: unit for names, unit in spellings for name in names.split()}


SAME = Unit()
MASS = _units(
    ("g gr gm gram grams gramos 克", SAME),
    ("kg kgs kilo kilos kilogram kilograms 千克 公斤", Unit(1000)),
    ("mg milligram milligrams 毫克", Unit(1e-3)),
    ("lb lbs pounds", Unit(453.59237)),
    ("oz", Unit(28.349523125)),
    ("斤", Unit(500)),
    ("tonnes tonne 吨", Unit(1e6)),
)
HEADS = _units(("fish pcs n no count number 尾 条", SAME))
HEAT = _units(
    ("c degc oc celsius degreesc degreec degreescelsius 度", SAME),
    ("f degf fahrenheit degreesf degreef", Unit(5 / 9, -160 / 9)),
    ("k kelvin", Unit(1, -273.15)),
)
CONCENTRATION = _units(("mgl mgperl mgl1 mgliter mglitre ppm gm3", SAME), ("ugl ppb", Unit(1e-3)))
PERCENT = _units(("pct percent pctsat pctsaturation pctairsat pctrh", SAME))

# The first unit of each is feedctl's own.
UNITS: Mapping[Quantity, Mapping[str, Unit]] = {
    **dict.fromkeys([Quantity.FEED, Quantity.EATEN, Quantity.WEIGHT], MASS),
    **dict.fromkeys([Quantity.COUNT, Quantity.DEATHS, Quantity.HARVESTED], HEADS),
    **dict.fromkeys([Quantity.WATER_TEMP, Quantity.AIR_TEMP], HEAT),
    **dict.fromkeys(
        [Quantity.AMMONIA, Quantity.NITRITE, Quantity.NITRATE, Quantity.LOWEST_OXYGEN], CONCENTRATION
    ),
    Quantity.OXYGEN: CONCENTRATION | _units(("umoll", Unit(0.031998))),
    **dict.fromkeys([Quantity.SATURATION, Quantity.HUMIDITY], PERCENT),
    Quantity.PH: _units(("ph su units phunits stdunits none", SAME)),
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

_OXYGEN = r"(?:[orlh]|optical)?do2?|o2|(?:diss?olved?|diss)?(?:oxyge?n|oxy)|dissolvedo2|溶解?氧"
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
    Quantity.DEATHS: r"(?:(?:number|no|num)(?:of)?)?(?:fish)?(?:deaths?|dead(?:fish)?|morts?|mortality|mortalities)"
    r"|死亡(?:数量?|尾数)?",
    Quantity.HARVESTED: r"(?:fish)?harvested|harvest(?=count|no|number|pcs|fish)|出鱼尾数",
    Quantity.WATER_TEMP: r"(?:w|water|pond|tank)temp(?:erature)?|temp(?:erature)?(?:of)?water|twater|水温",
    Quantity.OXYGEN: rf"(?:{_OXYGEN})(?:conc(?:entration)?|level)?",
    Quantity.SATURATION: rf"(?:{_OXYGEN})(?:(?:pct|percent|air)?sat(?:uration)?|(?=pct|percent))"
    r"|saturation|sat(?=pct)|(?=pctsat)",
    Quantity.PH: r"(?:water)?ph(?:值|level)?",
    Quantity.SALINITY: r"sal(?:inity)?|盐度",
    Quantity.TURBIDITY: r"turb(?:idity)?|浊度",
    Quantity.AMMONIA: r"(?:total)?amm?onia(?:tan(?:nh3n)?)?|ammonium|tan|nh[34]n?|氨氮",
    Quantity.NITRITE: r"nitrite|no2n?|亚硝酸盐",
    Quantity.NITRATE: r"nitrate|no3n?|硝酸盐",
    Quantity.AIR_TEMP: r"(?:a|air|ambient|outdoor|outside)temp(?:erature)?|temp(?:erature)?air|tair|气温",
    Quantity.HUMIDITY: r"(?:rel(?:ative)?|air)?humidity|rh|(?:相对)?湿度",
    Quantity.PRESSURE: r"(?:air|atm(?:ospheric)?|baro(?:metric)?)?pressure|baro(?:meter)?|bp|气压",
    Quantity.WIND_SPEED: r"wind(?:speed)?|wspd|风速",
    Quantity.WIND_DIRECTION: r"wind(?:dir(?:ection)?|(?=deg))|wdir|风向",
    Quantity.RAIN: r"(?:total)?(?:rain(?:fall)?|precip(?:itation)?)|(?:tot)?prcp|降[雨水]量?|雨量",
    Quantity.LIGHT: r"totpar|par(?=mmol)",
    Quantity.SOLAR: r"solar(?:radiation)?|irradiance|totsorad",
    Quantity.LOWEST_OXYGEN: rf"lowest(?:{_OXYGEN})",
}
_BARE_TEMP = r"temp(?:erature?|eratura?)?|t(?=(?:deg)?[cf]$)|温度"
_ONE_MEAL = rf"(?:{_MEAL})(?:{_FEED})?|(?:{_FEED}|meal)(?:{_MEAL}|\d)"

_EVENT = (
    r"sampl(?:e|ed|ing)|weigh(?:ed|ing)?|feed(?:ing)?|record(?:ed)?|measure(?:d|ment)?|log(?:ged)?|reading"
    r"|observ(?:ed|ation)|(?:data)?collect(?:ed|ion)|visit|local|utc|unix|记录|采集|采样|测量"
)
_NUMBERED = r"(?:id|no|name|number|code)?"
_ROLES = {
    Role.DATE: rf"(?:{_EVENT})?(?:date(?:(?:and)?time)?(?:stamp)?|timestamp|日期(?:时间)?)(?:of(?:{_EVENT}))?"
    r"|ts|epoch|unix|(?:sampled|weighed|recorded|measured|logged|observed|collected)(?:at|on)|recorded|measured"
    r"|logged|datum|dato|fecha",
    Role.TIME: rf"(?:{_EVENT})?(?:time|时间)(?:of(?:day|{_EVENT}))?|clock|uhrzeit|zeit|hora",
    Role.YEAR: r"year|yr|yyyy|年份?",
    Role.MONTH: r"month|mon|mo|月份?",
    Role.HOUR: r"hour|hr|hh|时",
    Role.MINUTE: r"minute|min|分",
    Role.DAY: r"(?:age|time|t|elapsed|culture|trial)?(?:in)?(?:days?|weeks?|months?)"
    r"(?:no|number|of(?:culture|month|year)|(?:since|after|post)\w+)?|timed|age|aged|t|doc|dph|doy|dd|日|天数|日龄|月龄",
    Role.TANK: rf"(?:tank|pond|cage|pen|raceway|station){_NUMBERED}|[池塘]号|池塘",
    Role.CYCLE: rf"(?:culture|production|fish)?(?:cycle|crop|batch|cohort){_NUMBERED}|批次",
    # What loggers and databases add, and nobody need be asked about.
    Role.IGNORE: r"|(?:entry|record|row|data|unit|user|farm)?(?:id|no|index)|record|line|q|notes?|comments?|remarks?"
    r"|status|marked|seconds|timefractsec|(?:qc|flag|batt|bv|external|cable|wiper|gps|latitude|longitude|altitude"
    r"|depth|vertical|(?:sp|nlf|actual|specific)?cond|resistivity|density|tds|totaldissolved|orp|phmv|pressurepsi"
    r"|oxygenpartial|o?dopct(?:local|cb)|coupler|host|stopped|endoffile|button|updated|deleted)\w*",
}
# What may follow a date's name: its format, its zone or the unit of a Unix time.
_STAMP_TAIL = r"(?:[ymdhs]{3,}|utc\d*|gmt\d*|[a-z]{1,3}t|local|iso|m?s|sec|unix|epoch)?"
_FILLER = r"(?:avg|ave|average|mean|daily|measured|value|reading){0,2}"

# In a file that names no tank, these tell one tank's rows from another's.
PLACE = re.compile(rf"(?:site|location|device|sensor|logger|probe){_NUMBERED}")
# What a logger's program adds to a name: serial numbers, a channel, and the Â of a misread °.
_LOGGER_TAGS = re.compile(
    r"\((?:LGR|SEN|LBL).*|\([^()]*\d{5}[^()]*\)|-\d\d[A-Z]\d{5,6}$|#\s*\d+|^Ch\W*\d+|^sensor\.|Â(?=[°µ])"
)
_WORD = r"(?<![a-z\d])(?:{})(?![a-z\d])"
_TIME_OF_DAY = re.compile(
    _WORD.format(rf"\d\d?(?::\d\d)? ?[ap]m|\d\d?:\d\d|dawn|dusk|[ap]\.m|{_MEAL}") + "|[上下中]午|早上|晚上",
    re.I,
)
_ONE_TANK = re.compile(_WORD.format(r"(?:tank|pond|cage|pen|raceway)[ _#-]*(?:[a-z]?\d+|[a-z])"), re.I)
_CORRECTED = re.compile(_WORD.format(r"(?:salinity.)?(?:adj|adjusted|corrected|compensated)"), re.I)


@dataclass(frozen=True)
class Meaning:
    quantity: Quantity
    unit: str = ""  # empty where the name gives none
    bare_temp: bool = False  # of the water, unless the rest of the file is about the weather
    part: bool = False  # one of several columns that make the day's figure, such as morning and evening
    corrected: bool = False  # beside the same reading as it was measured
    tank: str = ""  # in a file with a column for each tank


def _pattern(name: str, quantity: Quantity) -> re.Pattern[str]:
    unit = "|".join(UNITS[quantity])
    return re.compile(rf"{_FILLER}(?:{name}){_FILLER}(?:(?:in)?({unit}))?(?:(?:per)?(?:day|fish))?{_FILLER}")


_QUANTITIES = [
    (_pattern(name, meaning.quantity), meaning)
    for name, meaning in [
        *((name, Meaning(quantity)) for quantity, name in _NAMES.items()),
        (_BARE_TEMP, Meaning(Quantity.WATER_TEMP, bare_temp=True)),
        (_ONE_MEAL, Meaning(Quantity.FEED, part=True)),
        ("(?:amount|quantity|qty)(?=k?g)|(?=grams$)", Meaning(Quantity.FEED)),
    ]
]


def _spaced(name: str) -> str:
    """Without a logger's tags, and with the words of a camelCase name apart."""
    return re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", _LOGGER_TAGS.sub(" ", name)).strip()


def meaning_of(name: str, unit: str = "") -> Meaning | None:
    """`unit` is from a row of units under the header."""
    name = _spaced(name)
    if meaning := _plain_meaning(name + unit) or _plain_meaning(name):
        return meaning
    if (tank := _ONE_TANK.search(name)) and (meaning := meaning_of(name.replace(tank[0], " "), unit)):
        return replace(meaning, tank=tank[0])
    if _TIME_OF_DAY.search(name) and (meaning := meaning_of(_TIME_OF_DAY.sub(" ", name), unit)):
        return replace(meaning, part=True)
    if _CORRECTED.search(name) and (meaning := meaning_of(_CORRECTED.sub(" ", name), unit)):
        return replace(meaning, corrected=True)
    if name.count(",") == 2:  # the name, the unit, and the user's label for the logger
        meaning = _plain_meaning(name.rpartition(",")[0])
        return meaning if meaning and meaning.unit else None
    return None


def _plain_meaning(name: str) -> Meaning | None:
    text = key(name)
    for pattern, meaning in _QUANTITIES:
        if match := pattern.fullmatch(text):
            return replace(meaning, unit=match[1] or "")
    return None


def meaning_of_unit(name: str, header: Sequence[str]) -> Meaning | None:
    """Handheld meters head a column with its unit alone. On an oxygen meter, mg/L stands beside %sat."""
    if scale := re.fullmatch("[°º]([CF])|([℃℉])", _spaced(name)):
        return Meaning(Quantity.WATER_TEMP, key(scale[0]), bare_temp=True)
    unit = key(_spaced(name))
    if unit == "mgl" and "pctsat" in map(key, header):
        return Meaning(Quantity.OXYGEN, unit)
    return Meaning(Quantity.PRESSURE, unit) if unit == "mmhg" else None


def role_of(name: str) -> Role | None:
    name = _spaced(name)
    # A zone or a format in brackets may be spelled in any way.
    text = key(re.sub(r"\(.*", "", name) if key(name).startswith("datetime") else name)
    for role, pattern in _ROLES.items():
        if re.fullmatch(f"(?:{pattern}){_STAMP_TAIL if role in (Role.DATE, Role.TIME) else ''}", text):
            return role
    return None


def unit_in(name: str, quantity: Quantity) -> str:
    """The unit anywhere in a name that is otherwise unknown, as in `Futter (kg)` or `peso_mg_medio`."""
    units = {**UNITS[quantity], **(PERCENT if quantity is Quantity.OXYGEN else {})}
    words = re.findall(r"[^\W_]+|[%‰℃℉]", _spaced(name))
    runs = [key("".join(words[a:b])) for a in range(1, len(words)) for b in range(a + 1, len(words) + 1)]
    # A single letter amid the words is seldom a unit.
    runs = sorted((run for run in runs if len(run) > 1 or run == runs[-1]), key=len, reverse=True)
    return next((unit for unit in [*bracketed(name), *runs] if unit in units), "")


def bracketed(name: str) -> list[str]:
    return [key(text) for text in re.findall(r"[(\[]([^()\[\]]+)", _spaced(name))]

"""Names, numbers and units as people type them."""

import math
import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass

from feedctl.analysis.options import Decimal

BLANKS = frozenset(
    {"", "-", "--", "–", "—", ".", "na", "n/a", "n.a.", "#n/a", "nan", "null", "\\n", "none", "nd"}
)
LONGEST_NAME = 200  # a longer cell is neither a name nor a number

_NUMBER = re.compile(r"([+-]?)\s*([.,]?\d(?:[\d.,']|\s(?=\d{3}\b))*)(e[+-]?\d+)?\s*(\D*|[^\d\s.,:/-]\D*\d)")
_GROUPED = re.compile(r"[1-9]\d{0,2}(?:([.,' ])\d{2,3})*[.,' ]\d{3}")  # lakhs too: 1,00,000
_IN_DOUBT = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")


@dataclass(frozen=True)
class Unit:
    scale: float = 1.0
    offset: float = 0.0


def key(name: str) -> str:
    """A name without case, spacing or punctuation: `DO (mg/L)` and `do_mg_l` are both `domgl`."""
    text = unicodedata.normalize("NFKC", name).casefold().replace("º", "")
    text = text.replace("%", "pct").replace("‰", "ppt").replace("\N{GREEK SMALL LETTER MU}", "u")
    return re.sub(r"[\W_]+", "", text)


def listing(names: list[str], most: int = 12) -> str:
    """Names from a file, printable, and whole so that an option will take them."""
    shown = [re.sub(r"[\x00-\x1f\x7f]", " ", name[:LONGEST_NAME]) for name in names if name]
    shown = [f"'{name}'" if "," in name else name for name in shown]
    return ", ".join(shown[:most]) + (f" and {len(shown) - most} more" if len(shown) > most else "")


def is_blank(cell: str) -> bool:
    return cell.strip().casefold() in BLANKS


@dataclass(frozen=True)
class Numeral:
    """A number as it was written, such as `1.234,5 kg`."""

    sign: str
    digits: str
    exponent: str
    unit: str

    @staticmethod
    def of(cell: str) -> "Numeral | None":
        if len(cell) > LONGEST_NAME:
            return None
        text = unicodedata.normalize("NFKC", cell).strip().lstrip("'").lower()
        match = _NUMBER.fullmatch(text.replace("−", "-").replace("\N{RIGHT SINGLE QUOTATION MARK}", "'"))
        return match and Numeral(match[1], match[2], match[3] or "", key(match[4]))

    @property
    def in_doubt(self) -> bool:
        """1,234 is a thousand and more in London, and a little over one in Berlin."""
        return not self.exponent and _IN_DOUBT.fullmatch(self.digits) is not None

    @property
    def decimal(self) -> Decimal | None:
        """The decimal mark that this spelling proves, if any."""
        marks = re.findall("[.,]", self.digits)
        if not marks or self.in_doubt:
            return None
        if marks.count(marks[-1]) == 1:
            return Decimal.POINT if marks[-1] == "." else Decimal.COMMA
        if _GROUPED.fullmatch(self.digits):
            return Decimal.COMMA if marks[-1] == "." else Decimal.POINT
        return None

    def value(self, decimal: Decimal) -> float | None:
        mark = "." if (self.decimal or decimal) is Decimal.POINT else ","
        whole, _, fraction = self.digits.partition(mark)
        if whole and not whole.isdecimal() and not _GROUPED.fullmatch(whole):
            return None
        if fraction and not fraction.isdecimal():
            return None
        whole = re.sub(r"\D", "", whole)
        return float(f"{self.sign}0{whole}.{fraction}{self.exponent}")


def read_cell(cell: str, decimal: Decimal, bare: Unit, units: Mapping[str, Unit]) -> float:
    """The value, in the unit typed beside it or else `bare`. NaN if blank; infinity if not a number."""
    if is_blank(cell):
        return math.nan
    numeral = Numeral.of(cell)
    if numeral is None or (value := numeral.value(decimal)) is None:
        return math.inf
    unit = units.get(numeral.unit) if numeral.unit else bare
    return math.inf if unit is None else value * unit.scale + unit.offset

"""What is saved of a tank, and of the board, besides their records."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from feedctl.control.dosing import FeederCurve
from feedctl.control.profile import Profile
from feedctl.control.quantities import Quantity
from feedctl.control.ration.plausibility import ConfigFigures
from feedctl.control.ration.stock import Opening
from feedctl.control.records import Seen
from feedctl.store.ledger import StateRow, read_ledger

IS_A_TANKS_ROW = "substr(id, 1, 1) != '_' AND instr(id, '/') = 0"


@dataclass(frozen=True)
class FileRecord:
    """How one model file has done on one tank."""

    trust: Any = None  # as `PromotionGate.state` gives it
    held: bool = False  # it has been active here, so being in shadow is a demotion
    activated: bool = False  # a person made it active, on the evidence of its card


class SavedTank(BaseModel, frozen=True):
    paused: bool = False
    jammed: bool = False
    feeder_serial: int | None = None
    curves: Mapping[str, FeederCurve] = {}  # by feed, the newest last
    rated_for: tuple[str, float] | None = None  # the feed that the config's full_speed_g_s was given with
    hopper_left_g: float | None = None
    timetable: str = ""
    owed_from_s: float = 0.0  # slots before this were never owed
    set_back_to_s: float = 0.0  # slots before this were over when the clock last went back
    postponed_due_s: float | None = None  # the slot that the water has postponed
    fed_run_s: float | None = None  # when the fish last ate, or last had no need to
    opening: Opening | None = None
    configured: tuple[int, float] | None = None  # the config's count and weight, as last seen
    accepted: ConfigFigures | None = None  # the config's last figures that were in no doubt
    confirmed: ConfigFigures | None = None  # doubtful ones that a person has said are right
    sources: Mapping[str, Any] = {}  # as `Sources.state` gives it
    profile: Profile = Profile()
    profiled_meal: str | None = None  # the id of the last meal in it
    seen: Seen | None = None  # of that meal. It is kept apart until the next, so that it can be undone
    # By model, then by the file's id, with the latest used last.
    models: Mapping[str, Mapping[str, FileRecord]] = {}


@dataclass(frozen=True)
class Loss:
    """When the ledger was found damaged or gone, or was restored."""

    wall_s: float
    run_s: float
    words: str
    clock_trusted: bool = True


class SavedBoard(BaseModel):
    loss: Loss | None = None
    put_back_run_s: float | None = None  # when the ledger went while it was open, and was written again
    water: dict[str, dict[Quantity, float]] = {}  # each probe's last readings
    inhibited: list[str] = []  # loops


def read_opening(state_dir: Path, tank: str) -> Opening | None:
    rows = read_ledger(state_dir, StateRow, "id = ?", tank)
    return SavedTank.model_validate_json(rows[0].text).opening if rows else None

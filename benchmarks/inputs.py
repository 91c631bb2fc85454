"""Files like those that users bring, made up from a seed."""

import io
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

import cv2
import numpy as np
import openpyxl
import soundfile

from benchmarks.figures import SEED
from feedctl.control.meal_plan import TICK_S
from feedctl.sim.frames import FrameRenderer
from feedctl.sim.look import Look, Voice
from feedctl.sim.scene import Scene
from feedctl.sim.sound import SoundRenderer
from feedctl.sim.tank import Stock, Tank
from simulated_farm import StrangeFarm

START = datetime(2022, 1, 1)
PROBES = {"DO (mg/L)": (7, 1), "pH": (8, 0.3), "Temp (C)": (24, 3), "salinity": (20, 2)}  # mean and spread
SHEET = "xl/worksheets/sheet1.xml"


@dataclass(frozen=True)
class Style:
    separator: str = ","
    decimal_mark: str = "."
    day: str = "%Y-%m-%d"
    clock: str = "%H:%M:%S"
    places: int = 2
    unused_columns: int = 0


def _readings(rows: int) -> Iterator[list[float]]:
    """A row a minute. Now and then the thermometer gives its fault value."""
    table = np.random.default_rng(-SEED).normal(*zip(*PROBES.values(), strict=True), (rows, len(PROBES)))
    table[::997, 2] = -127
    return iter(table.tolist())


def water_log(path: Path, rows: int, style: Style) -> None:
    days = [(START + timedelta(day)).strftime(style.day) for day in range(rows // 1440 + 1)]
    clocks = [(START + timedelta(minutes=minute)).strftime(style.clock) for minute in range(1440)]
    cells = (
        f"{style.separator}%.{style.places}f" * len(PROBES) + f"{style.separator}12" * style.unused_columns
    )
    with path.open("w") as file:
        print(
            "time",
            *PROBES,
            *(f"other{n}" for n in range(style.unused_columns)),
            sep=style.separator,
            file=file,
        )
        for row, values in enumerate(_readings(rows)):
            numbers = (cells % tuple(values)).replace(".", style.decimal_mark)
            file.write(f"{days[row // 1440]} {clocks[row % 1440]}{numbers}\n")


def water_workbook(path: Path, rows: int) -> None:
    """openpyxl would take a minute over a million rows, so it writes all but the rows."""
    book, frame = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["time", *PROBES])
    book.active.append([START])  # makes style 1 a date
    book.save(frame)
    line = '<row r="{0}"><c r="A{0}" s="1"><v>{1:.10f}</v></c>'
    line += (
        "".join(f'<c r="{"BCDE"[n]}{{0}}"><v>{{{n + 2}:.2f}}</v></c>' for n in range(len(PROBES))) + "</row>"
    )
    first_day = (START - datetime(1899, 12, 30)).days
    with (
        zipfile.ZipFile(frame) as old,
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as new,
    ):
        for name in set(old.namelist()) - {SHEET}:
            new.writestr(name, old.read(name))
        xml = old.read(SHEET).decode().replace("A1:E2", f"A1:E{rows + 1}")
        with io.TextIOWrapper(new.open(SHEET, "w"), "utf-8") as sheet:
            sheet.write(xml[: xml.index('<row r="2"')])
            for row, values in enumerate(_readings(rows)):
                sheet.write(line.format(row + 2, first_day + row / 1440, *values))
            sheet.write(xml[xml.index("</sheetData>") :])


def weighings(path: Path, fish_a_month: int) -> None:
    """Two years of them."""
    days = np.repeat(np.arange(0, 730, 30), fish_a_month)
    grams = 900 / (1 + 40 * np.exp(-0.01 * days)) * np.random.default_rng(-SEED).normal(1, 0.05, len(days))
    lines = (f"{START + timedelta(int(day)):%Y-%m-%d},{g:.1f}\n" for day, g in zip(days, grams, strict=True))
    path.write_text("".join(["date,weight_g\n", *lines]))


def trace(path: Path, minutes: int) -> None:
    """A float's log, through a meal from a timer and then for as long as is asked."""
    tank, ticks = Tank(Stock(40, 150, 5, 120), SEED), range(round(60 * minutes / TICK_S))
    rows = ((tick * TICK_S, *tank.step(TICK_S * (30 <= tick * TICK_S < 170))) for tick in ticks)
    path.write_text("".join(["time_s,x_um,y_um,z_um\n", *("{:.1f},{},{},{}\n".format(*row) for row in rows)]))


def recordings(state_dir: Path, meals: int) -> None:
    state_dir.mkdir()
    farm = StrangeFarm(-SEED)
    for number in range(meals):
        farm.record(state_dir, farm.serve(number))


def pictures(folder: Path, count: int, size_px: tuple[int, int]) -> None:
    frame = FrameRenderer(Look.draw(SEED), size_px).render(Scene(0, 0.7, 0.5, pellets=20))
    jpeg = cv2.imencode(".jpg", frame)[1].tobytes()
    for number in range(count):
        (folder / f"{number}.jpg").write_bytes(jpeg)


def sound(path: Path, seconds: int) -> None:
    renderer = SoundRenderer(Voice.draw(SEED), 48_000)
    second = np.concatenate([renderer.render(Scene(tick * TICK_S, 0.7, 0.5)) for tick in range(10)])
    soundfile.write(path, np.tile(second, seconds), renderer.rate_hz)

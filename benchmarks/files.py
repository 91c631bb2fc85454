"""The commands that read users' files, and those that simulate, from the shell."""

import shutil
from pathlib import Path

from benchmarks import ROOT, inputs
from benchmarks.figures import Effort, heading
from benchmarks.inputs import Style
from benchmarks.shell import Call, time_calls
from harness import in_real_time

LOGS = {
    "plain.csv": Style(),
    "decimal-commas.csv": Style(";", ",", "%d.%m.%Y", "%H:%M", places=8),
    "wide.csv": Style(day="%m/%d/%Y", clock="%I:%M %p", unused_columns=20),
}
IMPORTS = tuple(Call(f"import t1 {name}", 15, 300) for name in (*LOGS, "book.xlsx"))
READERS = (
    Call("growth weighings.csv"),
    Call("replay trace.csv"),
    Call("classify hunger *.jpg"),
    Call("classify audiovisual sound.wav"),
    Call("dataset board"),
)
OTHERS = (
    Call("growth weighings.csv --plot growth.png"),
    Call("evaluate --meals 2 --kind ordinary"),
)
PACED = (Call("bench"), Call("demo"))  # these set their own pace
CALLS = (*IMPORTS, *READERS, *OTHERS, *PACED)


def write_inputs(folder: Path, large: bool) -> str:
    rows, fish, minutes, pictures, size_px, seconds, meals = (
        (1_000_000, 4000, 24 * 60, 200, (1920, 1080), 600, 8) if large else (100, 1, 5, 1, (640, 480), 2, 1)
    )
    folder.mkdir()
    example = (ROOT / "deploy" / "feedctl.example.toml").read_text()
    (folder / "feedctl.toml").write_text(f'state_dir = "state"\n{example}')
    for name, style in LOGS.items():
        inputs.water_log(folder / name, rows, style)
    inputs.water_workbook(folder / "book.xlsx", rows)
    inputs.weighings(folder / "weighings.csv", fish)
    inputs.trace(folder / "trace.csv", minutes)
    inputs.pictures(folder, pictures, size_px)
    inputs.sound(folder / "sound.wav", seconds)
    inputs.recordings(folder / "board", meals)
    return (
        f"Logs of {rows:,} rows, {25 * fish:,} weighings, a trace of {minutes:,} minutes, "
        f"{pictures} × {size_px[0]}×{size_px[1]} pixels, {seconds} s of sound, {meals} recorded meals"
    )


@in_real_time
async def run(folder: Path, effort: Effort) -> None:
    for large in effort.pick((False, True), (False,)):
        here = folder / ("large" if large else "small")
        heading(write_inputs(here, large))
        for call in IMPORTS:
            await time_calls([call if large else Call(call.words)], here)
            shutil.rmtree(here / "state")  # or the next would find its rows stored already
        await time_calls(READERS if large else (*READERS, *OTHERS, *effort.pick(PACED, ())), here)

"""The commands that need PyTorch, on so little data that what is timed is mostly their fixed cost."""

from pathlib import Path

from benchmarks import inputs
from benchmarks.figures import Effort
from benchmarks.shell import Call, time_calls
from harness import in_real_time

CALLS = (
    Call("explain hunger 0.jpg"),
    Call("explain audiovisual 0.jpg sound.wav"),
    Call("train vibration --count 10 --epochs 1 --start shipped"),
    Call("export runs/vibration"),
    Call("train ration --count 10 --epochs 1 --start shipped"),
    Call("train hunger --count 80 --epochs 1 --start shipped"),
    Call("train audiovisual --count 80 --epochs 1 --start shipped"),
)


@in_real_time
async def run(folder: Path, effort: Effort) -> None:
    inputs.pictures(folder, 1, (640, 480))
    inputs.sound(folder / "sound.wav", 2)
    await time_calls(effort.pick(CALLS, CALLS[:1]), folder)

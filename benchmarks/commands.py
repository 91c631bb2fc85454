"""Each command that works on a farm, from the shell: a round with the daemon running, and one with it down."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import date, timedelta
from pathlib import Path

from benchmarks import ROOT
from benchmarks.farm import Farm, Size, farm_with_history, sizes
from benchmarks.figures import Effort, heading, show
from benchmarks.shell import Call, cost_of, show_costs
from feedctl.store.entries import Entry
from feedctl.store.ledger import read_ledger
from harness import in_real_time

MOST_CPU_S, MOST_MB = 3, 300
TABLE = "Weight (g),20 °C,28 °C\n100,2.0,2.6\n500,1.2,1.6\n"

# Those that read the most.
BOOKS = (
    Call("stock list"),
    Call("records"),
    Call("batches"),
    Call("trace spring"),
    Call("feeds list"),
    Call("treatments"),
    Call("plan"),
    Call("summary"),
    Call("history"),
    Call("history --json"),
    *(Call(f"csv {table} --out {table}.csv") for table in ("meals", "water", "stock", "days")),
    Call("report --from {year_ago} --out year.html", 2),
    Call("report --from {year_ago} --out year.csv", 2),
    Call("report --from 2000-01-01 --out all.html"),
)
# In an order that leaves the farm ready for another round.
RUNNING = (
    Call("--help"),
    Call("status", 0.3),
    Call("status --json", 0.3),
    Call("feed t1 --again"),
    Call("stop", 0.3),
    Call("pause"),
    Call("resume"),
    Call("acknowledge"),
    Call("saw t1 about-right"),
    Call("refill t1 --grams 5000"),
    Call("hand-feed t1 --grams 5"),
    Call("undo {record}"),
    Call("set t1 lean 0.1"),
    Call("feeds delivery '5 mm' 25 --sure"),
    Call("feeds stocktake '5 mm' 20 --sure"),
    Call("feeds table '5 mm' table.csv --sure"),
    Call("course t2 bath --days 1 --withdrawal-days 5"),
    Call("fast t2 --until {today}"),
    Call("end {record}"),
    Call("treat t2 --percent 50 --until {today}"),
    Call("stock deaths t1 1"),
    Call("stock undo {record}"),
    Call("stock count t1 40 --sure"),
    Call("stock weigh t1 150 --sure"),
    Call("stock handled t2"),
    Call("stock move t1 t2 1"),
    Call("stock harvest t2 1 --sure"),
    Call("stock restock t2 40 150 --batch spring"),
    *BOOKS,
    Call("models list"),
)
ONCE = (
    Call("check --sure"),
    Call("backup farm.zip"),
    Call("test-alarm"),
    Call("models install hunger {models}/hunger.onnx"),
    Call("models rollback"),
    Call("prime t1 --seconds 1"),
    Call("calibrate sensor t1 --seconds 1 --no-taps"),
    Call("calibrate feeder t2" + "".join(f" --measured {n * 25},10,{n * 5}" for n in range(1, 6))),
)
DOWN = (
    Call("halt"),
    Call("check --sure"),
    Call("hand-feed t1 --grams 5"),
    *BOOKS,
    Call("restore farm.zip"),
)
INIT = Call(
    "init --port t1-float --port t1-feeder -c new.toml", typed="UTC\n\nlargemouth-bass\n40\n150\n5\n\n\n"
)
CALLS = (*RUNNING, *ONCE, *DOWN, INIT)


async def time_rounds(farm: Farm, calls: Sequence[Call], rounds: int) -> None:
    costs, today = defaultdict(list), date.today()
    for _ in range(rounds):
        for call in calls:
            record = "".join(each.id for each in read_ledger(farm.state_dir, Entry, last=1))
            days = {"today": today + timedelta(1), "year_ago": today - timedelta(365)}
            costs[call].append(
                await cost_of(call, farm.folder, record=record, models=ROOT / "models", **days)
            )
    for call, each in costs.items():
        show_costs(call, each)
    every = [cost for each in costs.values() for cost in each]
    show("the most CPU time of any", max(cost.cpu_s for cost in every), "s", MOST_CPU_S)
    show("the most memory of any", max(cost.peak_bytes for cost in every) / 1e6, "MB", MOST_MB)


@in_real_time
async def time_farm(folder: Path, size: Size, effort: Effort) -> None:
    farm, _ = await farm_with_history(folder, size, watched=1)
    (farm.folder / "table.csv").write_text(TABLE, "utf-8")
    heading(size.title)
    await time_rounds(farm, RUNNING, effort.pick(3, 1))
    await time_rounds(farm, ONCE, 1)
    await farm.stop()
    heading(f"{size.title}, with the daemon down")
    await time_rounds(farm, DOWN if size.days else (*DOWN, INIT), 1)


def run(folder: Path, effort: Effort) -> None:
    for size in sizes(effort):
        time_farm(folder, size, effort)

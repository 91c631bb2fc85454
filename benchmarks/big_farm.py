"""`status`, the page and `report` on five years of 16 tanks, and `fleet` on 500 boards. All are simulated.

python benchmarks/big_farm.py [FOLDER]

Each is timed as a user calls it, beside a bare start of Python. FOLDER keeps the report.
"""

import asyncio
import json
import os
import statistics
import sys
import tempfile
import time
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

from aiohttp import ClientSession

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from flood import cpu_s

from farmyard import FEEDCTL, LiveYard, free_port, in_real_time, until
from feedctl.config import load_config
from feedctl.store.ledger import Memo, read_ledger
from remote.browser import PHONE, browser_tab
from remote.history import invent_history
from remote.peers import Broker

TANKS, YEARS, BOARDS, RUNS = 16, 5, 500, 3
TIME_TO_CARDS = """
new MutationObserver((_, observer) => {
  if (!document.querySelector("article")) return;
  observer.disconnect();
  requestAnimationFrame(() => setTimeout(() => console.log(performance.now())));
}).observe(document, {childList: true, subtree: true});
"""


def show(name: str, walls_s: list[float], cpus_s: list[float]) -> None:
    wall_s, used_s = statistics.median(walls_s), statistics.median(cpus_s)
    print(f"{name:32} {wall_s:6.3f} s (best {min(walls_s):.3f}), and {used_s:.3f} s of CPU", flush=True)


async def timed(name: str, *command: object) -> bytes:
    walls_s, cpus_s = [], []
    for _ in range(RUNS):
        before, started_s = os.times(), time.perf_counter()
        process = await asyncio.create_subprocess_exec(*map(str, command), stdout=asyncio.subprocess.PIPE)
        output, _ = await process.communicate()
        assert process.returncode == 0
        walls_s.append(time.perf_counter() - started_s)
        cpus_s.append(sum(os.times()[2:4]) - sum(before[2:4]))
    show(name, walls_s, cpus_s)
    return output


async def page(url: str) -> None:
    """Until all the tanks are shown, with an empty cache. The CPU time is that of the tab's main thread."""
    walls_s, cpus_s = [], []
    async with browser_tab(**PHONE) as first:
        for _ in range(2 * RUNS):
            tab = await first.context.browser.new_page(**PHONE)
            await tab.add_init_script(TIME_TO_CARDS)
            tools = await tab.context.new_cdp_session(tab)
            await tools.send("Performance.enable", {"timeDomain": "threadTicks"})
            async with tab.expect_console_message() as shown:
                await tab.goto(url)
            metrics = {
                one["name"]: one["value"] for one in (await tools.send("Performance.getMetrics"))["metrics"]
            }
            walls_s.append(float((await shown.value).text) / 1000)
            cpus_s.append(metrics["TaskDuration"])
            assert await tab.locator("article").count() == TANKS
            await tab.close()
    show("page", walls_s, cpus_s)


async def overview(url: str, pid: int) -> None:
    """What each open page asks for once a second."""
    walls_s, before_s = [], cpu_s(pid)
    async with ClientSession() as web:
        for _ in range(50):
            started_s = time.perf_counter()
            await (await web.get(f"{url}api/overview")).read()
            walls_s.append(time.perf_counter() - started_s)
    show("the daemon's answer to the page", walls_s, [(cpu_s(pid) - before_s) / len(walls_s)])


async def fleet(broker: Broker, config: Path) -> None:
    """Every board is given the messages that the real daemon left."""
    peer = await broker.listen("feedctl/shed-a/#")
    await asyncio.sleep(0.5)
    state = peer.data("t1/state")[0] | {"time": datetime.now(UTC).isoformat()}
    for board in range(BOARDS - 1):
        peer.send(f"feedctl/b{board}/availability", "online" if board % 50 else "offline", True, 0)
        peer.send(f"feedctl/b{board}/board", peer.data("board")[0], True, 0)
        for tank in range(6):
            sent = peer.send(f"feedctl/b{board}/t{tank}/state", state, True, 0)
    await asyncio.to_thread(sent.wait_for_publish)
    await timed(f"fleet, {BOARDS} boards", *FEEDCTL, "fleet", "-c", config)
    rows = json.loads(await timed("fleet --json", *FEEDCTL, "fleet", "--json", "-c", config))
    assert (len(rows), sum(len(row["tanks"]) for row in rows)) == (BOARDS, 6 * (BOARDS - 1) + TANKS)


@in_real_time
async def main(folder: Path, keep_in: Path) -> None:
    broker, port = Broker(folder).start(), free_port()
    yard = LiveYard(folder, page={"port": port}, mqtt=broker.settings())
    for number in range(1, TANKS + 1):
        yard.add_tank(f"t{number}")
    config = yard.write_config()
    invent_history(load_config(config), 365 * YEARS)
    await timed("python -c pass", sys.executable, "-c", "pass")
    year = "report", "-c", config, "--from", date.today() - timedelta(365), "--out"
    await timed("report, a year, HTML", *FEEDCTL, *year, keep_in / "year.html")
    await timed("report, a year, CSV", *FEEDCTL, *year, keep_in / "year.csv")
    await yard.start()
    fitted = lambda: read_ledger(yard.state_dir, Memo, "text LIKE '%weighings%'")  # noqa: E731
    await until(lambda: len(fitted()) == TANKS, 300, 1)  # a first start fits the growth curves
    await timed("status", *FEEDCTL, "status", "-c", config)
    await timed("status --json", *FEEDCTL, "status", "--json", "-c", config)
    await page(url := f"http://127.0.0.1:{port}/")
    await overview(url, yard.process.pid)
    await yard.stop()
    await fleet(broker, config)
    print(f"load average {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")


if __name__ == "__main__":
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed feedctl is compiled
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), Path(sys.argv[1] if len(sys.argv) > 1 else scratch))

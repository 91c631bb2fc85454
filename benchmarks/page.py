"""The page in Chromium, as on a phone, and the API behind it. The browser shares the machine with the daemon."""

import asyncio
import time
from pathlib import Path
from statistics import median

from aiohttp import ClientSession

from benchmarks.farm import Farm, Size, farm_with_history, sizes
from benchmarks.figures import Effort, heading, show
from harness import in_real_time, until
from remote.browser import PHONE, browser_tab

# From the start of navigation until the frame that shows the tanks has been drawn.
TIME_TO_CARDS = """
window.shownMs = new Promise((resolve) => new MutationObserver((_, observer) => {
  if (!document.querySelector("article, .tile")) return;
  observer.disconnect();
  requestAnimationFrame(() => setTimeout(() => resolve(performance.now())));
}).observe(document, {childList: true, subtree: true}));
"""
# From a press on what the first selector names until the frame that shows the second has been drawn.
TIME_A_PRESS = """async ([pressed, awaited]) => {
  const startedMs = performance.now();
  document.querySelector(pressed).click();
  do await new Promise(requestAnimationFrame); while (!document.querySelector(awaited));
  return performance.now() - startedMs;
}"""

# From a change of address until the frame has been drawn in which nothing is still loading.
TIME_A_SCREEN = """async (address) => {
  const [startedMs, before] = [performance.now(), document.querySelector("main")];
  location.hash = address;
  do await new Promise(requestAnimationFrame); while (before.isConnected || document.querySelector(".loading"));
  await new Promise((resolve) => setTimeout(resolve));
  return performance.now() - startedMs;
}"""
SCREENS = {
    "a tank today": "#/t2",
    "its timeline": "#/t2/timeline",
    "its settings": "#/t2/settings",
    "another tank's trends": "#/t1/trends",
    "the plan": "#plan",
    "the store": "#store",
    "the reports": "#reports",
}


def show_times(name: str, times_ms: list[float], at_most_ms: float | None = None) -> None:
    show(
        name, median(times_ms), "ms", at_most_ms, note=f"best {min(times_ms):.3g}, worst {max(times_ms):.3g}"
    )


async def time_browser(farm: Farm, url: str, runs: int) -> None:
    loads_ms, opens_ms, stops_ms, screw = [], [], [], farm.rigs["t1"].feeder
    screens_ms: dict[str, list[float]] = {name: [] for name in [*SCREENS, "a year of trends", "the batches"]}
    async with browser_tab(**PHONE) as first:
        for _ in range(runs):
            tab = await first.context.browser.new_page(**PHONE)  # a new profile, so an empty cache
            await tab.add_init_script(TIME_TO_CARDS)
            await asyncio.sleep(0.5)  # for the browser to finish starting the tab's process
            await tab.goto(url)
            loads_ms.append(await tab.evaluate("shownMs"))
            assert await tab.locator("article, .tile").count() == len(farm.rigs)
            for name, address in SCREENS.items():
                screens_ms[name].append(await tab.evaluate(TIME_A_SCREEN, address))
                if address.endswith("trends"):
                    year = [".choice :last-child", "svg[viewBox='0 0 365 100']"]
                    screens_ms["a year of trends"].append(await tab.evaluate(TIME_A_PRESS, year))
            screens_ms["the batches"].append(await tab.evaluate(TIME_A_PRESS, ["button.list", ".batch"]))
            await tab.evaluate(TIME_A_SCREEN, "#")
            await farm.ask("feed", tank="t1", again=True)
            await until(lambda: screw.running)
            opens_ms.append(await tab.evaluate(TIME_A_PRESS, ["a[href='#/t1']", ".chart path.line"]))
            started_s = time.monotonic()
            await tab.evaluate("document.querySelector('#stop').click()")
            await until(lambda: not screw.running, every_s=0.001)
            stops_ms.append(1000 * (time.monotonic() - started_s))
            await tab.close()
    show_times("a first load, until every tank is shown", loads_ms, 300)
    for name, times_ms in screens_ms.items():
        show_times(f"opening {name}", times_ms, 300)
    show_times("opening a tank, until its meal is drawn", opens_ms, 300)
    show_times("pressing Stop, until the screw is still", stops_ms, 200)


async def time_api(farm: Farm, url: str, runs: int) -> None:
    meal = farm.meals("t1")[-1].id
    requests = {
        "overview, which an open page asks for each second": ("GET", "overview", None),
        "a tank's timeline": ("POST", "timeline", {"tank": "t1"}),
        "a meal's trace": ("GET", f"trace?tank=t1&meal={meal}", None),
        "a chore": ("POST", "refill", {"tank": "t1", "grams": 5000}),
    }
    async with ClientSession(f"{url}api/", raise_for_status=True) as web:
        for name, (method, path, body) in requests.items():
            times_ms = []
            for _ in range(runs):
                started_s = time.perf_counter()
                await (await web.request(method, path, json=body)).read()
                times_ms.append(1000 * (time.perf_counter() - started_s))
            show_times(f"API: {name}", times_ms)


@in_real_time
async def time_farm(folder: Path, size: Size, effort: Effort) -> None:
    farm, equipment = await farm_with_history(folder, size)
    heading(size.title)
    await time_browser(farm, equipment.url, effort.pick(5, 1))
    await time_api(farm, equipment.url, effort.pick(50, 1))


def run(folder: Path, effort: Effort) -> None:
    for size in sizes(effort):
        time_farm(folder, size, effort)

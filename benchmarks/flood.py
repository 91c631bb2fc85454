"""A meal on a simulated tank in quiet and under a flood of MQTT requests, by turns, over TLS.

python benchmarks/flood.py [REQUESTS_A_SECOND]

Ticks are timed from outside, as the virtual sensor is polled. One a tenth of a second is on time.
"""

import asyncio
import itertools
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from farmyard import LiveYard, free_port, in_real_time, until
from remote.peers import UNIT, Broker

ROUNDS, ROUND_S, CAP_G = 3, 5, 150


def flood(broker: Broker, topic: str, rate: int) -> subprocess.Popen[bytes]:
    """From other processes, each request with a new transaction."""
    lines = (
        "import time\nstart = time.monotonic()\n"
        f"for n in range({rate * ROUND_S}):\n"
        f"    time.sleep(max(0, start + n / {rate} - time.monotonic()))\n"
        '    print(\'{"transaction": "%f-%d"}\' % (start, n), flush=True)'
    )
    writer = subprocess.Popen([sys.executable, "-c", lines], stdout=subprocess.PIPE)
    command = ["mosquitto_pub", "-h", "127.0.0.1", "-p", str(broker.port), "--cafile", str(broker.cert)]
    return subprocess.Popen([*command, "-t", topic, "-l"], stdin=writer.stdout)


def cpu_s(pid: int) -> float:
    return sum(map(int, Path(f"/proc/{pid}/stat").read_text().split()[13:15])) / os.sysconf("SC_CLK_TCK")


@in_real_time
async def main(folder: Path, rate: int) -> None:
    broker = Broker(folder, tls=True).start()
    peer = await broker.listen(f"{UNIT}/+/response/stop")
    yard = LiveYard(folder, mqtt=broker.settings(allow_commands=True), page={"port": free_port()})
    rig = yard.add_tank(policy="timer", max_daily_g=CAP_G)
    polls_s: list[float] = []
    rig.sensors[0].sample = lambda sample=rig.sensors[0].sample: polls_s.append(time.monotonic()) or sample()
    await yard.start()
    await asyncio.sleep(2)
    await yard.json("feed", "t1")
    gaps_ms: dict[str, list[float]] = {"quiet": [], "flood": []}
    used_s = dict.fromkeys(gaps_ms, 0.0)
    for _, phase in itertools.product(range(ROUNDS), gaps_ms):
        sender = flood(broker, f"{UNIT}/t1/request/feed", rate) if phase == "flood" else None
        polls_s.clear()
        before_s = cpu_s(yard.process.pid)
        await asyncio.sleep(ROUND_S)
        gaps_ms[phase] += list(1000 * np.diff(polls_s))
        used_s[phase] += cpu_s(yard.process.pid) - before_s
        assert not sender or await asyncio.to_thread(sender.wait) == 0
    for phase, gaps in gaps_ms.items():
        print(
            f"{phase}: {len(gaps)} ticks, {np.median(gaps):.1f} ms apart (median), {np.percentile(gaps, 99):.1f} "
            f"at p99 and {max(gaps):.1f} at most; {100 * used_s[phase] / (ROUNDS * ROUND_S):.0f}% of a core"
        )
    sender = flood(broker, f"{UNIT}/t1/request/feed", rate)
    await asyncio.sleep(2)
    assert rig.feeder.running
    asked_s = time.monotonic()
    peer.send(f"{UNIT}/t1/request/stop")
    await until(lambda: not rig.feeder.running, every_s=0.001)
    print(f"a stop in the flood stopped the screw in {1000 * (time.monotonic() - asked_s):.0f} ms")
    await asyncio.to_thread(sender.wait)
    peak = next(
        line for line in Path(f"/proc/{yard.process.pid}/status").read_text().splitlines() if "HWM" in line
    )
    print(f"meals: {len(yard.meals())}; dispensed {rig.feeder.grams:.0f} g of a cap of {CAP_G} g")
    print(f"peak memory {int(peak.split()[1]) / 1024:.0f} MB; load average {os.getloadavg()[0]:.1f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), int(sys.argv[1]) if len(sys.argv) > 1 else 1000)

"""Requests through Mosquitto over TLS: one at a time, and in a flood during a meal. Then `fleet`."""

import asyncio
import socket
import time
from datetime import UTC, datetime
from pathlib import Path
from statistics import median

from benchmarks.farm import Farm, equip, hungry
from benchmarks.figures import Effort, heading, show
from benchmarks.shell import Call, time_calls
from benchmarks.wiretap import Wiretap
from harness import in_real_time, until
from remote.peers import UNIT, Broker, Peer

FLOOD_PER_S, BURSTS_PER_S = 1000, 100
TANKS_A_BOARD = 6
FLEET = Call("fleet", 3)
CALLS = (FLEET,)


async def answer_ms(peer: Peer, verb: str) -> float:
    started_s = time.monotonic()
    assert (await peer.ask(verb))["status"] == "ok"
    answer = [each for each in peer.heard if each.topic == f"{UNIT}/t1/response/{verb}"][-1]
    return 1000 * (answer.timestamp - started_s)


async def flood(broker: Broker) -> None:
    """Feed requests, each with a new transaction, until it is cancelled."""
    address = "-h", "127.0.0.1", "-p", str(broker.port), "--cafile", broker.cert
    sender = await asyncio.create_subprocess_exec(
        "mosquitto_pub", *address, "-t", f"{UNIT}/t1/request/feed", "-l", stdin=asyncio.subprocess.PIPE
    )
    started_s, sent = time.monotonic(), 0
    try:
        while sender.returncode is None:
            await asyncio.sleep(1 / BURSTS_PER_S)
            due = round(FLOOD_PER_S * (time.monotonic() - started_s))
            sender.stdin.write(b"".join(b'{"transaction": "%d"}\n' % n for n in range(sent, due)))
            sent = due
    finally:
        sender.kill()
        await sender.wait()


async def add_boards(peer: Peer, boards: range) -> None:
    """Each is given the messages that the real daemon left, and one in fifty is offline."""
    state, about = peer.data("t1/state")[-1] | {"time": datetime.now(UTC).isoformat()}, peer.data("board")[-1]
    for board in boards:
        peer.send(f"feedctl/b{board}/availability", "online" if board % 50 else "offline", True, 0)
        peer.send(f"feedctl/b{board}/board", about, True, 0)
        for tank in range(TANKS_A_BOARD):
            sent = peer.send(f"feedctl/b{board}/t{tank}/state", state, True, 0)
    await asyncio.to_thread(sent.wait_for_publish)


@in_real_time
async def run(folder: Path, effort: Effort) -> None:
    farm = Farm(folder)
    broker = (await equip(farm, 1, tls=True, **hungry(effort) | {"policy": "timer"})).broker
    tap, screw = Wiretap(farm), farm.rigs["t1"].feeder
    await farm.start()
    await farm.settle()
    peer = await broker.listen(f"{UNIT}/t1/response/+")  # to hear the flood too would hold the devices up
    peer.client.subscribe([(f"{UNIT}/{topic}", 1) for topic in ("availability", "board", "t1/state")])
    await peer.online()
    peer.client.socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or it adds 40 ms of its own

    heading("From a request to its response")
    for verb in ("pause", "resume"):
        show(verb, median([await answer_ms(peer, verb) for _ in range(effort.pick(9, 1))]), "ms")
    show("feed", await answer_ms(peer, "feed"), "ms")
    await until(lambda: screw.running)

    heading(f"{FLOOD_PER_S:,} feed requests a second, in a meal")
    flooding = asyncio.create_task(flood(broker))
    spell = await tap.listen(effort.pick(15, 1))
    spell.show_timing()
    spell.show_load(at_most_mb=120)
    await until(lambda: len(peer.data("t1/response/feed")) > 1)  # the flood has arrived
    started_s = time.monotonic()
    peer.send(f"{UNIT}/t1/request/stop")
    await until(lambda: not screw.running, every_s=0.001)
    show("a stop sent into it, until the screw is still", 1000 * (time.monotonic() - started_s), "ms", 200)
    flooding.cancel()
    show("meals that it started", len(farm.meals()) - 1, at_most=0)

    await farm.stop()
    for boards in effort.pick((range(1, 5), range(5, 500)), (range(1, 5),)):
        heading(f"{boards.stop} boards")
        await add_boards(peer, boards)
        await time_calls(CALLS, folder, effort.pick(3, 1))

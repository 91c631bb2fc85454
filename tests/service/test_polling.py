"""When each tank's sensor is polled."""

import asyncio
from collections import Counter

from harness import Harness, hurried


async def poll_phases_ms(harness):
    """Of each tank's last poll, within the tick."""
    loop, polled_s = asyncio.get_running_loop(), {}
    for name, rig in harness.rigs.items():

        def answering(frame, name=name, answer=rig.sensors[0].answer):
            if reply := answer(frame):
                polled_s[name] = loop.time()
            return reply

        rig.sensors[0].answer = answering
    await asyncio.sleep(3)
    return {name: round(1000 * (at_s - polled_s["t0"])) % 100 for name, at_s in polled_s.items()}


@hurried
async def test_tanks_on_ports_of_their_own_are_polled_six_at_a_time(tmp_path):
    harness = Harness(tmp_path)
    for number in range(12):
        harness.add_tank(f"t{number}")
    await harness.start()
    assert Counter((await poll_phases_ms(harness)).values()) == {0: 6, 50: 6}


@hurried
async def test_tanks_that_share_a_bus_take_turns_and_keep_them_through_a_restart(tmp_path):
    harness = Harness(tmp_path)
    for number in range(8):
        sensor = harness.add_tank(f"t{number}").sensors[0]
        sensor.address = 0x51 + number
        port = harness.port(f"bus{number % 2}", sensor)
        shared = {"port": port, "address": sensor.address, "baud": 115200}
        harness.settings["tanks"][f"t{number}"]["vibration"] = [shared]
    await harness.start()
    turns = {f"t{number}": 25 * (number // 2) for number in range(8)}
    assert await poll_phases_ms(harness) == turns

    before = harness.daemon.farm.tanks["t3"]
    await harness.ask("set", tank="t3", values={"noise_floor_um": 5})
    assert await poll_phases_ms(harness) == turns
    assert harness.daemon.farm.tanks["t3"] is not before

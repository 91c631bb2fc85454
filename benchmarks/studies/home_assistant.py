"""Runs a real Home Assistant against the daemon and a Mosquitto, prints each entity, and presses Feed.

python benchmarks/studies/home_assistant.py PYTHON

PYTHON is an interpreter that has `homeassistant` and `paho-mqtt`. It runs this same file, as the other half.
"""

import asyncio
import logging
import sys
import tempfile
from pathlib import Path

TANKS = ("t1", "池塘 2")


async def be_home_assistant(folder: str, broker_port: int) -> int:
    from homeassistant import bootstrap, config_entries, core, loader
    from homeassistant.const import __version__

    Path(folder, "configuration.yaml").touch()
    hass = core.HomeAssistant(folder)
    hass.config.skip_pip = True
    loader.async_setup(hass)
    hass.config_entries = config_entries.ConfigEntries(hass, {})
    await bootstrap.async_load_base_functionality(hass)
    # MQTT asks for its web server, which is not needed.
    hass.config.components.update({"http", "file_upload"})
    hass.set_state(core.CoreState.running)

    complaints: list[logging.LogRecord] = []
    handler = logging.Handler(logging.WARNING)
    handler.emit = complaints.append
    logging.basicConfig(handlers=[handler, logging.StreamHandler()], force=True)
    flow = await hass.config_entries.flow.async_init("mqtt", context={"source": "user"})
    await hass.config_entries.flow.async_configure(
        flow["flow_id"], {"broker": "127.0.0.1", "port": broker_port}
    )
    for _ in range(40):
        await asyncio.sleep(0.5)
        if (button := hass.states.get("button.shed_a_t1_feed")) and button.state != "unavailable":
            break
    await hass.services.async_call("button", "press", {"entity_id": "button.shed_a_t1_feed"}, blocking=True)
    await asyncio.sleep(6)
    states = sorted(hass.states.async_all(), key=lambda state: state.entity_id)
    for state in states:
        print(f"{state.entity_id:52} {state.state} {state.attributes.get('unit_of_measurement', '')}")
    fed = hass.states.is_state("sensor.shed_a_t1_state", "feeding")
    print(
        f"Home Assistant {__version__}: {len(states)} entities, {len(complaints)} warnings, Feed fed: {fed}"
    )
    await hass.async_stop(force=True)
    return int(not fed or bool(complaints))


def be_the_farm(python: str) -> None:
    sys.path.insert(0, str(Path(__file__).parents[2] / "tests"))
    from harness import LiveHarness, in_real_time
    from remote.peers import Broker

    @in_real_time
    async def run(folder: Path) -> None:
        broker = Broker(folder).start()
        readings = {"do_mg_l": 7.4, "water_temp_c": 24.5, "ph": 7.1}
        probes = {"pond": {name: f"pond/{name}" for name in readings}}
        harness = LiveHarness(folder, mqtt=broker.settings(allow_commands=True), mqtt_probes=probes)
        for name in TANKS:
            harness.add_tank(name, probes=["pond"], meals=["08:00"], policy="timer")
        await harness.start()
        peer = await (await broker.listen()).online()
        for name, value in readings.items():
            peer.send(f"pond/{name}", value)
        arguments = map(str, (folder, broker.port))
        sys.exit(await (await asyncio.create_subprocess_exec(python, "-P", __file__, *arguments)).wait())

    with tempfile.TemporaryDirectory() as folder:
        run(Path(folder))


if __name__ == "__main__":
    if len(sys.argv) == 2:
        be_the_farm(sys.argv[1])
    else:
        sys.exit(asyncio.run(be_home_assistant(sys.argv[1], int(sys.argv[2]))))

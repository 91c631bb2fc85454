"""Model files, good and bad, and ways to hand them to a daemon."""

import asyncio
import json
import subprocess

import numpy as np
import onnx
from onnx import helper, numpy_helper
from typer.testing import CliRunner

from feedctl.cli import build_app
from feedctl.inference.card import CARD_KEY, Card, Lesson
from feedctl.inference.session import identity_of, shipped
from feedctl.remote.api import local_api
from feedctl.store import models
from harness import FEEDCTL, Harness


def like_shipped(name, seed=1, change=lambda graph: None, **card):
    """Another seed on its card makes it another file."""
    model = onnx.load(shipped(name))
    old = Card.model_validate_json(next(one.value for one in model.metadata_props if one.key == CARD_KEY))
    change(model.graph)
    helper.set_model_props(model, {CARD_KEY: old.model_copy(update={"seed": seed, **card}).model_dump_json()})
    return model.SerializeToString()


def lesson(*passed_on):
    return Lesson(tanks=passed_on, labels="a test", held_out_days=3, held_out=99, passed_on=passed_on)


def followed_by(*nodes, **constants):
    """A change that takes the answer, as `x`, through more nodes to `y`."""

    def change(graph):
        graph.node.extend([helper.make_node("Identity", [graph.output[0].name], ["x"]), *nodes])
        graph.initializer.extend(numpy_helper.from_array(np.asarray(v), k) for k, v in constants.items())
        graph.output[0].CopyFrom(helper.make_tensor_value_info("y", onnx.TensorProto.FLOAT, None))

    return change


def times(factor):
    return followed_by(helper.make_node("Mul", ["x", "factor"], ["y"]), factor=np.float32(factor))


def dawdling(rounds):
    value = helper.make_tensor_value_info
    flag, real = onnx.TensorProto.BOOL, onnx.TensorProto.FLOAT
    body = helper.make_graph(
        [helper.make_node("Identity", ["go"], ["on"]), helper.make_node("Abs", ["was"], ["now"])],
        "round",
        [value("count", onnx.TensorProto.INT64, []), value("go", flag, []), value("was", real, None)],
        [value("on", flag, []), value("now", real, None)],
    )
    return followed_by(
        helper.make_node("Loop", ["rounds", "", "x"], ["y"], body=body), rounds=np.int64(rounds)
    )


def shelve(state_dir, name, graph, tank=None, labels=(), passed_on=(), source="own.onnx"):
    """As an install leaves it, without the seconds that the trial takes. Returns the file's id."""
    entry = models.Entry(name, identity_of(graph), tank, source, 1.8e9, labels, passed_on)
    with models.lock_models(state_dir):
        models.write_file(state_dir, entry.file_name, graph)
        models.write_index(state_dir, models.with_entry(models.read_index(state_dir), entry))
    return entry.id


class Shed(Harness):
    """A hurried daemon with its socket. Its time stands still while a command runs."""

    def __init__(self, folder, **settings):
        super().__init__(folder, adapters=[local_api], **settings)

    def file(self, graph, name="mine.onnx"):
        (self.folder / name).write_bytes(graph)
        return self.folder / name

    async def cli(self, *arguments):
        """In this process, which spares the imports. Returns what it printed, or raises its error."""
        arguments = [*map(str, arguments), "--config", str(self.config_path)]
        app = build_app(arguments[0])
        return (await asyncio.to_thread(CliRunner().invoke, app, arguments, catch_exceptions=False)).stdout

    async def json(self, *arguments):
        return json.loads(await self.cli(*arguments, "--json"))

    async def process(self, *arguments):
        command = [*FEEDCTL, *map(str, arguments), "--config", str(self.config_path)]
        return await asyncio.to_thread(subprocess.run, command, capture_output=True, text=True)

    async def model(self, name, tank="t1"):
        return (await self.status(tank))["models"][name]

    async def files(self, name):
        return [(await self.model(name, tank))["file"] for tank in self.settings["tanks"]]

    def model_alarms(self):
        return [one.detail for one in self.daemon.farm.context.alarms.active() if one.kind == "model"]

import json
import socket
import subprocess
import sys
from copy import deepcopy
from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import pytest
import torch
from typer.testing import CliRunner

from feedctl.cli import build_app
from feedctl.errors import FeedctlError
from feedctl.inference.session import load_model, shipped
from feedctl.inference.vibration import Forecaster
from feedctl_export import convert, fit, splits
from feedctl_export.examples import AS_WRITTEN, Examples, load_examples
from feedctl_export.manifest import read_manifest
from feedctl_export.optimizer import Optimizer
from feedctl_export.ration.logs import read_seasons
from feedctl_export.ration.network import pyramid_mask
from feedctl_export.ration.selection import select
from feedctl_export.request import Request
from feedctl_export.run import train
from feedctl_export.task import find_task
from feedctl_export.vibration.data import simulate
from feedctl_export.weights import load_network

SMALL = {"width": "16", "layers": "1"}


@pytest.fixture(autouse=True)
def one_thread():
    torch.set_num_threads(1)


def small(out, **changes):
    return replace(Request("vibration", out, count=30, epochs=2, settings=SMALL), **changes)


def feedctl(*words):
    result = CliRunner().invoke(build_app(words[0]), [str(word) for word in words], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    train(small(folder))
    return folder


def test_a_run_leaves_a_model_that_the_daemon_loads_and_a_report(run):
    model = load_model("vibration", run / "vibration.onnx")
    Forecaster(40, 150, 5, model)
    assert (
        model.card.command
        == "feedctl train vibration --count 30 --epochs 2 --seed 0 --set width=16 --set layers=1"
    )
    assert "| repeat the last cycle |" in (run / "report.md").read_text()
    assert not list(run.glob("unfinished*"))


@pytest.mark.parametrize("name", ["vibration", "ration"])
def test_the_shipped_onnx_agrees_with_the_shipped_weights(name):
    task, model = find_task(name), load_model(name)
    network, config, _ = load_network(task, shipped(name, ".safetensors"))
    examples = task.load(Request(name, None, count=4, seed=7).source, config)
    own = [
        model.run(**{key: each[row] for key, each in examples.inputs.items()}) for row in range(len(examples))
    ]
    exact = fit.predict(task, network, config, examples)
    assert np.abs(own - exact).mean() < 0.02 * exact.mean()


def test_export_converts_again_and_copies(run, tmp_path):
    card = json.loads(feedctl("export", run, "--to", tmp_path, "--json").stdout)["vibration"]
    assert load_model("vibration", tmp_path / "vibration.onnx").card.scores == card["scores"]


def test_a_conversion_that_lost_accuracy_is_refused(run, tmp_path, monkeypatch):
    def ruin(graph, ops):
        for tensor in graph.graph.initializer:
            if len(tensor.dims) == 2:
                tensor.raw_data = np.full(tensor.dims, 0.5, np.float32).tobytes()
        return graph

    monkeypatch.setattr(convert, "quantize", ruin)
    with pytest.raises(FeedctlError, match="int8 took the held-out mae_um from"):
        convert.export_run(run, "vibration", tmp_path)
    assert not list(tmp_path.iterdir())


def test_an_interrupted_run_resumes_to_the_same_weights(run, tmp_path, monkeypatch):
    def store_and_die(*arguments):
        store(*arguments)
        raise KeyboardInterrupt

    store = fit._store
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(fit, "_store", store_and_die)
        train(small(tmp_path))
    with pytest.raises(FeedctlError, match="no unfinished run"):
        train(small(tmp_path, resume=True, seed=1))
    train(small(tmp_path, resume=True))
    assert (tmp_path / "vibration.safetensors").read_bytes() == (run / "vibration.safetensors").read_bytes()


def test_muon_moves_a_convolution_and_goes_on_alike_from_its_stored_moments():
    def step(network, optimizer):
        network(pictures).square().mean().backward()
        optimizer.step(0.01)

    pictures, recipe = torch.rand(4, 3, 8, 8), find_task("hunger").recipe(paper=False)
    first = torch.nn.Conv2d(3, 8, 3)
    start, optimizer = first.weight.clone(), Optimizer(first, recipe)
    step(first, optimizer)
    second = deepcopy(first)
    resumed = Optimizer(second, recipe)
    resumed.restore(deepcopy(optimizer.moments()))
    step(first, optimizer)
    step(second, resumed)
    assert any("momentum_buffer" in name for name in optimizer.moments())
    assert torch.equal(first.weight, second.weight)
    assert (first.weight - start).abs().mean() > 1e-3


def test_two_processes_under_the_launcher_score_as_one(run, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    launcher = f"accelerate.commands.launch --multi_gpu --num_processes 2 --main_process_port {port}".split()
    command = load_model("vibration", run / "vibration.onnx").card.command.split()
    done = subprocess.run(
        [sys.executable, "-m", *launcher, "-m", *command, "--out", tmp_path, "--json"],
        capture_output=True,
        text=True,
        timeout=200,
    )
    assert done.returncode == 0, done.stderr
    two, one = json.loads(done.stdout), json.loads((run / "report.json").read_text())
    assert two["history"]["validation"] != one["history"]["validation"]  # each process draws its own dropout
    assert two["scores"]["float"]["mae_um"] == pytest.approx(one["scores"]["float"]["mae_um"], rel=0.03)


def test_the_papers_recipe_reports_both_splits_and_the_rivals(tmp_path):
    report = train(small(tmp_path, paper=True, compare=True, folds=2, count=12, epochs=1))
    assert {"gru", "transformer"} < report.scores.keys()
    assert {"fold 2", "all folds", "the paper's shuffled split"} < report.other_scores.keys()
    assert report.card.network["scaling"] == "z-score"


def test_fine_tuning_on_a_folder_of_traces_skips_bad_files_and_is_scored_beside_its_start(tmp_path, capsys):
    for seed in range(5):
        trace = simulate(seed, None)
        rows = np.column_stack([np.arange(300) / 10, trace.xyz_um[:300].round(), trace.rate_g_s[:300]])
        np.savetxt(
            tmp_path / f"{seed}.csv", rows, "%g", ",", header="time_s,x_um,y_um,z_um,rate_g_s", comments=""
        )
    (tmp_path / "notes.txt").write_text("The float was moved.\n")
    start = shipped("vibration", ".safetensors")
    card = train(Request("vibration", tmp_path / "out", tmp_path, epochs=1, start=start, teacher=start)).card
    assert "notes.txt" in capsys.readouterr().err
    assert (card.trained_on, card.simulated) == ("5 recorded meals", False)
    assert card.scores["float"]["mae_um"] < 1.3 * card.baselines["starting weights"]["mae_um"]
    assert str(tmp_path) not in card.model_dump_json()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"model": "salmon"}, "Choose one of vibration"),
        ({"out": shipped("vibration").parent}, "holds the shipped models"),
        ({"settings": {"depth": "3"}}, "This model has: network"),
        ({"settings": {"network": "rnn"}}, "network: Input should be 'lstm'"),
        ({"count": 2}, "2 group"),
        ({"start": shipped("ration", ".safetensors")}, "holds a ration model"),
        ({"start": shipped("vibration")}, "not a whole .safetensors"),
        ({"start": shipped("vibration", ".safetensors")}, "fit under half"),
    ],
)
def test_a_bad_request_names_the_cause(tmp_path, changes, message):
    with pytest.raises(FeedctlError, match=message):
        train(replace(small(tmp_path), **changes))


@pytest.mark.parametrize("seed", range(12))
def test_no_group_is_on_two_sides_and_folds_hold_out_everything_once(seed):
    rng = np.random.default_rng(seed)
    groups = rng.integers(0, rng.integers(4, 20), 200)
    labels = ("a", "b", "c") if seed % 2 else ()
    examples = Examples({}, rng.choice(3, 200, p=[0.8, 0.18, 0.02]), groups, "", True, labels)
    folds = splits.k_fold(examples, 3, seed)
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(200))
    for split in (*folds, splits.hold_out(examples, 0.2, seed)):
        sides = [set(groups[rows]) for rows in (split.train, split.validation, split.test)]
        assert all(sides)
        assert sum(map(len, sides)) == len(set(groups))


def test_a_manifest_reads_the_same_as_a_spreadsheet_saves_it(tmp_path):
    (tmp_path / "a.csv").write_text(
        "file,label,group,pellet_mm,split\nx/1.csv,weak,01,4.5,test\nx/2.csv,,,,train\n"
    )
    saved = (
        "File;Label;Group;Pellet mm;Split\r\nx\\1.csv; weak;01;4,5;Test\r\nx\\2.csv;;;;Training\r\n;;;;\r\n"
    )
    (tmp_path / "b.csv").write_text(saved, encoding="utf-8-sig", newline="")
    clean, other = (read_manifest(tmp_path / name, covariates=["pellet_mm"]) for name in ("a.csv", "b.csv"))
    assert clean == other
    assert (clean[0].files, clean[0].group, clean[0].covariates) == (
        {"file": tmp_path / "x/1.csv"},
        "01",
        {"pellet_mm": 4.5},
    )


def test_the_pyramid_links_neighbours_hops_children_and_parent():
    mask = pyramid_mask([16, 4, 1], hop=4)
    assert mask[5].nonzero().flatten().tolist() == [1, 4, 5, 6, 9, 13, 17]
    assert mask[17].nonzero().flatten().tolist() == [4, 5, 6, 7, 16, 17, 18, 20]


def test_selection_drops_planted_noise_and_keeps_a_cause_that_does_not_correlate():
    columns = dict(zip("abcde", np.random.default_rng(0).standard_normal((5, 1500)), strict=True))
    always, noise = np.random.default_rng(1).standard_normal((2, 1500))
    target = always + columns["a"] - np.abs(columns["b"]) + 0.3 * noise
    assert set(select(columns, always[:, None], target).kept) == {"a", "b"}


@pytest.fixture
def logs(tmp_path):
    """Two tanks whose fish eat more in warm water, with one probe and one book of weighings."""
    rng = np.random.default_rng(0)
    days = [(date(2024, 5, 1) + timedelta(n), temp_c) for n, temp_c in enumerate(rng.uniform(18, 26, 120))]
    feed = [f"{day},{tank},{0.01 * temp_c * tank:.4f}" for day, temp_c in days for tank in (1, 2)]
    water = [
        f"{day} {hour:02}:00,{temp_c + hour / 100:.2f},{rng.uniform(7, 8):.2f}"
        for day, temp_c in days
        for hour in (3, 15)
    ]
    files = {
        "feed.csv": ["date,tank,feed (kg)", *feed],
        "water.csv": ["time,water temperature,pH", *water],
        "weights.csv": ["date,weight_g", "2024-05-01,50", "2024-05-21,70", "2024-06-10,95", "2024-07-20,400"],
        "manifest.csv": ["file,group", "feed.csv,1", "feed.csv,2", "water.csv,", "weights.csv,"],
    }
    for name, lines in files.items():
        (tmp_path / name).write_text("\n".join(lines))
    return tmp_path


def test_a_morning_knows_neither_the_afternoons_water_nor_a_later_weighing(logs):
    first, second = read_seasons(logs / "manifest.csv", None, AS_WRITTEN)
    day = second.days[60]
    assert day.evening.intake_g == pytest.approx(2 * first.days[60].evening.intake_g, rel=1e-3)
    assert day.evening.readings["water_temp_c"] - day.morning.readings["water_temp_c"] == pytest.approx(
        0.06, abs=0.011
    )
    assert 95 < day.morning.fish_weight_g < 140
    assert [n for n, each in enumerate(first.days) if each.morning.handled] == [0, 20, 40, 80]


def test_train_ration_learns_a_farms_logs_and_is_scored_on_their_later_days(logs):
    out = logs / "out"
    words = ["--epochs", 12, "--batch", 16, "--set", "width=16", "--out", out, "--json"]
    report = json.loads(feedctl("train", "ration", logs / "manifest.csv", *words).stdout)
    assert report["scores"]["int8"]["mae_g"] < 0.5 * report["scores"]["exponential average"]["mae_g"]
    assert [row[2] for row in report["details"][1]["rows"] if row[2]] == ["water_temp_c"]
    assert set(load_examples(out / "held-out.npz").groups) == {"1 2024-08", "2 2024-08"}


def test_the_option_that_a_doubtful_log_asks_for_settles_it(logs):
    words = ["train", "ration", logs / "feed.csv", "--epochs", 1, "--out", logs / "out"]
    with pytest.raises(FeedctlError, match="--source-tank"):
        feedctl(*words)
    assert "117 logged days of 1 tank" in feedctl(*words, "--source-tank", 2).stdout


def test_a_folder_may_repeat_a_feed_log_but_not_hold_two_tanks(tmp_path):
    for name in ("a.csv", "copy of a.csv"):
        (tmp_path / name).write_text("date,feed_g\n2024-05-01,100\n2024-05-02,110\n")
    (season,) = read_seasons(tmp_path, None, AS_WRITTEN)
    assert [day.evening.intake_g for day in season.days] == [100, 110]
    (tmp_path / "b.csv").write_text("date,feed_g\n2024-05-01,300\n")
    with pytest.raises(FeedctlError, match="different tanks"):
        list(read_seasons(tmp_path, None, AS_WRITTEN))

import json
import subprocess
import sys
from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import onnx
import pytest

from feedctl.control.quantities import Quantity
from feedctl.control.ration.intake import Day
from feedctl.control.ration.species import SPECIES
from feedctl.errors import FeedctlError
from feedctl.inference.card import MODEL_NAMES
from feedctl.inference.ration import RationModel
from feedctl.inference.session import load_model, shipped
from feedctl.inference.vibration import Forecaster
from feedctl.inference.yardstick import mobilenet_v2
from feedctl.meal import Meal
from feedctl.sim.tank import FishModel
from feedctl.sim.trials import Kind, draw_trial, serve


@pytest.mark.parametrize("name", MODEL_NAMES)
def test_a_shipped_model_says_it_is_simulated_beats_its_baselines_and_holds_no_paths(name):
    card = load_model(name).card
    own = card.scores["int8"][card.metric]
    naive = [each[card.metric] for title, each in card.baselines.items() if title != "noise-free appetite"]
    assert card.simulated
    assert own > max(naive) if card.labels else own < min(naive)
    for suffix in (".onnx", ".safetensors"):
        data = shipped(name, suffix).read_bytes()
        assert not any(mark in data for mark in (b"/tmp/", b"/home/", b"site-packages", b'.py"'))


@pytest.mark.parametrize("name", MODEL_NAMES)
def test_int8_products_cannot_saturate_without_vnni(name):
    graph = onnx.load(shipped(name)).graph
    multiplied = {each for node in graph.node if node.op_type != "Cast" for each in node.input}
    for tensor in graph.initializer:
        if tensor.data_type == onnx.TensorProto.INT8 and tensor.name in multiplied:
            assert np.abs(onnx.numpy_helper.to_array(tensor).astype(int)).max() * 255 * 2 < 2**15


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (lambda: b"", "damaged"),
        (lambda: shipped("vibration").read_bytes()[:100_000], "damaged"),
        (lambda: shipped("vibration", ".safetensors").read_bytes(), "not an ONNX model"),
        (lambda: shipped("ration").read_bytes(), "is a ration model"),
        (
            lambda: shipped("vibration").read_bytes().replace(b"feedctl.card", b"another.card"),
            "no feedctl model card",
        ),
        (lambda: shipped("vibration").read_bytes().replace(b'"meal":[6]', b'"meal":[7]'), "inputs"),
        (None, "No such file"),
    ],
)
def test_a_bad_model_file_is_refused_with_the_cause(tmp_path, content, message):
    path = tmp_path / "model.onnx"
    if content:
        path.write_bytes(content())
    with pytest.raises(FeedctlError, match=message):
        load_model("vibration", path)


def test_the_daemons_models_load_without_the_heavy_libraries():
    code = (
        "import sys; from feedctl.inference import ration, vibration;"
        "vibration.Forecaster(40, 150, 5); ration.RationModel(None);"
        "print([name for name in ('onnx', 'scipy', 'torch') if name in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


def forecasts(seed, gain=1.0):
    """Rows of the forecast, the last 5 s and the next 5 s, through an adaptive meal."""
    tank, plan = draw_trial(Kind.ORDINARY, seed, list(FishModel)[seed % 2])
    ticks = [(gain * sum(tank.samples[0]), rate) for rate in serve(Meal(plan), tank)]
    levels = np.array(ticks)[:, 0]
    forecaster, rows = Forecaster(plan.fish_count, plan.fish_weight_g, plan.pellet_mm), []
    for tick, sample in enumerate(ticks[:-50], 1):
        forecaster.add(*sample)
        if tick % 50 == 0:
            rows.append(
                (forecaster.forecast_um(), levels[tick - 50 : tick].mean(), levels[tick : tick + 50].mean())
            )
    return np.array(rows)


def test_the_forecast_beats_repeating_the_last_cycle_by_a_fifth():
    own, last, truth = np.concatenate([forecasts(seed) for seed in range(10)]).T
    assert np.abs(own - truth).mean() < 0.8 * np.abs(last - truth).mean()


@pytest.mark.parametrize("gain", [0.01, 100])
def test_a_sensors_gain_only_scales_the_forecast(gain):
    assert forecasts(0, gain)[:, 0] / gain == pytest.approx(forecasts(0)[:, 0], rel=0.02, abs=1)


@pytest.mark.parametrize("missing", [None, float("nan"), float("inf"), -1])
def test_there_is_no_forecast_without_five_seconds_of_signal(missing):
    forecaster = Forecaster(40, 150, 5)
    for _ in range(50):
        assert forecaster.forecast_um() is None
        forecaster.add(0, 2)
    assert forecaster.forecast_um() == pytest.approx(0, abs=0.01)
    for _ in range(25):
        forecaster.add(missing, 2)
    assert forecaster.forecast_um() is None


def ration_g(days=20, count=40, readings=None, **today):
    history = [
        Day(
            date(2025, 6, 1) + timedelta(n),
            count,
            150,
            (),
            readings or {},
            False,
            count * (3, 3.4, 2.8)[n % 3],
        )
        for n in range(days + 1)
    ]
    return RationModel(SPECIES["largemouth-bass"]).forecast_g(history[:-1], replace(history[-1], **today))


def test_the_ration_forecast_needs_three_days_and_no_probe_and_scales_with_the_tank():
    assert ration_g(days=2) is None
    assert 110 < ration_g() < 140
    assert ration_g(count=40_000) == pytest.approx(1000 * ration_g(), rel=1e-3)


def test_the_ration_forecast_does_not_see_todays_feed():
    assert ration_g(logged_g=999) == ration_g(logged_g=None)


def test_handling_cold_and_low_oxygen_lower_the_ration_forecast():
    good = {Quantity.WATER_TEMP: 24, Quantity.OXYGEN: 6.5}
    days = [Day(date(2025, 6, 1) + timedelta(n), 40, 150, (), good, False, 120) for n in range(21)]
    model = RationModel(SPECIES["largemouth-bass"])
    usual_g = model.forecast_g(days[:-1], days[-1])
    changes = [
        {"handled": True},
        *({"readings": good | bad} for bad in ({Quantity.WATER_TEMP: 20}, {Quantity.OXYGEN: 3.5})),
    ]
    for change in changes:
        assert model.forecast_g(days[:-1], replace(days[-1], **change)) < 0.97 * usual_g


def test_the_yardstick_has_mobilenet_v2s_weights():
    graph = onnx.load_from_string(mobilenet_v2()).graph
    assert sum(np.prod(each.dims) for each in graph.initializer if each.dims) == 3_487_816


def test_bench_times_the_four_models_beside_the_yardstick():
    command = [sys.executable, "-m", "feedctl", "bench", "--json", "--seconds", "0"]
    result = json.loads(subprocess.check_output(command))
    assert tuple(result["models"]) == MODEL_NAMES
    for each in result["models"].values():
        assert 0 < each["median_ms"] <= each["p99_ms"]
        assert each["of_yardstick"] == pytest.approx(
            each["median_ms"] / result["yardstick"]["median_ms"], rel=0.02
        )
    assert result["meets_budget"] == (result["total"]["p99_ms"] <= 50)

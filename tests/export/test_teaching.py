"""The whole loop, reduced: a week of one meal a day is recorded, taught from, installed and judged live."""

from random import Random

from analysis.recorded_farm import error_of, feedctl, feedctl_json, whole_meals
from feedctl.analysis.dataset.folder import Dataset
from feedctl.control.models.gate import PromotionGate
from feedctl.control.models.scoring import MEDIA_GATE, STEP_S
from feedctl.inference.classifier import Classifier
from feedctl.store.models import file_in_use
from feedctl.store.recordings import tank_key
from harness import Devices, hurried
from simulated_farm import StrangeFarm


def standings(farm, model, gate, numbers):
    """Whether the hunger model is active after each of these meals."""
    farm.media.every_s = STEP_S
    for served in whole_meals(farm, numbers, {"hunger": model}):
        gate.score(*served.scores["hunger"])
        yield gate.active


@hurried
async def test_a_farm_teaches_its_own_models_which_earn_their_place_and_know_their_tank(tmp_path):
    board, farm, folder = Devices(tmp_path), StrangeFarm(2001), tmp_path / "set"
    board.add_tank()
    board.state_dir.mkdir()
    config = ["--config", board.write_config()]
    for served in whole_meals(farm, range(0, 14, 2)):
        farm.record(board.state_dir, served)
    assert feedctl_json("dataset", "--out", folder, *config)["models"]["hunger"]["meals"] == 7

    taught = feedctl_json("teach", folder, "--out", tmp_path / "taught", "--epochs=5")
    assert "needs 60 more day(s)" in taught.pop("ration")["verdict"]
    for name, outcome in taught.items():
        assert outcome["install"], outcome
        assert feedctl("models", "install", name, outcome["file"], *config).returncode == 0
    assert taught["vibration"]["taught"] < 0.9 * min(
        taught["vibration"][each] for each in ("current", "baseline")
    )

    (later,) = whole_meals(farm, [20])
    own = {
        name: Classifier.load(name, file_in_use(board.state_dir, name).path)
        for name in ("hunger", "audiovisual")
    }
    for name, model in own.items():
        assert error_of(model, later.moments) < error_of(Classifier.load(name), later.moments) / 2
        familiar = [model(moment.frame, moment.sound).familiar for moment in later.moments]
        assert sum(familiar) >= 0.95 * len(familiar)
        lesson = model.model.card.lesson
        assert (lesson.labels, lesson.held_out_days) == ("sensor-derived labels", 2)
        assert lesson.passed_on == (tank_key(board.state_dir, "t1"),)

    gate = PromotionGate(MEDIA_GATE)
    assert list(standings(farm, own["hunger"], gate, range(21, 31))) == [False] * 9 + [True]
    farm.turn_camera_away()
    (turned,) = whole_meals(farm, [31], {"hunger": own["hunger"]})
    assert not any(own["hunger"](moment.frame).familiar for moment in turned.moments)

    labelled = list(Dataset.open(folder).labelled("hunger"))
    shuffled = Random(0).sample([one.label for one in labelled], len(labelled))
    rows = [f"{one.meal.name}/{one.still.name},hunger,{x}" for one, x in zip(labelled, shuffled, strict=True)]
    (folder / "corrections.csv").write_text("\n".join(["glimpse,model,label", *rows]))
    (outcome,) = feedctl_json(
        "teach", folder, "--out", tmp_path / "shuffled", "--model=hunger", "--epochs=2"
    ).values()
    misled = Classifier.load("hunger", tmp_path / "shuffled/hunger/hunger.onnx")
    assert (outcome["install"], misled.model.card.lesson.passed_on) == (False, ())
    assert not any(standings(StrangeFarm(2001), misled, PromotionGate(MEDIA_GATE), range(21, 33)))

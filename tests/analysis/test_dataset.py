"""`feedctl dataset`: which meals label what, and a person's say over it."""

import codecs
import shutil
from collections import Counter
from dataclasses import replace
from datetime import timedelta
from statistics import fmean

import numpy as np
import pytest

from analysis.recorded_farm import feedctl, feedctl_json, whole_meals
from feedctl.analysis.dataset.folder import SHEET_FILE, Dataset
from feedctl.analysis.dataset.gather import build_dataset
from feedctl.control.models.labels import HUNGER
from feedctl.control.quantities import Quantity
from feedctl.control.records import Kind, Reason
from feedctl.errors import FeedctlError
from feedctl.sim.tank import Conditions
from feedctl.store.ledger import LEDGER_FILE, Ledger
from feedctl.store.readings import add_readings
from feedctl.store.recordings import CLIPS_FILE, FACTS_FILE, TRACE_FILE, MealFacts, folder_of
from harness import Harness, hurried, in_real_time
from remote.browser import DESKTOP, browser_tab
from simulated_farm import GLIMPSES_BETWEEN, StrangeFarm

ALL = ("vibration", "hunger", "audiovisual")


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    state_dir, farm = tmp_path_factory.mktemp("board"), StrangeFarm(2000)
    (served,) = whole_meals(farm, [0])
    farm.record(state_dir, served)
    return state_dir, served


@pytest.fixture
def board(recorded, tmp_path):
    """A copy of the state folder, and the folder of its one recording."""
    shutil.copytree(recorded[0], tmp_path / "board")
    return tmp_path / "board", folder_of(tmp_path / "board", recorded[1].record)


def rewrite(recording, meal=(), **fields):
    facts = MealFacts.model_validate_json((recording / FACTS_FILE).read_bytes())
    facts = facts.model_copy(update={"meal": replace(facts.meal, **dict(meal)), **fields})
    (recording / FACTS_FILE).write_text(facts.model_dump_json())


def labels(dataset, model):
    return {f"{one.meal.name}/{one.still.name}": one.label for one in dataset.labelled(model)}


def test_sensor_derived_labels_follow_the_simulators_truth(recorded, tmp_path):
    state_dir, served = recorded
    dataset = build_dataset([state_dir], tmp_path / "set")
    truth = {round(moment.time_s): moment.truth for moment in served.moments}

    def pairs(model):
        timed = ((round(one.still.time_s + one.meal.lead_s), one.label) for one in dataset.labelled(model))
        return [(truth[time_s][model], label) for time_s, label in timed if time_s in truth]

    assert fmean(HUNGER.labels[HUNGER.index(value)] == label for value, label in pairs("hunger")) > 0.8
    none, weak, medium = (
        fmean(value for value, label in pairs("audiovisual") if label == each)
        for each in ("none", "weak", "medium")
    )
    assert 8 * none < 2 * weak < medium
    between = [still for still in dataset.index.meals[0].stills if still.time_s < -600]
    assert [still.labels for still in between] == [{"audiovisual": "none"}] * GLIMPSES_BETWEEN


@pytest.mark.parametrize(
    ("meal", "facts", "left_out"),
    [
        ({}, {"blind": True}, dict.fromkeys(ALL, "blind")),
        ({}, {"sinks": True}, dict.fromkeys(ALL, "sinking feed")),
        ({"kind": Kind.WATCHED}, {}, dict.fromkeys(ALL, "fed by the farm")),
        ({"reason": Reason.DISTURBED}, {}, dict.fromkeys(ALL, "disturbed")),
        ({"reason": Reason.NO_RESPONSE}, {}, dict.fromkeys(ALL, "no response")),
        ({"reason": Reason.STOPPED}, {}, dict.fromkeys(ALL, "cut short")),
        ({"reason": Reason.FEEDER_FAULT}, {}, dict.fromkeys(ALL, "cut short")),
        ({"reason": Reason.RATION}, {}, {"hunger": "a set amount"}),
        ({"reason": Reason.SCATTERED}, {"steered_by": ("hunger",)}, {"hunger": "steered by a model"}),
        ({}, {"steered_by": ("audiovisual",)}, dict.fromkeys(ALL[1:], "steered by a model")),
    ],
)
def test_a_spoilt_or_steered_meal_labels_nothing_for_the_models_that_it_would_mislead(
    board, tmp_path, meal, facts, left_out
):
    rewrite(board[1], meal, **facts)
    dataset = build_dataset([board[0]], tmp_path / "set")
    assert dataset.index.meals[0].left_out == left_out
    assert [bool(labels(dataset, model)) for model in ALL[1:]] == [model not in left_out for model in ALL[1:]]


@pytest.mark.parametrize(
    "weather", [Conditions(rain=True), Conditions(aerator=True)], ids=["rain", "aerator"]
)
def test_noise_that_the_meal_itself_rode_out_still_leaves_it_out(tmp_path, weather, monkeypatch):
    farm = StrangeFarm(2000)
    next_meal = farm.tank.next_meal
    monkeypatch.setattr(farm.tank, "next_meal", lambda grams, _, seed: next_meal(grams, weather, seed))
    served = farm.serve(0, spoilt=False)
    farm.record(tmp_path, replace(served, record=replace(served.record, reason=Reason.FULL)))
    assert build_dataset([tmp_path], tmp_path / "set").index.meals[0].left_out["hunger"] == "disturbed"


def test_a_meal_that_the_cap_ended_only_shows_when_the_fish_were_very_hungry(board, tmp_path):
    rewrite(board[1], {"reason": Reason.CAP})
    assert set(labels(build_dataset([board[0]], tmp_path / "set"), "hunger").values()) == {"strong"}


def test_two_boards_tanks_of_one_name_stay_apart_and_a_louder_float_gives_the_same_labels(recorded, tmp_path):
    state_dir, served = recorded
    louder = [([tuple(50 * um for um in samples[0])], rate_g_s) for samples, rate_g_s in served.trace]
    (other := tmp_path / "other").mkdir()
    StrangeFarm(2000).record(other, replace(served, trace=louder))
    summary = feedctl_json("dataset", state_dir, other / "recordings", "--out", tmp_path / "set")
    assert (len(summary["tanks"]), summary["meals"], summary["label_source"]) == (2, 2, "sensor-derived")
    one, another = Dataset.open(tmp_path / "set").index.meals
    assert [still.labels for still in one.stills] == [still.labels for still in another.stills]


def test_damaged_recordings_are_named_or_left_out_and_the_rest_are_used(board, tmp_path, capsys):
    state_dir, recording = board
    for name in (FACTS_FILE, CLIPS_FILE, TRACE_FILE):
        broken = shutil.copytree(recording, recording.with_name(f"2027-01-01_{name[:4]}"))
        (broken / name).write_bytes((broken / name).read_bytes()[:9])
    dataset = build_dataset([state_dir], tmp_path / "set")
    assert sorted(meal.left_out.get("hunger", "") for meal in dataset.index.meals) == ["", "damaged"]
    assert capsys.readouterr().err.count("Skipped the damaged recording") == 2
    (cut,) = (tmp_path / "set").glob(f"meals/*/2027-01-01_trac/{FACTS_FILE}")
    cut.write_text("{")
    assert len(build_dataset([], tmp_path / "set").index.meals) == 1


def test_what_is_not_a_board_or_not_a_data_set_is_refused_and_left_alone(board, tmp_path):
    (tmp_path / "papers").mkdir()
    (notes := tmp_path / "papers" / "notes.txt").write_text("mine")
    for arguments, words in [
        (["dataset", notes, "--out", tmp_path / "set"], "neither a folder nor a whole feedctl backup"),
        (["dataset", notes.parent, "--out", tmp_path / "set"], "holds no recordings"),
        (["dataset", board[0], "--out", notes.parent], "holds other files"),
        (["teach", board[0]], "is not a data set"),
    ]:
        done = feedctl(*arguments)
        assert (done.returncode, words in done.stderr, len(done.stderr.splitlines())) == (1, True, 1)
    assert list(notes.parent.iterdir()) == [notes]


def test_corrections_win_however_they_were_saved_and_outlast_the_boards_quota(board, tmp_path):
    state_dir, recording = board
    folder = tmp_path / "set"
    before = labels(build_dataset([state_dir], folder), "hunger")
    first, second, third, *_ = before
    (folder / "corrections-1.csv").write_text(
        f"glimpse,model,label\n{first},hunger,moderate\n{second},hunger,skip\n"
    )
    typed = f"Glimpse;Model;Label\r\n{first};Hunger; WEAK \r\n\r\n{third};hunger;weak\r\n"
    (folder / "corrections-2.csv").write_bytes(codecs.BOM_UTF8 + typed.encode())
    recording.rename(recording.with_name("2027-02-02_later"))
    after = labels(build_dataset([state_dir], folder), "hunger")
    assert (before[first], after[first], after[third], second in after) == ("strong", "weak", "weak", False)
    assert len(after) == 2 * len(before) - 1


@pytest.mark.parametrize(
    ("row", "words"),
    [
        ("t9/x/0001,hunger,weak", "no glimpse 't9/x/0001'"),
        ("GLIMPSE,ration,weak", "hunger or audiovisual, not 'ration'"),
        ("GLIMPSE,hunger,medium", "weak, moderate, strong or skip, not 'medium'"),
    ],
)
def test_a_bad_correction_is_refused_with_its_place(recorded, tmp_path, row, words):
    clip = next(iter(labels(build_dataset([recorded[0]], tmp_path), "hunger")))
    (tmp_path / "corrections.csv").write_text(f"glimpse,model,label\n{row.replace('GLIMPSE', clip)}\n")
    with pytest.raises(FeedctlError, match=f"corrections.csv.*2.*{words}"):
        Dataset.open(tmp_path)


@in_real_time
async def test_a_person_labels_a_tank_without_a_float_on_the_contact_sheet(board, tmp_path):
    state_dir, recording = board
    (recording / TRACE_FILE).unlink()
    rewrite(recording, tank="池 1-ab")
    folder = tmp_path / "set #1"
    assert not labels(build_dataset([state_dir], folder), "audiovisual")
    async with browser_tab(**DESKTOP) as tab:
        await tab.goto((folder / SHEET_FILE).as_uri())
        await tab.select_option("#model", "audiovisual")
        await tab.get_by_text("without sensor-derived labels: no vibration sensor").click()
        tiles = tab.locator("#meals figure")
        await tab.select_option("#label", "medium")
        await tiles.nth(2).click()
        await tiles.nth(6).click(modifiers=["Shift"])
        await tiles.nth(4).click()
        await tab.wait_for_function(
            "[...document.images].slice(0, 8).every(image => image.naturalWidth === 128)"
        )
        async with tab.expect_download() as saving:
            await tab.click("#save")
        download = await saving.value
        await download.save_as(folder / download.suggested_filename)
    given = labels(Dataset.open(folder), "audiovisual")
    assert {clip[-4:]: label for clip, label in given.items()} == dict.fromkeys(
        ["0002", "0003", "0005", "0006"], "medium"
    )


@hurried
async def test_a_backup_brings_the_ledger_from_which_the_ration_model_is_taught(tmp_path):
    harness = Harness(tmp_path)
    harness.add_tank(appetite_g=10, daily_ration_g=20)
    await harness.start()
    await harness.ask("feed", tank="t1")
    meal = await harness.meal_ends()
    await harness.stop()
    earlier = [
        replace(meal, id=str(ago), day=meal.day - timedelta(ago), grams=100 + 3 * (ago % 7), reason=reason)
        for ago in range(1, 90)
        for reason in [Reason.BLIND if ago % 10 == 0 else Reason.FULL]
    ]
    ledger = Ledger(harness.state_dir / LEDGER_FILE)
    ledger.write(earlier)
    ledger.close()
    times_s = np.arange(meal.started_s - 90 * 86400, meal.started_s, 1200).astype(np.int64)
    zone = harness.daemon.farm.config.timezone
    add_readings(harness.state_dir, "t1", zone, {Quantity.WATER_TEMP: (times_s, 24 + np.sin(times_s / 4e5))})
    assert not feedctl(
        "backup", tmp_path / "shed.zip", "--recordings", "--config", harness.config_path
    ).returncode

    summary = feedctl_json("dataset", tmp_path / "shed.zip", "--out", tmp_path / "set")
    assert summary["models"]["ration"]["days"] == Counter(one.reason for one in [meal, *earlier])[Reason.FULL]
    feed_log = next((tmp_path / "set").glob("logs/*/feed.csv"))
    whole = feed_log.read_text()
    ledger = Ledger(harness.state_dir / LEDGER_FILE)
    ledger.write([], gone=earlier)
    ledger.close()
    build_dataset([harness.state_dir], tmp_path / "set")
    assert feed_log.read_text().count("\n") == whole.count("\n")  # a ledger that was lost takes no day away

    taught = feedctl_json("teach", tmp_path / "set", "--out", tmp_path / "taught", "--epochs", 2)
    assert all(taught["ration"][score] > 0 for score in ("taught", "current", "baseline"))
    assert "needs 6 more day(s) of usable meals" in taught["vibration"]["verdict"]
    assert "and 600 more labelled glimpses" in taught["hunger"]["verdict"]

import json
import subprocess
import sys
from dataclasses import replace

import cv2
import numpy as np
import onnx
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import resample_poly
from typer.testing import CliRunner

from feedctl.cli import build_app
from feedctl.control.models.labels import FEEDING, Familiarity
from feedctl.errors import FeedctlError
from feedctl.inference.classifier import Classifier
from feedctl.inference.media import Hearing, Sound, Spectrogram, log_mel
from feedctl.inference.motion import FULL_SCALE, STILL, MotionHistory
from feedctl.inference.session import shipped
from feedctl.service.models.install import install
from feedctl.sim.frames import FrameRenderer
from feedctl.sim.look import Look
from feedctl.sim.scene import Scene
from harness import TANK, toml


def classify(*words):
    result = CliRunner().invoke(
        build_app("classify"), ["classify", *map(str, words), "--json"], catch_exceptions=False
    )
    return json.loads(result.stdout)


def test_classify_runs_without_torch_and_goes_on_past_a_damaged_file(tmp_path, save, frame_of):
    files = [
        save(tmp_path / "鱼.jpg", frame_of(0.9)),
        tmp_path / "cut.png",
        save(tmp_path / "b.png", frame_of(0)),
    ]
    files[1].write_bytes(files[2].read_bytes()[:500])
    code = "import sys; sys.modules['torch'] = None; from feedctl.cli import main; main()"
    done = subprocess.run(
        [sys.executable, "-c", code, "classify", "hunger", *files, "--json"], capture_output=True
    )
    answers = json.loads(done.stdout)
    assert [(each["file"], each["label"]) for each in answers] == [
        (str(files[0]), "strong"),
        (str(files[2]), "weak"),
    ]
    assert sum(answers[0]["probabilities"].values()) == pytest.approx(1)
    assert done.returncode == 1
    assert b"cut.png is damaged" in done.stderr
    assert b"Traceback" not in done.stderr


def test_the_shipped_models_know_plain_cases_on_unseen_tanks(frame_of, sound_at):
    hunger, audiovisual, right = Classifier.load("hunger"), Classifier.load("audiovisual"), []
    for seed in range(15):
        for label, level in {"weak": 0.0, "moderate": 0.2, "strong": 0.9}.items():
            right.append(hunger(frame_of(level, 0, seed)).probabilities[label] > 0.5)
        for label, level in {"none": 0.0, "weak": 0.07, "medium": 0.27, "strong": 0.8}.items():
            right.append(
                audiovisual(frame_of(0.6, level, seed), sound_at(level, seed, 44_100)).probabilities[label]
                > 0.5
            )
    assert np.mean(right) >= 0.93


def test_a_video_shows_feeding_that_its_last_frame_does_not(tmp_path, save):
    files = []
    for seed in range(-6, 0):
        for intensity in (0, 0.8):
            look = replace(Look.draw(seed), haste=5, splash=0)
            camera = FrameRenderer(look, (160, 120))
            frames = [camera.render(Scene(number / 5, 0.6, intensity)) for number in range(10)]
            files.append(save(tmp_path / f"{seed} {intensity}.mp4", frames))
    levels = [FEEDING.level(each["probabilities"]) for each in classify("audiovisual", *files)]
    assert max(levels[::2]) < FEEDING.bounds[1] < min(levels[1::2])


@pytest.mark.parametrize("model", ["hunger", "audiovisual"])
def test_a_scene_that_is_no_tank_is_called_unfamiliar_in_words(tmp_path, save, frame_of, model):
    tiles = np.kron(np.indices((6, 8)).sum(0) % 2, np.ones((80, 80)))[..., None] * [60, 120, 200]
    files = save(tmp_path / "tiles.png", tiles.astype(np.uint8)), save(tmp_path / "tank.png", frame_of(0.9))
    assert [each["familiar"] for each in classify(model, *files)] == [False, True]
    table = CliRunner().invoke(build_app("classify"), ["classify", model, *map(str, files)]).stdout
    assert table.count("unlike") == 1


def test_unfamiliar_video_is_ranked_by_how_much_it_moves_and_never_surely(tmp_path, save):
    tiles = (np.kron(np.indices((6, 8)).sum(0) % 2, np.ones((20, 20)))[..., None] * [60, 120, 200]).astype(
        "u1"
    )
    files = [
        save(tmp_path / f"{step}.mp4", [np.roll(tiles, step * number, 1) for number in range(10)])
        for step in (0, 1, 2, 4, 8)
    ]
    answers = classify("audiovisual", *files)
    assert not any(each["familiar"] for each in answers)
    assert (np.diff([FEEDING.level(each["probabilities"]) for each in answers]) > 0).all()
    assert max(each["probabilities"]["strong"] for each in answers) < 0.5


def test_a_model_without_a_novelty_test_runs_and_does_not_say(tmp_path, save, frame_of):
    model = onnx.load(shipped("hunger"))
    del model.graph.output[1]
    onnx.save(model, tmp_path / "older.onnx")
    (answer,) = classify("hunger", save(tmp_path / "a.jpg", frame_of(0.9)), "--onnx", tmp_path / "older.onnx")
    assert (answer["label"], answer["familiar"]) == ("strong", None)


def test_one_familiar_reading_among_unfamiliar_ones_does_not_count():
    scene, said = Familiarity(), []
    for familiar in (False, False, True, True, True, False):
        scene.add(familiar)
        said.append(scene.familiar)
    assert said == [False, False, False, False, True, False]


def test_motion_is_the_same_in_any_light_and_a_slow_camera_has_none():
    frames = np.full((20, 72, 96), 50, np.uint8)
    for number, frame in enumerate(frames):
        frame[:30, 2 * number : 2 * number + 8] = 100

    def maps(gain, gap_s):
        history = MotionHistory()
        for number, frame in enumerate(frames):
            history.add(frame * gain, number * gap_s)
        return history.maps()

    assert (maps(1, 0.1)[:, 32:] == STILL).all()
    assert maps(1, 0.1)[:3, :20, 5:20].min() > 2 * STILL
    np.testing.assert_allclose(maps(2, 0.1), maps(1, 0.1), rtol=0.04)
    assert maps(1, 1.0) is None


def test_change_over_edges_tells_a_fishs_speed_whatever_its_contrast():
    def speed_px(step_px, contrast):
        history, across = MotionHistory(), np.arange(64)
        for number in range(10):
            row = 100 + contrast * np.exp(-(((across - 15 - step_px * number) / 4) ** 2))
            history.add(np.tile(row, (64, 1)).round().astype(np.uint8), number / 5)
        change, *_, edges = ((history.maps() - float(STILL)) ** 2).sum(axis=(1, 2)) * FULL_SCALE
        return change / edges

    for step_px in (0.5, 1, 2):
        assert [speed_px(step_px, contrast) for contrast in (-80, 30)] == pytest.approx(
            [step_px] * 2, rel=0.15
        )


def test_a_picture_gives_one_answer_however_it_was_saved(tmp_path, save, frame_of):
    frame = frame_of(0.9)
    forms = {
        "alpha.png": cv2.cvtColor(frame, cv2.COLOR_BGR2BGRA),
        "deep.tif": frame.astype(np.uint16) * 257,
        "LOUD.JPG": frame,
        "big.webp": cv2.resize(frame, (1920, 1080)),
        "clip.mp4": [frame] * 25,
    }
    answers = classify("hunger", *(save(tmp_path / name, content) for name, content in forms.items()))
    assert [each["label"] for each in answers] == ["strong"] * len(forms)


def test_a_sound_gives_one_answer_however_it_was_saved(tmp_path, sound_at):
    samples = sound_at(0.27, rate_hz=48_000).samples
    soundfile.write(tmp_path / "plain.wav", samples, 48_000)
    soundfile.write(tmp_path / "left only.flac", np.stack([samples, 0 * samples], 1), 48_000, "PCM_24")
    soundfile.write(tmp_path / "quiet.wav", samples / 8, 48_000, "FLOAT")
    soundfile.write(tmp_path / "cd.aiff", resample_poly(samples, 147, 160), 44_100)
    soundfile.write(tmp_path / "hydrophone.wav", resample_poly(samples, 16, 3), 256_000)
    soundfile.write(tmp_path / "long.wav", np.tile(samples, 40), 48_000)
    chances = [each["probabilities"]["medium"] for each in classify("audiovisual", *tmp_path.iterdir())]
    assert min(chances) > 0.6
    assert np.ptp(chances) < 0.1


def test_paired_files_get_one_answer_from_both(tmp_path, save, frame_of, sound_at):
    files = save(tmp_path / "a.jpg", frame_of(0.9)), save(tmp_path / "a.wav", sound_at(0.8))
    apart, together = classify("audiovisual", *files), classify("audiovisual", *files, "--pair")
    assert apart[0]["probabilities"] != apart[1]["probabilities"]
    assert together[0]["probabilities"] == together[1]["probabilities"] != apart[1]["probabilities"]


def test_clips_of_one_name_in_two_folders_pair_within_each(tmp_path, save, frame_of, sound_at):
    files = []
    for day, level in ("monday", 0.8), ("tuesday", 0):
        (tmp_path / day).mkdir()
        files.append(save(tmp_path / day / "1.jpg", frame_of(0.6, level)))
        files.append(save(tmp_path / day / "1.wav", sound_at(level)))
    labels = [each["label"] for each in classify("audiovisual", *files, "--pair")]
    assert labels == ["strong", "strong", "none", "none"]


def test_installed_means_the_model_that_the_tank_runs(tmp_path, save, frame_of):
    config = tmp_path / "feedctl.toml"
    tanks = {name: TANK | {"feeder": {"port": name}} for name in ("t1", "t2")}
    config.write_text(f'timezone = "UTC"\nstate_dir = "state"\ntanks = {toml(tanks)}\n')
    model = onnx.load(shipped("hunger"))
    (card,) = model.metadata_props
    card.value = json.dumps(json.loads(card.value) | {"labels": ["few", "some", "many"]})
    install(tmp_path / "state", "hunger", model.SerializeToString(), tank="t1", source="own.onnx")
    words = ["hunger", save(tmp_path / "a.jpg", frame_of(0.9)), "--config", config, "--installed", "--tank"]
    assert [classify(*words, tank)[0]["label"] for tank in tanks] == ["many", "strong"]


def test_a_dark_picture_and_a_silent_sound_are_not_classified(tmp_path, save, frame_of):
    night = frame_of(0.9) // 20
    night[:10, :100] = 255  # the camera's time stamp
    files = save(tmp_path / "night.png", night), save(tmp_path / "muted.wav", Sound(np.zeros(32_000), 16_000))
    assert [(each["label"], each["input"]) for each in classify("audiovisual", *files)] == [
        (None, "dark"),
        (None, "silent"),
    ]


@pytest.mark.parametrize(
    ("model", "name", "content", "words"),
    [
        ("hunger", "a.jpg", b"", "not a picture"),
        ("hunger", "a.mp4", b"text", "not a video"),
        ("hunger", "a.wav", b"RIFF", "takes only pictures"),
        ("hunger", "a.jpg", None, "does not exist"),
        ("audiovisual", "a.wav", b"RIFF", "not a sound file"),
        ("ration", "a.jpg", b"", "hunger or audiovisual"),
    ],
)
def test_a_bad_file_is_named_with_its_cause(tmp_path, model, name, content, words):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(FeedctlError, match=words):
        classify(model, tmp_path / name)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(4000, 200_000), st.floats(0.05, 3), st.floats(0, 1))
def test_any_sound_gives_a_finite_spectrogram_of_one_shape(rate_hz, length_s, gain):
    samples = gain * np.random.default_rng(0).uniform(-1, 1, round(rate_hz * length_s))
    level = log_mel(Sound(samples.astype(np.float32), rate_hz), Hearing())
    assert level.shape == (1, 32, 128)
    assert np.isfinite(level).all()


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.sampled_from([32_000, 44_100, 48_000]), st.lists(st.floats(-1, 3), min_size=1, max_size=5))
def test_a_spectrogram_that_is_kept_up_equals_one_made_afresh(rate_hz, steps_s):
    stream = np.random.default_rng(0).standard_normal(25 * rate_hz, np.float32)
    kept, end = Spectrogram(Hearing()), 8 * rate_hz
    for step_s in (0, *steps_s):
        end += round(step_s * rate_hz)
        sound = Sound(stream[end - 2 * rate_hz : end], rate_hz, end)
        # The oldest column begins just before the piece does, so only the one that was kept has heard all of it.
        gap = (kept(sound) - log_mel(sound, Hearing()))[..., 1:]
        assert np.ptp(gap) < 1e-3

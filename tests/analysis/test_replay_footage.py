"""`feedctl replay` of a phone's video or a sound file."""

import json
import sys

import numpy as np
import pytest

from feedctl.analysis.footage import read_footage
from feedctl.cli import main
from footage_files import Shoal, bursts, write

FEEDS_S, LENGTH_S = (25, 65), 100
FARM = ("--grams", 140, "--seconds", 70)


@pytest.fixture
def replay(monkeypatch, capsys, tmp_path):
    """Its JSON, or else its error."""
    monkeypatch.chdir(tmp_path)

    def run(*args):
        monkeypatch.setattr(sys, "argv", ["feedctl", "replay", "--json", *map(str, args)])
        with pytest.raises(SystemExit) as stopped:
            main()
        return stopped.value.code or json.loads(capsys.readouterr().out)

    return run


def frames(feeds_s=FEEDS_S, pan_px=lambda n: 0, seconds=LENGTH_S):
    shoal = Shoal()
    return (
        shoal.frame(3 if feeds_s[0] <= n / 10 < feeds_s[1] else 1, pan_px=pan_px(n))
        for n in range(10 * seconds)
    )


def meal_sound(band_hz):
    rng, (start_s, end_s) = np.random.default_rng(0), FEEDS_S
    parts = (start_s, 0), (end_s - start_s, 20), (LENGTH_S - end_s, 0)
    return np.concatenate([bursts(seconds, per_s, band_hz, rng) for seconds, per_s in parts])


def assert_found(result):
    (meal,) = result["watched"]
    assert meal["started_s"] == pytest.approx(FEEDS_S[0], abs=2)
    assert 40 <= meal["stop_s"] <= 50
    assert meal["saved_g"] == pytest.approx(140 - 2 * meal["stop_s"])
    for levels in result["levels"].values():
        assert len(levels) == pytest.approx(2 * LENGTH_S, abs=1)
        assert min(levels[54:126]) > max(levels[4:46] + levels[136:-2])


def test_a_video_with_sound_gives_both_levels_the_stop_the_saving_and_a_picture(replay, tmp_path):
    result = replay(
        write(tmp_path / "a: 100%d.MOV", frames(), meal_sound((2000, 6000))), *FARM, "--plot", "a.png"
    )
    assert (list(result["levels"]), result["camera_moved"]) == (["camera", "sound"], False)
    assert_found(result)
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")


def test_hevc_without_sound_is_judged_by_the_picture(replay, tmp_path):
    assert_found(replay(write(tmp_path / "meal.mp4", frames(), codec="libx265"), *FARM))


@pytest.mark.parametrize(("name", "band_hz"), [("a.wav", (150, 450)), ("a.m4a", (2000, 6000))])
def test_a_sound_file_is_heard_in_the_band_that_its_fish_use(replay, tmp_path, name, band_hz):
    result = replay(write(tmp_path / name, sound=meal_sound(band_hz)), *FARM)
    assert list(result["levels"]) == ["sound"]
    assert_found(result)


def test_a_passer_by_is_no_meal(replay, tmp_path):
    assert replay(write(tmp_path / "a.mp4", frames((20, 28), seconds=50)))["watched"] == []


def test_a_camera_that_wanders_is_not_judged_and_says_so(replay, tmp_path):
    result = replay(write(tmp_path / "a.mp4", frames((0, 0), lambda n: max(0, n - 150), seconds=50)))
    assert (result["camera_moved"], result["watched"]) == (True, [])
    assert "camera moved too much" in result["notes"][0]


def test_a_rotated_video_is_shown_upright_and_its_region_is_of_the_upright_picture(tmp_path):
    stored = [
        np.concatenate([frame[:, :48], 0 * frame[:, 48:] + 250], axis=1)
        for frame in frames((0, 9), seconds=2)
    ]
    path = write(tmp_path / "a.mp4", stored, rotation=-90)  # clockwise, so the left half is shown on top
    (_, still), *_ = read_footage(path).stills
    assert still.shape == (96, 64, 3)
    assert still[:40].mean() < 200 < still[56:].min()
    top, bottom = (
        read_footage(path, region).levels["motion"].mean() for region in ((0, 0, 1, 0.4), (0, 0.6, 1, 1))
    )
    assert top > 5 > bottom


def test_a_cut_stream_is_read_as_far_as_it_goes_and_other_files_are_refused(replay, tmp_path):
    whole = {name: write(tmp_path / name, frames(seconds=10)).read_bytes() for name in ("a.ts", "a.mp4")}
    for name, data in whole.items():
        (tmp_path / name).write_bytes(data[: len(data) // 2])
    assert 3 < replay("a.ts")["duration_s"] < 7
    (tmp_path / "empty.wav").touch()
    (tmp_path / "text.mov").write_text("not a video\n" * 100)
    for name in ("a.mp4", "empty.wav", "text.mov"):
        assert f"{name} cannot be read as video or sound" in replay(name)
    assert "does not exist" in replay("none.mp4")
    assert "not in pixels" in replay("a.ts", "--region", 0, 0, 640, 480)

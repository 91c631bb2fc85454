import numpy as np
import pytest
import torch

from feedctl.errors import BadValueError
from feedctl.inference.classifier import Classifier
from feedctl.inference.media import Sound
from feedctl.inference.session import shipped
from feedctl_export.examples import Source
from feedctl_export.media import augment
from feedctl_export.request import Request
from feedctl_export.run import train
from feedctl_export.task import find_task

GREY = np.full((48, 64, 3), 128, np.uint8)


def tone(hz, seed=0, length_s=2):
    time_s = np.arange(length_s * 16_000) / 16_000
    return Sound(
        0.1 * np.sin(2 * np.pi * hz * time_s) + np.random.default_rng(seed).normal(0, 0.01, len(time_s)),
        16_000,
    )


def load(name, path):
    task = find_task(name)
    return task.load(Source(path), task.config(paper=False))


def test_a_folder_a_class_keeps_recordings_together_and_names_what_it_skips(tmp_path, save, capsys):
    for name in ("Strong/monday/1.jpg", "Strong/monday/2.png", "weak/monday/1.jpg", "weak/loose.JPG"):
        save(tmp_path / name, GREY)
    save(tmp_path / "weak/clip.mp4", [GREY] * 30)
    for junk in ("weak/broken.jpg", "weak/._loose.JPG", "weak/Thumbs.db"):
        (tmp_path / junk).write_text("junk")
    examples = load("hunger", tmp_path)
    assert examples.labels == ("weak", "moderate", "strong")
    assert sorted(zip(examples.groups, examples.targets, strict=True)) == [
        *[("monday", 0), ("monday", 2), ("monday", 2)],
        *[("weak/clip", 0)] * 3,
        ("weak/loose", 0),
    ]
    assert [line for line in capsys.readouterr().err.splitlines() if "Skipped" in line] == [
        f"Skipped: {tmp_path}/weak/broken.jpg is damaged or is not a picture. Save it as JPEG or PNG."
    ]


def test_the_av_ffia_layout_pairs_on_date_session_class_and_number(tmp_path, save):
    for place, heard_as, brightness in [
        ("2022_6_13/AM_100", "None", 40),
        ("2022_6_13/PM_100", "middle", 120),
        ("2022_6_14/AM_70", "strong", 200),
    ]:
        save(tmp_path / f"audio_dataset/{place}/{heard_as}/13_audio_1.wav", tone(1000))
        save(
            tmp_path / f"video_dataset/{place}/{heard_as.lower()}/13_video_1.mp4",
            [GREY * 0 + brightness] * 10,
        )
    save(tmp_path / "audio_dataset/2022_6_14/AM_70/strong/13_audio_2.wav", tone(1000))
    examples = load("audiovisual", tmp_path)
    assert examples.labels == ("none", "weak", "medium", "strong")
    assert examples.groups.tolist() == ["2022_6_13"] * 2 + ["2022_6_14"] * 2
    assert examples.inputs["present"].tolist() == [[1, 1], [1, 1], [1, 1], [0, 1]]
    np.testing.assert_allclose(examples.inputs["image"].mean((1, 2, 3)), [40, 120, 200, 0], atol=6)


def test_a_set_that_comes_split_keeps_its_split(tmp_path, save):
    for part in ("train", "val", "test"):
        for label in ("ladybird", "lacewing"):
            save(tmp_path / part / "images" / label / "1.png", GREY)
            save(tmp_path / part / "audio" / label / "1.wav", tone(500))
    examples = load("audiovisual", tmp_path)
    assert sorted(examples.parts) == ["test", "test", "train", "train", "validation", "validation"]
    assert examples.inputs["present"].all()


def test_a_manifests_masks_let_the_background_be_replaced_and_never_the_subject(tmp_path, save):
    mask = GREY * 0
    mask[8:40, 12:52] = 1
    save(tmp_path / "mask.png", mask)
    save(tmp_path / "red.png", GREY * np.uint8([0, 0, 1]))
    save(tmp_path / "blue.png", GREY * np.uint8([1, 0, 0]))
    (tmp_path / "set.csv").write_text(
        "Image;Mask;Label\r\n" + "red.png;mask.png;red\r\nblue.png;mask.png;blue\r\n" * 16
    )
    torch.manual_seed(0)
    reds = augment.pictures(torch.from_numpy(load("hunger", tmp_path / "set.csv").inputs["image"]), True)[0][
        ::2
    ]
    bluer = reds[:, 2] > reds[:, 0]
    assert 0 < bluer[:, 0, 0].sum() < len(reds)
    assert not bluer[:, 32, 32].any()


def test_one_label_is_too_few(tmp_path, save):
    save(tmp_path / "weak/1.png", GREY)
    with pytest.raises(BadValueError, match="two or more"):
        load("hunger", tmp_path)


def test_sounds_alone_train_with_any_labels_into_a_model_that_ignores_pictures(tmp_path, save):
    songs = {"cricket": 4500, "grasshopper": 2000, "Große Zikade": 700}
    for label, hz in songs.items():
        for n in range(6):
            save(tmp_path / "set" / label / f"{n}.flac", tone(hz * (1 + n / 50), n, length_s=4))
    report = train(Request("audiovisual", tmp_path / "run", tmp_path / "set", epochs=6, batch=8))
    model = Classifier.load("audiovisual", tmp_path / "run/audiovisual.onnx")
    assert report.card.scores["int8"]["accuracy"] == 1
    assert (model.sees, model.hears) == (False, True)
    assert all(model(GREY, tone(hz * 1.05, 9)).probabilities[label] > 0.5 for label, hz in songs.items())


def test_a_smaller_network_distils_from_the_shipped_one_on_simulated_tanks(tmp_path):
    teacher = shipped("hunger", ".safetensors")
    report = train(
        Request("hunger", tmp_path, count=12, epochs=1, settings={"side_px": "32"}, teacher=teacher)
    )
    assert report.card.inputs == {"image": (3, 32, 32)}
    assert {"commonest label", "clustering"} <= set(report.card.baselines)
    assert (tmp_path / "report.png").exists()

import cv2
import pytest
import torch
from typer.testing import CliRunner

from feedctl.analysis.media_files import Piece
from feedctl.cli import build_app
from feedctl.inference.session import shipped
from feedctl_export.media.explain import Explainer
from feedctl_export.media.saliency import evidence, steady

MASKED_SHARE = 0.15


@torch.no_grad()
def cost_of_masking(explainer, explanation, name, marks):
    given = explanation.inputs[name]
    blank = steady(given) if name == "sound" else given.flatten(2).median(2).values[..., None, None]
    masked = explanation.inputs | {name: torch.where(marks, blank, given)}
    label = explainer.labels.index(explanation.label)
    return float(
        evidence(explainer.network(**explanation.inputs), label)
        - evidence(explainer.network(**masked), label)
    )


@pytest.mark.parametrize(
    ("model", "name"), [("hunger", "image"), ("audiovisual", "image"), ("audiovisual", "sound")]
)
def test_masking_what_an_explanation_marks_costs_more_than_masking_as_much_elsewhere(
    model, name, frame_of, sound_at
):
    explainer, marked, elsewhere = Explainer(model, shipped(model, ".safetensors")), [], []
    for seed in range(15):
        hunger, intensity = [(0.25, 0.08), (0.6, 0.3), (0.9, 0.8)][seed % 3]
        piece = (
            Piece(frame_of(hunger, intensity, seed), None)
            if name == "image"
            else Piece(None, sound_at(intensity, seed))
        )
        explanation = explainer.explain(piece)
        heat = explanation.maps[name]
        marks = heat > heat.quantile(1 - MASKED_SHARE)
        marked.append(cost_of_masking(explainer, explanation, name, marks))
        # The same shapes, moved, so that only their place differs.
        moves = [(len(heat) * n // 4, heat.shape[1] * (4 - n) // 4) for n in (1, 2, 3)]
        elsewhere.append(
            sum(cost_of_masking(explainer, explanation, name, marks.roll(m, (0, 1))) for m in moves) / 3
        )
    assert sum(marked) > 1.5 * max(0, sum(elsewhere))
    assert sum(a > b for a, b in zip(marked, elsewhere, strict=True)) > len(marked) / 2


def test_explain_draws_the_image_sound_and_fused_maps(tmp_path, save, frame_of, sound_at):
    picture, sound = save(tmp_path / "a.jpg", frame_of(0.9, 0.8)), save(tmp_path / "a.wav", sound_at(0.8))
    widths = []
    for words in (["hunger", picture], ["audiovisual", sound, picture]):
        result = CliRunner().invoke(
            build_app("explain"), ["explain", *map(str, words), "-o", f"{tmp_path}/why.png"]
        )
        assert result.stdout.startswith("strong"), result.exception
        widths.append(cv2.imread(f"{tmp_path}/why.png").shape[1])
    assert widths[1] == 3 * widths[0]


def test_explain_never_writes_over_its_input(tmp_path, save, frame_of):
    picture = str(save(tmp_path / "a.png", frame_of(0.9)))
    result = CliRunner().invoke(build_app("explain"), ["explain", "hunger", picture, "-o", picture])
    assert "one of the inputs" in str(result.exception)

from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.nn import functional as F

from feedctl.errors import BadValueError
from feedctl.inference.motion import MAPS
from feedctl.inference.session import load_model, open_session, run_all, shipped
from feedctl_export.audiovisual import config as mavc
from feedctl_export.audiovisual.losses import contrastive_loss
from feedctl_export.audiovisual.network import MavcXai
from feedctl_export.convert import to_onnx
from feedctl_export.examples import Source
from feedctl_export.fit import prepared
from feedctl_export.hunger import network as deformatt
from feedctl_export.media.attention import DeformableAttention, WindowAttention
from feedctl_export.task import Batch, find_task
from feedctl_export.weights import load_network

FOUR_STAGES = replace(
    deformatt.PAPER, side_px=64, widths=(12,) * 4, depths=(2,) * 4, heads=(6,) * 4, window=4
)


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def av_inputs(config, count):
    image = torch.rand(count, 3, config.side_px, config.side_px)
    motion = {"motion": torch.rand(count, MAPS, config.side_px, config.side_px)} if config.motion else {}
    return {
        "image": image,
        "sound": torch.randn(count, 1, config.bands, config.frames),
        "present": torch.ones(count, 2),
        **motion,
    }


@torch.no_grad()
def test_the_paper_size_of_deformatt_vit_has_the_published_shape():
    network = deformatt.DeformAttViT(deformatt.PAPER, 3).eval()
    assert sum(each.numel() for each in network.backbone.parameters()) == 27_550_138
    assert network.backbone(torch.rand(1, 3, 224, 224)).shape == (1, 7 * 7, 768)


@torch.no_grad()
def test_the_paper_size_of_mavc_xai_has_the_published_shape():
    network, inputs = MavcXai(mavc.PAPER, 15).eval(), av_inputs(mavc.PAPER, 1)
    outputs = network.fuse(network.features(**inputs), inputs["present"])
    assert [each.shape[1:] for each in outputs.features] == [(8 * 8, 512), (8 * 4, 512)]
    assert [layer.out.in_features for layer in network.cross] == [128, 256, 512, 512]
    assert (network.joint.attention.heads, network.projection[-1].out_features) == (8, 256)
    assert network.interpreter(outputs.features).shape == (1, 1, 64, 64)
    assert outputs.logits.shape == (1, 15)


@pytest.mark.parametrize("stages", [(), (4,), (3, 4), (2, 3, 4), (1, 2, 3, 4)])
def test_each_stage_of_the_ablation_can_be_made_deformable(stages):
    network = deformatt.DeformAttViT(replace(FOUR_STAGES, deformable=stages), 3)
    kinds = [type(stage[-1].attention) for stage in network.backbone.stages]
    assert kinds == [DeformableAttention if n in stages else WindowAttention for n in (1, 2, 3, 4)]
    assert network(torch.rand(2, 3, 64, 64)).shape == (2, 3)


def test_a_size_that_the_stages_cannot_halve_is_refused():
    with pytest.raises(BadValueError, match="multiple of 32"):
        deformatt.DeformAttViT(replace(FOUR_STAGES, side_px=100), 3)


@torch.no_grad()
@pytest.mark.parametrize(("count", "groups"), [(4, 2), (1, 1)])
def test_zero_offsets_reduce_deformable_attention_to_plain_attention(count, groups):
    rows, columns, x = 4, 6, torch.randn(2, 4 * 6, 24)
    attention = DeformableAttention(24, count, grid=(rows, columns), groups=groups, kernel=3)
    attention.table.normal_()
    moved = attention(x)
    attention.offset_head[2].weight.zero_()

    places = [(row, column) for row in range(rows) for column in range(columns)]
    bias = torch.stack(
        [
            torch.stack([attention.table[:, r - kr + rows - 1, c - kc + columns - 1] for kr, kc in places], 1)
            for r, c in places
        ],
        1,
    )
    heads = (
        f(x).view(2, 24, count, -1).transpose(1, 2) for f in (attention.query, attention.key, attention.value)
    )
    plain = attention.out(F.scaled_dot_product_attention(*heads, bias).transpose(1, 2).reshape(x.shape))
    torch.testing.assert_close(attention(x), plain, atol=1e-5, rtol=0)
    assert (moved - plain).abs().max() > 0.01


@pytest.mark.parametrize(
    ("shifted", "token", "rows", "columns"),
    [(False, (3, 4), (0, 4), (4, 8)), (True, (3, 4), (2, 6), (2, 6)), (True, (0, 7), (0, 2), (6, 8))],
)
@pytest.mark.parametrize("dense_tokens", [0, 64])
def test_a_token_sees_its_own_window_and_never_round_the_edge(
    monkeypatch, dense_tokens, shifted, token, rows, columns
):
    monkeypatch.setattr("feedctl_export.media.attention.DENSE_TOKENS", dense_tokens)
    x = torch.randn(8, 8, 8, requires_grad=True)
    WindowAttention(8, 2, (8, 8), 4, shifted)(x.view(1, 64, 8)).view_as(x)[token].sum().backward()
    expected = torch.zeros(8, 8, dtype=torch.bool)
    expected[slice(*rows), slice(*columns)] = True
    assert torch.equal(x.grad.abs().sum(-1) > 1e-12, expected)


@torch.no_grad()
@pytest.mark.parametrize(("missing", "present"), [("image", [0.0, 1.0]), ("sound", [1.0, 0.0])])
def test_a_missing_input_has_no_say_in_the_shipped_model(missing, present):
    model, inputs = load_model("audiovisual"), {k: v[0].numpy() for k, v in av_inputs(mavc.EDGE, 1).items()}
    other = inputs | {missing: inputs[missing][..., ::-1].copy()}
    alone = {"present": np.float32(present)}
    np.testing.assert_allclose(model.run(**inputs | alone), model.run(**other | alone), atol=1e-4)
    assert not np.allclose(model.run(**inputs), model.run(**other), atol=1e-4)


@pytest.mark.parametrize("off", ["contrastive_loss", "margin_loss"])
def test_the_contrastive_losses_pull_a_label_together(off):
    config, labels = replace(mavc.EDGE, **{off: 0}), torch.tensor([0, 0, 1, 1])
    together, mixed = torch.eye(2)[labels], torch.eye(2)[[0, 1, 0, 1]]
    assert contrastive_loss(together, labels, config) < contrastive_loss(mixed, labels, config) / 10


@pytest.mark.parametrize("name", ["branch", "contrastive", "margin", "smoothness", "alignment", "gating"])
def test_every_loss_can_be_switched_off(name):
    network = MavcXai(mavc.EDGE, 3).eval()
    batch, task = Batch(av_inputs(mavc.EDGE, 6), torch.arange(6) % 3), find_task("audiovisual")
    network.config = replace(mavc.EDGE, **{f"{name}_loss": 1e4})  # an untrained map is nearly flat
    whole = task.loss(network, batch)
    network.config = replace(mavc.EDGE, **{f"{name}_loss": 0})
    assert task.loss(network, batch) < whole


def test_every_ablation_of_mavc_xai_trains():
    task, batch = find_task("audiovisual"), Batch(av_inputs(mavc.EDGE, 4), torch.arange(4) % 2)
    for config in task.ablations(mavc.EDGE).values():
        network = task.build(config, ("a", "b"))
        task.loss(network, batch).backward()
        assert (network.image.backbone.norm.weight.grad is not None) == ("image" in config.branches)
        assert all(each.grad.isfinite().all() for each in network.parameters() if each.grad is not None)


@torch.no_grad()
@pytest.mark.parametrize("name", ["hunger", "audiovisual"])
def test_onnx_agrees_with_torch(name):
    task = find_task(name)
    network, config, _ = load_network(task, shipped(name, ".safetensors"))
    batch = next(prepared(task, config, task.load(Source(count=5, seed=7), config)))
    expected = network(**batch).softmax(-1)
    rows = [{key: each[row].numpy() for key, each in batch.items()} for row in range(len(expected))]
    exact = open_session(to_onnx(network, {key: each[:1] for key, each in batch.items()}).SerializeToString())
    int8 = load_model(name).session
    gaps = [
        (torch.tensor(np.stack([run_all(s, row)[0] for row in rows])).softmax(-1) - expected).abs()
        for s in (exact, int8)
    ]
    assert gaps[0].max() < 1e-3
    assert gaps[1].mean() < 0.01


@pytest.mark.parametrize("name", ["hunger", "audiovisual"])
def test_a_shipped_model_is_small_loses_under_a_point_to_int8_and_beats_its_baselines(name):
    card = load_model(name).card
    assert shipped(name).stat().st_size <= 2e6
    assert card.simulated
    assert card.scores["int8"]["accuracy"] >= card.scores["float"]["accuracy"] - 0.01
    classical = [
        scores["accuracy"] for title, scores in card.baselines.items() if title != "starting weights"
    ]
    assert card.scores["int8"]["accuracy"] > 0.05 + max(classical)

"""The sizes and switches of MAVC-XAI. Each can be changed with `feedctl train audiovisual --set`."""

from dataclasses import dataclass

from feedctl.inference.media import Hearing
from feedctl_export.media.backbone import Pyramid


@dataclass(frozen=True)
class AudiovisualConfig(Pyramid, Hearing):
    """The defaults are the published network. Both branches have the shape of the one pyramid."""

    side_px: int = 256
    window: int = 8
    frames: int = 256
    bands: int = 128
    window_s: float = 0.032
    branches: tuple[str, ...] = ("image", "sound")
    motion: bool = False  # the image branch also takes a map of what moved during the clip
    decoder_scales: tuple[float, ...] = (2, 2, 0.5, 0.5)  # a 3×3 convolution each, which resizes the grid so
    shared_width: int = 512
    cross_widths: tuple[int, ...] = (128, 256, 512, 512)  # a two-way layer each; none leaves concatenation
    noise_adaptive: bool = True
    encoder_depth: int = 3
    embedding_width: int = 256
    fusion_heads: int = 8
    interpreter_width: int = 128

    # The weights of the losses; 0 switches one off. The paper names these and gives no values.
    branch_loss: float = 0.5
    contrastive_loss: float = 0.1
    margin_loss: float = 0.1
    smoothness_loss: float = 0.05
    alignment_loss: float = 0.05
    gating_loss: float = 0.01
    fallback_loss: float = 2.0  # ours, on scenes without fish
    temperature: float = 0.2
    margin: float = 0.3
    hard_negatives: int = 16

    modality_dropout: float = 0.3  # the share of training examples that lose one input
    augment: bool = True
    flip: bool = True


PAPER = AudiovisualConfig()
EDGE = AudiovisualConfig(
    side_px=64,
    frames=128,
    bands=32,
    window_s=0.02,
    motion=True,
    modality_dropout=0.5,
    stem=(16, 32, 32),
    refined=(2,),
    widths=(32,),
    depths=(2,),
    heads=(1,),
    window=2,
    mlp_ratio=2,
    decoder_scales=(1,),
    shared_width=32,
    cross_widths=(32,),
    encoder_depth=1,
    embedding_width=32,
    fusion_heads=1,
    interpreter_width=8,
)

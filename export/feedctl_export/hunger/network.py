"""DeformAtt-ViT: window attention early, and deformable attention in the stages that the config names."""

from dataclasses import dataclass

from torch import Tensor, nn

from feedctl_export.attention import pool
from feedctl_export.media.backbone import Backbone, Pyramid, standardise
from feedctl_export.media.novelty import Novelty


@dataclass(frozen=True)
class HungerConfig(Pyramid):
    """The defaults are the published network, DAT-T."""

    deformable: tuple[int, ...] = (3, 4)
    side_px: int = 224
    augment: bool = True


PAPER = HungerConfig()
EDGE = HungerConfig(
    side_px=64,
    widths=(32, 32),
    depths=(2, 2),
    heads=(1, 1),
    halving=False,
    window=2,
    mlp_ratio=2,
    stem=(16, 16, 32),
    refined=(2, 3),
    deformable=(2,),
    offset_groups=(1, 1),
    offset_kernels=(5, 3),
)


class DeformAttViT(nn.Module):
    def __init__(self, config: HungerConfig, classes: int) -> None:
        super().__init__()
        self.backbone = Backbone(config, 3, (config.side_px, config.side_px))
        self.head = nn.Linear(config.widths[-1], classes)
        self.novelty = nn.ModuleList([Novelty(config.widths[-1])])

    def forward(self, image: Tensor) -> Tensor:
        """RGB from 0 to 1, [batch, 3, side, side], to logits."""
        return self.answer(image)[0]

    def answer(self, image: Tensor) -> tuple[Tensor, list[Tensor]]:
        """The logits, and the features that `novelty` takes."""
        features = pool(self.backbone(standardise(image)))
        return self.head(features), [features]

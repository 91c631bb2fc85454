"""The papers' augmentations, on whole batches."""

import torch
from torch import Tensor
from torch.nn import functional as F

from feedctl.inference.media import UNIT_DB
from feedctl.inference.motion import STILL

SMALLEST_CROP = 0.85  # a tighter one could cut out the fish that make the label
CROPPED_EVERY, NOISY_EVERY, SMOOTHED_EVERY = 5, 3, 7  # examples of a batch, which is shuffled
NOISE_SNR_DB = (-5.0, 25.0)
_TO_LOG = UNIT_DB / 10 * 2.302585  # from levels to natural logarithms of power


def _uniform(low: float, high: float, *shape: int) -> Tensor:
    return low + (high - low) * torch.rand(shape)


def _some(count: int, share: float) -> Tensor:
    return torch.rand(count, 1, 1, 1) < share


def pictures(
    stored: Tensor, augment: bool, flip: bool = True, motion: Tensor | None = None
) -> tuple[Tensor, Tensor | None]:
    """Stored bytes as RGB, and their motion, from 0 to 1. A fourth channel is a mask that marks the subject."""
    count, own = stored.shape[:2]
    layers = stored if motion is None else torch.cat([stored, motion], 1)
    if augment and flip:
        # Batches are shuffled, so each eighth of one can take one of the square's eight symmetries.
        turned = [part.rot90(n, (2, 3)) for n, part in enumerate(layers.tensor_split(8))]
        layers = torch.cat([part.flip(3) if n // 4 else part for n, part in enumerate(turned)])
    layers = layers.float().div_(255)
    image, mask, motion = layers[:, :3], layers[:, 3:own], None if motion is None else layers[:, own:]
    if not augment:
        return image, motion
    if mask.numel():
        # Another example's surroundings, with its own subject painted out.
        background = torch.lerp(image, image.mean((2, 3), keepdim=True), mask).roll(1, 0)
        image = torch.where(_some(count, 0.5), torch.lerp(background, image, mask), image)
    # Most are left whole, since resampling blurs a picture as no camera does.
    some = slice(1, None, CROPPED_EVERY)
    if cropped := len(image[some]):
        crop = _uniform(SMALLEST_CROP, 1, cropped, 2)
        frame = torch.cat([crop.diag_embed(), ((1 - crop) * _uniform(-1, 1, cropped, 2))[..., None]], 2)
        places = F.affine_grid(frame, list(image[some].shape), False)
        image[some] = F.grid_sample(image[some], places, "bilinear", "border", False)
        if motion is not None:
            motion[some] = F.grid_sample(motion[some], places, "nearest", "border", False)
    contrast = _uniform(0.7, 1.3, count, 1, 1, 1) * _uniform(0.85, 1.15, count, 3, 1, 1)
    return image.mul_(contrast).add_(_uniform(-0.1, 0.1, count, 1, 1, 1)).clamp_(0, 1), motion


def stirred(motion: Tensor, other: Tensor) -> Tensor:
    """More or less of a scene's own motion, with some of another's over it. Its edges, the last map, stay."""
    own, added = ((each - STILL / 255).clamp(min=0).square() for each in (motion, other))
    gains = (2 * torch.rand(2, len(motion), 1, 1, 1, device=motion.device)).square()
    mixed = (gains[0] * own + gains[1] * added / 2).sqrt() + STILL / 255
    return torch.cat([mixed[:, :-1].clamp(max=1), motion[:, -1:]], 1)


def spectrograms(stored: Tensor, augment: bool) -> Tensor:
    """A time shift, a microphone's colouring, added noise and smoothing, on log-mel levels."""
    level = stored.float()
    if not augment:
        return level
    count, _, bands, frames = level.shape
    later = (torch.arange(frames) + torch.randint(frames, (count, 1, 1, 1))) % frames
    level = level.gather(3, later.expand_as(level)) + _blotches(count, bands, frames, 3, 0)
    level[::NOISY_EVERY] = _with_noise(level[::NOISY_EVERY])
    some = level[::SMOOTHED_EVERY]
    some.lerp_(F.avg_pool2d(some, 3, 1, 1, count_include_pad=False), _uniform(0, 0.7, len(some), 1, 1, 1))
    return level - level.mean((2, 3), keepdim=True)


def _with_noise(level: Tensor) -> Tensor:
    count, _, bands, frames = level.shape
    tilt = torch.linspace(0, 1, bands)[:, None] * _uniform(-35, 5, count, 1, 1, 1) / UNIT_DB
    flicker = torch.randn_like(level) * (2.5 / UNIT_DB)
    power, noise = (
        (level * _TO_LOG).exp(),
        ((tilt + _blotches(count, bands, frames, 4, 2) + flicker) * _TO_LOG).exp(),
    )
    # The lowest bands are left out of the ratio, since a pump's hum can outweigh everything of interest.
    ratio = power[:, :, bands // 8 :].mean((2, 3), True) / noise[:, :, bands // 8 :].mean((2, 3), True)
    return (power + noise * ratio * 10 ** (-_uniform(*NOISE_SNR_DB, count, 1, 1, 1) / 10)).log() / _TO_LOG


def _blotches(count: int, bands: int, frames: int, by_band_db: float, by_time_db: float) -> Tensor:
    across = F.interpolate(torch.randn(count, 1, 6), bands, mode="linear")[..., None] * by_band_db
    along = F.interpolate(torch.randn(count, 1, 12), frames, mode="linear")[:, :, None] * by_time_db
    return (across + along) / UNIT_DB

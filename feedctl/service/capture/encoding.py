"""A frame, its motion and a sound as the files that are recorded or shown."""

import io
import math

import numpy as np
from PIL import Image

from feedctl.inference.media import Hearing, Pixels, Sound, log_mel
from feedctl.inference.motion import Maps

THUMBNAIL_PX = 320
LEVEL_STEPS = 64  # a spectrogram is rounded to a third of a decibel, which halves it in a zip
MOTION_STEP = 4  # motion maps are rounded to so many of their 255 levels, which is less than their noise


def clip_files(
    frame: Pixels | None, sound: Sound | None, motion: Maps | None, side_px: int, audio: bool
) -> dict[str, bytes]:
    """Returns a clip's files by suffix. The frame is resized to a square, as the models' inputs are."""
    files = {}
    if frame is not None:
        files[".jpg"] = _jpeg(frame, side_px, side_px, quality=92)
    if frame is not None and motion is not None:  # one map above the other
        rounded = (
            np.minimum(np.concatenate(motion), 255 - MOTION_STEP // 2) + MOTION_STEP // 2
        ) // MOTION_STEP
        Image.fromarray(rounded * MOTION_STEP).save(file := io.BytesIO(), "PNG", compress_level=3)
        files[".png"] = file.getvalue()
    if sound is not None:
        file = io.BytesIO()
        if audio:
            import soundfile

            soundfile.write(file, sound.samples.clip(-1, 1), sound.rate_hz, "PCM_24", format="FLAC")
        else:
            level = np.round(log_mel(sound, Hearing()) * LEVEL_STEPS) / LEVEL_STEPS
            np.save(file, level.astype(np.float16), allow_pickle=False)
        files[".flac" if audio else ".npy"] = file.getvalue()
    return files


def thumbnail(frame: Pixels, longest_px: int = THUMBNAIL_PX) -> bytes:
    height, width, _ = frame.shape
    scale = min(1.0, longest_px / max(height, width))
    return _jpeg(frame, math.ceil(scale * width), math.ceil(scale * height), quality=70)


def _jpeg(frame: Pixels, width: int, height: int, quality: int) -> bytes:
    file = io.BytesIO()
    rows, columns, _ = frame.shape
    picture = Image.frombuffer("RGB", (columns, rows), np.ascontiguousarray(frame), "raw", "BGR", 0, 1)
    picture.resize((width, height), Image.Resampling.NEAREST).save(file, "JPEG", quality=quality)
    return file.getvalue()

"""Reads pictures, video clips and sound files, for training and for `classify`."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

import av
import numpy as np
import soundfile
from PIL import Image, ImageOps

from feedctl.devices.media import Scaler, open_file
from feedctl.errors import BadValueError, FeedctlError
from feedctl.inference.media import RATES_HZ, Pixels, Sound, is_dark, is_silent

MAX_PICTURE_MB = 200
MAX_PIECES = 30  # of a long recording, evenly spread
SHORTEST_SOUND_S = 0.05


class Medium(StrEnum):
    PICTURE = "picture"
    VIDEO = "video"
    SOUND = "sound"


_SUFFIXES = {
    Medium.PICTURE: ".jpg .jpeg .jfif .png .bmp .webp .tif .tiff .gif .avif .pgm .ppm",
    Medium.VIDEO: ".mp4 .m4v .mov .avi .mkv .webm .mpg .mpeg .ts .flv .wmv .mjpeg .mjpg"
    " .3gp .mts .m2ts .h264 .h265 .hevc",
    Medium.SOUND: ".wav .flac .ogg .oga .opus .mp3 .aif .aiff .au .caf .w64 .m4a .aac .amr .wma",
}
_MEDIA = {suffix: medium for medium, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}


@dataclass(frozen=True)
class Piece:
    """A frame, the sound that led up to it, or both."""

    frame: Pixels | None
    sound: Sound | None

    def usable(self) -> "Piece":
        """Without a dark frame or a silent sound."""
        return Piece(
            None if self.frame is None or is_dark(self.frame) else self.frame,
            None if self.sound is None or is_silent(self.sound) else self.sound,
        )


def medium_of(path: Path) -> Medium | None:
    return _MEDIA.get(path.suffix.lower())


def image_and_sound(files: Sequence[Path]) -> tuple[Path | None, Path | None]:
    sounds = {file for file in files if medium_of(file) is Medium.SOUND}
    images = set(files) - sounds
    if len(images) > 1 or len(sounds) > 1:
        raise BadValueError(f"{', '.join(map(str, files[:4]))}: one picture or clip goes with one sound.")
    return next(iter(images), None), next(iter(sounds), None)


def read_pieces(image: Path | None, sound: Path | None, clip_s: float) -> Iterator[Piece]:
    """Cuts recordings into pieces of `clip_s`. A video and a sound file are taken to start together."""
    for path in filter(None, (image, sound)):
        if not path.is_file():
            raise FeedctlError(
                f"{path} {'is a folder: name the files in it' if path.is_dir() else 'does not exist'}."
            )
    sounds = dict(_read_sounds(sound, clip_s)) if sound else {}
    if image and medium_of(image) is Medium.VIDEO:
        for end_s, frame in _read_frames(image, list(sounds), clip_s):
            yield Piece(frame, sounds.get(end_s))
    else:
        picture = read_picture(image) if image else None
        yield from [Piece(picture, each) for each in sounds.values()] or [Piece(picture, None)]


def read_picture(path: Path) -> Pixels:
    """BGR, upright, with 8 bits a channel."""
    if path.stat().st_size > MAX_PICTURE_MB * 1e6:
        raise FeedctlError(f"{path} is over {MAX_PICTURE_MB} MB, too large for a picture.")
    try:
        with Image.open(path) as file:
            picture = ImageOps.exif_transpose(file)
        if picture.mode.startswith("I"):  # grey with 16 bits, which Pillow would clip and not scale
            picture = Image.fromarray((np.asarray(picture) >> 8).astype(np.uint8))
        return np.ascontiguousarray(np.asarray(picture.convert("RGB"))[..., ::-1])
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise FeedctlError(f"{path} is damaged or is not a picture. Save it as JPEG or PNG.") from error


def _ends_s(length_s: float, clip_s: float) -> list[float]:
    count = min(max(round(length_s / clip_s), 1), MAX_PIECES)
    return [float(end_s) for end_s in np.linspace(min(clip_s, length_s), length_s, count)]


def _read_sounds(path: Path, clip_s: float) -> Iterator[tuple[float, Sound]]:
    try:
        with path.open("rb") as stream, soundfile.SoundFile(stream) as file:
            rate_hz = file.samplerate
            if not RATES_HZ[0] <= rate_hz <= RATES_HZ[1]:
                raise FeedctlError(
                    f"{path} is sampled at {rate_hz} Hz. Use {RATES_HZ[0]} to {RATES_HZ[1]} Hz."
                )
            if file.frames < SHORTEST_SOUND_S * rate_hz:
                raise FeedctlError(f"{path} holds under {SHORTEST_SOUND_S} s of sound.")
            for end_s in _ends_s(file.frames / rate_hz, clip_s):
                file.seek(max(0, round((end_s - clip_s) * rate_hz)))
                samples = file.read(round(clip_s * rate_hz), "float32", always_2d=True).mean(axis=1)
                if not len(samples) or not np.abs(samples).max() < 1e10:
                    raise FeedctlError(f"{path} is cut short or holds values that are not sound.")
                yield end_s, Sound(samples, rate_hz)
    except soundfile.SoundFileError as error:
        raise FeedctlError(f"{path} is damaged or is not a sound file. Save it as WAV or FLAC.") from error


def _read_frames(path: Path, ends_s: list[float], clip_s: float) -> Iterator[tuple[float, Pixels]]:
    found, scaler = False, Scaler()
    with suppress(av.FFmpegError), open_file(path) as file:
        length_s, start_s = ((each or 0) / av.time_base for each in (file.duration, file.start_time))
        for end_s in (ends_s or _ends_s(length_s, clip_s)) if file.streams.video else ():
            if found and end_s > length_s + clip_s / 2:
                break
            # A little before the end, since containers overstate their length.
            wanted_s, frame = start_s + max(0.0, min(end_s, length_s) - clip_s / 8), None
            if length_s:
                file.seek(round(wanted_s * av.time_base))
            for frame in file.decode(video=0):
                if frame.time is None or frame.time >= wanted_s:
                    break
            if frame is not None:
                found = True
                yield end_s, scaler.bgr(frame)
    if not found:
        raise FeedctlError(f"{path} is damaged or is not a video. Save it as MP4.")

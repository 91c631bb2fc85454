"""Reads pictures, video clips and sound files, for training and for `classify`."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path

import av
import numpy as np
import soundfile
from PIL import Image, ImageOps

from feedctl.devices.media import Scaler, open_file
from feedctl.errors import BadValueError, FeedctlError
from feedctl.inference.media import RATES_HZ, Pixels, Sound, is_dark, is_silent
from feedctl.inference.motion import MAPS, SIDE_PX, SPAN_S, Maps, MotionHistory

MAX_PICTURE_MB = 200
MAX_PIECES = 30  # of a long recording, evenly spread
END_MARGIN_S = 0.1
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
    """A frame, the sound that led up to it, or both. A video's frame has the motion that led up to it."""

    frame: Pixels | None
    sound: Sound | None
    motion: Maps | None = None

    def usable(self) -> "Piece":
        """Without a dark frame or a silent sound."""
        sound = None if self.sound is None or is_silent(self.sound) else self.sound
        return Piece(None, sound) if self.frame is None or is_dark(self.frame) else replace(self, sound=sound)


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
        for end_s, frame, motion in _read_frames(image, list(sounds), clip_s):
            yield Piece(frame, sounds.get(end_s), motion)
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


def read_motion(path: Path) -> Maps:
    """As the daemon records it: a grey picture of one map above the other."""
    if (picture := read_picture(path)).shape[:2] != (MAPS * SIDE_PX, SIDE_PX):
        raise FeedctlError(f"{path} is not a recorded motion map.")
    return picture[..., 0].reshape(MAPS, SIDE_PX, SIDE_PX)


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


def _read_frames(
    path: Path, ends_s: list[float], clip_s: float
) -> Iterator[tuple[float, Pixels, Maps | None]]:
    found, scaler, for_motion = False, Scaler(), Scaler()
    with suppress(av.FFmpegError), open_file(path) as file:
        length_s, start_s = ((each or 0) / av.time_base for each in (file.duration, file.start_time))
        for end_s in (ends_s or _ends_s(length_s, clip_s)) if file.streams.video else ():
            if found and end_s > length_s + clip_s / 2:
                break
            # The frame is a little before the end, since containers overstate their length.
            wanted_s, history, frame = max(0.0, min(end_s, length_s) - END_MARGIN_S), MotionHistory(), None
            if length_s:
                file.seek(round((start_s + max(0.0, wanted_s - SPAN_S)) * av.time_base))
            gap_s = 1 / float(file.streams.video[0].guessed_rate or 25)
            with suppress(av.InvalidDataError):  # a recording that was cut off has frames up to there
                for number, frame in enumerate(file.decode(video=0)):
                    # A bare H.264 stream has no time stamps and no length, so its first moments stand for it.
                    time_s = number * gap_s if frame.pts is None else frame.time - start_s
                    if time_s >= wanted_s - SPAN_S and history.wants(time_s):
                        history.add(Scaler.upright(for_motion.grey(frame), frame), time_s)
                    if time_s >= (wanted_s if length_s else SPAN_S):
                        break
            if frame is not None:
                found = True
                yield end_s, scaler.bgr(frame), history.maps()
    if not found:
        raise FeedctlError(f"{path} is damaged or is not a video. Save it as MP4.")

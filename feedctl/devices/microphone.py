"""The last seconds of a microphone or a hydrophone, of a camera's sound, or of a sound file or pipe."""

import math
import re
import time
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from queue import SimpleQueue

import numpy as np

from feedctl.devices.stream import SILENCE_S, InputState, Stream
from feedctl.errors import FeedctlError
from feedctl.inference.media import RATES_HZ, Sound, is_silent
from feedctl.inference.session import Floats

BLOCK_S = 0.1
LAG_S = 1.0  # how far back a clip can end, to meet its frame
ALSA = Path("/proc/asound")


def card_named(name: str) -> int | None:
    """The number of the one sound card that can record and has this number, name or USB socket.

    ALSA is asked, because PortAudio has numbers of its own and leaves out the cards that are in use.
    """
    if name.isdecimal():
        return int(name)
    wanted = name.lower() + "," * bool(re.fullmatch(r"usb-\S*\d", name))  # socket 1.2 is not socket 1.2.1
    found = {card: words for card, words in _cards().items() if wanted in words.lower()}
    if len(found) > 1:
        places = ", ".join(_place(*each) for each in found.items())
        raise FeedctlError(f"matches {len(found)} sound cards; name one of {places}")
    return next(map(int, found), None)


def recording_cards() -> list[str]:
    """A name for each, that holds across restarts where the card is on USB."""
    return [_place(*each) for each in _cards().items()]


def _cards() -> dict[str, str]:
    """What ALSA says of each card that can record, by its number."""
    if not (ALSA / "pcm").exists():
        return {}
    cards = dict(re.findall(r"^ ?(\d+) (\[.*\n.*)", (ALSA / "cards").read_text("utf-8", "replace"), re.M))
    inputs = re.findall(r"^0?(\d+)-\d+:(.*): capture", (ALSA / "pcm").read_text("utf-8", "replace"), re.M)
    return {
        card: cards.get(card, "") + "".join(x for n, x in inputs if n == card) for card, _ in sorted(inputs)
    }


def _place(card: str, words: str) -> str:
    return str((re.findall(r" at (usb-[^,]+),", words) or [card])[0])


class Microphone(Stream):
    def __init__(self, source: str, clip_s: float, camera: SimpleQueue[Sound | str] | None = None) -> None:
        """`source` is a path, "default", or a sound card's USB socket, number or part of its name.

        With `camera`, the sound comes from that camera's stream, and `source` is its address.
        """
        super().__init__(source)
        self._camera = camera
        self._clip_blocks = math.ceil(clip_s / BLOCK_S)
        # Each with its time, and the number of samples up to its end.
        self._blocks: deque[tuple[float, int, Floats]] = deque(
            maxlen=self._clip_blocks + round(LAG_S / BLOCK_S)
        )
        self._rate_hz = 0

    def listen(self, until_s: float = math.inf) -> tuple[InputState, Sound | None]:
        """The clip whose end is nearest to `until_s` on the monotonic clock."""
        if self.fault:
            return InputState.LOST, None
        blocks = self._blocks.copy()
        if len(blocks) < self._clip_blocks:
            return InputState.STARTING, None
        while len(blocks) > self._clip_blocks and blocks[-1][0] > until_s + BLOCK_S / 2:
            blocks.pop()
        samples = np.concatenate([block for *_, block in blocks][-self._clip_blocks :])
        sound = Sound(samples, self._rate_hz, end=blocks[-1][1])
        return (InputState.SILENT, None) if is_silent(sound) else (InputState.OK, sound)

    def _read(self) -> None:
        own = self._from_path if "/" in self.source else self._from_card
        for block in self._from_camera(self._camera) if self._camera else own():
            end = len(block) + (self._blocks[-1][1] if self._blocks else 0)
            self._blocks.append((time.monotonic(), end, np.nan_to_num(block.mean(axis=1)).clip(-1, 1)))
            self._expect_within(SILENCE_S)
        raise FeedctlError("stopped sending sound")

    def _block_length(self, rate_hz: float) -> int:
        if not RATES_HZ[0] <= rate_hz <= RATES_HZ[1]:
            raise FeedctlError(f"is sampled at {rate_hz:g} Hz; use {RATES_HZ[0]} to {RATES_HZ[1]} Hz")
        self._rate_hz = round(rate_hz)
        return math.ceil(BLOCK_S * rate_hz)

    def _from_camera(self, sounds: SimpleQueue[Sound | str]) -> Iterator[Floats]:
        samples = np.zeros(0, np.float32)
        while isinstance(sound := sounds.get(), Sound):
            samples, length = np.concatenate([samples, sound.samples]), self._block_length(sound.rate_hz)
            while len(samples) >= length:
                yield samples[:length, None]
                samples = samples[length:]
        raise FeedctlError(sound)

    def _from_card(self) -> Iterator[Floats]:
        try:
            import sounddevice
        except OSError as error:
            raise FeedctlError("needs PortAudio: run `apt install libportaudio2`") from error
        device = None if self.source == "default" else self.source
        if device and (card := card_named(device)) is not None:
            inputs = [one["name"] for one in sounddevice.query_devices() if one["max_input_channels"]]
            if not (device := next((name for name in inputs if f"(hw:{card}," in name), None)):
                raise FeedctlError("is missing or in use; `arecord -l` lists the sound cards")
        try:
            with sounddevice.InputStream(
                device=device, channels=1, dtype="float32", latency="high"
            ) as stream:
                length = self._block_length(stream.samplerate)
                while True:
                    yield stream.read(length)[0]
        except (sounddevice.PortAudioError, ValueError) as error:
            raise FeedctlError(f"cannot be read ({error}); `arecord -l` lists the sound cards") from error

    def _from_path(self) -> Iterator[Floats]:
        """Reads a pipe at its writer's pace, or plays a file in a loop."""
        import soundfile

        if not Path(self.source).exists():
            raise FeedctlError("does not exist")
        try:
            # By descriptor: soundfile holds a lock while it opens a path, and a pipe may have no writer yet.
            with (
                Path(self.source).open("rb") as stream,
                soundfile.SoundFile(stream.fileno(), closefd=False) as file,
            ):
                length, looped = self._block_length(file.samplerate), Path(self.source).is_file()
                while True:
                    block = file.read(length, "float32", always_2d=True)
                    if len(block) == length:
                        yield block
                        time.sleep(BLOCK_S * looped)
                    elif looped and file.tell() >= length:
                        file.seek(0)
                    else:
                        return
        except soundfile.SoundFileError as error:
            raise FeedctlError("does not give WAV or FLAC sound") from error

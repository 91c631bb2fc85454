"""The questions of `feedctl init` about a tank's camera and microphone."""

import json
from collections.abc import Callable
from pathlib import Path

from feedctl.cli.prompts import optional_question, say
from feedctl.devices.microphone import recording_cards

CAMERAS = Path("/dev/v4l/by-path")
CAMERA = """
[tanks.{name}.camera]
source = {source}
# region = [0.1, 0.0, 0.9, 1.0]  # the tank's part of the picture; no picture is recorded without it
"""
MICROPHONE = """
[tanks.{name}.microphone]
device = {device}
"""


class MediaQuestions:
    """Each device is offered until a tank takes it. A script whose answers have ended takes none."""

    def __init__(self) -> None:
        # udev names a camera twice, and its second node gives only metadata.
        paths = {
            path.resolve(): str(path) for path in sorted(CAMERAS.glob("*usb*-video-index0"), reverse=True)
        }
        self._cameras = {str(n): path for n, path in enumerate(sorted(paths.values()), 1)}
        self._cards = {str(n): card for n, card in enumerate(recording_cards(), 1)}

    def sections(self, name: str) -> str:
        """For the tank of that name, as it is written in TOML."""
        say(f"\nA camera or a microphone can run the meals of {name}, with a float or without one.")
        camera = _ask("Its camera: a number above, an rtsp:// or http:// address", self._cameras, _address)
        text = CAMERA.format(name=name, source=json.dumps(camera, ensure_ascii=False)) if camera else ""
        cards = self._cards | ({"camera": "the camera's own"} if "://" in camera else {})
        card = _ask("Its microphone: one of those above", cards, _unknown) if cards else ""
        self._cards = {key: each for key, each in self._cards.items() if each != card}
        if card == "the camera's own":
            return f"{text}sound = true\n"
        return text + (
            MICROPHONE.format(name=name, device=json.dumps(card, ensure_ascii=False)) if card else ""
        )


def _ask(words: str, choices: dict[str, str], other: Callable[[str], str]) -> str:
    def parse(text: str) -> str:
        return "" if text.lower() == "none" else choices.pop(text.lower(), "") or other(text)

    for key, choice in choices.items():
        say(f"  {key}: {choice}")
    return optional_question(f"{words}, or none", parse, "none")


def _address(text: str) -> str:
    return text if "://" in text and text.isprintable() else _unknown(text)


def _unknown(_: str) -> str:
    raise ValueError("That is not one of the choices.")

"""The capture process. Its standard input is a socket to the daemon, and it ends when that closes."""

import math
import os
import socket
import time
from queue import SimpleQueue

from feedctl.config.capture import WHOLE_FRAME
from feedctl.control.activity.bursts import burst_levels
from feedctl.control.activity.channels import Levels
from feedctl.control.signal import INTERVAL_S
from feedctl.devices.camera import LONGEST_PX, Camera
from feedctl.devices.microphone import Microphone
from feedctl.devices.stream import InputState
from feedctl.errors import FeedctlError
from feedctl.inference.classifier import Classifier
from feedctl.inference.media import Hearing, Sound
from feedctl.service.capture.encoding import clip_files, thumbnail
from feedctl.service.capture.protocol import Question, Reading, Setup

NICENESS = 10  # control comes first, also when several of these processes share its core


class Capture:
    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._models: dict[str, Classifier] = {}
        self._unloaded: dict[str, str] = {}
        hearing = Hearing()
        # Audiovisual goes first, because a meal may be running on it.
        for name, path in (("audiovisual", setup.audiovisual_model), ("hunger", setup.hunger_model)):
            try:
                if setup.camera or name != "hunger":
                    model = Classifier.load(name, path)
                    model(None)  # the first run allocates, and would be late
                    self._models[name], hearing = model, model.hearing or hearing
            except FeedctlError as error:
                self._unloaded[name] = str(error)
        track = SimpleQueue[Sound | str]() if setup.camera_sound else None
        self._camera = Camera(setup.camera, setup.region or WHOLE_FRAME, track) if setup.camera else None
        self._microphone = Microphone(setup.hears, hearing.clip_s, track) if setup.hears else None
        self._devices = {"camera": self._camera, "microphone": self._microphone}
        for device in filter(None, self._devices.values()):
            device.start()

    def answer(self, question: Question) -> Reading:
        camera, frame = self._camera.look() if self._camera else (InputState.ABSENT, None)
        pixels = frame.pixels if frame and camera is InputState.OK else None
        whole = self._camera.whole_picture() if self._camera and question.whole else None
        until_s = frame.taken_s if frame else math.inf
        microphone, sound = (
            self._microphone.listen(until_s) if self._microphone else (InputState.ABSENT, None)
        )
        faults = {name: fault for name, device in self._devices.items() if device and (fault := device.fault)}
        motion = self._camera.levels() if self._camera else {}
        levels = {**(motion if pixels is not None else {}), **self._bursts()}

        maps = self._camera.motion.maps() if self._camera and pixels is not None else None
        familiar: dict[str, bool] = {}
        probabilities, model_ms, late = {}, {}, 0
        for name, model in self._models.items():
            if not model.takes(pixels, sound):
                continue
            started_s = time.perf_counter()
            try:
                answer = model(pixels, sound, maps)
            except FeedctlError as error:
                faults[name] = str(error)
                continue
            model_ms[name] = 1000 * (time.perf_counter() - started_s)
            if sum(model_ms.values()) > self._setup.budget_ms:
                late += 1
            else:
                probabilities[name] = answer.probabilities
                familiar |= {} if answer.familiar is None else {name: answer.familiar}
        if self._camera and question.then_rest and frame and microphone is not InputState.STARTING:
            self._camera.rest()
        side_px, audio = self._setup.clip_px, self._setup.clip_audio
        recorded = pixels if self._setup.region else None  # the whole picture may have people in it
        return Reading(
            camera=camera,
            microphone=microphone,
            levels=levels,
            faults=faults | self._unloaded,
            probabilities=probabilities,
            familiar=familiar,
            model_ms=model_ms,
            late=late,
            jpeg=thumbnail(frame.pixels) if frame else None,
            whole_jpeg=None if whole is None else thumbnail(whole, LONGEST_PX),
            clip=clip_files(recorded, sound, maps, side_px, audio) if question.clip else {},
            age_s=max(0.0, time.monotonic() - until_s),
        )

    def _bursts(self) -> Levels:
        """Of the newest sound, which a slow camera's frame must not hold back."""
        if not (self._microphone and (sound := self._microphone.listen()[1])):
            return {}
        return burst_levels(sound.samples[-round(INTERVAL_S * sound.rate_hz) :], sound.rate_hz)


def main() -> None:
    os.nice(NICENESS)
    daemon = socket.socket(fileno=0)
    lines = daemon.makefile("rb")
    capture = Capture(Setup.model_validate_json(lines.readline()))
    for line in lines:
        daemon.sendall(capture.answer(Question.model_validate_json(line)).model_dump_json().encode() + b"\n")


if __name__ == "__main__":
    try:
        main()
    finally:
        os._exit(0)  # a tidy exit would wait for a device that hangs

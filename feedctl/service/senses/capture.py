"""The capture process. Its standard input is a socket to the daemon, and it ends when that closes."""

import io
import math
import os
import socket
import time
from typing import Any

import cv2
import numpy as np

from feedctl.devices.camera import Camera, Frame
from feedctl.devices.microphone import Microphone
from feedctl.devices.stream import InputState
from feedctl.errors import FeedctlError
from feedctl.inference.classifier import Classifier
from feedctl.inference.media import Hearing, Pixels
from feedctl.service.senses.messages import Question, Reading, Setup

THUMBNAIL_PX = 320
NICENESS = 5  # control comes first


class Capture:
    def __init__(self, setup: Setup) -> None:
        self._budget_ms = setup.budget_ms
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
        self._camera = Camera(setup.camera, setup.region) if setup.camera else None
        self._microphone = Microphone(setup.microphone, hearing.clip_s) if setup.microphone else None
        self._devices = {"camera": self._camera, "microphone": self._microphone}
        for device in filter(None, self._devices.values()):
            device.start()

    def answer(self, question: Question) -> Reading:
        camera, frame = self._camera.look() if self._camera else (InputState.ABSENT, None)
        pixels = frame.pixels if frame and camera is InputState.OK else None
        until_s = frame.taken_s if frame else math.inf
        microphone, sound = (
            self._microphone.listen(until_s) if self._microphone else (InputState.ABSENT, None)
        )
        faults = {name: fault for name, device in self._devices.items() if device and (fault := device.fault)}

        probabilities, model_ms, late = {}, {}, 0
        kept: dict[str, Any] = {}
        for name, model in self._models.items():
            if not model.takes(pixels, sound):
                continue
            started_s = time.perf_counter()
            inputs = model.prepare(pixels, sound)
            try:
                answer = model.probabilities(inputs)
            except FeedctlError as error:
                faults[name] = str(error)
                continue
            model_ms[name] = 1000 * (time.perf_counter() - started_s)
            kept |= {f"{name}.{key}": each for key, each in inputs.items()}
            if sum(model_ms.values()) > self._budget_ms:
                late += 1
            else:
                probabilities[name] = answer
        if self._camera and question.then_rest and frame and microphone is not InputState.STARTING:
            self._camera.rest()
        return Reading(
            camera=camera,
            microphone=microphone,
            faults=faults | self._unloaded,
            probabilities=probabilities,
            model_ms=model_ms,
            late=late,
            jpeg=_thumbnail(frame) if frame else None,
            inputs_npz=_packed(kept) if question.keep_inputs and kept else None,
        )


def _thumbnail(frame: Frame) -> bytes:
    height, width, _ = frame.pixels.shape
    scale = min(1.0, THUMBNAIL_PX / max(height, width))
    small: Pixels = np.asarray(
        cv2.resize(frame.pixels, (math.ceil(scale * width), math.ceil(scale * height)))
    )
    return cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, 70])[1].tobytes()


def _packed(arrays: dict[str, Any]) -> bytes:
    file = io.BytesIO()
    np.savez(file, allow_pickle=False, **arrays)
    return file.getvalue()


def main() -> None:
    os.nice(NICENESS)
    cv2.setNumThreads(1)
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

"""A video or a sound file of a meal that the farm gave: where feeding could have stopped, and its picture."""

import textwrap
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from feedctl.analysis.footage import Footage
from feedctl.analysis.replay import observed_decisions
from feedctl.control.activity.channels import BANDS_HZ, Channel, Source
from feedctl.control.activity.observe import ChannelsObserver
from feedctl.control.policy.base import Decision, Step
from feedctl.control.policy.observe import ObservedMeal
from feedctl.control.signal import INTERVAL_S

SHAKE_PX = 0.4  # in an interval, of a picture 96 px long: a shift that moves it as much as fish at rest do
SHAKE_INTERVALS = 9  # the camera counts as moving where most of so many in a row have that shift
MOST_SHAKEN = 0.25  # of a video; past this it is not judged
SHORTEST_S = 20.0  # of a file that can show both rest and a meal
STILLS = 5
_SMOOTH_INTERVALS = 10


@dataclass(frozen=True)
class FootageReplay:
    levels: dict[Source, NDArray[np.float64]]  # a gap in the file is bridged
    band: Channel | None  # of the sound's level
    camera_moved: bool  # too much to judge by the picture
    decisions: list[Decision]
    watched: list[ObservedMeal]
    verdict: str
    notes: list[str]


def replay_footage(footage: Footage, meal_g: float | None, rate_g_s: float | None) -> FootageReplay:
    bands = [each for each in BANDS_HZ if each in footage.levels]
    band = max(bands, key=lambda each: _contrast(footage.levels[each]), default=None)
    shown = {Source.CAMERA: Channel.MOTION, Source.SOUND: band}
    levels = {
        source: _bridged(footage.levels[each]) for source, each in shown.items() if each in footage.levels
    }

    shaken = _running_mean(footage.shift_px > SHAKE_PX, SHAKE_INTERVALS) >= 0.5
    camera_moved = bool(shaken.mean() > MOST_SHAKEN)
    judged = {band: footage.levels[band]} if band else {}
    for channel in () if camera_moved else (Channel.MOTION, Channel.SPLASH):
        if channel in footage.levels:
            judged[channel] = np.where(shaken, np.nan, footage.levels[channel])
    watched = _observe(judged, meal_g, rate_g_s)

    moved = "The camera moved too much to judge by the picture. Prop it up or clamp it, and film again."
    if watched:
        verdict = " ".join(meal.words for meal in watched)
    elif footage.duration_s < SHORTEST_S:
        verdict = (
            "No feeding was noticed: the file is too short. Record from a minute before a meal to one after."
        )
    else:
        verdict = (
            "No feeding was noticed: activity never stood clearly over its resting level."
            if judged
            else "No feeding could be judged."
        )
    notes = {
        moved: camera_moved,
        f"The camera moved for {shaken.sum() * INTERVAL_S:.0f} s, which were left out.": shaken.any()
        and not camera_moved,
        "Part of the file is damaged, and was left out.": footage.damaged,
    }
    applying = [note for note, applies in notes.items() if applies]
    return FootageReplay(levels, band, camera_moved, observed_decisions(watched), watched, verdict, applying)


def _observe(
    levels: dict[Channel, NDArray[np.float64]], meal_g: float | None, rate_g_s: float | None
) -> list[ObservedMeal]:
    observer = ChannelsObserver(levels, meal_g, rate_g_s)
    for channel, each in observer.observers.items():
        each.set_baseline(_resting_level(levels[channel]))
    seen = [
        observer.update({channel: x for channel, x in zip(levels, row, strict=True) if not np.isnan(x)})
        for row in zip(*(each.tolist() for each in levels.values()), strict=True)
    ]
    return [meal for _, meal in filter(None, [*seen, observer.finish()])]


def _resting_level(levels: NDArray[np.float64]) -> float:
    """The median of the quieter of two classes, split by Otsu's method, since a file may begin in mid-meal."""
    heard = levels[~np.isnan(levels)]
    if len(heard) < 2:
        return float(heard.sum())
    ranked = np.sort(_running_mean(heard, _SMOOTH_INTERVALS))
    sums, counts = np.cumsum(np.sqrt(ranked) - np.sqrt(ranked).mean())[:-1], np.arange(1, len(ranked))
    split = np.argmax(sums**2 / (counts * counts[::-1]))
    return float(np.median(ranked[: split + 1]))


def _bridged(levels: NDArray[np.float64]) -> NDArray[np.float64]:
    heard = np.flatnonzero(~np.isnan(levels))
    return np.interp(np.arange(len(levels)), heard, levels[heard])


def _running_mean(values: NDArray[np.generic], count: int) -> NDArray[np.float64]:
    padded = np.pad(values.astype(float), (count // 2, (count - 1) // 2), "reflect")
    return np.convolve(padded, np.ones(count) / count, "valid")


def _contrast(levels: NDArray[np.float64]) -> float:
    """How far the busiest 10 s stand over the quietest. A faint band's ratio is damped by 16-bit rounding."""
    smooth = _running_mean(np.log(_bridged(levels) + 0.01), 2 * _SMOOTH_INTERVALS)
    return float(np.ptp(smooth))


def draw_footage(footage: Footage, replay: FootageReplay, path: Path, title: str) -> None:
    """A few frames, and under them each level with the start and the stop marked."""
    from feedctl.analysis.charts import BLUE, GREEN, GREY, RED, chart

    labels = {Source.CAMERA: "motion (%)"}
    if replay.band:
        labels[Source.SOUND] = "bursts, {}-{} Hz".format(*BANDS_HZ[replay.band])
    marks = {Step.NOTICE: ("feeding noticed", GREEN), Step.END: ("stop", RED)}
    rows = bool(footage.stills) + len(replay.levels)
    heading = f"{title}\n{textwrap.fill(' '.join([*replay.notes, replay.verdict]), 120, max_lines=3)}"
    with chart(path, heading, rows, size_in=(11, 1.2 + 2.1 * rows), share_x=True) as panels:
        for panel, (source, levels) in zip(panels[-len(replay.levels) :], replay.levels.items(), strict=True):
            time_s = (np.arange(len(levels)) + 0.5) * INTERVAL_S
            panel.plot(time_s, levels, color=GREY, linewidth=0.5)
            panel.plot(
                time_s, _running_mean(levels, _SMOOTH_INTERVALS), color=BLUE, label=f"{source}, over 5 s"
            )
            for step, (label, colour) in marks.items():
                if times_s := [each.time_s for each in replay.decisions if each.step is step]:
                    panel.vlines(times_s, 0, 1, colour, transform=panel.get_xaxis_transform(), label=label)
            panel.set(ylabel=labels[source], ylim=(0, None), xlim=(0, footage.duration_s))
            panel.legend(loc="upper left", bbox_to_anchor=(1, 1))
        panels[-1].set_xlabel("seconds")
        if footage.stills:
            panels[0].set_axis_off()
        for place in range(STILLS if footage.stills else 0):
            wanted_s = (place + 0.5) / STILLS * footage.duration_s
            taken_s, bgr = min(footage.stills, key=lambda still: abs(still[0] - wanted_s))
            inset = panels[0].inset_axes(((place + 0.02) / STILLS, 0, 0.96 / STILLS, 0.88))
            inset.imshow(bgr[..., ::-1])
            inset.set_title(f"{taken_s:.0f} s", size=9)
            inset.set_axis_off()

"""The first pass over a recording: everything that is needed to choose its speech and to judge its quality."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np

from lava_fvc.audio import filterbank, hum
from lava_fvc.audio.detection import step_features, without_blips
from lava_fvc.audio.recording import Recording
from lava_fvc.audio.spool import Spool
from lava_fvc.errors import AudioError
from lava_fvc.network.detector import DetectorState, load_detector
from lava_fvc.network.front_end import FrontEnd

Detect = Callable[[Iterable[np.ndarray]], np.ndarray]  # From blocks of band power to the detector's spikes.
MOST_WINDOWS, MOST_STRETCHES = 192, 12


@dataclass(frozen=True)
class Survey:
    """Each array has a row for every time step inside the selection, but for the two kinds of sample.

    Attributes:
        steps: Each step's index in the whole recording.
        power: Blocks of band power.
        features: See ``detection.step_features``.
        detected: The spiking detector's decisions, where the front end has one.
        windows: Samples of an even spread of the detected steps, whose rows are ``window_rows``.
        stretches: An even spread of longer runs of samples, for finding hum.
    """

    steps: np.ndarray
    power: Spool
    features: np.ndarray
    detected: np.ndarray | None
    windows: np.ndarray
    window_rows: np.ndarray
    stretches: np.ndarray


def selected_windows(
    samples: Iterable[np.ndarray], recording: Recording, front_end: FrontEnd
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Blocks of the windows that lie inside the recording's selection, each with their steps."""
    done = 0
    for windowed in filterbank.windows(samples, front_end):
        steps = np.arange(done, done + len(windowed), dtype=np.int32)
        done += len(windowed)
        if recording.selection:
            start_s = steps * front_end.step_s
            inside = recording.selection.covers(start_s, start_s + front_end.window / front_end.rate_hz)
            windowed, steps = windowed[inside], steps[inside]
        if len(steps):
            yield windowed, steps


def survey(
    samples: Iterable[np.ndarray], recording: Recording, front_end: FrontEnd, detect: Detect | None = None
) -> Survey:
    power, features, all_steps = Spool(), [np.empty((0, 2), np.float32)], [np.empty(0, np.int32)]
    previous = np.zeros((1, front_end.bands), np.float32)
    listener = _Listener(front_end)
    for windowed, steps in selected_windows(samples, recording, front_end):
        block = filterbank.band_power(windowed, front_end)
        power.append(block)
        features.append(step_features(np.concatenate([previous, block]), front_end))
        if not np.isfinite(features[-1][:, 0]).all():
            raise AudioError(f"{recording.name}: its spectrum is not finite.")
        all_steps.append(steps)
        previous = block[-1:]
        if front_end.detector != "energy":
            listener.add(windowed, steps, block)
    return Survey(
        steps=np.concatenate(all_steps),
        power=power,
        features=np.concatenate(features),
        detected=None if front_end.detector == "energy" else listener.decisions(power, detect),
        windows=listener.windows.rows,
        window_rows=listener.windows.labels,
        stretches=listener.stretches.rows,
    )


class _Listener:
    """Runs the detector, and keeps the samples that the quality measures need."""

    def __init__(self, front_end: FrontEnd) -> None:
        self._front_end, self._stretch_steps = front_end, round(hum.STRETCH_S / front_end.step_s)
        self._state, self._lag = DetectorState(load_detector()), load_detector().lag_steps
        self._fired: list[np.ndarray] = []
        self._rows = 0
        self.windows = _EvenSpread(front_end.window, MOST_WINDOWS)
        self.stretches = _EvenSpread(self._stretch_steps * front_end.hop, MOST_STRETCHES)

    def add(self, windowed: np.ndarray, steps: np.ndarray, power: np.ndarray) -> None:
        self._fired.append(self._state(power))
        spoken = self.windows.wanted(np.flatnonzero(self._fired[-1][self._lag :]))
        self.windows.keep(windowed[spoken], self._rows + spoken)
        size = self._stretch_steps
        starts = np.arange(0, len(steps) - size + 1, size)
        starts = self.stretches.wanted(starts[steps[starts + size - 1] - steps[starts] == size - 1])
        self.stretches.keep(windowed[starts[:, None] + np.arange(size), : self._front_end.hop], starts)
        self._rows += len(steps)

    def decisions(self, power: Spool, detect: Detect | None) -> np.ndarray:
        """Silence after the end brings out the decisions on the last steps."""
        silence = np.zeros((self._lag, self._front_end.bands), np.float32)
        fired = detect(chain(power, [silence])) if detect else np.concatenate([*self._fired, self._state(silence)])
        return without_blips(fired[self._lag :])


class _EvenSpread:
    """At most ``most`` rows, evenly spread over all that are offered."""

    def __init__(self, width: int, most: int) -> None:
        self.rows, self.labels = np.empty((0, width), np.float32), np.empty(0, int)
        self._most, self._stride, self._offered = most, 1, 0

    def wanted(self, offered: np.ndarray) -> np.ndarray:
        """Those of ``offered`` whose rows should be passed to ``keep``."""
        while self._offered + len(offered) > self._most * self._stride:
            self._stride *= 2
            self.rows, self.labels = self.rows[::2], self.labels[::2]
        first = -self._offered % self._stride
        self._offered += len(offered)
        return offered[first :: self._stride]

    def keep(self, rows: np.ndarray, labels: np.ndarray) -> None:
        if len(rows):
            self.rows = np.concatenate([self.rows, rows.reshape(len(rows), -1)])
            self.labels = np.concatenate([self.labels, labels])

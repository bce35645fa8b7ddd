"""The first pass over a recording: everything that is needed to choose its speech and to judge its quality."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np

from lava_fvc.audio.recording import Recording
from lava_fvc.errors import AudioError
from lava_fvc.network.detector import DetectorState, load_detector
from lava_fvc.network.front_end import FrontEnd
from lava_fvc.speech import filterbank, hum
from lava_fvc.speech.detection import step_features, without_blips
from lava_fvc.speech.spool import Spool

Detect = Callable[[Iterable[np.ndarray]], np.ndarray]  # From blocks of band power to the detector's spikes.
MOST_WINDOWS = 192
MOST_STRETCHES = 12


@dataclass(frozen=True)
class Survey:
    """Each array has a row for every time step inside the selection, but for the two kinds of sample.

    Attributes:
        steps: Each step's index in the whole recording.
        power: Blocks of band power.
        features: See ``detection.step_features``.
        detected: The spiking detector's decisions, where the front end has one.
        windows: Samples of an even spread of the detected steps, which have the rows ``window_rows``.
        stretches: An even spread of longer runs of samples, for finding hum.
    """

    steps: np.ndarray
    power: Spool
    features: np.ndarray
    detected: np.ndarray | None
    windows: np.ndarray
    window_rows: np.ndarray
    stretches: np.ndarray

    def windows_in(self, mask: np.ndarray) -> np.ndarray:
        """Return those of ``windows`` whose rows are marked."""
        return self.windows[mask[self.window_rows]]


def selected_windows(
    samples: Iterable[np.ndarray], recording: Recording, front_end: FrontEnd
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield blocks of the windows that lie inside the recording's selection, each with their steps."""
    done = 0
    for windowed in filterbank.windows(samples, front_end):
        steps = np.arange(done, done + len(windowed), dtype=np.int32)
        done += len(windowed)
        if recording.selection:
            start_s = steps * front_end.step_s
            inside = recording.selection.covers(start_s, start_s + front_end.window / front_end.rate_hz)
            windowed = windowed[inside]
            steps = steps[inside]
        if len(steps):
            yield windowed, steps


def survey(
    samples: Iterable[np.ndarray], recording: Recording, front_end: FrontEnd, detect: Detect | None = None
) -> Survey:
    power = Spool()
    features = [np.empty((0, 2), np.float32)]
    all_steps = [np.empty(0, np.int32)]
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
        windows=listener.windows.kept,
        window_rows=listener.window_rows.kept,
        stretches=listener.stretches.kept,
    )


class _Listener:
    """Runs the detector, and keeps the samples that the quality measures need."""

    def __init__(self, front_end: FrontEnd) -> None:
        self._front_end = front_end
        self._stretch_steps = -(-hum.STRETCH // front_end.hop)
        self._state = DetectorState(load_detector())
        self._lag = load_detector().lag_steps
        self._fired: list[np.ndarray] = []
        self._rows = 0
        self.windows = _EvenSpread(MOST_WINDOWS, np.empty((0, front_end.window), np.float32))
        self.window_rows = _EvenSpread(MOST_WINDOWS, np.empty(0, int))
        self.stretches = _EvenSpread(MOST_STRETCHES, np.empty((0, hum.STRETCH), np.float32))

    def add(self, windowed: np.ndarray, steps: np.ndarray, power: np.ndarray) -> None:
        self._fired.append(self._state(power))
        (spoken,) = self._fired[-1][self._lag :].nonzero()
        self.windows.keep(windowed[self.windows.wanted(spoken)])
        self.window_rows.keep(self._rows + self.window_rows.wanted(spoken))
        size = self._stretch_steps
        starts = np.arange(0, len(steps) - size + 1, size)
        starts = self.stretches.wanted(starts[steps[starts + size - 1] - steps[starts] == size - 1])
        hop = self._front_end.hop
        hops = windowed[starts[:, None] + np.arange(size), :hop]
        self.stretches.keep(hops.reshape(len(starts), size * hop)[:, : hum.STRETCH])
        self._rows += len(steps)

    def decisions(self, power: Spool, detect: Detect | None) -> np.ndarray:
        """Return the detector's decision on each step. Silence after the end brings out the last ones."""
        silence = np.zeros((self._lag, self._front_end.bands), np.float32)
        fired = detect(chain(power, [silence])) if detect else np.concatenate([*self._fired, self._state(silence)])
        return without_blips(fired[self._lag :])


class _EvenSpread:
    """``kept`` has at most ``most`` items, evenly spread over all that are offered."""

    def __init__(self, most: int, empty: np.ndarray) -> None:
        self.kept = empty
        self._most = most
        self._stride = 1
        self._offered = 0

    def wanted(self, offered: np.ndarray) -> np.ndarray:
        """Return those of ``offered`` whose items should be given to ``keep``."""
        while self._offered + len(offered) > self._most * self._stride:
            self._stride *= 2
            self.kept = self.kept[::2]
        first = -self._offered % self._stride
        self._offered += len(offered)
        return offered[first :: self._stride]

    def keep(self, items: np.ndarray) -> None:
        self.kept = np.concatenate([self.kept, items]) if len(self.kept) else items

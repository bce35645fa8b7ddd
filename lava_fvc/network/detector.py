"""The voice activity detector (VAD): a small spiking network that says, step by step, whether someone speaks."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from lava_fvc import files, storage
from lava_fvc.jit import kernel_using
from lava_fvc.network import lanes
from lava_fvc.network.description import Layer
from lava_fvc.network.front_end import UNITS_PER_DB, FrontEnd
from lava_fvc.network.lanes import filled, larger, load, narrow, smaller, store
from lava_fvc.network.state import LayerState

kernel = kernel_using(lanes.__file__)
FRONT_END = FrontEnd()  # The filter bank that the detector listens through, whatever the model's own.
GROUP = 5  # Bands in each channel of the coarse spectrum.
INPUTS = FRONT_END.bands + FRONT_END.bands // GROUP
_BANDS = FRONT_END.bands
_LANES = 16
_FRACTION = 8  # The running levels keep this many more bits.
_RANGE = 66 * UNITS_PER_DB
_PEAK_FALL = 64  # 4 dB a second.
_MEAN_STEPS = 64


@dataclass(frozen=True, eq=False)
class Detector:
    """A chain of LIF layers. The last is one neuron, which fires ``lag_steps`` after each step of speech.

    With band levels ``x`` in thirds of a decibel, and ``peak`` for their maximum, which falls by 4 dB a second,
    the first layer gets graded spikes that do not depend on the recording's gain::

        x = max(x, peak - 66 dB)
        fine = x - (running mean of x over 1.3 s)
        coarse = (mean of x over five bands) - peak + 33 dB
    """

    layers: tuple[Layer, ...]
    lag_steps: int

    def save(self, path: files.PathLike, *, force: bool = False) -> None:
        arrays: dict[str, np.ndarray] = {}
        layers = [storage.take_apart(layer, f"layer{index}", arrays) for index, layer in enumerate(self.layers)]
        storage.save(path, "detector", {"layers": layers, "lag_steps": self.lag_steps}, arrays, force=force)


@cache
def load_detector(name: str = FRONT_END.detector) -> Detector:
    """Load a bundled detector. Models refer to it by name, so its file never changes."""
    with storage.load(storage.DATA / f"{name}.detector", "detector") as stored:
        layers = enumerate(stored.fields["layers"])
        return Detector(
            tuple(stored.build(Layer, f"layer{index}", values) for index, values in layers), stored.fields["lag_steps"]
        )


class DetectorInput:
    """The running encoder in front of the detector's layers."""

    def __init__(self) -> None:
        self._memory = np.zeros(FRONT_END.bands + 2, np.int32)

    def reset(self) -> None:
        self._memory[:] = 0

    def __call__(self, power: np.ndarray) -> np.ndarray:
        """Turn band power of shape (steps, bands) into int8 spikes of shape (steps, ``INPUTS``)."""
        if power.ndim != 2 or power.shape[1] != FRONT_END.bands:
            raise ValueError(f"Expected band power of shape (steps, {FRONT_END.bands}), not {power.shape}.")
        return _encode(np.ascontiguousarray(power, np.float32).view(np.uint32), _level_table(), self._memory)


class DetectorState:
    """A running detector. Each call takes a block of band power, and gives its output neuron's spikes."""

    def __init__(self, detector: Detector) -> None:
        self._stages: list[DetectorInput | LayerState] = [DetectorInput(), *map(LayerState, detector.layers)]

    def reset(self) -> None:
        for stage in self._stages:
            stage.reset()

    def __call__(self, power: np.ndarray) -> np.ndarray:
        spikes = power
        for stage in self._stages:
            spikes = stage(spikes)
        return spikes[:, 0] != 0


@cache
def _level_table() -> np.ndarray:
    """Give the level for the top 16 bits of a float, which is the same on every processor. None is negative."""
    power = (np.arange(0x7F80, dtype=np.uint32) << 16 | 0x8000).view(np.float32).astype(float)
    levels = np.rint(UNITS_PER_DB * (10 * np.log10(power) + 410))
    return np.r_[levels, np.zeros(0x8080)].astype(np.int16)


@kernel
def _encode(bits: np.ndarray, table: np.ndarray, memory: np.ndarray) -> np.ndarray:
    bands = _BANDS
    spikes = np.empty((len(bits), INPUTS), np.int8)
    level = np.empty(bands, np.int32)
    zero = filled(0, _LANES)
    limit = filled(127, _LANES)
    fraction = filled(_FRACTION, _LANES)
    peak = memory[bands]
    seen = memory[bands + 1]
    for step in range(len(bits)):
        highest = np.int32(0)
        for band in range(bands):
            level[band] = table[bits[step, band] >> np.uint32(16)]
            highest = max(highest, level[band])
        peak = max(peak - _PEAK_FALL, highest << _FRACTION)
        top = peak >> _FRACTION
        seen = min(seen + 1, _MEAN_STEPS)
        floor = filled(top - _RANGE, _LANES)
        share = filled(1024 // seen, _LANES)
        for band in range(0, bands, _LANES):
            now = larger(load(level, band, _LANES), floor)
            before = larger(load(memory, band, _LANES), floor << fraction)
            mean = before + (((now << fraction) - before) * share >> filled(10, _LANES))
            fine = larger(now - (mean >> fraction), zero - limit)
            store(level, band, now)
            store(memory, band, mean)
            store(spikes, step * INPUTS + band, narrow(smaller(fine, limit), np.int8))
        for group in range(bands // GROUP):
            total = np.uint32(0)  # Unsigned division is faster.
            for band in range(GROUP):
                total = np.uint32(total + level[group * GROUP + band])
            spikes[step, bands + group] = np.int32(total // np.uint32(GROUP)) - top + _RANGE // 2
    memory[bands] = peak
    memory[bands + 1] = seen
    return spikes

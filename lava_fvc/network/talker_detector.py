"""The talker detector: a spiking branch of a network, whose spikes say who speaks at each step and if two do."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lava_fvc.jit import kernel
from lava_fvc.network.description import Layer


@dataclass(frozen=True, eq=False)
class TalkerDetector:
    """A chain of LIF layers, perhaps empty, that hears the network's population ``source``.

    A run with a detector leaves a ``Trail``. ``pattern_shift`` is the number of low bits that its patterns lose.
    """

    layers: tuple[Layer, ...] = ()
    source: int = 0
    pattern_shift: int = 0

    @property
    def outputs(self) -> int:
        return self.layers[-1].neurons if self.layers else 0

    def narrowed(self, patterns: np.ndarray) -> np.ndarray:
        """Fit a lateral layer's patterns into 16 bits."""
        return _narrowed(patterns, self.pattern_shift)


@dataclass(frozen=True)
class Trail:
    """What the talker analysis needs of each step, so that it can do without a second pass.

    Attributes:
        patterns: The spikes of the first lateral layer's neurons in its basis, as int16 of shape (steps, rank).
        spikes: Those of the detector's last layer, as int8 of shape (steps, outputs).
    """

    patterns: np.ndarray
    spikes: np.ndarray

    @classmethod
    def join(cls, blocks: Sequence[Trail]) -> Trail:
        return cls(np.concatenate([each.patterns for each in blocks]), np.concatenate([each.spikes for each in blocks]))


@kernel
def _narrowed(patterns: np.ndarray, shift: int) -> np.ndarray:
    result = np.empty(patterns.shape, np.int16)
    for step in range(len(patterns)):
        source = patterns[step]
        target = result[step]
        for i in range(len(source)):
            target[i] = min(max(np.int32(source[i] >> shift), np.int32(-32767)), np.int32(32767))
    return result

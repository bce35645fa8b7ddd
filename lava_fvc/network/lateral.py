"""Running lateral synapses, and their readout. ``Lateral`` gives the equations."""

from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import cycle

import numpy as np

from lava_fvc.network import products, synapses
from lava_fvc.network.description import Lateral
from lava_fvc.network.lanes import aligned_zeros
from lava_fvc.network.state import History, as_graded

LATERAL_UNIT = 16384.0
_EXACT_STEPS = 1024  # Whole numbers from this many steps add up in float64 with no rounding.


class LateralState:
    """``change`` is ``B' change B`` of ``Lateral``. Taking each step's spikes into the basis first gives the same
    whole numbers for a fraction of the work. ``graded_input`` says that the encoder's spikes carry a value.
    A layer's do if they are int16."""

    def __init__(self, layer: Lateral, *, graded_input: bool, spiking: bool = True) -> None:
        self.layer = layer
        self._graded_input = graded_input
        self._spiking = spiking
        self.reset()

    def reset(self) -> None:
        self.change: np.ndarray = np.zeros((self.layer.rank, self.layer.rank), np.int64)
        self._histories: list[History] = []

    def __call__(self, populations: Sequence[np.ndarray]) -> np.ndarray:
        """Take the spikes of each population in ``among``, of shape (steps, neurons), and give them in the basis."""
        totals = self.patterns(populations)
        for start in range(0, len(totals), _EXACT_STEPS):
            self.change += products.gram(totals[start : start + _EXACT_STEPS], self.layer.rank).astype(np.int64)
        return totals[:, : self.layer.rank]

    def patterns(self, populations: Sequence[np.ndarray]) -> np.ndarray:
        """Take each step's spikes into the basis, padded with columns of zeros."""
        layer = self.layer
        sizes = tuple(spikes.shape[1] for spikes in populations)
        if len({len(spikes) for spikes in populations}) > 1 or sum(sizes) != layer.neurons:
            raise ValueError(f"Expected the same steps of {layer.neurons} neurons in all.")
        if layer.echo:
            self._histories = self._histories or [History(layer.echo, size) for size in sizes]
            late = [past.extend(now)[: len(now)] for past, now in zip(self._histories, populations, strict=True)]
            populations = [*populations, *late]
            sizes = sizes * 2
        totals = aligned_zeros(len(populations[0]), layer.rank + -layer.rank % synapses.TILE, np.int32)
        totals[:, : layer.rank] = layer.basis_bias
        if not self._spiking:
            totals[:, : layer.rank] += np.rint(np.hstack(populations) @ layer.basis).astype(np.int32)
        else:
            graded = tuple(
                self._graded_input if population == 0 else spikes.dtype == np.int16
                for population, spikes in zip(cycle(layer.among), populations, strict=False)
            )
            places = np.arange(0, totals.shape[1], synapses.GROUP)
            for spikes, tiles in zip(populations, _tiles(layer, sizes, graded), strict=True):
                synapses.add_weighted(as_graded(spikes), tiles, 0, places, totals)
        return totals


@lru_cache(maxsize=16)
def _tiles(layer: Lateral, sizes: tuple[int, ...], graded: tuple[bool, ...]) -> list[np.ndarray]:
    parts = np.split(layer.basis, np.cumsum(sizes)[:-1])
    return [synapses.tiled(basis, graded=own) for basis, own in zip(parts, graded, strict=True)]


def in_basis(layer: Lateral, change: np.ndarray, steps: int) -> np.ndarray:
    """Turn a whole weight change of binary spikes, of shape (neurons, neurons), into that of a ``LateralState``."""
    counts = np.diag(change)
    basis = np.vstack([layer.basis, layer.basis_bias]).astype(np.int64)
    return basis.T @ np.block([[change, counts[:, None]], [counts, steps]]) @ basis


def levelled(layer: Lateral, change: np.ndarray) -> np.ndarray:
    """Give the upper triangle of the mean of all ``Y``, for the ``change`` of a ``LateralState``."""
    return products.level(change, layer.basis_scale, float(layer.prior_steps or 0), layer.doublings)


def read_lateral(layer: Lateral, change: np.ndarray) -> np.ndarray:
    """Read out the float32 part of the voiceprint, for the ``change`` of a ``LateralState``."""
    return read_levelled(layer, levelled(layer, change))


def read_levelled(layer: Lateral, values: np.ndarray) -> np.ndarray:
    product = products.project(values, LATERAL_UNIT, layer.weights)
    return (product * layer.scale + layer.offset).astype(np.float32)


@cache
def upper_triangle(rank: int) -> tuple[np.ndarray, np.ndarray]:
    return np.triu_indices(rank)

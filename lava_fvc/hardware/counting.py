"""Operation counts from a real run, by NeuroBench's definitions."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from lava_fvc.audio.filterbank import FrontEnd, filters
from lava_fvc.network.description import Layer, Network
from lava_fvc.network.simulation import Simulation


@dataclass
class Counts:
    """One stage's totals over a run.

    A synaptic operation is one non-zero input meeting one non-zero weight: an accumulate if the input is
    binary, and a multiply-accumulate if it is graded. An STDP update is one synapse changing at one step.
    ``dense_ops`` is what the stage would do if it skipped no zero.
    """

    name: str
    neurons: int = 0
    footprint_bytes: int = 0
    connection_sparsity: float = 0.0
    spikes: int = 0
    accumulates: int = 0
    multiply_accumulates: int = 0
    neuron_updates: int = 0
    stdp_updates: int = 0
    dense_ops: int = 0

    @property
    def synops(self) -> int:
        return self.accumulates + self.multiply_accumulates + self.stdp_updates

    @property
    def activation_sparsity(self) -> float | None:
        return 1 - self.spikes / self.neuron_updates if self.neuron_updates else None


def count(network: Network, frames: Iterable[np.ndarray]) -> list[Counts]:
    """Run one recording. The result has the encoder, each layer, each lateral layer and each plastic one."""
    stages = [Counts(name, size) for name, size in zip(network.names, network.sizes, strict=True)]
    for stage, layer in zip(stages[1:], network.layers, strict=True):
        weight_bytes, state_bytes = (1, 8) if isinstance(layer, Layer) else (4, 4)
        stage.footprint_bytes = layer.weights.size * weight_bytes + layer.neurons * state_bytes
        stage.connection_sparsity = float((layer.weights == 0).mean())
    shapes = [each.projection.change_shape for each in network.plastic]
    plastic = [
        Counts(name, footprint_bytes=4 * a * b) for name, (a, b) in zip(network.plastic_names, shapes, strict=True)
    ]
    synapses = [sum(a * b for a, b in each.pairs(network.sizes)) for each in network.lateral]
    lateral = [Counts(name, footprint_bytes=4 * n) for name, n in zip(network.lateral_names, synapses, strict=True)]
    fan_outs = [np.count_nonzero(layer.weights, axis=(0, 2)) for layer in network.layers]
    simulation, earlier = Simulation(network), [np.zeros(each.rule.delay, np.int64) for each in network.plastic]
    for block in frames:
        spikes = simulation.advance(block).spikes
        for stage, own in zip(stages, spikes, strict=True):
            stage.spikes += int(np.count_nonzero(own))
            stage.neuron_updates += own.size
        for stage, layer, fan_out, inputs in zip(stages[1:], network.layers, fan_outs, spikes, strict=False):
            operations = int(np.count_nonzero(inputs, axis=0) @ fan_out)
            if isinstance(layer, Layer) and not layer.graded:
                stage.accumulates += operations
            else:
                stage.multiply_accumulates += operations
            stage.dense_ops += len(block) * layer.weights.size
        for stage, each, size in zip(lateral, network.lateral, synapses, strict=True):
            firing = [np.count_nonzero(own, axis=1) for own in spikes]
            stage.stdp_updates += sum(int(a @ b) for a, b in each.pairs(firing))
            # A conventional network would go into the basis first, where that is less work.
            stage.dense_ops += len(block) * min(size, each.neurons * each.rank + len(each.weights))
        fired = np.count_nonzero(spikes[-1], axis=1)
        for index, (stage, (post, pre)) in enumerate(zip(plastic, shapes, strict=True)):
            rule = network.plastic[index].rule
            active = np.concatenate([earlier[index], np.count_nonzero(spikes[rule.pre], axis=1)])
            earlier[index] = active[len(block) :]
            # With traces, each spike on either side visits all of its synapses.
            stage.stdp_updates += int(fired @ active[: len(block)] if rule.coincidence_only else fired.sum() * pre)
            stage.stdp_updates += int(active[rule.delay :].sum() * post) if rule.depression else 0
            stage.dense_ops += len(block) * post * pre
    return stages + lateral + plastic


def filter_bank_ops_per_s(front_end: FrontEnd) -> float:
    """Multiply-adds for the window, a real FFT (n log2 n), the squares and the mel filters. From sizes, not counted."""
    size = front_end.window
    return float(size * (2 + np.log2(size)) + np.count_nonzero(filters(front_end))) / front_end.step_s


def readout_ops(network: Network) -> int:
    """Multiply-adds per recording, from whole weight changes to the voiceprint. From sizes, not counted."""
    lateral = (
        each.neurons * each.rank * (each.neurons + each.rank) + each.doublings * each.rank**3 + each.weights.size
        for each in network.lateral
    )
    return sum(lateral) + sum(each.projection.weights.size for each in network.plastic)

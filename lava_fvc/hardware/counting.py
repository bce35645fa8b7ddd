"""Operation counts from a real run, by NeuroBench's definitions."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from lava_fvc.hardware.mapping import Mapping, detector_names
from lava_fvc.network.description import ConvLayer, Lateral, Layer, Network, PlasticLayer, RateLayer
from lava_fvc.network.detector import INPUTS, DetectorInput, load_detector
from lava_fvc.network.simulation import Simulation
from lava_fvc.network.state import History, start
from lava_fvc.network.talker_detector import TalkerDetector
from lava_fvc.processes.bundle import plastic_blocks, talker_names


@dataclass
class Counts:
    """One stage's totals over a run.

    A synaptic operation is one non-zero input meeting one non-zero weight: an accumulate if the input is
    binary, and a multiply-accumulate if it is graded. An STDP update is one synapse changing at one step.
    ``dense_ops`` is what the stage would do if it skipped no zero, and ``peak_input`` the largest synaptic input
    that any of its neurons met.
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
    peak_input: int = 0

    @property
    def synops(self) -> int:
        return self.accumulates + self.multiply_accumulates + self.stdp_updates

    @property
    def activation_sparsity(self) -> float | None:
        return 1 - self.spikes / self.neuron_updates if self.neuron_updates else None


class _LayerCounter:
    """Counts a population and the chain of layers behind it."""

    def __init__(self, names: list[str], inputs: int, layers: Sequence[Layer | RateLayer]) -> None:
        self._layers = layers
        self._fan_outs = list(map(_fan_out, layers))
        self.reset()
        self.stages = [Counts(names[0], inputs)]
        for name, layer in zip(names[1:], layers, strict=True):
            weight_bytes = 1 if isinstance(layer, Layer) else 4
            state_bytes = 8 if isinstance(layer, Layer) else 4
            footprint_bytes = layer.weights.size * weight_bytes + layer.neurons * state_bytes
            self.stages.append(Counts(name, layer.neurons, footprint_bytes, float((layer.weights == 0).mean())))

    def reset(self) -> None:
        """Start another recording, and keep the counts."""
        self._pasts = [History(max(layer.delays), layer.inputs) for layer in self._layers]

    def add(self, spikes: list[np.ndarray]) -> None:
        for stage, own in zip(self.stages, spikes, strict=True):
            stage.spikes += int(np.count_nonzero(own))
            stage.neuron_updates += own.size
        for index, (stage, layer, inputs) in enumerate(zip(self.stages[1:], self._layers, spikes, strict=False)):
            operations = int(np.count_nonzero(inputs, axis=0) @ self._fan_outs[index])
            if isinstance(layer, Layer) and not layer.graded:
                stage.accumulates += operations
            else:
                stage.multiply_accumulates += operations
            stage.dense_ops += len(inputs) * layer.weights[..., 0].size * layer.neurons
            if isinstance(layer, Layer) and len(inputs):
                stage.peak_input = max(stage.peak_input, _peak_input(layer, self._pasts[index].extend(inputs)))


def _fan_out(layer: Layer | RateLayer) -> np.ndarray:
    """Count the weights that are not zero, for each input."""
    return np.count_nonzero(layer.dense_weights() if isinstance(layer, ConvLayer) else layer.weights, axis=(0, 2))


def _peak_input(layer: Layer, inputs: np.ndarray) -> int:
    """Find the largest synaptic input. ``inputs`` begin with the steps that the longest delay reaches back to."""
    heard = inputs.astype(np.float32)
    if isinstance(layer, ConvLayer):
        channels = layer.input_channels
        padded = np.pad(heard, ((0, 0), (layer.padding * channels,) * 2))
        heard = sliding_window_view(padded, layer.kernel * channels, axis=1)[:, :: layer.stride * channels]
    depth = max(layer.delays)
    arriving = sum(
        np.floor(np.tensordot(heard[depth - delay : -delay], weights, 1) * 2.0**layer.weight_exp)
        for delay, weights in zip(layer.delays, layer.weights.astype(np.float32), strict=True)
    )
    return int(np.abs(arriving).max())


class _PlasticCounter:
    """Counts the updates of one plastic layer's synapses."""

    def __init__(self, name: str, layer: PlasticLayer) -> None:
        self._rule = layer.rule
        self._post, self._pre = layer.projection.change_shape
        self._on_the_way = np.zeros(layer.rule.delay, np.int64)
        self.stage = Counts(name, footprint_bytes=4 * self._post * self._pre)

    def add(self, spikes: list[np.ndarray]) -> None:
        rule = self._rule
        fired = np.count_nonzero(spikes[-1], axis=1)
        sent = np.count_nonzero(spikes[rule.pre], axis=1)
        arrived, self._on_the_way = np.split(np.concatenate([self._on_the_way, sent]), [len(sent)])
        # With traces, each spike on either side visits all of its synapses.
        self.stage.stdp_updates += int(fired @ arrived if rule.coincidence_only else fired.sum() * self._pre)
        if rule.depression:
            self.stage.stdp_updates += int(sent.sum() * self._post)
        self.stage.dense_ops += len(sent) * self._post * self._pre


class _BranchCounter(_LayerCounter):
    """Counts layers that no simulation runs, and so runs them itself."""

    def reset(self) -> None:
        super().reset()
        self._states = list(map(start, self._layers))

    def run(self, inputs: np.ndarray) -> np.ndarray:
        """Give the last layer's spikes."""
        spikes = [inputs]
        for state in self._states:
            spikes.append(state(spikes[-1]))
        self.add(spikes)
        return spikes[-1]


class DetectorCounter:
    """Runs the voice activity detector for ``find_speech``. ``stages`` counts its encoder and layers, in every pass."""

    def __init__(self) -> None:
        self._counter = _BranchCounter(detector_names(), INPUTS, load_detector().layers)
        self.stages = self._counter.stages

    def __call__(self, power: Iterable[np.ndarray]) -> np.ndarray:
        self._counter.reset()
        encode = DetectorInput()
        return np.concatenate([self._counter.run(encode(block))[:, 0] != 0 for block in power])


def count(
    network: Network,
    frames: Iterable[np.ndarray],
    *,
    chip_plasticity: bool = False,
    talkers: TalkerDetector | None = None,
) -> list[Counts]:
    """Run one recording, and count the encoder, the layers, the lateral and plastic layers, and those of ``talkers``.

    Lateral synapses are counted as they are run: on a chip one for each pair of neurons, and on the host by way of
    the readout's basis.
    """
    talkers = talkers or TalkerDetector()
    layers = _LayerCounter(network.names, network.sizes[0], network.layers)
    lateral = [Counts(name) for name in network.lateral_names]
    plastic = [_PlasticCounter(*each) for each in zip(network.plastic_names, network.plastic, strict=True)]
    branch = _BranchCounter(["source", *talker_names(talkers)], network.sizes[talkers.source], talkers.layers)
    simulation = Simulation(network)
    for block in frames:
        spikes = simulation.advance(block).spikes
        layers.add(spikes)
        for counter in plastic:
            counter.add(spikes)
        for stage, each in zip(lateral, network.lateral, strict=True):
            _add_lateral(stage, each, network, spikes, on_chip=chip_plasticity and network.chip_can_learn(each))
        branch.run(spikes[talkers.source])
    return [*layers.stages, *lateral, *(counter.stage for counter in plastic), *branch.stages[1:]]


def _add_lateral(stage: Counts, layer: Lateral, network: Network, spikes: list[np.ndarray], *, on_chip: bool) -> None:
    firing = [np.count_nonzero(own, axis=1) for own in spikes]
    steps = len(spikes[0])
    triangle = len(layer.weights)
    stage.dense_ops += steps * (layer.basis.size + triangle)
    if on_chip:
        stage.stdp_updates += sum(int(a @ b) for a, b in layer.pairs(firing))
        stage.footprint_bytes = sum(a * b for a, b in layer.pairs(network.sizes))
        return
    stage.footprint_bytes = layer.basis.size + 8 * triangle
    stage.multiply_accumulates += steps * triangle
    for population in layer.among:
        operations = int(firing[population].sum()) * layer.rank * (2 if layer.echo else 1)
        if network.spiking and not network.graded[population]:
            stage.accumulates += operations
        else:
            stage.multiply_accumulates += operations


def count_helpers(network: Network, stages: list[Counts], mapping: Mapping) -> list[Counts]:
    """Count what only a chip needs: relays that delay a convolution's input, and neurons for synapses that learn.

    ``stages`` is the result of ``count``. Every synapse that learns is taken to have a weight, so that is a bound.
    """
    steps = stages[0].neuron_updates // stages[0].neurons
    relays = Counts("relays")
    for source, stage, layer in zip(stages, stages[1:], network.layers, strict=False):
        if isinstance(layer, ConvLayer) and stage.name in mapping.with_relays:
            delayed = len(set(layer.delays) - {1})
            relays.neurons += delayed * layer.inputs + layer.sends_graded
            relays.spikes += delayed * source.spikes + layer.sends_graded * steps
            relays.multiply_accumulates += delayed * source.spikes
            if layer.sends_graded:
                low_bytes = (layer.bias + 128) % 256 - 128
                relays.accumulates += steps * int(np.count_nonzero([low_bytes, layer.bias - low_bytes]))
    learning = Counts("learning neurons")
    blocks = {block for name, own in plastic_blocks(network).items() if name not in mapping.host for block in own}
    for copies in {each for block in blocks for each in block}:
        learning.neurons += network.sizes[copies.of] + copies.with_clock
        learning.spikes += stages[copies.of].spikes + copies.with_clock * steps
        learning.accumulates += stages[copies.of].spikes
    for pre, post in blocks:
        learning.accumulates += (stages[pre.of].spikes + pre.with_clock * steps) * network.sizes[post.of]
    helpers = [each for each in (relays, learning) if each.neurons]
    for helper in helpers:
        helper.neuron_updates = helper.neurons * steps
        helper.footprint_bytes = 9 * helper.neurons  # Its state and one weight.
    return helpers

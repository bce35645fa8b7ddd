"""The running parts of a network. Each takes blocks of time steps, and ``reset`` starts a new recording."""

from collections.abc import Sequence
from copy import copy

import numpy as np

from lava_fvc.errors import InputError
from lava_fvc.jit import column_sums
from lava_fvc.network import convolution, kernels, products
from lava_fvc.network.description import ConvLayer, Layer, Plasticity, Projection, RateLayer


class LayerState:
    """A running ``Layer``. With ``record``, ``currents`` and ``voltages`` hold the last block's traces."""

    def __init__(self, layer: Layer, *, record: bool = False) -> None:
        self.layer = layer
        self.record = record
        self._delays = np.array(layer.delays, np.int64)
        self.pending = np.zeros((max(layer.delays), layer.neurons), np.int32)
        self.u, self.v = np.zeros((2, layer.neurons), np.int32)
        self.currents = self.voltages = np.empty((0, layer.neurons), np.int32)

    def reset(self) -> None:
        self.pending[:] = self.u[:] = self.v[:] = 0

    def __call__(self, spikes: np.ndarray) -> np.ndarray:
        """Turn spikes of shape (steps, inputs) into the layer's own, of shape (steps, neurons)."""
        layer = self.layer
        if self.record:
            self.currents, self.voltages = np.empty((2, len(spikes), layer.neurons), np.int32)
        return kernels.run_lif(
            _as_spikes(spikes, layer.inputs, graded=layer.graded),
            layer.tiles,
            self._delays,
            layer.weight_exp,
            layer.bias,
            layer.du,
            layer.dv,
            layer.vth,
            layer.winner_take_all,
            self.pending,
            self.u,
            self.v,
            self.currents,
            self.voltages,
        )

    def next_spikes(self) -> np.ndarray:
        """Give the coming step's spikes, of shape (1, neurons). No delay is 0, so its input cannot change them."""
        ahead = copy(self)
        ahead.pending = self.pending.copy()
        ahead.u = self.u.copy()
        ahead.v = self.v.copy()
        spikes = ahead(np.zeros((1, self.layer.inputs), np.int8))
        self.currents = ahead.currents
        self.voltages = ahead.voltages
        return spikes


class ConvLayerState(LayerState):
    """A running ``ConvLayer``. Its synapses keep their last inputs, where a dense layer's keep ``pending`` sums."""

    layer: ConvLayer

    def __init__(self, layer: ConvLayer, *, record: bool = False) -> None:
        super().__init__(layer, record=record)
        self.pending = np.zeros((max(layer.delays), layer.inputs), np.int16)

    def __call__(self, spikes: np.ndarray) -> np.ndarray:
        """Advance by spikes of shape (steps, inputs), and give those of shape (steps, neurons)."""
        layer = self.layer
        if self.record:
            self.currents, self.voltages = np.empty((2, len(spikes), layer.neurons), np.int32)
        fired = convolution.run_convolution(
            _as_spikes(spikes, layer.inputs, graded=layer.graded).astype(np.int16, copy=False),
            layer.tiles,
            self._delays,
            (layer.bands, layer.stride, layer.padding, layer.output_bands),
            layer.weight_exp,
            layer.bias,
            (layer.du, layer.dv, layer.vth),
            layer.sends_graded,
            self.pending,
            self.u,
            self.v,
            self.currents,
            self.voltages,
        )
        return fired if layer.sends_graded else fired.astype(np.int8)


class RateLayerState:
    """A running ``RateLayer``."""

    def __init__(self, layer: RateLayer) -> None:
        self.layer = layer
        self._history = History(max(layer.delays), layer.inputs)

    def __call__(self, values: np.ndarray) -> np.ndarray:
        past = self._history.extend(values.astype(np.float32))
        depth = max(self.layer.delays)
        taps = zip(self.layer.delays, self.layer.weights, strict=True)
        return np.maximum(sum(past[depth - delay : -delay] @ weights for delay, weights in taps) + self.layer.bias, 0)


class PlasticState:
    """Running plastic synapses: ``change`` has shape (post, pre), and ``counts`` each post neuron's spikes."""

    def __init__(self, rule: Plasticity, post: int, pre: int, *, spiking: bool = True) -> None:
        self.rule = rule
        self.spiking = spiking
        self._shape = (post, pre)
        self.reset()

    def reset(self) -> None:
        post, pre = self._shape
        self.change: np.ndarray = np.zeros(self._shape, np.int64 if self.spiking else np.float64)
        self.counts: np.ndarray = np.zeros(post, self.change.dtype)
        self._pre = History(self.rule.delay, pre)
        self._post = History(self.rule.delay, post)
        self._traces = np.zeros(pre, np.int32), np.zeros(post, np.int32)

    def __call__(self, pre: np.ndarray, post: np.ndarray) -> None:
        rule = self.rule
        self.counts += column_sums(post).astype(self.counts.dtype)
        if not self.spiking:
            self.change += post.T @ self._pre.extend(pre)[: len(post)]
            return
        pre = _as_spikes(pre, self._shape[1], graded=True)
        post = _as_spikes(post, self._shape[0], graded=False)
        pre = self._pre.extend(pre)
        post = self._post.extend(post)
        pre_trace, post_trace = self._traces
        kernels.run_stdp(
            pre, post, rule.delay, rule.potentiation, rule.depression, rule.decay, pre_trace, post_trace, self.change
        )


def start(layer: Layer | RateLayer, *, record: bool = False) -> LayerState | RateLayerState:
    if isinstance(layer, ConvLayer):
        return ConvLayerState(layer, record=record)
    return LayerState(layer, record=record) if isinstance(layer, Layer) else RateLayerState(layer)


def propagate(layers: Sequence[Layer | RateLayer], spikes: np.ndarray) -> list[np.ndarray]:
    """Give a whole recording's spikes in each population, starting with the given ones."""
    populations = [spikes]
    for layer in layers:
        populations.append(start(layer)(populations[-1]))
    return populations


def learn_recording(rule: Plasticity, populations: Sequence[np.ndarray]) -> PlasticState:
    """Run the plastic synapses over a whole recording, from what ``propagate`` gives."""
    pre = populations[rule.pre]
    post = populations[-1]
    state = PlasticState(rule, post.shape[1], pre.shape[1], spiking=post.dtype.kind != "f")
    state(pre, post)
    return state


def normalised_rows(change: np.ndarray, counts: np.ndarray, centre: np.ndarray) -> np.ndarray:
    """Give each postsynaptic neuron's mean weight change per spike, less the usual one."""
    return (change - counts[..., None] * centre) / (counts[..., None] + 1)


def read_out(projection: Projection, change: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Read out the float32 voiceprint of a weight change."""
    rows = normalised_rows(change.astype(float), counts.astype(float), projection.centre.astype(float))
    product = products.project(rows.ravel(), projection.row_scale, projection.weights)
    return (product * projection.scale + projection.offset).astype(np.float32)


class History:
    """Puts the last steps of earlier blocks in front of each block."""

    def __init__(self, steps: int, width: int) -> None:
        self._tail = np.zeros((steps, width), np.int8)

    def extend(self, block: np.ndarray) -> np.ndarray:
        joined = np.concatenate([self._tail, block])
        self._tail = joined[len(block) :]
        return joined


def _as_spikes(spikes: np.ndarray, width: int, *, graded: bool) -> np.ndarray:
    """Read values as Lava's Dense does: any but 0 is a binary spike, and a graded one has up to 16 bits."""
    # The kernels check no bounds.
    if spikes.ndim != 2 or spikes.shape[1] != width:
        raise InputError(f"Expected spikes of shape (steps, {width}), not {spikes.shape}.")
    if spikes.dtype == np.int8:
        return np.ascontiguousarray(spikes)
    return as_graded(spikes) if graded else np.ascontiguousarray(spikes != 0, np.int8)


def as_graded(spikes: np.ndarray) -> np.ndarray:
    """Give spikes one of the two types that the kernels are compiled for."""
    if spikes.dtype == np.int16:
        return np.ascontiguousarray(spikes)
    fits = spikes.dtype == np.int8 or -128 <= spikes.min(initial=0) <= spikes.max(initial=0) < 128
    return np.ascontiguousarray(spikes, np.int8) if fits else np.ascontiguousarray(spikes.clip(-32768, 32767), np.int16)

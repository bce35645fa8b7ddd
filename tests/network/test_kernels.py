import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lava_fvc.errors import InputError
from lava_fvc.network import products, synapses
from lava_fvc.network.description import Layer, Plasticity
from lava_fvc.network.encoders import Encoder, EncoderState
from lava_fvc.network.front_end import FrontEnd
from lava_fvc.network.learning import ForwardLearning, LearningLayerState
from lava_fvc.network.simulation import in_blocks, simulate
from lava_fvc.network.state import LayerState, PlasticState
from tests.builders import random_frames, random_layer, random_network

ENCODERS = ("graded", "delta", "rate", "ttfs", "threshold", "resonate")
seeds = st.integers(0, 10_000)


def by_the_equations(layer, inputs):
    def kept(value, keep):
        return np.sign(value) * (np.abs(value) * keep // 4096)

    u = np.zeros(layer.neurons, np.int64)
    v = np.zeros(layer.neurons, np.int64)
    spikes = []
    for step in range(len(inputs)):
        taps = [(delay, weights) for delay, weights in zip(layer.delays, layer.weights, strict=True) if delay <= step]
        a = sum(np.floor(inputs[step - d].astype(float) @ w * 2.0**layer.weight_exp).astype(np.int64) for d, w in taps)
        u = (kept(u, 4095 - layer.du) + 64 * a + 2**23 - 1) % 2**24 - 2**23 + 1
        v = np.clip(kept(v, 4096 - layer.dv) + u + layer.bias, 1 - 2**23, 2**23 - 1)
        spikes.append(v > 64 * layer.vth)
        v = np.where(spikes[-1], 0, v)
    return np.array(spikes), v


@given(seeds, st.booleans(), st.sampled_from([3, 17, 700]), st.sampled_from([1, 9, 16, 37]))
def test_a_layer_follows_its_equations(seed, graded, width, neurons):
    rng = np.random.default_rng(seed)
    layer = random_layer(rng, width, neurons, graded=graded)
    inputs = (rng.integers(-127, 128, (40, width)) if graded else rng.random((40, width)) < 0.6).astype(np.int8)
    state = LayerState(layer)
    spikes, voltages = by_the_equations(layer, inputs)
    assert np.array_equal(state(inputs), spikes)
    assert np.array_equal(state.v, voltages)


def test_many_large_weights_do_not_overflow():
    layer = Layer(np.full((1, 500, 2), 254, np.int16), (1,), np.zeros(2, np.int16), vth=1 << 20, dv=4096)
    state = LayerState(layer)
    state(np.ones((2, 500), np.int8))
    assert state.u.tolist() == [64 * 254 * 500] * 2


@pytest.mark.parametrize("period", [1, 2, 5, 11])
def test_a_constant_bias_gives_the_analytic_rate(period):
    layer = Layer(np.zeros((1, 1, 1), np.int16), (1,), np.array([640]), vth=10 * period - 5, dv=0)
    assert LayerState(layer)(np.zeros((110 * period, 1), np.int8)).sum() == 110


@given(seeds, st.sampled_from(ENCODERS), st.integers(1, 70))
def test_block_size_changes_nothing(seed, encoder, block_steps):
    network = random_network(seed, encoder=encoder, plasticity=Plasticity(1, 3, 8, 5, 1500))
    frames = random_frames(network, 60, seed)
    whole = simulate(network, [frames], record=True)
    parts = simulate(network, (block for block, _ in in_blocks([frames], block_steps)), record=True)
    assert np.array_equal(whole.voiceprint, parts.voiceprint)
    assert all(map(np.array_equal, whole.activity.spikes, parts.activity.spikes, strict=False))


@given(seeds, st.integers(1, 5))
def test_stdp_is_equation_3(seed, delay):
    rng = np.random.default_rng(seed)
    pre = rng.random((30, 5)) < 0.4
    post = rng.random((30, 3)) < 0.4
    state = PlasticState(Plasticity(delay=delay), 3, 5)
    state(pre, post)
    for k, i in np.ndindex(3, 5):
        assert state.change[k, i] == sum(int(pre[t - delay, i] and post[t, k]) for t in range(delay, 30))
    assert np.array_equal(state.counts, post.sum(axis=0))


def paired_change(rule, lag):
    pre, post = np.zeros((2, 21, 1), np.int8)
    pre[10] = 1
    post[10 + lag] = 1
    state = PlasticState(rule, 1, 1)
    state(pre, post)
    return state.change.item()


def test_order_decides_the_sign_and_the_window_decays():
    rule = Plasticity(potentiation=64, depression=32, decay=2048)
    assert [paired_change(rule, lag) for lag in range(-3, 4)] == [-8, -16, -32, 0, 64, 32, 16]
    assert paired_change(msgspec.structs.replace(rule, depression=0), -1) == 0


@given(seeds, st.sampled_from([4, 63, 150]), st.sampled_from("CF"))
def test_projection_is_exact(seed, size, order):
    rng = np.random.default_rng(seed)
    rows = rng.choice([-32767, 32767, 5], 701).astype(np.int16)
    weights = np.hstack([rng.integers(-127, 128, (701, size)), 127 * np.sign(rows)[:, None]]).astype(np.int8, order)
    assert np.array_equal(products.project(rows / 4, 4.0, weights), rows.astype(np.int64) @ weights)


def encode(kind, frames, threshold=None, bands=2):
    encoder = Encoder(kind, threshold)
    return EncoderState(encoder, FrontEnd(bands=bands, waveform=encoder.needs_waveform))(np.asarray(frames, np.int16))


def test_graded_and_delta_encoders():
    frames = [[5, -200], [40, -200], [42, 0]]
    assert encode("graded", frames, 0.1).tolist() == [[0, -127], [40, -127], [42, 0]]
    assert encode("delta", frames, 0.1).tolist() == [[0, -127], [40, -73], [0, 127]]


def test_rate_encoder_fires_in_proportion():
    assert encode("rate", [[16, -32]] * 100, 1).sum(axis=0).tolist() == [25, 0, 0, 50]


def test_stronger_input_fires_first_and_once():
    spikes = encode("ttfs", [[60, 25, 8, 2]] * 3, bands=4)
    assert spikes[:, :4].tolist() == [[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, 0]]


@pytest.mark.parametrize("threshold", [0.5, 0.9])
def test_threshold_encoder_is_equation_4(threshold):
    frames = np.random.default_rng(0).normal(0, 9000, (5, 320)).clip(-32767, 32767).astype(np.int16)
    expected = (np.abs(frames) > threshold * 32767).sum(axis=1)
    assert np.array_equal(encode("threshold", frames, threshold, 80).sum(axis=1), expected)


def test_a_resonator_answers_its_own_frequency():
    tone = 8000 * np.sin(2 * np.pi * FrontEnd().centres_hz[30] * np.arange(6400) / 16000).reshape(-1, 320)
    counts = encode("resonate", tone, bands=80).sum(axis=0, dtype=int)
    assert counts[30] == counts.max() > counts[[20, 40]].max()
    assert not encode("resonate", tone, 5.0, 80).any()


def test_stdp_finds_clusters_from_equal_weights():
    rng = np.random.default_rng(0)
    patterns = np.kron(np.eye(4), np.ones(6))
    spikes = (rng.random((20_000, 24)) < 0.05 + 0.85 * patterns[rng.integers(4, size=20_000)]).astype(np.int8)
    state = LearningLayerState(ForwardLearning(eta=0.005), 24, 4, (1,), graded=False)
    assert state(spikes).sum(axis=1).max() == 1
    errors = np.abs(state.prototypes[0].T[:, None] - (0.05 + 0.85 * patterns)).max(axis=2)
    assert (errors.min(axis=0) < 0.15).all()


@pytest.mark.parametrize("fault", [{"du": 5000}, {"bias_mant": np.zeros(3, int)}, {"bias_mant": np.zeros(4)}])
def test_a_malformed_layer_is_refused(fault):
    with pytest.raises(InputError):
        random_layer(np.random.default_rng(0), 5, 4, **fault)


@given(st.integers(1, 600), st.integers(1, 150), st.integers(0, 9), st.booleans(), st.integers(0, 99))
def test_tiled_sums_are_a_matrix_product(inputs, columns, steps, graded, seed):
    rng = np.random.default_rng(seed)
    weights = rng.integers(-128, 128 if seed % 3 else -127, (inputs, columns)).astype(np.int8)
    spikes = rng.integers(-128, 128, (steps, inputs)) if graded else rng.random((steps, inputs)) < seed / 60
    tiles = synapses.tiled(weights, graded=graded)
    totals = np.ones((steps, len(tiles) * synapses.TILE), np.int32)
    exponent = seed % 7 - 4
    places = np.arange(0, totals.shape[1], synapses.GROUP)
    synapses.add_weighted(spikes.astype(np.int8), tiles, exponent, places, totals)
    assert np.array_equal(totals[:, :columns], 1 + np.floor(spikes.astype(int) @ weights * 2.0**exponent))


@given(st.integers(0, 700), st.integers(1, 100), st.integers(0, 99))
def test_gram_is_a_matrix_product(steps, width, seed):
    rows = np.random.default_rng(seed).integers(-(10**6), 10**6, (steps, width + seed % 3)).astype(np.int32)
    part = rows[:, :width].astype(np.int64)
    assert np.array_equal(products.gram(rows, width), part.T @ part)


@pytest.mark.parametrize("index", [0, 1])
def test_a_lateral_layer_is_its_equations(index):
    network = random_network(2)
    layer = network.lateral[index]
    frames = random_frames(network, 1500)
    outcome = simulate(network, np.split(frames, [1, 1200]), record=True)
    spikes = np.hstack([*(outcome.activity.spikes[population] for population in layer.among), np.ones((1500, 1))])
    basis = np.vstack([layer.basis, layer.basis_bias]) * layer.basis_scale
    values, axes = np.linalg.eigh(basis.T @ sum(np.outer(row, row) for row in spikes) @ basis)
    levels = np.mean([1 - (1 - values / np.linalg.norm(values)) ** 2**k for k in range(layer.doublings + 1)], axis=0)
    triangle = (axes * levels @ axes.T)[np.triu_indices(layer.rank)]
    expected = np.rint(triangle * 16384) @ layer.weights * layer.scale
    assert outcome.voiceprint[4 * index : 4 * index + 4] == pytest.approx(expected, abs=1e-5)

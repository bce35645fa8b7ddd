"""The checks that test_own_graphs.py runs."""

from contextlib import contextmanager

import numpy as np
import pytest
from lava.magma.core import run_configs
from lava.magma.core.resources import Loihi2NeuroCore
from lava.magma.core.run_conditions import RunSteps
from lava.magma.core.run_configs import Loihi2HwCfg, Loihi2SimCfg
from lava.proc.io import sink, source
from lava.proc.lif.models import PyLifModelBitAcc, PyLifModelFloat
from lava.proc.lif.process import LIF

import lava_fvc
from lava_fvc import InputError, RunError
from lava_fvc.audio import filterbank
from lava_fvc.audio.live import LiveFrontEnd
from lava_fvc.network.description import Plasticity
from lava_fvc.network.detector import FRONT_END, DetectorState, load_detector
from lava_fvc.network.simulation import simulate
from lava_fvc.network.state import LayerState, PlasticState, read_out
from lava_fvc.processes.configuration import run_config
from lava_fvc.processes.library import ChipSTDPLayer, LIFLayer, Readout, SpeechDetector, STDPLayer, VoiceNetwork
from tests.builders import random_layer, random_network
from tests.conftest import SAME, samples

rng = np.random.default_rng(0)


def fed(port, rows):
    source.RingBuffer(data=np.transpose(rows)).s_out.connect(port)


def tapped(port, steps):
    port.connect((buffer := sink.RingBuffer(shape=port.shape, buffer=steps)).a_in)
    return lambda: buffer.data.get().T


@contextmanager
def running(process, steps, **options):
    try:
        process.run(RunSteps(steps), Loihi2SimCfg(**options))
        yield
    finally:
        process.stop()


def check_loops_and_tags_agree_with_the_stock_expansion():
    layers, found = [random_layer(rng, 12, 12, vth=150) for _ in range(2)], []
    inputs = (rng.random((40, 12)) < 0.3).astype(int)
    for options in ({}, {"select_sub_proc_model": True}, {"select_tag": "fixed_pt", "select_sub_proc_model": True}):
        first, second = map(LIFLayer, layers)
        fed(first.s_in, inputs)
        first.s_out.connect(second.s_in)
        second.s_out.connect([first.s_in, second.s_in])
        spikes = tapped(second.s_out, 40)
        with running(first, 40, **options):
            found.append(spikes())
    assert 0 < found[0].mean() < 1
    assert np.array_equal(found[0], found[1]) and np.array_equal(found[0], found[2])
    blocks = LIFLayer(layers[0], block_steps=4)
    with pytest.raises(InputError, match="loop"):
        blocks.s_out.connect(blocks.s_in)


def check_large_graded_input_agrees_with_the_stock_expansion():
    layer, inputs, found = random_layer(rng, 6, 9, graded=True), rng.integers(-400, 400, (30, 6)), []
    for stock in (False, True):
        fed((process := LIFLayer(layer)).s_in, inputs)
        spikes = tapped(process.s_out, 30)
        with running(process, 30, select_tag="fixed_pt", select_sub_proc_model=stock):
            found.append(spikes())
    assert np.array_equal(*found)
    assert not np.array_equal(found[0], LayerState(layer)(inputs.astype(np.int8)))


def check_a_readout_feeds_a_stock_buffer():
    plastic = random_network().plastic[0]
    pre, post = (rng.random((20, size)) < 0.4 for size in (20, 6))
    stdp, readout = STDPLayer(plastic.rule, post=6, pre=20), Readout(plastic.projection)
    fed(stdp.pre_in, pre.astype(int))
    fed(stdp.post_in, post.astype(int))
    stdp.dw_out.connect(readout.dw_in)
    stdp.counts_out.connect(readout.counts_in)
    voiceprints, state = tapped(readout.voiceprint_out, 20), PlasticState(plastic.rule, 6, 20)
    state(pre, post)
    with running(stdp, 20):
        assert voiceprints()[-1] == pytest.approx(read_out(plastic.projection, state.change, state.counts))


def check_the_whole_network_takes_frames_and_has_vars():
    frames, network = lava_fvc.frames(SAME)[:60], VoiceNetwork()
    expected = simulate(lava_fvc.load_model().network, [frames], record=True)
    fed(network.a_in, frames)
    spikes, voiceprints = tapped(network.s_out, 60), tapped(network.voiceprint_out, 60)
    with running(network, 60):
        assert np.array_equal(spikes(), np.hstack(expected.activity.spikes[1:]))
        assert np.array_equal(voiceprints()[-1], expected.voiceprint)
        assert np.array_equal(network.weights[1].get(), lava_fvc.load_model().network.layers[1].weights)
        network.vth[2].set(np.array([1 << 20]))
        network.run(RunSteps(60), Loihi2SimCfg())
        assert spikes()[:, :-48].any() and not spikes()[:, -48:].any()


def check_the_whole_network_takes_audio():
    audio, network = samples(SAME)[: 100 * 320], VoiceNetwork(takes="audio")
    fed(network.a_in, audio.reshape(100, 320))
    voiceprints = tapped(network.voiceprint_out, 100)
    frames = LiveFrontEnd(lava_fvc.load_model().network.front_end)(audio)
    with running(network, 100):
        assert len(frames) > 50
        assert np.array_equal(voiceprints()[-1], simulate(lava_fvc.load_model().network, [frames]).voiceprint)


def check_the_detector_is_a_process():
    power = filterbank.band_power(next(filterbank.windows([samples(SAME)], FRONT_END)), FRONT_END)[:50]
    expected = DetectorState(load_detector())(power)
    assert 0 < expected.mean() < 1
    for stock in (False, True):
        fed((detector := SpeechDetector()).a_in, power)
        fired = tapped(detector.s_out, 50)
        with running(detector, 50, select_sub_proc_model=stock):
            assert np.array_equal(fired()[:, 0], expected)


def check_what_a_chip_cannot_do_is_refused():
    with pytest.raises(InputError, match="only counts coincidences"):
        ChipSTDPLayer(Plasticity(1, 2, 8, 5, 1500), post=2, pre=2)
    with pytest.raises(InputError, match="bias_mant"):
        random_layer(rng, 2, 2, bias_mant=np.full(2, 40_000))
    # The selection names two classes of Intel's extension, which is not public.
    for name in ("CLoihiProcessModel", "AbstractNcProcessModel"):
        setattr(run_configs, name, type(name, (), {}))
    on_chip = type(
        "OnChip", (run_configs.AbstractNcProcessModel,), {"tags": [], "required_resources": [Loihi2NeuroCore]}
    )
    neurons, models = LIF(shape=(1,)), [PyLifModelFloat, PyLifModelBitAcc]
    assert Loihi2HwCfg().select(neurons, models) is PyLifModelFloat
    with pytest.raises(RunError, match="never falls back"):
        run_config("chip").select(neurons, models)
    assert run_config("chip").select(neurons, [*models, on_chip]) is on_chip

import os
import shutil
from functools import partial

import jax
import jax.numpy as jnp
import msgspec
import numpy as np
import pytest
import soundfile

import lava_fvc
from lava_fvc import storage
from lava_fvc.conditions.random_paths import Surroundings
from lava_fvc.errors import InputError, OutputError
from lava_fvc.network.description import Network, Plasticity, PlasticLayer
from lava_fvc.network.front_end import FrontEnd
from lava_fvc.network.simulation import simulate
from lava_fvc.network.state import LayerState, PlasticState, propagate
from lava_fvc.training import descent, surrogate
from lava_fvc.training.augment import shift_pitch
from lava_fvc.training.batches import Sampler
from lava_fvc.training.pieces import prepare_pieces
from lava_fvc.training.preset import ConvPlan, Gradient, LateralPlan, LayerPlan, PlasticPlan, Preset, load_preset
from lava_fvc.training.quantise import quantise
from tests.builders import random_layer
from tests.conftest import KNOWN, OTHER, SAME, samples, slow

SMALL = """
based_on = "{base}"
layers = {layers}
plastic = [{{ rule = {{ pre = {pre} }}, size = 12, rank = 8 }}, {{ rule = {{ pre = 0, delay = 2 }}, size = 10 }}]
lateral = [{{ size = 12, rank = 8 }}, {{ among = "encoder", size = 10, rank = 12 }}]
augmentation = {{ speeds = [1.0], copies = 2, corpus_weights = {{}} }}
gradient = {{ steps = {steps}, batch = 16, crop_steps = 40, learning_rate = 0.01 }}
"""


def small_preset(folder, base, extra=""):
    one = "[{ neurons = 16, delays = [1] }]"
    two = "[{ neurons = 32, delays = [1, 2] }, { neurons = 8 }]"
    values = {"layers": one, "pre": 0, "steps": 0} if base == "som" else {"layers": two, "pre": 1, "steps": 60}
    stdp = "stdp = { steps = 6000 }\n" if base in ("som", "paper") else ""
    (folder / f"{base}.toml").write_text(SMALL.format(base=base, **values) + stdp + extra)
    return folder / f"{base}.toml"


@pytest.mark.parametrize("graded", [False, True])
def test_the_differentiable_layer_is_the_kernel(graded):
    rng = np.random.default_rng(0)
    layer = random_layer(rng, 30, 40, graded=graded, du=4095, dv=2400, weight_exp=0, vth=3000 if graded else 300)
    inputs = (rng.integers(-20, 20, (200, 30)) if graded else rng.random((200, 30)) < 0.3).astype(np.int8)
    drive = surrogate.synapses(
        jnp.array(inputs[:, None], float), jnp.array(layer.weights.reshape(-1, 40), float), layer.delays
    )
    spikes = surrogate.lif(1 - 2400 / 4096, ((drive + layer.bias / 64) / layer.vth)[:, None])[:, 0]
    expected = LayerState(layer)(inputs)
    assert expected.mean() > 0.05
    assert (np.array(spikes) == expected).mean() > 0.999


@pytest.mark.parametrize("rule", [Plasticity(delay=3), Plasticity(1, 2, 120, 90, 2000)])
def test_the_differentiable_stdp_is_the_kernel(rule):
    rng = np.random.default_rng(0)
    pre = rng.random((80, 6)) < 0.3
    post = rng.random((80, 4)) < 0.3
    state = PlasticState(rule, 4, 6)
    state(pre, post)
    change = surrogate.weight_change(rule, *(jnp.array(spikes[:, None], float) for spikes in (pre, post)))[0]
    assert np.array(change) == pytest.approx(state.change, abs=0 if rule.coincidence_only else 25)


@pytest.mark.parametrize(("unit", "readout"), [("lif", "stdp"), ("lif", "rate"), ("relu", "stdp")])
def test_quantisation_keeps_the_voiceprint(unit, readout):
    layers = (LayerPlan(64, (1, 2)), LayerPlan(8))
    plastic = (PlasticPlan(size=16, rank=8),)
    preset = Preset("x", layers, plastic, (LateralPlan(size=12, rank=10),), unit, readout, gradient=Gradient(1))
    rng = np.random.default_rng(0)
    parameters = surrogate.initial_parameters(preset, 2, rng)
    spikes = (rng.normal(0, 20, (400, 6, 80)) + rng.normal(0, 12, (6, 80))).astype(np.int8)
    floats, statistics, _ = surrogate.forward(preset, parameters, jnp.array(spikes))
    trained = quantise(preset, parameters, {name: np.array(value) for name, value in statistics.items()})
    parts = (PlasticLayer(Plasticity(), trained.projection),), tuple(trained.lateral.values())
    network = Network(preset.front_end, preset.encoder, tuple(trained.layers), *parts)
    integers = np.array([simulate(network, [spikes[:, crop].astype(np.int16)]).voiceprint for crop in range(6)])
    assert len(floats) == 1 + (readout == "stdp")
    for got, expected in zip(np.split(integers, [12] * (len(floats) - 1), axis=1), floats, strict=True):
        assert np.corrcoef(got.ravel(), np.ravel(expected))[0, 1] > (0.995 if unit == "relu" else 0.94)


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.slow
def test_quantised_convolutions_send_what_the_trained_ones_do(binary):
    convolutions = (
        ConvPlan(6, kernel=5, stride=2, binary=binary),
        ConvPlan(6, residual=True, binary=binary),
        ConvPlan(20, stride=4, delays=(1, 4)),
        ConvPlan(24, kernel=10, delays=(2,)),
    )
    preset = Preset(
        "x",
        (LayerPlan(32), LayerPlan(8)),
        (PlasticPlan(Plasticity(pre=5), size=16, rank=8),),
        convolutions=convolutions,
        lateral=(LateralPlan("convolution", size=12, rank=10),),
        front_end=FrontEnd(paired_envelope=True),
        gradient=Gradient(1),
    )
    rng = np.random.default_rng(0)
    parameters = surrogate.initial_parameters(preset, 2, rng)
    spikes = (rng.normal(0, 20, (300, 6, 160)) + rng.normal(0, 12, (6, 160))).astype(np.int8)
    floats, statistics, populations = jax.jit(partial(surrogate.forward, preset))(parameters, spikes)
    trained = quantise(preset, parameters, jax.device_get(statistics))
    for got, expected in zip(propagate(trained.layers, spikes[:, 0])[1:5], populations[1:5], strict=True):
        got, expected = (np.array(each, float) for each in (got, expected[:, 0]))
        neurons = [(a, b) for a, b in zip(got.T, expected.T, strict=True) if a.std() and b.std()]
        correlation = np.median([np.corrcoef(*neuron)[0, 1] for neuron in neurons])
        assert correlation > (0.85 if binary else 0.995)  # One flipped spike shifts later resets.
    parts = (PlasticLayer(preset.plastic[0].rule, trained.projection),), tuple(trained.lateral.values())
    network = Network(preset.front_end, preset.encoder, tuple(trained.layers), *parts)
    integers = np.array([simulate(network, [spikes[:, crop].astype(np.int16)]).voiceprint for crop in range(6)])
    assert np.corrcoef(integers[:, :12].ravel(), np.ravel(floats[0]))[0, 1] > (0.9 if binary else 0.99)


def test_the_short_cut_in_the_lateral_gradient_changes_nothing(monkeypatch):
    rng = np.random.default_rng(0)
    spikes = rng.normal(size=(30, 2, 5))
    weights = rng.normal(size=(2, 5, 5))
    gradient = jax.grad(lambda values: (surrogate.levelled(values, 3) * weights).sum())
    short = gradient(spikes)
    monkeypatch.setattr(surrogate, "_square", lambda matrix: matrix @ matrix)
    assert np.array(short) == pytest.approx(np.array(gradient(spikes)), abs=1e-5)


def test_a_pitch_shift_moves_harmonics_and_leaves_the_envelope():
    front_end = FrontEnd()
    hz = front_end.centres_hz

    def voice(pitch_hz):
        return 25 * np.cos(2 * np.pi * hz / pitch_hz) * (hz < 1200) + 60 * np.exp(-(((hz - 1500) / 700) ** 2))

    shifted = shift_pitch(voice(200)[None, None], np.log([1.1]), front_end)[0, 0]
    clear = (hz > 200) & ((hz < 1000) | (hz > 1500))
    assert np.abs(shifted - voice(220))[clear].max() < 6 < np.abs(voice(200) - voice(220))[clear].mean()


@pytest.mark.parametrize("base", ["default", *map(slow, ["paper", "som", "ann"])])
def test_each_preset_learns_its_speakers(corpus, tmp_path, base):
    model = lava_fvc.train(corpus, tmp_path / "m", preset=small_preset(tmp_path, base))
    assert lava_fvc.load_model(tmp_path / "m").sha256 == model.sha256
    assert not (tmp_path / "m.work").exists()
    with pytest.raises(InputError, match="trained on 8"):
        lava_fvc.validate(corpus, model=model)
    assert lava_fvc.validate(corpus, model=tmp_path / "m", allow_trained_speakers=True).eer < 0.25
    if base == "ann":
        spiking = lava_fvc.train(corpus, tmp_path / "s", preset=small_preset(tmp_path, "default"), init=model, steps=1)
        first, second = (each.network.layers[0].weights.ravel() for each in (model, spiking))
        assert np.corrcoef(first, second)[0, 1] > 0.9
        assert "no bundled reference" in lava_fvc.compare(KNOWN, OTHER, model=model).no_ratio


@pytest.mark.parametrize("plan", [ConvPlan(4, kernel=5, stride=2), ConvPlan(3, delays=(1, 4)), ConvPlan(2, kernel=9)])
def test_the_convolutions_own_gradient_is_xlas(plan):
    rng = np.random.default_rng(0)
    grid = rng.normal(size=(2, 7, 9, 3)).astype(np.float32)
    weights = rng.normal(size=(len(plan.delays) * plan.kernel * 3, plan.channels)).astype(np.float32)

    def gradients(convolve):
        return jax.grad(lambda *operands: (convolve(plan, *operands) ** 2).sum(), argnums=(0, 1))(grid, weights)

    for ours, theirs in zip(gradients(surrogate._convolved_on_cpu), gradients(surrogate._convolved), strict=True):
        assert np.array(ours) == pytest.approx(np.array(theirs), rel=1e-4, abs=1e-2)


@pytest.mark.slow
def test_convolutions_learn_by_muon_from_another_models_centres(corpus, tmp_path):
    extra = "convolutions = [{ channels = 4, kernel = 5, stride = 4 }]\n"
    preset = small_preset(tmp_path, "convolutional", extra)
    preset.write_text(preset.read_text().replace("pre = 1", "pre = 2"))
    model = lava_fvc.train(corpus, tmp_path / "m", preset=preset)
    assert model.network.sizes == [160, 80, 32, 8]
    assert lava_fvc.validate(corpus, model=model, allow_trained_speakers=True).eer < 0.25


@pytest.mark.slow
def test_an_interrupted_run_resumes_to_the_same_model(corpus, tmp_path, monkeypatch):
    extra = 'encoder = { kind = "resonate" }\nfront_end = { waveform = true }\n'
    options = {"preset": small_preset(tmp_path, "default", extra), "steps": 12}
    expected = lava_fvc.train(corpus, tmp_path / "a", **options)
    batch = Sampler.batch
    drawn = []

    def failing(sampler, rng):
        drawn.append(rng)
        if len(drawn) == 8:
            raise KeyboardInterrupt
        return batch(sampler, rng)

    monkeypatch.setattr(descent, "_CHECKPOINT_S", 0)
    monkeypatch.setattr(Sampler, "batch", failing)
    with pytest.raises(KeyboardInterrupt):
        lava_fvc.train(corpus, tmp_path / "b", **options)
    assert not (tmp_path / "b").exists()
    assert lava_fvc.train(corpus, tmp_path / "b", **options).sha256 == expected.sha256
    assert len(drawn) == 8 + 5 + descent._STATISTICS_BATCHES
    assert np.isfinite(lava_fvc.trace(SAME, model=expected, profile="native").voiceprint).all()


def test_the_default_model_comes_from_the_default_preset():
    assert msgspec.convert(lava_fvc.load_model().training["preset"], Preset) == load_preset("default")


@pytest.mark.slow
def test_a_rerun_reuses_its_work_and_other_settings_replace_no_model(corpus, tmp_path):
    options = {"preset": small_preset(tmp_path, "default"), "work": tmp_path / "work", "profile": "native"}
    model = lava_fvc.train(corpus, tmp_path / "m", steps=2, **options)
    made = {path: path.stat().st_mtime_ns for path in (tmp_path / "work").glob("pieces*")}
    with pytest.raises(OutputError, match="--force"):
        lava_fvc.train(corpus, tmp_path / "m", steps=3, **options)
    assert lava_fvc.train(corpus, tmp_path / "m", steps=2, **options).sha256 == model.sha256
    assert {path: path.stat().st_mtime_ns for path in (tmp_path / "work").glob("pieces*")} == made


def test_a_chosen_work_folder_keeps_no_voiceprints_and_other_audio_replaces_no_model(corpus, tmp_path):
    folder = shutil.copytree(corpus.parent, tmp_path / "corpus")
    work = tmp_path / "work"
    options = {"preset": small_preset(tmp_path, "default"), "steps": 2, "work": work, "profile": "native"}
    lava_fvc.train(folder / corpus.name, tmp_path / "m", **options)
    for path in work.glob("[!p]*"):
        with storage.load(path, "checkpoint") as stored:
            assert "counts" not in stored.arrays
            assert not any(array.any() for name, array in stored.arrays.items() if "voices" in name)
    first, second = (entry.path for entry in lava_fvc.read_corpus(folder / corpus.name).entries[:2])
    first.write_bytes(second.read_bytes())
    with pytest.raises(OutputError, match="other inputs"):
        lava_fvc.train(folder / corpus.name, tmp_path / "m", **options)


def test_prepared_speech_is_known_by_content(tmp_path):
    def prepared(voice):
        soundfile.write(tmp_path / "a.wav", samples(voice)[:64000], 16000)
        os.utime(tmp_path / "a.wav", (0, 0))
        corpus = lava_fvc.read_corpus(tmp_path / "list.csv")
        return prepare_pieces(corpus, preset, Surroundings(), 0, tmp_path).read(0).tobytes()

    preset = load_preset(small_preset(tmp_path, "default"))
    (tmp_path / "list.csv").write_text(f"path,speaker,times\na.wav,a,\n{OTHER},b,0-4\n")
    assert prepared(KNOWN) != prepared(SAME)


def test_a_wrong_preset_is_named(tmp_path):
    (tmp_path / "a.toml").write_text('based_on = "default"\n[gradient]\nstep = 5\n')
    with pytest.raises(InputError, match=r"a\.toml.*`step`"):
        load_preset(tmp_path / "a.toml")

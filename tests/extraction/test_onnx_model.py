"""A tiny ONNX model, whose embedding is a projection of each band's spread, stands in for a real one."""

import hashlib
import json
import shutil
from functools import partial

import huggingface_hub
import numpy as np
import onnx
import pytest
import soxr
from onnx import helper, numpy_helper
from scipy.stats import zscore

import lava_fvc
from lava_fvc import InputError
from lava_fvc.extraction import onnx_model
from lava_fvc.extraction.onnx_features import Features
from lava_fvc.extraction.onnx_model import OnnxModel
from tests.conftest import KNOWN, NATIVE, OTHER, SAME, samples

WEIGHTS = np.random.default_rng(0).normal(size=(80, 32)).astype(np.float32)


def write_model(path, name="feats", bands=80, **metadata):
    nodes = [
        helper.make_node("Abs", [name], ["size"]),
        helper.make_node("ReduceMean", ["size"], ["spread"], axes=[1], keepdims=0),
        helper.make_node("MatMul", ["spread", "weights"], ["embs"]),
    ]
    ends = [
        [helper.make_tensor_value_info(own, onnx.TensorProto.FLOAT, shape)]
        for own, shape in ((name, ["B", "T", bands]), ("embs", ["B", 32]))
    ]
    graph = helper.make_graph(nodes, "tiny", *ends, [numpy_helper.from_array(WEIGHTS[:bands], "weights")])
    made = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)
    helper.set_model_props(made, {key: str(value) for key, value in metadata.items()})
    onnx.save(made, path)
    return path


@pytest.fixture
def model(tmp_path):
    return write_model(tmp_path / "tiny.onnx")


def kaldi_features(signal, window, rate_hz=16000, bands=80):
    """Compute Kaldi's log mel filter bank from its definition."""
    frames = np.lib.stride_tricks.sliding_window_view(signal.astype(float), len(window))[:: rate_hz // 100]
    frames = frames - frames.mean(axis=1, keepdims=True)
    emphasised = frames - 0.97 * np.c_[frames[:, :1], frames[:, :-1]]
    power = np.abs(np.fft.rfft(emphasised * window, round(rate_hz / 31.25))) ** 2
    mel = np.log1p(np.arange(power.shape[1]) * 31.25 / 700)
    edges = np.linspace(np.log1p(20 / 700), np.log1p(rate_hz / 2 / 700), bands + 2)
    filters = np.maximum(1 - np.abs(mel[:, None] - edges[1:-1]) / (edges[1] - edges[0]), 0)
    return np.log(np.maximum(power @ filters, np.finfo(np.float32).eps))


def centred(levels):
    return levels - levels.mean(axis=0)


POVEY = np.hanning(400) ** 0.85
FEATURES = [
    ({"name": "feats"}, lambda x: centred(kaldi_features(32768 * x, np.hamming(400)))),
    ({"name": "x"}, lambda x: centred(kaldi_features(x, POVEY))),
    ({"name": "x", "bands": 40}, lambda x: centred(kaldi_features(x, POVEY, bands=40))),
    ({"name": "x", "normalize_samples": 0, "feature_normalize_type": ""}, lambda x: kaldi_features(32768 * x, POVEY)),
    ({"name": "x", "feature_normalize_type": "per_feature"}, lambda x: zscore(kaldi_features(x, POVEY))),
    (
        {"framework": "wespeaker", "sample_rate": 8000, "bands": 64},
        lambda x: centred(kaldi_features(32768 * soxr.resample(x, 16000, 8000), np.hamming(200), 8000, 64)),
    ),
]


@pytest.mark.parametrize(("stated", "features"), FEATURES)
def test_a_model_gets_the_features_that_it_states(tmp_path, stated, features):
    expected = np.abs(features(samples(SAME))).mean(axis=0) @ WEIGHTS[: stated.get("bands", 80)]
    loaded = lava_fvc.load_model(write_model(tmp_path / "a.onnx", **stated))
    assert loaded.embed(samples(SAME)) == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize(
    "stated", [{"sample_rate": 48000}, {"sample_rate": "fast"}, {"feature_normalize_type": "x"}, {"framework": "x"}]
)
def test_features_that_cannot_be_made_are_refused(tmp_path, stated):
    with pytest.raises(InputError, match=rf"a\.onnx: .*{next(iter(stated))}"):
        lava_fvc.load_model(write_model(tmp_path / "a.onnx", **stated))


def test_a_population_is_tied_to_the_features_too(corpus, tmp_path, monkeypatch):
    narrow = write_model(tmp_path / "narrow.onnx", "x", sample_rate=8000)
    with monkeypatch.context() as patched:
        patched.setattr(onnx_model, "features_of", lambda *_: Features())
        lava_fvc.reference(corpus, tmp_path / "old.reference", model=narrow)
    with pytest.raises(InputError, match="another model"):
        lava_fvc.compare(KNOWN, SAME, model=narrow, reference=tmp_path / "old.reference")
    lava_fvc.compare(KNOWN, SAME, model=narrow, record=tmp_path / "a.json")
    assert lava_fvc.verify(tmp_path / "a.json").verified


def test_an_onnx_model_gives_ratios_only_with_a_population(corpus, model, tmp_path):
    assert "no bundled reference" in lava_fvc.compare(KNOWN, SAME, model=model).no_ratio
    population = lava_fvc.reference(corpus, tmp_path / "a.reference", model=model)
    result = lava_fvc.compare(KNOWN, SAME, model=model, reference=population, report=tmp_path / "a.html")
    assert result.log10_lr is not None
    assert (
        json.loads((tmp_path / "a.json").read_text())["models"][0]["sha256"]
        == hashlib.sha256(model.read_bytes()).hexdigest()
    )
    assert lava_fvc.verify(tmp_path / "a.json").verified
    gallery = lava_fvc.enrol(corpus, tmp_path / "g", model=model)
    assert lava_fvc.search(corpus.parent / "voice2-1.flac", gallery, model=model).candidates[0].speaker == "voice2"
    write_model(model, "feature")
    assert "tiny.onnx: has changed" in lava_fvc.verify(tmp_path / "a.json").changes[0]


@pytest.mark.slow
def test_a_population_and_a_validation_fuse_models(corpus, model, tmp_path):
    options = {"model": ["default", model], **NATIVE}
    with pytest.raises(InputError, match="fused by a population"):
        lava_fvc.compare(KNOWN, SAME, **options)
    validation = lava_fvc.validate(corpus, report=tmp_path / "v.html", **options)
    assert validation.systems["default"].eer == lava_fvc.validate(corpus, **NATIVE).eer
    difference, low, high = validation.differences["default less tiny.onnx"]["cllr"]
    assert low < difference < min(high, 0)
    population = lava_fvc.reference(corpus, tmp_path / "a.reference", **options)
    result = lava_fvc.compare(KNOWN, OTHER, reference=population, report=tmp_path / "a.html", **options)
    alone = lava_fvc.reference(corpus, tmp_path / "b.reference", **NATIVE)
    assert result.support.by_system[0] == lava_fvc.compare(KNOWN, OTHER, reference=alone, **NATIVE).log10_lr
    assert "tiny.onnx alone" in (tmp_path / "a.html").read_text()
    assert lava_fvc.verify(tmp_path / "a.json", **NATIVE).verified


def test_the_hub_is_asked_only_by_name(model, monkeypatch):
    asked = []

    def model_info(name, revision, timeout):
        siblings = [{"rfilename": each} for each in ("README.md", f"{revision}.onnx")]
        return huggingface_hub.ModelInfo(id=name, siblings=siblings)

    monkeypatch.setattr(huggingface_hub, "model_info", model_info)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", lambda *names, revision: asked.append(names) or model)
    for wrong in ("owner/name", "hf:name", "hf:owner/name/a.onnx@v2"):
        with pytest.raises(InputError, match=wrong):
            lava_fvc.load_model(wrong)
    assert lava_fvc.load_model("hf:owner/name@v2").sha256 == lava_fvc.load_model(model).sha256
    assert asked == [("owner/name", "v2.onnx")]


def test_a_cached_model_works_offline(tmp_path, monkeypatch):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path))
    folder = tmp_path / "models--owner--name"
    (folder / "refs").mkdir(parents=True)
    for revision, commit in (("main", "a" * 40), ("v1", "b" * 40)):
        (folder / "refs" / revision).write_text(commit)
        (folder / "snapshots" / commit / "onnx").mkdir(parents=True)
        write_model(folder / "snapshots" / commit / "onnx" / "m.onnx")
    for ending, commit in (("", "a"), ("/onnx/m.onnx", "a"), ("@v1", "b"), (f"@{'b' * 40}/onnx/m.onnx", "b")):
        assert commit * 40 in lava_fvc.load_model(f"hf:owner/name{ending}").path.parts
    with pytest.raises(InputError, match="is not cached"):
        lava_fvc.load_model("hf:owner/name@v2")


def test_an_embedding_that_is_not_finite_is_refused(model, monkeypatch):
    monkeypatch.setattr(OnnxModel, "voiceprint", lambda *_: np.full(32, np.nan))
    for extract in (partial(lava_fvc.voiceprint, model=model), lava_fvc.Extractor(model)):
        with pytest.raises(lava_fvc.AudioError, match="not finite"):
            extract(SAME)


def test_a_wrong_model_is_named(tmp_path, model):
    for path, cause in (
        (write_model(tmp_path / "a.onnx", bands=40, feat_dim=80), "80"),
        (shutil.copy(SAME, tmp_path / "b.onnx"), "ONNX"),
    ):
        with pytest.raises(InputError, match=rf"{path.name}: .*{cause}"):
            lava_fvc.voiceprint(SAME, model=path)
    with pytest.raises(InputError, match="ONNX model"):
        lava_fvc.cost(SAME, model=model)

"""A tiny ONNX model, whose embedding is a projection of each band's spread, stands in for a real one."""

import hashlib
import json
import shutil
from functools import partial

import huggingface_hub
import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

import lava_fvc
from lava_fvc import InputError
from lava_fvc.extraction.outside import OutsideModel
from tests.conftest import KNOWN, NATIVE, OTHER, SAME, samples

WEIGHTS = np.random.default_rng(0).normal(size=(80, 32)).astype(np.float32)


def write_model(path, name="feats", bands=80):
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
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8), path)
    return path


@pytest.fixture
def model(tmp_path):
    return write_model(tmp_path / "tiny.onnx")


def kaldi_features(signal, window):
    """Kaldi's log mel filter bank, from its definition."""
    frames = np.lib.stride_tricks.sliding_window_view(signal.astype(float), 400)[::160]
    frames = frames - frames.mean(axis=1, keepdims=True)
    power = np.abs(np.fft.rfft((frames - 0.97 * np.c_[frames[:, :1], frames[:, :-1]]) * window, 512)) ** 2
    mel, edges = np.log1p(np.arange(257) * 31.25 / 700), np.linspace(np.log1p(20 / 700), np.log1p(8000 / 700), 82)
    filters = np.maximum(1 - np.abs(mel[:, None] - edges[1:-1]) / (edges[1] - edges[0]), 0)
    levels = np.log(np.maximum(power @ filters, np.finfo(np.float32).eps))
    return levels - levels.mean(axis=0)


@pytest.mark.parametrize(
    ("name", "scale", "window"), [("feats", 32768, np.hamming(400)), ("feature", 1, np.hanning(400) ** 0.85)]
)
def test_each_toolkits_features(tmp_path, name, scale, window):
    expected = np.abs(kaldi_features(scale * samples(SAME), window)).mean(axis=0) @ WEIGHTS
    assert lava_fvc.load_model(write_model(tmp_path / "a.onnx", name)).embed(samples(SAME)) == pytest.approx(
        expected, abs=0.02
    )


def test_an_outside_model_gives_ratios_only_with_a_population(corpus, model, tmp_path):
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
    monkeypatch.setattr(huggingface_hub, "list_repo_files", lambda name: ["README.md", "tiny.onnx"])
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", lambda *names: asked.append(names) or model)
    with pytest.raises(InputError, match="owner/name"):
        lava_fvc.load_model("owner/name")
    assert lava_fvc.load_model("hf:owner/name").sha256 == lava_fvc.load_model(model).sha256
    assert asked == [("owner/name", "tiny.onnx")]


def test_an_embedding_that_is_not_finite_is_refused(model, monkeypatch):
    monkeypatch.setattr(OutsideModel, "voiceprint", lambda *_: np.full(32, np.nan))
    for extract in (partial(lava_fvc.voiceprint, model=model), lava_fvc.Extractor(model)):
        with pytest.raises(lava_fvc.AudioError, match="not finite"):
            extract(SAME)


def test_a_wrong_model_is_named(tmp_path, model):
    for path, cause in (
        (write_model(tmp_path / "a.onnx", bands=40), "80"),
        (shutil.copy(SAME, tmp_path / "b.onnx"), "ONNX"),
    ):
        with pytest.raises(InputError, match=rf"{path.name}: .*{cause}"):
            lava_fvc.voiceprint(SAME, model=path)
    with pytest.raises(InputError, match="outside model"):
        lava_fvc.cost(SAME, model=model)

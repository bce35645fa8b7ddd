import numpy as np
import pytest
from safetensors.numpy import load_file

import lava_fvc
from lava_fvc.conditions import effects
from lava_fvc.network.talker_detector import TalkerDetector
from lava_fvc.research import costing
from tests.builders import random_talkers
from tests.conftest import DENSE, KNOWN, RATE, SAME, samples


def test_the_bundled_model_fits_its_budget():
    cost = lava_fvc.cost(KNOWN)
    assert 0 < cost.guard_ops_per_s < cost.total_ops_per_s <= 56e6
    assert cost.chip_share > 0.3
    assert {"filter bank", "detector 1", "readout", "talker analysis", "copy search", "scorer", "calibration"} <= {
        stage.name for stage in cost.all_stages if stage.synops
    }
    assert 0 < cost.cores <= 120
    assert "layer 1" not in cost.mapping.host
    assert "graded" in lava_fvc.cost(KNOWN, profile="loihi1").mapping.host["layer 1"]
    broken = " ".join(map(str, lava_fvc.cost(KNOWN, profile="xylo-audio3").mapping.violations))
    assert all(limit in broken for limit in ("input channels", "output channels", "reset to zero", "at most once"))


def test_the_board_pays_for_static_power_and_the_footprint_is_the_whole_model():
    cost = lava_fvc.cost(SAME)
    assert cost.energy_j_per_s == pytest.approx(0.25 + cost.dynamic_j_per_s)
    assert cost.static_share_j_per_s == pytest.approx(0.25 * cost.cores / 120)
    model = lava_fvc.load_model()
    # The file has two bytes for each 8-bit weight of a layer.
    stored = sum(each.nbytes for each in load_file(model.path).values())
    stored -= sum(layer.weights.nbytes // 2 for layer in model.network.layers)
    stored += model.path.with_name(f"{model.sha256[:12]}.talkers").stat().st_size
    assert cost.footprint_bytes == pytest.approx(stored, rel=0.1)


def test_the_detector_is_counted_in_both_passes_over_a_recording_with_hum():
    clean = samples(SAME)
    humming = effects.hum(clean, mains_hz=50, harmonics=1 / np.arange(1, 60), snr_db=10)
    once, twice = (lava_fvc.cost((each, RATE)).detector[1].neuron_updates for each in (clean, humming))
    assert twice == 2 * once > 0


def test_the_width_of_a_layers_input_is_checked_on_the_data(tmp_path):
    (profile := tmp_path / "a.toml").write_text('based_on = "loihi2"\nformats = { input_bits = 10 }')
    peak = np.abs(lava_fvc.trace(KNOWN, model=DENSE, profile="native").currents["layer 1"] >> 6).max()
    first = lava_fvc.cost(KNOWN, model=DENSE, profile=profile).mapping.violations[0]
    assert (first.stage, first.limit, first.needed) == ("layer 1", "input width in bits", int(peak).bit_length() + 1)


def test_a_talker_detector_is_in_the_one_total_and_on_the_chip(monkeypatch):
    def cost_with(talkers):
        monkeypatch.setattr(costing, "talker_detector", lambda model: talkers)
        return lava_fvc.cost(SAME)

    without = cost_with(TalkerDetector())
    cost = cost_with(random_talkers(without.network, source=0))
    added = [stage for stage in cost.stages if stage.name.startswith("talkers")]
    added_per_s = sum(stage.synops for stage in added) / cost.audio_s
    assert cost.total_ops_per_s - without.total_ops_per_s == pytest.approx(added_per_s)
    assert cost.guard_ops_per_s - without.guard_ops_per_s == pytest.approx(added_per_s)
    assert cost.cores == without.cores + 2
    assert cost.traffic["spikes_to_host"] - without.traffic["spikes_to_host"] == added[-1].spikes > 0
    assert cost.traffic["spikes_to_chip"] == without.traffic["spikes_to_chip"]


def test_a_model_without_a_talker_detector_pays_for_the_default_one():
    default = lava_fvc.cost(SAME)
    layers = sum(stage.synops for stage in default.stages if stage.name.startswith("layer"))
    assert lava_fvc.cost(SAME, model="paper").guard_ops_per_s > layers / default.audio_s

import json
from itertools import takewhile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from llreval.quick_eval import tarnon_2_eer_cllr_mincllr
from sklearn import metrics as sk
from sklearn.linear_model import LogisticRegression

from lava_fvc.errors import InputError
from lava_fvc.evidence import metrics
from lava_fvc.evidence.adaptation import METHODS, Voiceprints, adapt, fit_all, held_out_scores
from lava_fvc.evidence.bounds import elub
from lava_fvc.evidence.calibration import Calibrator
from lava_fvc.evidence.fusion import fuse
from lava_fvc.evidence.scoring import Scorer, cosine_scorer
from lava_fvc.evidence.trials import Labels, Trials, pair
from lava_fvc.evidence.validation import validate_trials
from lava_fvc.evidence.verbal import load_scale, ratio_text
from tests.conftest import SHARED, needs_shared

seeds = st.integers(0, 10_000)


def random_scores(seed, decimals=8):
    rng = np.random.default_rng(seed)
    same = np.arange(300) < rng.integers(5, 150)
    return np.round(rng.normal(0, 1, 300) + same * rng.uniform(0, 3) - 1, decimals), same


def gaussian_trials(speakers=20, repeats=15, distance=3.0, seed=0):
    """The true natural-log ratio of these scores is ``distance * (score - distance / 2)``."""
    known, questioned = np.tile(np.indices((speakers, speakers)).reshape(2, -1), repeats)
    return Trials(np.random.default_rng(seed).normal(distance * (known == questioned)), known, questioned)


@needs_shared
@pytest.mark.parametrize(("name", "stem"), [("cartridge", "cartridge_log10lr"), ("breath", "breath_lr")])
def test_published_values(name, stem):
    folder = SHARED / "lr-reference"
    expected = json.loads((folder / "expected.json").read_text())[name]["computed_here"]
    parts = [np.loadtxt(folder / f"{stem}_{kind}.csv") for kind in ("same", "different")]
    values, same = np.concatenate(parts), np.arange(sum(map(len, parts))) < len(parts[0])
    values = np.log10(values) if name == "breath" else values
    ours = {"cllr": metrics.cllr, "cllr_min": metrics.cllr_min, "eer_rocch": metrics.eer}
    assert {key: f(values, same) for key, f in ours.items()} == pytest.approx(expected["llreval_0.0.3"], abs=1e-8)
    assert elub(values, same) == pytest.approx(np.log10(expected["lir_0.1.29"]["elub_lr"]), abs=0.01)


@given(seeds, st.sampled_from([0, 1, 8]))
def test_agreement_with_llreval_and_scikit_learn(seed, decimals):
    scores, same = random_scores(seed, decimals)
    eer, cllr, cllr_min = tarnon_2_eer_cllr_mincllr(scores[same] * np.log(10), scores[~same] * np.log(10))
    assert metrics.eer(scores, same) == pytest.approx(eer, abs=1e-5)
    assert metrics.cllr(scores, same) == pytest.approx(cllr)
    assert metrics.cllr_min(scores, same) == pytest.approx(cllr_min)
    assert metrics.auc(scores, same) == pytest.approx(sk.roc_auc_score(same, scores))
    assert metrics.ece(scores, same, np.zeros(1))[0] == pytest.approx(cllr)
    ours, labels = metrics.Confusion.of(scores > 0, same), (same, scores > 0)
    weights = {"sample_weight": np.where(same, 1 / same.sum(), 1 / (~same).sum()), "zero_division": 0}
    assert ours.accuracy == pytest.approx(sk.balanced_accuracy_score(*labels))
    assert ours.precision == pytest.approx(sk.precision_score(*labels, **weights))
    assert ours.recall == pytest.approx(sk.recall_score(*labels, **weights))
    for beta in (1, 2):
        assert ours.f_score(beta) == pytest.approx(sk.fbeta_score(*labels, beta=beta, **weights))


@given(seeds)
def test_weights_act_as_repeats(seed):
    scores, same = random_scores(seed, 1)
    weights = np.random.default_rng(seed).integers(0, 3, len(same))
    weights[[0, -1]] = 1
    curve, repeated = (
        metrics.SortedTrials(scores, same).curve(weights.astype(float)),
        np.repeat(np.arange(300), weights),
    )
    assert curve.eer == pytest.approx(metrics.eer(scores[repeated], same[repeated]))
    assert curve.cllr_min == pytest.approx(metrics.cllr_min(scores[repeated], same[repeated]))
    assert elub(scores, same, weights) == elub(scores[repeated], same[repeated])


def test_extreme_ratios_ties_and_separation():
    same = np.array([True, True, False, False])
    perfect = np.array([np.inf, 300, -300, -np.inf])
    assert metrics.cllr(perfect, same) == pytest.approx(0)
    assert (metrics.eer(perfect, same), metrics.cllr_min(perfect, same), metrics.auc(perfect, same)) == (0, 0, 1)
    assert metrics.cllr(np.array([-300.0, 300, -300, -300]), same) == pytest.approx(300 * np.log2(10) / 4)
    assert np.isfinite(metrics.cllr(-perfect, same))
    assert np.abs(elub(perfect, same)).max() <= np.log10(3)
    ties = np.zeros(4)
    assert [f(ties, same) for f in (metrics.cllr, metrics.cllr_min, metrics.eer, metrics.auc)] == [1, 1, 0.5, 0.5]
    with pytest.raises(InputError):
        metrics.cllr(ties, np.ones(4, bool))


def test_calibration_recovers_the_true_ratio():
    trials = gaussian_trials(repeats=200)
    fit = Calibrator(trials).calibration
    assert (fit.slope, fit.intercept) == pytest.approx(np.array([3, -4.5]) / np.log(10), rel=0.05)
    oracle = LogisticRegression(C=1e9, class_weight="balanced").fit(trials.scores[:, None], trials.same)
    assert fit.slope * np.log(10) == pytest.approx(oracle.coef_.item(), rel=0.01)
    assert (fit(1e9), fit(-np.inf)) == (fit.upper, fit.lower)
    assert fit.upper <= np.log10((~trials.same).sum() + 1)


def test_intervals_narrow_with_more_speakers():
    few, many = (np.ptp(Calibrator(gaussian_trials(speakers, 4)).interval(2.0)) for speakers in (8, 60))
    assert 0 < many < few / 1.5


def test_cross_validation_leaves_out_both_speakers():
    trials = gaussian_trials(speakers=8)
    involved = np.isin(trials.known_speaker, [0, 1]) | np.isin(trials.questioned_speaker, [0, 1])
    target = (trials.known_speaker == 0) & (trials.questioned_speaker == 1)
    assert Calibrator(trials).cross_validated()[target] == pytest.approx(
        Calibrator(trials[~involved]).calibration(trials.scores[target]), abs=0.02
    )
    moved = Trials(trials.scores + 2 * (involved & ~target), trials.known_speaker, trials.questioned_speaker)
    before, after = Calibrator(trials).cross_validated(), Calibrator(moved).cross_validated()
    assert after[target] == pytest.approx(before[target], abs=0.02)
    assert np.abs(after - before)[~involved].max() > 0.2


@pytest.mark.parametrize(
    ("change", "eer", "cllr_below"),
    [
        (lambda scores, same: np.where(same, np.inf, -np.inf), 0, 0.05),
        (lambda scores, same: np.where(same, 1e300, 0), 0, 0.05),
        (lambda scores, same: same * 1e-7 + 5, 0, 0.05),
        (lambda scores, same: 0 * scores, 0.5, 1.0001),
        (lambda scores, same: np.where(np.arange(len(same)) == 0, np.inf, scores), 0.067, 0.3),
    ],
)
def test_validation_of_degenerate_scores(change, eer, cllr_below):
    trials = gaussian_trials()
    result = validate_trials(
        Trials(change(trials.scores, trials.same), trials.known_speaker, trials.questioned_speaker)
    )
    assert result.eer == pytest.approx(eer, abs=0.02)
    assert result.cllr < cllr_below
    json.dumps(result.to_dict(), allow_nan=False)


@given(seeds)
def test_pairing_rules(seed):
    rng = np.random.default_rng(seed)
    speaker = rng.integers(5, size=14)
    labels, role = Labels(speaker, rng.integers(2, size=14), speaker % 3), rng.integers(3, size=14)
    got = list(zip(*pair(labels, np.flatnonzero(role != 1), np.flatnonzero(role != 0)), strict=True))
    expected = [
        (a, b)
        for a, b in np.ndindex(14, 14)
        if role[a] != 1 and role[b] != 0 and not (role[a] == role[b] == 2 and a > b)
        if (speaker[a], labels.occasion[a]) != (speaker[b], labels.occasion[b])
        if {labels.sex[a], labels.sex[b]} != {1, 2}
    ]
    assert got == expected


def test_adaptation_never_sees_a_trials_speakers():
    rng = np.random.default_rng(0)
    speakers = np.repeat(np.arange(6), 4)
    voiceprints = rng.normal(size=(6, 10))[speakers] + rng.normal(2, 0.5, (24, 10))
    scorer = Scorer([6, 4], [1, 2], np.zeros(10), np.eye(10), rng.normal(size=(100, 10)), 20)
    known, questioned = pair(Labels(speakers, np.arange(24), 0 * speakers), np.arange(0, 24, 2), np.arange(1, 24, 2))
    population = Voiceprints(voiceprints, speakers, np.arange(24) % 2)
    scores = held_out_scores(scorer, population, known, questioned)
    sides, only = (voiceprints[[known[5]]], voiceprints[[questioned[5]]]), np.zeros(1, int)
    others = population[~np.isin(speakers, speakers[[known[5], questioned[5]]])]
    assert scores[:, 5] == pytest.approx(
        [each.scores(scorer, *sides, only, only)[0] for each in fit_all(scorer, others)]
    )


@pytest.mark.parametrize(("nuisance", "chosen"), [(0, METHODS[:1]), (6, METHODS[1::2])])
def test_wccn_is_chosen_where_it_helps(nuisance, chosen):
    rng, speakers = np.random.default_rng(0), np.repeat(np.arange(40), 4)
    voiceprints = rng.normal(size=(40, 30))[speakers] + rng.normal(size=(160, 30))
    voiceprints[:, :3] += rng.normal(0, nuisance, (160, 3))
    trials = pair(Labels(speakers, np.arange(160), 0 * speakers), np.arange(0, 160, 2), np.arange(1, 160, 2))
    assert adapt(cosine_scorer(30), Voiceprints(voiceprints, speakers, np.arange(160) % 2), *trials)[0].method in chosen


def test_fusion_gains_from_a_second_opinion_and_ignores_a_useless_one():
    first, second, useless = (gaussian_trials(distance=d, seed=seed) for seed, d in enumerate((2, 2, -1)))
    scores = np.array([first.scores, 100 * second.scores, useless.scores])
    weights, held_out = fuse(scores, first.known_speaker, first.questioned_speaker)
    assert weights[:3] * [1, 100, 1] == pytest.approx([2 / np.log(10)] * 2 + [0], abs=0.15)
    assert metrics.eer(held_out, first.same) < 0.65 * metrics.eer(first.scores, first.same)


@given(seeds)
def test_the_bounds_follow_their_definition(seed):
    """Vergeer et al.'s normalised Bayes error rate, threshold by threshold."""
    values, same = random_scores(seed)
    with_misleading = np.r_[values[same], -np.inf], np.r_[values[~same], np.inf]

    def useful(threshold):
        cost = (with_misleading[0] <= threshold).mean() + 10**threshold * (with_misleading[1] > threshold).mean()
        return cost <= min(1, 10**threshold) and values.min() <= threshold <= values.max()

    expected = [max([0, *takewhile(lambda t, s=sign: useful(s * t), np.arange(0, 4, 0.002))]) for sign in (-1, 1)]
    assert np.abs(elub(values, same)) == pytest.approx(expected, abs=0.005)


@given(seeds, st.sampled_from([metrics.eer, metrics.auc, metrics.cllr, metrics.cllr_min, elub]))
def test_measures_take_lists_and_numbers_as_labels_and_refuse_the_rest(seed, measure):
    values, same = random_scores(seed)
    assert measure(values.tolist(), same.astype(int).tolist()) == measure(values, same * 1.0) == measure(values, same)
    for wrong in (
        (values, same + 1),
        (values[1:], same),
        (values * np.nan, same),
        (values[:, None], same),
        ("a", same),
    ):
        with pytest.raises(InputError):
            measure(*wrong)


def test_no_interval_is_empty_and_no_ratio_is_one_over_one():
    trials = gaussian_trials(distance=30)
    assert all(high > low for low, high in validate_trials(trials).intervals.values())
    assert [ratio_text(each) for each in (-0.01, 0, 0.01, -1, 2.4)] == ["1", "1", "1", "1/10", "250"]


def test_verbal_scales(tmp_path):
    scale = load_scale()
    assert scale.describe(2.5).startswith("moderately strong support for the same-speaker")
    assert scale.describe(-1).startswith("moderate support for the different-speaker")
    assert scale.describe(0.1) == scale.neutral
    grades = "{from_log10_lr = 2, words = 'much'}, {from_log10_lr = 1, words = 'some'}"
    (tmp_path / "scale.toml").write_text(f"name = 'x'\nneutral = 'none'\ngrades = [{grades}]")
    with pytest.raises(InputError, match=r"scale\.toml.*rising order"):
        load_scale(tmp_path / "scale.toml")

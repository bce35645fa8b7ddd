"""Validation of scored trials, by the paper's measures and by forensic ones."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from lava_fvc.evidence.calibration import REPLICATES, Calibrator
from lava_fvc.evidence.metrics import Confusion, Ranking, balanced, trial_costs
from lava_fvc.evidence.trials import Trials, bootstrap_weights

_BOOTSTRAP_BUDGET = 200_000_000  # Trials times replicates.
MEASURE_NAMES = {
    "eer": "Equal error rate",
    "cllr": "Cllr",
    "cllr_min": "Cllr_min",
    "misleading_same": "Same-speaker trials with LR < 1",
    "misleading_different": "Different-speaker trials with LR > 1",
    "different_above_100": "Different-speaker trials with LR > 100",
    "auc": "Area under the ROC curve",
    "accuracy": "Accuracy",
    "precision": "Precision",
    "recall": "Recall",
    "f1": "F1",
    "f2": "F2",
}


@dataclass(frozen=True)
class Validation:
    """How a system did on a set of trials. Each of ``MEASURE_NAMES`` is also an attribute.

    Attributes:
        log10_lr: Each trial's ratio, from a calibration that saw neither of its speakers.
        threshold: The log10 LR above which the screening decision is 1.
        measures: ``eer``, ``auc`` and ``cllr_min`` describe the scores, and the rest the ratios.
        intervals: The central 95% of each measure, over a bootstrap of speakers.
    """

    trials: Trials
    log10_lr: np.ndarray
    threshold: float
    measures: dict[str, float]
    intervals: dict[str, tuple[float, float]]
    confusion: Confusion
    notes: tuple[str, ...] = ()

    def __getattr__(self, name: str) -> float:
        if name not in MEASURE_NAMES:
            raise AttributeError(name)
        return self.measures[name]

    @property
    def summary(self) -> str:
        same = int(self.trials.same.sum())
        different, speakers = len(self.log10_lr) - same, len(self.trials.speakers)
        return f"{same:,} same-speaker and {different:,} different-speaker trials among {speakers} speakers"

    def rows(self) -> list[list[str]]:
        """The measures as a table, header first."""
        rows = [["Measure", "Value", "95% interval"]]
        for name, title in MEASURE_NAMES.items():
            shown = ("{:.3f}" if name in ("cllr", "cllr_min", "auc") else "{:.2%}").format
            rows.append([title, shown(self.measures[name]), " to ".join(map(shown, self.intervals[name]))])
        return rows

    def to_dict(self) -> dict[str, Any]:
        same = int(self.trials.same.sum())
        return {
            **self.measures,
            "confusion": asdict(self.confusion),
            "threshold": self.threshold,
            "intervals": self.intervals,
            "speakers": len(self.trials.speakers),
            "same_speaker_trials": same,
            "different_speaker_trials": len(self.log10_lr) - same,
            "notes": self.notes,
        }


def validate_trials(trials: Trials, *, log10_lr: np.ndarray | None = None, threshold: float = 0.0) -> Validation:
    """Measure ``trials``. Without ``log10_lr``, their ratios come from cross-validated calibration."""
    log10_lr = Calibrator(trials).cross_validated() if log10_lr is None else log10_lr
    same, ranking, costs = (trials.same, Ranking(trials.scores, trials.same), trial_costs(log10_lr, trials.same))
    decided = log10_lr > threshold
    rare = [np.flatnonzero(m) for m in (same & (log10_lr < 0), ~same & (log10_lr > 0), ~same & (log10_lr > 2))]

    def measure(weights: np.ndarray | None) -> list[float]:
        curve, confusion = ranking.curve(weights), Confusion.of(decided, same, weights)
        shares = balanced(same, weights)
        return [
            curve.eer,
            float(shares @ costs),
            curve.cllr_min,
            *(2 * float(shares[members].sum()) for members in rare),
            curve.auc,
            confusion.accuracy,
            confusion.precision,
            confusion.recall,
            confusion.f_score(1),
            confusion.f_score(2),
        ]

    rng, replicates = np.random.default_rng(0), []
    for _ in range(int(np.clip(_BOOTSTRAP_BUDGET // len(same), 40, REPLICATES))):
        weights = bootstrap_weights(trials, rng)
        if weights[same].any() and weights[~same].any():
            replicates.append(measure(weights))
    limits = np.quantile(replicates, [0.025, 0.975], axis=0).T.tolist()
    intervals = {name: (low, high) for name, (low, high) in zip(MEASURE_NAMES, limits, strict=True)}
    measures = dict(zip(MEASURE_NAMES, measure(None), strict=True))
    return Validation(trials, log10_lr, threshold, measures, intervals, Confusion.of(decided, same))

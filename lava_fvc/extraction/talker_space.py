"""A bundled model's talker detector, and the readouts that say who speaks from its spikes."""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from lava_fvc import files, storage
from lava_fvc.network.description import Layer
from lava_fvc.network.talker_detector import TalkerDetector


@dataclass(frozen=True, eq=False)
class TalkerSpace:
    """Linear readouts of ``Patterns.features``, which ``recipes/fit_talkers.py`` fits for one model.

    Attributes:
        projection: Into the space of ``clustering``, in which talkers' means have the variances ``between``.
        two_talkers: Weights on ``Patterns.contrast``. Above 0, two groups of stretches are clearly two people.
        may_be_two: Weights on ``Patterns.outline``. Below 0, their voiceprints need not be compared.
        overlap: For the log odds that two people speak at once, against the recording's usual stretch.
        female: Weights and a bias, for the log odds that a recording's voice is a woman's.
        lag_steps: How late the detector's spikes are.
    """

    projection: np.ndarray
    between: np.ndarray
    two_talkers: np.ndarray
    may_be_two: np.ndarray
    overlap: np.ndarray
    female: np.ndarray
    detector: TalkerDetector
    lag_steps: int

    @cached_property
    def readouts(self) -> np.ndarray:
        """``projection``, with the weights of ``female`` as one more column."""
        return np.column_stack([self.projection, self.female[:-1]]).astype(float)

    def save(self, path: files.PathLike, *, force: bool = False) -> None:
        arrays: dict[str, np.ndarray] = {}
        layers = enumerate(self.detector.layers)
        fields = storage.take_apart(self, "space", arrays)
        fields["detector"] = vars(self.detector) | {
            "layers": [storage.take_apart(layer, f"layer{index}", arrays) for index, layer in layers]
        }
        storage.save(path, "talkers", fields, arrays, force=force)


@cache
def load_talker_space(model_sha256: str) -> TalkerSpace:
    with storage.load(storage.DATA / f"{model_sha256[:12]}.talkers", "talkers") as stored:
        detector = stored.fields["detector"]
        layers = tuple(stored.build(Layer, f"layer{index}", values) for index, values in enumerate(detector["layers"]))
        values = stored.fields | {"detector": TalkerDetector(**detector | {"layers": layers})}
        return stored.build(TalkerSpace, "space", values)

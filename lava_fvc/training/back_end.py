"""What is fitted once the layers are fixed: the remaining readouts, the scorer and the speech check."""

from __future__ import annotations

import warnings

import numpy as np

from lava_fvc.evidence.scoring import Scorer
from lava_fvc.network.description import Network
from lava_fvc.network.simulation import Simulation
from lava_fvc.network.speech_check import SpeechCheck, check_features
from lava_fvc.network.state import propagate
from lava_fvc.progress import progress
from lava_fvc.training.batches import Sampler
from lava_fvc.training.distractors import distractor
from lava_fvc.training.preset import Preset
from lava_fvc.training.quantise import Trained
from lava_fvc.training.readouts import fit_readouts
from lava_fvc.training.scorer import Examples, fit_scorer

_TOP_HZ, _MIDDLE_HZ = (4300, 6600), (500, 2200)
_NARROW = 0.45  # A channel is narrow if its top bands vary less than this share of what its middle ones do.
_CHECKED_STEPS = (100, 200, 500)


def complete(preset: Preset, trained: Trained, sampler: Sampler, seed: int) -> tuple[Network, Scorer, SpeechCheck]:
    rng, available = np.random.default_rng([seed, 4]), len(sampler.weight)
    pieces = rng.choice(available, min(preset.back_end.recordings, available), replace=False, p=sampler.weight)
    lateral, plastic, parts = fit_readouts(preset, trained, [sampler.spikes(piece) for piece in pieces])
    scorer = fit_scorer(preset, parts, _examples(preset, sampler, pieces), rng)
    network = Network(preset.front_end, preset.encoder, tuple(trained.layers), tuple(plastic), tuple(lateral))
    return network, scorer, _speech_check(network, preset, sampler, rng)


def _examples(preset: Preset, sampler: Sampler, pieces: np.ndarray) -> Examples:
    pool, hz = sampler.pool, preset.front_end.centres_hz
    top, middle = ((hz > low) & (hz < high) for low, high in (_TOP_HZ, _MIDDLE_HZ))
    narrow = np.zeros(len(pieces), bool)
    for index, piece in enumerate(pieces if top.any() and middle.any() and not preset.front_end.waveform else ()):
        spread = pool.piece(piece).std(axis=0)
        narrow[index] = spread[top].mean() < _NARROW * spread[middle].mean()
    natural = pool.speed[pieces] == pool.speed[pieces].min()
    return Examples(sampler.voice[pieces], sampler.occasions[pieces] > 1, natural, narrow)


def _speech_check(network: Network, preset: Preset, sampler: Sampler, rng: np.random.Generator) -> SpeechCheck:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.neural_network import MLPClassifier

    def features(spikes: np.ndarray) -> np.ndarray:
        run = Simulation(network)
        run.learn(propagate(network.layers, spikes))
        return check_features(run.voiceprint(), run.plastic[0].counts, len(spikes))

    count, speech, others = preset.back_end.distractors, [], []
    for _ in progress("Speech check", range(count)):
        speech += [features(sampler.spikes(piece, rng.choice(_CHECKED_STEPS))) for piece in sampler.draw(2, rng)]
        if (spikes := distractor(preset, sampler.surroundings, rng)) is not None:
            others.append(features(spikes))
    examples = np.array(speech + others)
    mean, spread = examples.mean(axis=0), examples.std(axis=0) + 1e-6
    classifier = MLPClassifier((32,), alpha=0.1, learning_rate_init=0.003, max_iter=60, random_state=0)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        classifier.fit((examples - mean) / spread, np.arange(len(examples)) < len(speech))
    (hidden, output), (hidden_bias, output_bias) = classifier.coefs_, classifier.intercepts_
    hidden = hidden / spread[:, None]
    return SpeechCheck(
        hidden, hidden_bias - mean @ hidden, output[:, 0], float(output_bias[0]), preset.back_end.speech_bar
    )

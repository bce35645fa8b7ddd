"""General reference populations: strata of bandwidth, noise and net speech, filled by simulation."""

from __future__ import annotations

from collections import Counter, defaultdict
from itertools import pairwise, product

import numpy as np

from lava_fvc.audio import channel
from lava_fvc.audio.channel import RATE_HZ, Channel
from lava_fvc.audio.recording import Recording
from lava_fvc.audio.speech import find_speech, load_samples
from lava_fvc.casework.engine import Engine
from lava_fvc.casework.population import Population, Stratum
from lava_fvc.casework.voices import listen
from lava_fvc.corpora.corpus import Corpus
from lava_fvc.errors import AudioError, InputError
from lava_fvc.evidence.scoring import to_bytes
from lava_fvc.parallel import map_in_threads
from lava_fvc.progress import progress

NET_SPEECH_S = (2, 3.2, 5.5, 11, None)
BANDWIDTH_HZ = (2400, 5000, None)
SNR_DB = (8, 16, 23, 32, None)
STRATA = tuple(
    Stratum("", speech, band, snr, (0, 0.05))  # type: ignore[arg-type]
    for speech, band, snr in product(pairwise(NET_SPEECH_S), pairwise(BANDWIDTH_HZ), pairwise(SNR_DB))
)
_CLIP_S = ((2.6, 3.8), (4, 6.5), (7, 12), (17, 32))  # About the lengths that give each stratum's net speech.
_ADDED_SNR_DB = (None, None, None, (19, 27), (19, 27), (12, 19), (12, 19), (5, 11), (5, 11), (1, 7))
_PER_OCCASION = 2
_OCCASION_S = 90


def talkers(corpus: Corpus, seed: int, count: int = 40) -> dict[str, np.ndarray]:
    """Some speech from each of a few speakers, for babble."""
    entries, voices = list({entry.speaker: entry for entry in corpus.entries}.values()), {}
    for index in np.random.default_rng(seed).permutation(len(entries))[:count]:
        entry = entries[index]
        try:
            samples = load_samples(entry.recording, RATE_HZ, limit_s=20)
        except AudioError:
            continue  # It is reported when its own turn comes.
        if samples.any():
            voices[entry.speaker] = samples
    if len(voices) < 2:
        raise InputError(f"{corpus.source}: too few of its recordings can be read to make babble.")
    return voices


def general_population(corpus: Corpus, engine: Engine, description: str, seed: int) -> Population:
    """Clips are placed by their measured quality, exactly as a case's recordings will be."""
    occasions, babble = defaultdict(list), talkers(corpus, seed)
    directions = engine.model.scorer.directions
    for index, entry in enumerate(corpus.entries):
        occasions[entry.speaker, entry.session].append(index)

    def clips(indices: list[int]) -> list[tuple[int, int, np.ndarray]]:
        rng, entries = np.random.default_rng([seed, indices[0]]), [corpus.entries[index] for index in indices]
        samples = np.empty(0, np.float32)
        for entry in entries:
            if (room_s := _OCCASION_S - len(samples) / RATE_HZ) > 1:
                more = load_samples(entry.recording, RATE_HZ, limit_s=room_s)
                samples = np.concatenate([samples, more])
        voices = [voice for speaker, voice in babble.items() if speaker != entries[0].speaker]
        found, filled = [], Counter[int]()
        for telephone, snr_db, lengths_s in product((False, True), _ADDED_SNR_DB, _CLIP_S):
            length = min(len(samples), round(rng.uniform(*lengths_s) * RATE_HZ))
            clip = samples[rng.integers(len(samples) - length + 1) :][:length]
            heard = _channel(telephone, snr_db, voices, length, rng).apply(clip, rng) if length else clip
            try:
                speech = find_speech(Recording(heard, RATE_HZ), engine.model.network.front_end)
                place = next((i for i, stratum in enumerate(STRATA) if not stratum.misses(speech.quality)), None)
                if place is not None and filled[place] < _PER_OCCASION:
                    found.append((indices[0], place, to_bytes(directions(listen(speech, engine)[None]))[0]))
                    filled[place] += 1
            except AudioError:
                continue
        return found

    results = map_in_threads(clips, occasions.values(), engine.workers)
    rows = [row for found in progress("Simulating", results, total=len(occasions)) for row in found]
    if not rows:
        raise InputError(f"{corpus.source}: none of its recordings holds enough speech.")
    entry_index, stratum, voiceprints = map(np.array, zip(*rows, strict=True))
    labels = corpus.labels()[entry_index]
    return Population(description, engine.model.sha256, STRATA, stratum, labels, voiceprints, {"seed": seed})


def _channel(
    telephone: bool, snr_db: tuple[int, int] | None, voices: list[np.ndarray], length: int, rng: np.random.Generator
) -> Channel:
    room = noise = None
    if snr_db and rng.random() < 0.4:
        room = channel.simulated_room(rng.uniform(0.2, 0.7), rng, direct_db=rng.uniform(-6, 8))
    if snr_db and rng.random() < 0.5:
        noise = channel.crowd(voices, length, rng)
    elif snr_db:
        noise = channel.coloured_noise(rng.uniform(0.5, 2), rng, duration_s=4.096)
    band_hz = (rng.uniform(100, 350), rng.uniform(3300, 3900)) if telephone else None
    codecs = ("gsm", "gsm", "amr", "alaw", "mulaw") if telephone else (None,) * 4 + ("aac",)
    return Channel(room, noise, rng.uniform(*snr_db) if snr_db else 0, band_hz, codec=codecs[rng.integers(5)])

"""The pool: every training recording in pieces, at several speeds and through several channels, as frames."""

from __future__ import annotations

import logging
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soxr

from lava_fvc import storage
from lava_fvc.audio.channel import RATE_HZ
from lava_fvc.audio.recording import Recording
from lava_fvc.audio.speech import find_speech, load_samples
from lava_fvc.corpora.corpus import Corpus, Entry
from lava_fvc.errors import AudioError, InputError
from lava_fvc.network.encoders import EncoderState
from lava_fvc.parallel import cores, map_in_threads
from lava_fvc.progress import progress
from lava_fvc.training.augment import Surroundings, random_channel
from lava_fvc.training.preset import Preset

_PIECE_S = 10
_MIN_SPEECH_S = 1.2
_SHARD_RECORDINGS = 16
_BABBLE_VOICES = 100


@dataclass(frozen=True)
class Pool:
    """Piece ``i`` is ``rows[start[i] : start[i] + length[i]]``.

    Rows are band levels or, for an encoder that takes the waveform, its spikes. ``entry`` indexes the corpus
    and ``speed`` the preset's speeds; ``copy`` is 0 for a piece that has been through no channel.
    """

    rows: np.ndarray
    start: np.ndarray
    length: np.ndarray
    entry: np.ndarray
    speed: np.ndarray
    copy: np.ndarray

    def piece(self, index: int) -> np.ndarray:
        return self.rows[self.start[index] :][: self.length[index]]


def build_pool(corpus: Corpus, preset: Preset, surroundings: Surroundings, seed: int, work: Path) -> Pool:
    """Shards are kept in ``work`` under a hash of all that decides them, so that a rerun makes only the rest."""
    plan = preset.augmentation
    copies = [round(plan.copies * plan.corpus_weights.get(entry.corpus, 1) ** 0.5) for entry in corpus.entries]
    recipe = {
        "entries": [(entry.name, entry.channel, entry.path.stat().st_size) for entry in corpus.entries],
        "settings": (preset.front_end, preset.front_end.waveform and preset.encoder, plan.speeds, copies, seed),
    }
    sounds = {str(index): sound for index, sound in enumerate(surroundings.noises + surroundings.rooms)}
    key = storage.checksum(recipe, sounds)[:16]
    firsts = range(0, len(corpus.entries), _SHARD_RECORDINGS)
    paths = {first: work / f"pool-{key}-{first}.safetensors" for first in firsts}
    missing = [first for first, path in paths.items() if not path.exists()]
    voices = _voices(corpus, seed) if missing and plan.copies else []

    def make_shard(first: int) -> None:
        pieces = []
        for index, entry in enumerate(corpus.entries[first : first + _SHARD_RECORDINGS], first):
            rng = np.random.default_rng([seed, index])
            pieces += [(index, *piece) for piece in _pieces(entry, preset, copies[index], surroundings, voices, rng)]
        index_table = np.array([(len(rows), *labels) for *labels, rows in pieces], np.int64).reshape(-1, 4)
        rows = np.concatenate([np.empty((0, preset.front_end.bands), np.uint8), *(piece[-1] for piece in pieces)])
        storage.save(paths[first], "pool", {}, {"index": index_table, "rows": rows})

    for _ in progress("Preparing speech", map_in_threads(make_shard, missing, cores()), total=len(missing)):
        pass
    return _join(list(paths.values()), preset.front_end.bands, corpus)


def _join(paths: list[Path], bands: int, corpus: Corpus) -> Pool:
    rows = np.empty((sum(path.stat().st_size for path in paths) // bands, bands), np.uint8)
    tables, filled = [], 0
    for path in paths:
        with storage.load(path, "pool") as shard:
            rows[filled : (filled := filled + len(shard.arrays["rows"]))] = shard.arrays["rows"]
            tables.append(shard.arrays["index"])
    length, entry, speed, copy = np.concatenate(tables).T
    if len({corpus.entries[index].speaker for index in np.unique(entry)}) < 2:
        raise InputError(f"{corpus.source}: training needs at least two speakers with {_MIN_SPEECH_S} s of speech.")
    return Pool(rows[:filled], np.cumsum(length) - length, length, entry, speed, copy)


def _voices(corpus: Corpus, seed: int) -> list[np.ndarray]:
    """The starts of some of the larger recordings, for babble."""
    larger = sorted(corpus.entries, key=lambda entry: -entry.path.stat().st_size)[: len(corpus.entries) // 3 + 1]
    chosen = [larger[index] for index in np.random.default_rng(seed).permutation(len(larger))[:_BABBLE_VOICES]]
    voices = [load_samples(entry.recording, RATE_HZ, limit_s=_PIECE_S) for entry in chosen]
    return [voice for voice in voices if len(voice)]


def _pieces(
    entry: Entry,
    preset: Preset,
    copies: int,
    surroundings: Surroundings,
    voices: list[np.ndarray],
    rng: np.random.Generator,
) -> list[tuple[int, int, np.ndarray]]:
    original, pieces = load_samples(entry.recording, RATE_HZ), []
    for speed_index, speed in enumerate(preset.augmentation.speeds if len(original) else ()):
        samples = original if speed == 1 else soxr.resample(original, RATE_HZ * speed, RATE_HZ)
        for piece in np.array_split(samples, max(1, round(len(samples) / RATE_HZ / _PIECE_S))):
            for copy in range(copies + 1):
                heard = random_channel(surroundings, voices, len(piece), rng).apply(piece, rng) if copy else piece
                try:
                    speech = find_speech(Recording(heard, RATE_HZ), preset.front_end, min_speech_s=_MIN_SPEECH_S)
                except AudioError:
                    if not copy:
                        break  # Noise alone must not be learnt as this speaker.
                    continue
                encode = EncoderState(preset.encoder, preset.front_end)
                blocks = map(encode, speech.frames()) if preset.front_end.waveform else speech.levels
                pieces.append((speed_index, copy, np.concatenate(list(blocks)).view(np.uint8)))
    if not pieces:
        logging.getLogger(__name__).warning(f"{entry.place}: {entry.name} is left out: it has too little speech.")
    return pieces

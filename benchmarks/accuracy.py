"""The figures of docs/model-card.md and docs/validation.md, from the bundled model.

    python benchmarks/accuracy.py [FLOAT_WEIGHTS]

FLOAT_WEIGHTS is the file float-default.safetensors that `train --work` keeps, for the cost of quantisation.
"""

import sys
from dataclasses import replace

import numpy as np
from common import BENCHMARK, CONDITIONS, markdown

import lava_fvc
from lava_fvc import Recording, storage
from lava_fvc.audio import channel
from lava_fvc.audio.speech import find_speech, load_samples
from lava_fvc.casework.engine import Engine
from lava_fvc.casework.population import load_reference
from lava_fvc.casework.voices import Voice, hear
from lava_fvc.corpora.trial_lists import read_scores
from lava_fvc.evidence import metrics
from lava_fvc.evidence.scoring import score_pairs
from lava_fvc.evidence.trials import Trials, bootstrap_weights
from lava_fvc.evidence.validation import validate_trials
from lava_fvc.network.encoders import EncoderState

RATE = channel.RATE_HZ
engine = Engine(profile="native")
model, rng = engine.model, np.random.default_rng(0)
population = load_reference(None, model)
corpora = {name: lava_fvc.read_corpus(BENCHMARK / f"{name}.csv") for name in CONDITIONS}
audio = {name: [load_samples(Recording(each.path), RATE) for each in corpora[name].entries] for name in CONDITIONS}
corpus = corpora["clean"]
labels, (known, questioned) = corpus.labels(), corpus.pairs()
is_questioned = np.array([entry.role == "questioned" for entry in corpus.entries])
as_given = {name: [hear(Recording(samples, RATE), engine) for samples in audio[name]] for name in CONDITIONS}


def voices(condition, change):
    """The condition's voices, with the questioned ones changed."""
    return [
        hear(Recording(change(samples, index), RATE), engine) if is_questioned[index] else as_given[condition][index]
        for index, samples in enumerate(audio[condition])
    ]


def scored(heard):
    """The trials whose recordings could be used, and their indices among all."""
    usable = np.array([isinstance(voice, Voice) for voice in heard])
    prepared = model.scorer.prepare(np.array([voice.voiceprint for voice in heard if isinstance(voice, Voice)]))
    kept, row = np.flatnonzero(usable[known] & usable[questioned]), np.cumsum(usable) - 1
    scores = score_pairs(prepared, prepared, row[known[kept]], row[questioned[kept]])
    return Trials(scores, labels.speaker[known[kept]], labels.speaker[questioned[kept]]), kept


def summary(title, trials):
    result = validate_trials(trials)
    eer = "{:.1%} ({:.1%} to {:.1%})".format(result.eer, *result.intervals["eer"])
    return [
        title,
        eer,
        "{:.2f} ({:.2f} to {:.2f})".format(result.cllr, *result.intervals["cllr"]),
        f"{len(trials.scores):,}",
    ]


def first(seconds):
    return lambda samples, index: samples[: seconds * RATE]


def whole_occasion(condition):
    occasion = [(entry.speaker, entry.session, entry.role) for entry in corpus.entries]
    return lambda samples, index: np.concatenate(
        [x for x, o in zip(audio[condition], occasion, strict=True) if o == occasion[index]]
    )


def noisy(snr_db):
    return lambda samples, index: channel.Channel(noise=channel.coloured_noise(1, rng), snr_db=snr_db).apply(
        samples, rng
    )


rows, by_duration = [["Trials", "EER", "Cllr", "Count"]], {}
for name in CONDITIONS:
    trials, kept = scored(as_given[name])
    rows.append(summary(f"`{name}`", trials))
    rows += [
        summary(f"`{name}`, {sex}", trials[labels.sex[known[kept]] == code]) for code, sex in ((1, "women"), (2, "men"))
    ]
    by_duration |= {(name, 3): voices(name, first(3)), (name, 5): voices(name, first(5)), (name, 10): as_given[name]}
    rows += [summary(f"`{name}`, {seconds} s", scored(by_duration[name, seconds])[0]) for seconds in (3, 5)]
    rows.append(summary(f"`{name}`, 30 s", scored(voices(name, whole_occasion(name)))[0]))
rows += [
    summary(f"`clean` with pink noise at {snr} dB", scored(voices("clean", noisy(snr)))[0]) for snr in (20, 10, 5, 0)
]
for codec in ("alaw", "gsm", "amr", "mp3", "opus", "adpcm", "aac", "g722"):
    heard = voices("clean", lambda samples, index, codec=codec: channel.Channel(codec=codec).apply(samples, rng))
    rows.append(summary(f"`clean` through {codec}", scored(heard)[0]))
markdown(rows)

rows = [["Our EER less the peer's, in points", *CONDITIONS]]
for peer in ("resemblyzer", "campplus"):
    rows.append([peer])
    for name in CONDITIONS:
        ours, kept = scored(as_given[name])
        theirs = read_scores(BENCHMARK / "peer-scores" / f"{peer}-{name}.txt", corpora[name], known, questioned)[kept]
        a, b = (metrics.Ranking(scores, ours.same) for scores in (ours.scores, theirs))
        draws = [None, *(bootstrap_weights(ours, rng) for _ in range(500))]
        gap, *gaps = (100 * (a.curve(weights).eer - b.curve(weights).eer) for weights in draws)
        rows[-1].append("{:+.1f} ({:+.1f} to {:+.1f})".format(gap, *np.quantile(gaps, [0.025, 0.975])))
markdown(rows)

# The bundled population holds these speakers, so each trial gets a copy of it without its own two.
rows = [["Condition", "Questioned", "Cllr", "Cllr_min", "Gap", "Different speakers above 100", "No ratio"]]
without = {}
for (name, seconds), heard in by_duration.items():
    trials, kept = scored(heard)
    places = [population.place(voice.quality, "") if isinstance(voice, Voice) else "" for voice in heard]
    log10_lr = np.full(len(kept), np.nan)
    for index, (a, b) in enumerate(zip(known[kept], questioned[kept], strict=True)):
        if isinstance(calibrator := population.calibrator(model, places[a], places[b]), str):
            continue
        pair = sorted(labels.speaker[[a, b]])
        if (key := (id(calibrator), *pair)) not in without:
            without[key] = calibrator.without(pair)
        log10_lr[index] = without[key](trials.scores[index])
    log10_lr, same = log10_lr[given := ~np.isnan(log10_lr)], trials.same[given]
    cllr, least = metrics.cllr(log10_lr, same), metrics.cllr_min(log10_lr, same)
    shares = f"{(log10_lr[~same] > 2).mean():.2%}", f"{1 - len(same) / len(known):.1%}"
    rows.append([f"`{name}`", f"{seconds} s", f"{cllr:.3f}", f"{least:.3f}", f"{cllr - least:.3f}", *shares])
markdown(rows)

if sys.argv[1:]:
    from lava_fvc.training import surrogate
    from lava_fvc.training.preset import load_preset

    network, preset = model.network, load_preset("default")
    with storage.load(sys.argv[1], "checkpoint") as stored:
        weights = stored.arrays
    forward = surrogate.jax.jit(lambda spikes, counted: surrogate.forward(preset, weights, spikes, weights, counted))

    def in_floats(voice, samples):
        frames = np.concatenate(list(find_speech(Recording(samples, RATE), network.front_end).frames()))
        spikes = np.pad(EncoderState(network.encoder, network.front_end)(frames), ((0, -len(frames) % 500), (0, 0)))
        lateral, plastic = (
            part[0] for part in forward(spikes[:, None], (np.arange(len(spikes)) < len(frames))[:, None, None])[0]
        )
        # The part between them comes from the encoder's spikes, which are whole numbers either way.
        return replace(
            voice, voiceprint=np.concatenate([lateral, voice.voiceprint[len(lateral) : -len(plastic)], plastic])
        )

    for name in CONDITIONS:
        integer, floats = scored(as_given[name])[0], scored(list(map(in_floats, as_given[name], audio[name])))[0]
        print(
            name,
            *(f"{kind} {metrics.eer(t.scores, t.same):.2%}" for kind, t in (("integer", integer), ("float", floats))),
        )

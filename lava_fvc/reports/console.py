"""Results as lines for a terminal."""

import textwrap
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from lava_fvc.evidence.population import Population
from lava_fvc.evidence.validation import Validation
from lava_fvc.labels.segments import OVERLAP
from lava_fvc.reports import tables, wording
from lava_fvc.results.comparison import Case, Comparison, ExaminedExhibit
from lava_fvc.results.leads import INVESTIGATIVE, LEADS_ONLY, Ranking, Series

if TYPE_CHECKING:  # Each command imports this module, and few need these.
    from lava_fvc.evidence.gallery import Gallery
    from lava_fvc.extraction.streaming import Update
    from lava_fvc.results.recordings import Inspection, Talkers, Verification

_TALKER_CHECKS = {"failed": "the talker guard was overruled", "not run": "too short for the talker guard"}
_PRELIMINARY = "This result is preliminary: no population was built for this case."


def table(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths, strict=False)).rstrip() for row in rows]


def comparison(result: Comparison, *, screening: bool) -> Iterator[str]:
    values = result.to_dict()
    if result.log10_lr is not None:
        interval = wording.interval_text(values)
        remarks = [
            f"log10 LR {result.log10_lr:+.2f}",
            interval and f"95% interval {interval}",
            wording.limit_text(values),
        ]
        kind = "Preliminary likelihood ratio" if result.preliminary else "Likelihood ratio"
        yield f"{kind} {result.ratio} ({'; '.join(filter(None, remarks))})"
    yield result.meaning
    if (preliminary := wording.stand_in(values)) is not None:
        yield f"In its place, the preliminary likelihood ratio is {wording.ratio(preliminary)}. It is not for court."
    models = " and ".join(each.name for each in result.models)
    rows = [
        ["In words", result.verbal or ""],
        ["By corpus", wording.corpus_text(values)],
        ["Pooled from", wording.alone_text(values)],
        ["Fused from", wording.systems_text(values)],
        ["Population", tables.population_text(result.population, result.sex)],
        ["Test of fit", "; ".join(f"{role} {_short_fit(fit)}" for role, fit in (values["fit"] or {}).items())],
        *map(_exhibit_row, (*result.known.exhibits, *result.questioned.exhibits)),
        ["Score", f"{result.score:.3f}, from {models} on {result.profile}"],
    ]
    if screening and result.decision is not None:
        rows.append(["Screening", f"{result.decision} at log10 LR > {result.threshold:g}; an aid, not a finding"])
    yield ""
    yield from table([row for row in rows if row[1]])
    yield from _preliminary(result)


def case(result: Case) -> Iterator[str]:
    first = result.comparisons[0]
    yield f"{'Preliminary likelihood' if first.preliminary else 'Likelihood'} ratios. Above 1 favours the same speaker."
    yield from ("", *table(tables.case_table(result)), "")
    for each in result.comparisons:
        values = each.to_dict()
        by_corpus = wording.corpus_text(values)
        remarks = [
            each.no_ratio and f"no ratio, as {each.no_ratio}",
            each.restrained and wording.limit_text(values),
            wording.alone_text(values),
            wording.systems_text(values),
            by_corpus and f"by corpus {by_corpus}",
            len(result.populations) > 1 and each.population and f"with {each.population.name}",
        ]
        if any(remarks):
            yield f"{each.name}: {'; '.join(str(remark) for remark in remarks if remark)}."
    populations = [["Population", tables.population_text(each, first.sex)] for each in result.populations]
    yield from table([*populations, *map(_exhibit_row, result.exhibits)])
    yield from _preliminary(first)


def inspection(result: Inspection) -> list[str]:
    usable = f"no: {result.problem}" if result.problem else "yes"
    return table([["SHA-256", result.sha256], *tables.speech_rows(result.speech), ["Usable", usable]])


def talkers(result: Talkers) -> Iterator[str]:
    yield f"{result.count} talker{'s' * (result.count != 1)} in channel {result.speech.source.channel}."
    rows = [["Label", "Seconds", "Longest turns"]]
    for label, total_s in result.seconds.items():
        longest = sorted(
            (turn for turn in result.turns if turn.label == label), key=lambda turn: turn.start_s - turn.end_s
        )
        rows.append([label, f"{total_s:.1f}", ",".join(f"{t.start_s:.1f}-{t.end_s:.1f}" for t in sorted(longest[:4]))])
    yield from table(rows)
    if OVERLAP in result.seconds:
        yield f"The label {OVERLAP} is no talker: it marks where several speak at once."
    yield "These labels are a model's. Listen to a talker's turns, with `inspect --extract`, before you use them."


def population(result: Population) -> Iterator[str]:
    yield f"Wrote {result.path}: {result.speakers} speakers, {len(result.labels)} voiceprints."
    if result.case_specific:
        yield from table(tables.population_rows(result))
        measures = result.details["validation"]
        yield "Cross-validated: EER {eer:.1%}, Cllr {cllr:.3f}, Cllr_min {cllr_min:.3f}.".format(**measures)


def verification(result: Verification) -> list[str]:
    verdict = "Verified: the hashes agree and the result was reproduced." if result.verified else "Not verified:"
    return [verdict, *(f"- {each}" for each in result.changes), *(f"Note: {each}" for each in result.notes)]


def gallery(result: Gallery, path: object) -> list[str]:
    summary = f"{path} holds {len(result.rows)} recordings; {len(result.unusable)} could not be used."
    return [summary, *(f"- {each}" for each in result.unusable)]


def rankings(results: list[Ranking]) -> Iterator[str]:
    yield INVESTIGATIVE
    yield "If absent: how often the first rank scores this high when the voice is not in the gallery."
    for result in results:
        rows = [["Rank", "Score", "If absent", "Speaker", "Recording"]]
        for each in result.candidates:
            chance = "unknown" if each.chance_if_absent is None else f"{each.chance_if_absent:.1%}"
            remark = (
                " (the questioned file itself)"
                if each.same_file
                else f" (best of {each.recordings})" * (each.recordings > 1)
            )
            rows.append([str(each.rank), f"{each.score:.2f}", chance, each.speaker, each.name + remark])
        yield from ["", f"Left out {result.problem}"] if result.problem else ["", result.questioned, *table(rows)]


def series(result: Series) -> Iterator[str]:
    yield LEADS_ONLY
    yield f"{len(result.groups)} groups among {len(result.names)} recordings; {len(result.unlinked)} are in none."
    yield f"About {result.expected_false_links:.2g} pairs of different speakers would be linked by chance."
    yield from (f"{number}. {', '.join(group)}" for number, group in enumerate(result.groups, 1))


def validation(result: Validation) -> Iterator[str]:
    shares = ", ".join(f"{name.replace('_', ' ')} {share:.1%}" for name, share in vars(result.confusion).items())
    yield from (f"{tables.trials_text(result)}.", *table(tables.validation_rows(result)))
    yield f"Screening at log10 LR > {result.threshold:g}, class-balanced: {shares}."
    yield from ("", *table(tables.system_rows(result))) if result.systems else ()
    yield from result.notes


def update(result: Update) -> str:
    score = "none yet" if result.score is None else f"{result.score:.2f}"
    return f"{result.time_s:9.1f} s  {result.net_speech_s:8.1f} s of speech  score {score}"


def _short_fit(fit: wording.Plain) -> str:
    return "failed" if fit["outcome"] == "failed" else wording.fit_text(fit)


def _exhibit_row(exhibit: ExaminedExhibit) -> list[str]:
    speech = exhibit.speech
    source = speech.source
    remarks = [
        f"{speech.recording.name}, channel {source.channel}: {speech.quality}",
        *source.notes,
        f"damaged: {source.damage}" if source.damage else "",
        _TALKER_CHECKS.get(exhibit.voice.talker_check, ""),
        "the search for a shared utterance was overruled" if exhibit.recording.different_speech else "",
    ]
    return [f"{exhibit.role.capitalize()} {exhibit.number}", "; ".join(filter(None, remarks))]


def _preliminary(result: Comparison) -> list[str]:
    if not result.preliminary:
        return []
    return ["", *textwrap.wrap(f"{_PRELIMINARY} {tables.NEXT_STEP}", 118, break_on_hyphens=False)]

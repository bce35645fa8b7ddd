"""Results as rows of text, which the console, the reports and the workbench share."""

from dataclasses import asdict

import numpy as np

from lava_fvc.evidence.earlier_formats import Stratified
from lava_fvc.evidence.membership import Fit
from lava_fvc.evidence.population import Population
from lava_fvc.evidence.preliminary_calibration import PreliminaryCalibration
from lava_fvc.evidence.ratios import Support
from lava_fvc.evidence.validation import MEASURE_NAMES, Validation
from lava_fvc.reports.wording import fit_text, ratio, result_text, sentence
from lava_fvc.results.comparison import Case
from lava_fvc.speech.finding import Speech

Rows = list[list[str]]
FORENSIC_MEASURES = [*MEASURE_NAMES][: [*MEASURE_NAMES].index("min_dcf")]
NEXT_STEP = (
    "For a result that can be reported, build a population that fits the case with `lava-fvc reference "
    "--like-known FILE --like-questioned FILE`, and compare again with it."
)
_NEEDS_LOG10_LR = {"different_above_10": 1, "different_above_100": 2}
_PEOPLE = {"F": "women", "M": "men"}
_SEX_WORDS = ("of unstated sex", "female", "male")
_CONDITION_WORDS = {
    "duration": "a length of {} s",
    "room": "a room ({})",
    "noise": "noise ({})",
    "snr": "an SNR of {} dB",
    "band": "the band {} Hz",
    "codec": "the codec {}",
}


def population_text(population: Population | None, sex: str | None = None) -> str:
    """Name a population, with as many of its speakers as a comparison uses."""
    if population is None:
        return "none"
    speakers = f"{population.speakers} speakers"
    if sex:
        speakers = f"the {population.speakers_of(sex)} {_PEOPLE[sex]} among its {speakers}"
        if not population.labels.sex.all():
            speakers = speakers.replace(" among", " or speakers of unstated sex among")
    kind = "built for this case" if population.case_specific else "general, and not case-specific"
    if not sex and isinstance(population.calibration, PreliminaryCalibration):
        kind += "; women or men, whichever is more cautious"
    return f"{population.description} ({speakers}; {kind})"


def population_rows(population: Population) -> Rows:
    """Describe a population's make-up, its origin and what it covers."""
    rows = [["Make-up", _make_up(population)], ["Origin", _origin(population)]]
    calibration = population.calibration
    if isinstance(calibration, PreliminaryCalibration):
        return [*rows, ["Conditions", f"As recorded, and through simulated channels. It covers {calibration.covered}."]]
    if isinstance(calibration, Stratified):
        return rows
    for stratum in calibration.strata:
        simulated = population.details.get("conditions", {}).get(stratum.role)
        made = f"Simulated with {_condition_words(simulated)}" if simulated else "As recorded"
        rows.append([f"{stratum.role.capitalize()} side", f"{made}. It covers {stratum}."])
    return [*rows, ["Adaptation", sentence("; ".join(each.method for each in calibration.adaptations))]]


def _make_up(population: Population) -> str:
    make_up = population.make_up()
    sexes = [f"{count} {words}" for count, words in zip(make_up.by_sex, _SEX_WORDS, strict=True) if count]
    text = f"{population.speakers} speakers ({', '.join(sexes)}) on {make_up.occasions} recording occasions. "
    text += f"{make_up.repeated} of them have more than one."
    if unstated := population.details.get("speakers_of_unstated_sex"):
        text += f" For {unstated}, no sex was stated, and it is model-labelled from the voice."
    return text


def _origin(population: Population) -> str:
    details = population.details
    corpora = details.get("corpora") or getattr(population.calibration, "corpora", ())
    parts = [sentence(population.description)]
    if population.case_specific and details.get("source") and details["source"] not in population.description:
        parts.append(f"Listed in {details['source']}")
    if corpora:
        parts.append(f"Corpora: {', '.join(corpora)}")
    return " ".join(f"{each.removesuffix('.')}." for each in parts)


def bounds_text(support: Support) -> str:
    """Give the smallest and the largest ratio that a calibration's speakers can support."""
    return f"{ratio(support.calibration.lower)} to {ratio(support.calibration.upper)}"


def fit_rows(fits: dict[str, Fit]) -> Rows:
    """Give each side's test of fit, by its exhibits' numbers."""
    rows = [["Exhibit", "Affinity", "Distance", "Outcome"]]
    for label, fit in fits.items():
        measures = ["" if each is None else f"{each:+.1f}" for each in (fit.affinity, fit.distance)]
        rows.append([label, *measures, sentence(fit_text(asdict(fit)))])
    return rows


def _condition_words(condition: str) -> str:
    from lava_fvc.conditions.stated import PAUSES, Condition

    values = Condition.keys(condition)
    if values.get("noise") == PAUSES:
        values["noise"] = "like the exhibit's pauses"
    return ", ".join(words.format(values[key]) for key, words in _CONDITION_WORDS.items() if key in values)


def case_table(result: Case) -> Rows:
    """Give a row for each questioned exhibit, and a column for each known speaker."""
    width = len(result.questioned)
    cells = [result_text(vars(each)) for each in result.comparisons]
    body = [[side.name, *cells[column::width]] for column, side in enumerate(result.questioned)]
    return [["Questioned", *(side.name for side in result.known)], *body]


def speech_rows(speech: Speech) -> Rows:
    source = speech.source
    quality = speech.quality
    channel = f"channel {source.channel} of {source.channels}" if source.channels > 1 else "channel 1"
    rows = [
        ["Audio", f"{source.codec}, {source.rate_hz} Hz, {channel}, {source.duration_s:.1f} s"],
        ["Quality", f"{quality}, {f'{quality.clipped:.1%} clipped' if quality.clipped else 'no clipping found'}"],
    ]
    if speech.hum:
        count = len(speech.hum.tones_hz)
        tones = f"{count} steady tones from" if count > 1 else "a steady tone at"
        tones += f" {speech.hum.tones_hz[0]:.0f} Hz"
        rows.append(["Removed", f"Hum: {tones}, at {speech.hum.level_db:.0f} dB relative to the speech"])
    if speech.mirror_hz:
        rows.append(["Removed", f"A resampler's images above {speech.mirror_hz:.0f} Hz"])
    if source.notes:
        rows.append(["Odd, with nothing lost", sentence("; ".join(source.notes))])
    if source.damage:
        rows.append(["Damage", f"Used in part, as asked: {source.damage}"])
    return rows


def trials_text(validation: Validation) -> str:
    trials = validation.trials
    same = int(trials.same.sum())
    different = len(trials.scores) - same
    return f"{same:,} same-speaker and {different:,} different-speaker trials among {len(trials.speakers)} speakers"


def validation_rows(validation: Validation, measures: list[str] | None = None) -> Rows:
    rows = [["Measure", "Value", "95% interval"]]
    highest = validation.log10_lr.max()
    for name in measures or MEASURE_NAMES:
        if highest <= _NEEDS_LOG10_LR.get(name, -np.inf):
            continue  # No trial could have reached it, so a share of 0 would show nothing.
        low, high = (_measure(name, limit) for limit in validation.intervals[name])
        interval = f"{low} to {high}" if low != high else f"about {low}"
        rows.append([MEASURE_NAMES[name], _measure(name, validation.measures[name]), interval])
    return rows


def system_rows(validation: Validation) -> Rows:
    """Set each system beside the fusion, and then give the paired differences."""
    rows = [["System", "Equal error rate", "Cllr"]]
    for name, each in {**validation.systems, "fused": validation}.items():
        rows.append([name, f"{each.eer:.2%}", f"{each.cllr:.3f}"])
    for name, difference in validation.differences.items():
        eer = "{:+.2f} points ({:+.2f} to {:+.2f})".format(*(100 * value for value in difference["eer"]))
        rows.append([name, eer, "{:+.3f} ({:+.3f} to {:+.3f})".format(*difference["cllr"])])
    return rows


def _measure(name: str, value: float) -> str:
    if name in ("cllr", "cllr_min", "auc", "min_dcf"):
        return f"{value:.3f}"
    return f"{value:.2%}" if value >= 1e-4 else f"{value * 100:.1g}%"

"""A running score of live audio against a known voice."""

from collections import deque
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from itertools import batched
from typing import Any, NamedTuple

import numpy as np
import soxr
from numpy.typing import ArrayLike

from lava_fvc import checks
from lava_fvc.audio.recording import Audio
from lava_fvc.audio.stream import LARGEST_SAMPLE, RATES_HZ
from lava_fvc.errors import AudioError
from lava_fvc.evidence.scoring import score_matrix
from lava_fvc.extraction.extractor import Extractor
from lava_fvc.extraction.models import own_model
from lava_fvc.network.model import ModelLike
from lava_fvc.network.simulation import Simulation
from lava_fvc.speech.finding import MIN_SPEECH_S
from lava_fvc.speech.live import LiveFrontEnd

_SNAPSHOTS = 20  # The window moves in this many jumps.
_SCORED_AT_ONCE = 64  # Reading the scorer's cohort takes far longer than one voiceprint's products with it.


@dataclass(frozen=True)
class Update:
    """The state after ``time_s`` of audio. ``score`` is None until there are 2 s of speech."""

    time_s: float
    net_speech_s: float
    score: float | None

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


class _Moment(NamedTuple):
    """An ``Update`` that is not scored yet. It has a voiceprint only if there was new speech."""

    time_s: float
    net_speech_s: float
    voiceprint: np.ndarray | None


class Monitor:
    """Feed it samples in chunks of any size, and it gives an ``Update`` for each ``every_s`` of audio.

    It gives scores and never ratios: whoever may stop at the best of many looks gets a ratio that is too high.

    Args:
        window_s: Score only about the last so many seconds of speech. By default the score is of all the speech.

    Example:
        >>> import soundfile
        >>> samples, rate_hz = soundfile.read("examples/same-voice.flac")
        >>> live = Monitor("examples/known.flac", rate_hz)
        >>> updates = live.feed(samples[:16000]) + live.feed(samples[16000:])
        >>> updates[0].score is None, live.finish().score > 5
        (True, True)
    """

    def __init__(
        self,
        known: Audio,
        rate_hz: int,
        *,
        every_s: float = 0.1,
        window_s: float | None = None,
        model: ModelLike = None,
    ) -> None:
        self._rate_hz = checks.whole("The rate", rate_hz, *RATES_HZ)
        self._hop = round(checks.number("every_s", every_s, 0.02, 600) * self._rate_hz)
        loaded = own_model(model)
        self._scorer = loaded.scorer
        self._step_s = loaded.network.front_end.step_s
        self._front_end = LiveFrontEnd(loaded.network.front_end, held_steps=round(MIN_SPEECH_S / self._step_s))
        self._known = self._scorer.prepare(Extractor(loaded, "native")(known).voiceprint[None])
        self._run = Simulation(loaded.network)
        own_rate_hz = loaded.network.front_end.rate_hz
        self._resampler = soxr.ResampleStream(rate_hz, own_rate_hz, 1) if rate_hz != own_rate_hz else None
        self._silence = np.zeros(round(self._front_end.delay_s * own_rate_hz), np.float32)
        self._window_steps = window_s and checks.number("window_s", window_s, MIN_SPEECH_S) / self._step_s
        self._snapshots = deque([(0, self._run.totals())])
        self._waiting = np.empty(0, np.float32)
        self._done = 0
        self._steps = 0
        self._score: float | None = None

    @property
    def voiceprint(self) -> np.ndarray:
        """Of the speech that the latest score rests on."""
        return self._run.voiceprint(since=self._snapshots[0][1] if self._window_steps else None)

    def feed(self, samples: ArrayLike) -> list[Update]:
        """Take the next samples of one channel, as floats or signed integers."""
        chunk = np.asarray(samples)
        if chunk.ndim != 1 or chunk.dtype.kind not in "fi" or not (np.abs(chunk) < LARGEST_SAMPLE).all():
            raise AudioError(f"Live audio must be finite numbers of shape (samples,), and has shape {chunk.shape}.")
        if chunk.dtype.kind == "i":
            chunk = chunk / -float(np.iinfo(chunk.dtype).min)
        joined = np.concatenate([self._waiting, chunk], dtype=np.float32)
        whole = len(joined) // self._hop * self._hop
        self._waiting = joined[whole:].copy()
        moments = (self._advance(joined[start : start + self._hop]) for start in range(0, whole, self._hop))
        return [update for some in batched(moments, _SCORED_AT_ONCE, strict=False) for update in self._scored(some)]

    def finish(self) -> Update:
        """Give the last update, which includes the speech that the detector had yet to decide on."""
        rest = self._waiting
        self._waiting = self._waiting[:0]
        return self._scored([self._advance(rest, last=True)])[0]

    def _advance(self, samples: np.ndarray, *, last: bool = False) -> _Moment:
        self._done += len(samples)
        if self._resampler:
            samples = self._resampler.resample_chunk(samples, last=last)
        if last:
            samples = np.concatenate([samples, self._silence])
            self._resampler = None
        voiceprint = None
        if len(frames := self._front_end(samples)):
            self._run.advance(frames)
            self._steps += len(frames)
            self._move_window()
            voiceprint = self.voiceprint
        return _Moment(round(self._done / self._rate_hz, 4), round(self._steps * self._step_s, 4), voiceprint)

    def _scored(self, moments: Sequence[_Moment]) -> list[Update]:
        voiceprints = [each.voiceprint for each in moments if each.voiceprint is not None]
        scores = score_matrix(self._known, self._scorer.prepare(np.array(voiceprints)))[0] if voiceprints else []
        waiting = iter(scores)
        updates = []
        for moment in moments:
            if moment.voiceprint is not None:
                self._score = float(next(waiting))
            updates.append(Update(moment.time_s, moment.net_speech_s, self._score))
        return updates

    def _move_window(self) -> None:
        """Move the window on. Weight changes add up, so its own are the totals now less the totals then."""
        if not self._window_steps:
            return
        if self._steps - self._snapshots[-1][0] >= self._window_steps / _SNAPSHOTS:
            self._snapshots.append((self._steps, self._run.totals()))
        while len(self._snapshots) > 1 and self._steps - self._snapshots[1][0] >= self._window_steps:
            self._snapshots.popleft()

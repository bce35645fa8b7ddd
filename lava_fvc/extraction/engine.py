"""A model on a profile: frames in, voiceprint out."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial

import numpy as np

from lava_fvc.audio.recording import Recording
from lava_fvc.errors import RunError
from lava_fvc.extraction.models import own_model, talker_detector
from lava_fvc.hardware.as_built import as_built
from lava_fvc.hardware.mapping import map_network
from lava_fvc.hardware.profiles import Profile, ProfileLike, load_profile
from lava_fvc.network.description import Layer, Network
from lava_fvc.network.model import Model, ModelLike
from lava_fvc.network.simulation import Outcome, in_blocks, simulate
from lava_fvc.network.talker_detector import TalkerDetector
from lava_fvc.processes import runtime as lava
from lava_fvc.processes.board import Board
from lava_fvc.processes.runtimes import RUNTIMES
from lava_fvc.speech.finding import MIN_SPEECH_S, Speech, find_speech


class Engine:
    """Runs a model. Engines are cheap and safe in threads; the Lava runtimes behind them are shared and reused."""

    def __init__(self, model: ModelLike = None, profile: ProfileLike = None) -> None:
        loaded = own_model(model)
        self.profile = load_profile(profile if profile or loaded.network.spiking else "native")
        self.model = as_built(loaded, self.profile)
        _check(self.model, self.profile)
        self._board = Board(self.profile.runs == "chip", self.profile.python) if self.profile.uses_stock else None

    def speech(self, recording: Recording, *, min_speech_s: float = MIN_SPEECH_S) -> Speech:
        """Find a recording's speech. Only a profile of stock processes runs the speech detector in Lava."""
        detect = self._board.detect if self._board else None
        return find_speech(recording, self.model.network.front_end, detect=detect, min_speech_s=min_speech_s)

    def run(
        self, frames: Iterable[np.ndarray], *, record: bool = False, talkers: TalkerDetector | None = None
    ) -> Outcome:
        """Run one recording's frames, from a state of rest. The outcome has a record or the ``talkers``' trail."""
        return self.run_all([frames], record=record, talkers=talkers)[0]

    def run_all(
        self, recordings: Sequence[Iterable[np.ndarray]], *, record: bool = False, talkers: TalkerDetector | None = None
    ) -> list[Outcome]:
        """Run each of a few recordings. Lava is faster with several at once."""
        assert not (record and talkers)
        network = self.model.network
        if self._board:
            learns = self.profile.plasticity == "chip"
            return [
                self._board.run(network, each, record=record, learns=learns, talkers=talkers) for each in recordings
            ]
        if not (self.profile.uses_lava and recordings):
            return [simulate(network, frames, record=record, talkers=talkers) for frames in recordings]
        with RUNTIMES.borrow(self._kind(record, talkers)) as runtime:
            return self._run_on(runtime, recordings, record, talkers)

    @contextmanager
    def shared_with_forks(self, talkers: TalkerDetector | None = None) -> Iterator[None]:
        """Let processes that are forked meanwhile take turns on this one's Lava runtimes, and start none."""
        with ExitStack() as stack:
            if self.profile.runs == "blocks":
                for runtime in stack.enter_context(RUNTIMES.lend(self._kind(False, talkers))):
                    self._run_on(runtime, [self._silence], False, talkers)
            yield

    @property
    def _silence(self) -> list[np.ndarray]:
        return [np.zeros((1, self.model.network.front_end.width), np.int16)]

    def _kind(self, record: bool, talkers: TalkerDetector | None) -> object:
        return self.model.sha256, self.profile.block_steps, record, talkers

    def _run_on(
        self,
        runtime: lava.Runtime,
        recordings: Sequence[Iterable[np.ndarray]],
        record: bool,
        talkers: TalkerDetector | None,
    ) -> list[Outcome]:
        network = self.model.network
        block_steps = self.profile.block_steps
        if not runtime.built:
            warm_up = partial(simulate, network, self._silence, talkers=talkers)
            if record:
                runtime.build("TracedGraph", network, block_steps, warm_up=warm_up)
            else:
                runtime.build("NetworkGraph", network, block_steps, warm_up=warm_up, talkers=talkers)
        return runtime.run_all([in_blocks(frames, block_steps) for frames in recordings])


def shutdown() -> None:
    """End the idle Lava runtimes now. They end with the program in any case.

    Example:
        >>> shutdown()
    """
    RUNTIMES.close()


def _check(model: Model, profile: Profile) -> None:
    network: Network = model.network
    if profile.runs == "never":
        raise RunError(
            f"The profile {profile.name} is for cost reports. "
            "To simulate its limits, base a profile on it with runs = 'native'."
        )
    if profile.uses_lava and not profile.python and not lava.lava_available():
        raise RunError(
            f"The profile {profile.name} needs Lava, which runs on Linux and macOS. The native profile gives the same "
            f"result without it. To add Lava, run: {lava.INSTALL_LAVA}"
        )
    if profile.uses_lava and not network.spiking:
        raise RunError(f"The model {model.name} has no spikes, so it runs only on the native profile.")
    if profile.uses_stock and any(isinstance(x, Layer) and x.winner_take_all for x in network.layers):
        raise RunError(
            f"The model {model.name} needs winner-take-all, which Lava's stock processes lack. Use lava-cpu."
        )
    if profile.plasticity == "chip" and not any(map(network.chip_can_learn, network.rules.values())):
        raise RunError(f"No plastic layer of the model {model.name} is Eq. 3 on binary spikes. Place them on the host.")
    if network.spiking and (violations := map_network(network, profile, None, talker_detector(model)).violations):
        raise RunError(f"The model {model.name} does not fit the profile {profile.name}: {violations[0]}. See `cost`.")

"""A network wired into one process graph, which the host feeds through external pipes."""

from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any

import numpy as np
from lava.magma.core.process.ports.ports import InPort, OutPort
from lava.magma.core.process.process import AbstractProcess
from lava.magma.core.run_conditions import RunContinuous, RunSteps

from lava_fvc.network.description import CHIP_STEPS, Lateral, Layer, Network, PlasticLayer
from lava_fvc.network.detector import Detector
from lava_fvc.network.simulation import Activity, Outcome
from lava_fvc.processes.blocks import LAST, MORE, BlockProcess, padded, take
from lava_fvc.processes.configuration import chip_adapters, run_config
from lava_fvc.processes.detector import DetectorEncoder
from lava_fvc.processes.library import LearningLayer, LIFLayer, SpikeEncoder
from lava_fvc.processes.placement import Placed, on_chip, on_host
from lava_fvc.processes.probes import Tap

_CHANNEL_SIZE = 12  # Lets a process handle several blocks each time it wakes. Lava's 64 would hold many megabytes.


class Graph:
    """Processes fed in blocks. Subclasses wire them, and say in ``result`` what a recording gave."""

    def __init__(
        self, entry: InPort, controlled: list[BlockProcess], exits: list[OutPort], runs: str, *, pipelined: bool = False
    ) -> None:
        self.root, self._entry, self._controlled, self.runs = entry.process, entry, controlled, runs
        self._pipelined, self._depth = pipelined, _CHANNEL_SIZE if pipelined else 2
        for port in (entry, *exits, *(process.control for process in controlled)):
            port.flag_external_pipe(self._depth)

    def start(self) -> None:
        # Stepped processes exchange many small messages, where Lava's own channel size is right.
        sizes = {"pypy_channel_size": self._depth} if self.runs == "blocks" else {}
        self.root.create_runtime(run_cfg=run_config(self.runs), compile_config=sizes)
        if self.runs == "blocks":
            self.root.run(RunContinuous())

    def run(self, blocks: Iterable[tuple[np.ndarray, bool]], recordings: int) -> list[Any]:
        """The results of some recordings, from their blocks, which each say whether they are a recording's last."""
        results: list[Any] = []
        ended = 0
        for rows, last in blocks:
            ended += last
            self.feed(rows, last, more=self._pipelined and ended < recordings)
            if ended == recordings or ended - len(results) == (self._depth if self._pipelined else 1):
                results += [self.result() for _ in range(ended - len(results))]
            if ended == recordings:
                break
        return results

    def feed(self, rows: np.ndarray, last: bool, *, more: bool = False) -> None:
        """Send at most one block. With ``more``, the processes go on to the next without waiting for each other."""
        if self.runs == "blocks":
            self._feed_block(rows, last, more)
            return
        # Vars can only be read and set between runs.
        for start in range(0, len(rows), CHIP_STEPS):
            steps = range(start, min(start + CHIP_STEPS, len(rows)))
            self.root.run(RunSteps(len(steps), blocking=False))
            for step in steps:
                self._feed_block(rows[step : step + 1], last and step == len(rows) - 1)
            self.root.wait()
            self._after_steps(len(steps))

    def _after_steps(self, steps: int) -> None:
        """Between two runs of a stepped graph."""

    def _feed_block(self, rows: np.ndarray, last: bool, more: bool = False) -> None:
        block_steps = self.root.block_steps
        self._entry.external_pipe_csp_send_port.send(padded(rows, block_steps))
        control = np.array([block_steps - len(rows), LAST * last + MORE * more], np.int32)
        for process in self._controlled:
            process.control.external_pipe_csp_send_port.send(control)

    def result(self) -> Any:
        raise NotImplementedError


class NetworkGraph(Graph):
    """Encoder, LIF layers, plastic synapses and readouts. Only the run configuration tells the targets apart.

    ``runs`` is ``blocks``, ``steps`` or ``chip``; see ``run_config``.
    """

    def __init__(
        self, network: Network, runs: str, block_steps: int, *, record: bool = False, chip_plasticity: bool = False
    ) -> None:
        self._stepped = runs != "blocks"
        size = {"block_steps": 1 if self._stepped else block_steps}
        self.encoder = SpikeEncoder(network.encoder, network.front_end, **size)
        self.layers = [LIFLayer(layer, record=record, **size) for layer in network.layers if isinstance(layer, Layer)]
        outputs = [self.encoder.s_out, *(layer.s_out for layer in self.layers)]
        _chain(outputs[0], self.layers, runs, graded=network.encoder.graded)

        @cache
        def leaving(population: int) -> OutPort:
            port = outputs[population]
            return _through(chip_adapters()[1], port) if runs == "chip" and population else port

        def placed(part: PlasticLayer | Lateral) -> Placed:
            if chip_plasticity and network.chip_can_learn(part if isinstance(part, Lateral) else part.rule):
                return on_chip(part, outputs)
            return on_host(part, network, leaving, size["block_steps"])

        self.parts = [*map(placed, network.lateral), *map(placed, network.plastic)]
        controlled = [self.encoder] if self._stepped else [self.encoder, *self.layers]
        controlled += [process for part in self.parts for process in part.controlled]
        exits = [port for part in self.parts for port in part.exits]
        self._taps = [Tap(port.shape) for port in outputs if record]
        for population, tap in enumerate(self._taps):
            leaving(population).connect(tap.s_in)
            if population:
                self.layers[population - 1].u_out.connect(tap.u_in)
                self.layers[population - 1].v_out.connect(tap.v_in)
        exits += [tap.out for tap in self._taps]
        super().__init__(self.encoder.a_in, controlled, exits, runs, pipelined=not (self._stepped or record))
        self._activity: list[Activity] = []

    def _after_steps(self, steps: int) -> None:
        for part in self.parts:
            part.collect(steps)

    def result(self) -> Outcome:
        voiceprints, counts = zip(*(part.result() for part in self.parts), strict=True)
        if self._stepped:
            _reset([*self.layers, *(each for part in self.parts for each in part.on_chip)])
        blocks, self._activity = self._activity, []
        return Outcome(np.concatenate(voiceprints), counts[-1], Activity.join(blocks) if blocks else None)

    def _feed_block(self, rows: np.ndarray, last: bool, more: bool = False) -> None:
        super()._feed_block(rows, last, more)
        if self._taps:
            taps = [take(tap.out).reshape(3, self.root.block_steps, -1)[:, : len(rows)] for tap in self._taps]
            spikes = [tap[0].astype(np.int8) for tap in taps]
            self._activity.append(Activity(spikes, [tap[1] for tap in taps[1:]], [tap[2] for tap in taps[1:]]))


class DetectorGraph(Graph):
    """The voice activity detector, step by step on stock processes. Band power goes in, and its spikes come out."""

    def __init__(self, detector: Detector, runs: str) -> None:
        encoder, self._tap = DetectorEncoder(), Tap((1,))
        self._layers, self._fired = [LIFLayer(layer) for layer in detector.layers], list[bool]()
        _chain(encoder.s_out, self._layers, runs, graded=True)
        last = self._layers[-1].s_out
        (_through(chip_adapters()[1], last) if runs == "chip" else last).connect(self._tap.s_in)
        super().__init__(encoder.a_in, [encoder], [self._tap.out], runs)

    def result(self) -> np.ndarray:
        _reset(self._layers)
        fired, self._fired = self._fired, []
        return np.array(fired)

    def _feed_block(self, rows: np.ndarray, last: bool, more: bool = False) -> None:
        super()._feed_block(rows, last, more)
        self._fired.append(bool(take(self._tap.out)[0, 0]))


class LearningGraph(Graph):
    """One ``LearningLayer``, fed with spikes. A recording gives the weights and biases learnt so far."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        self.layer = LearningLayer(*arguments, only_at_end=True, **options)
        super().__init__(self.layer.s_in, [self.layer], [self.layer.weights_out, self.layer.bias_out], "blocks")

    def result(self) -> tuple[np.ndarray, np.ndarray]:
        return take(self.layer.weights_out), take(self.layer.bias_out)


def _chain(source: OutPort, layers: list[LIFLayer], runs: str, *, graded: bool) -> None:
    if runs == "chip":
        source = _through(chip_adapters()[0], source, num_message_bits=16 * graded)
    for layer in layers:
        source.connect(layer.s_in)
        source = layer.s_out


def _reset(processes: list[AbstractProcess]) -> None:
    """Stock processes have no control port."""
    for process in _descendants(processes):
        for var in (getattr(process, name, None) for name in ("u", "v", "a_buff")):
            if var is not None and var.aliased_var is None:
                var.set(np.zeros(var.shape))


def _through(adapter_type: type, port: OutPort, **options: int) -> OutPort:
    adapter = adapter_type(shape=port.shape, **options)
    port.connect(adapter.inp)
    return adapter.out


def _descendants(processes: list[AbstractProcess]) -> Iterator[AbstractProcess]:
    for process in processes:
        yield process
        yield from _descendants(process.procs.members)

"""A network wired into one process graph, which the host feeds through external pipes."""

from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np
from lava.magma.core.process.ports.ports import InPort, OutPort
from lava.magma.core.process.process import AbstractProcess
from lava.magma.core.run_conditions import RunContinuous, RunSteps

from lava_fvc.network.description import Layer, Network
from lava_fvc.network.simulation import Activity, Outcome
from lava_fvc.network.state import read_out
from lava_fvc.processes.blocks import BlockProcess, padded
from lava_fvc.processes.configuration import chip_adapters, run_config
from lava_fvc.processes.library import (
    ChipSTDPLayer,
    LearningLayer,
    LIFLayer,
    Readout,
    SpikeEncoder,
    STDPLayer,
)
from lava_fvc.processes.probes import Tap
from lava_fvc.processes.stdp import CHIP_STEPS

_CHANNEL_SIZE = 2  # Lava's default of 64 messages would hold megabytes per port.


class Graph:
    """Processes fed in blocks. Subclasses wire them, and say in ``result`` what a recording gave."""

    def __init__(self, entry: InPort, controlled: list[BlockProcess], exits: list[OutPort], runs: str) -> None:
        self.root, self._entry, self._controlled, self.runs = entry.process, entry, controlled, runs
        for port in (entry, *exits, *(process.control for process in controlled)):
            port.flag_external_pipe(_CHANNEL_SIZE)

    def start(self) -> None:
        # Stepped processes exchange many small messages, where Lava's own channel size is right.
        sizes = {"pypy_channel_size": _CHANNEL_SIZE} if self.runs == "blocks" else {}
        self.root.create_runtime(run_cfg=run_config(self.runs), compile_config=sizes)
        if self.runs == "blocks":
            self.root.run(RunContinuous())

    def feed(self, rows: np.ndarray, last: bool) -> None:
        """Send at most one block."""
        block_steps = self.root.block_steps
        self._entry.external_pipe_csp_send_port.send(padded(rows, block_steps))
        control = np.array([block_steps - len(rows), last], np.int32)
        for process in self._controlled:
            process.control.external_pipe_csp_send_port.send(control)

    def result(self) -> Any:
        raise NotImplementedError


class NetworkGraph(Graph):
    """Encoder, LIF layers, STDP layers and readouts. Only the run configuration tells the targets apart.

    ``runs`` is ``blocks``, ``steps`` or ``chip``; see ``run_config``.
    """

    def __init__(
        self,
        network: Network,
        runs: str,
        block_steps: int,
        *,
        record: bool = False,
        chip_plasticity: bool = False,
    ) -> None:
        self._network, self._stepped = network, runs != "blocks"
        size = {"block_steps": 1 if self._stepped else block_steps}
        self.encoder = SpikeEncoder(network.encoder, network.front_end, **size)
        self.layers = [LIFLayer(layer, record=record, **size) for layer in network.layers if isinstance(layer, Layer)]
        outputs = [self.encoder.s_out, *(layer.s_out for layer in self.layers)]
        source = outputs[0]
        if runs == "chip":
            source = _through(chip_adapters()[0], source, num_message_bits=16 * network.encoder.graded)
        for layer in self.layers:
            source.connect(layer.s_in)
            source = layer.s_out

        @cache
        def on_host(population: int) -> OutPort:
            port = outputs[population]
            return _through(chip_adapters()[1], port) if runs == "chip" and population else port

        controlled, exits = [self.encoder] if self._stepped else [self.encoder, *self.layers], []
        self.plastic: list[tuple[AbstractProcess, Readout | None]] = []
        for each in network.plastic:
            post, pre = each.projection.change_shape
            if chip_plasticity and network.chip_can_learn(each.rule):
                stdp, readout = ChipSTDPLayer(each.rule, post=post, pre=pre), None
                sources = outputs[each.rule.pre], outputs[-1]
            else:
                stdp = STDPLayer(each.rule, post=post, pre=pre, **size)
                sources = on_host(each.rule.pre), on_host(len(self.layers))
                readout = Readout(each.projection, **size)
                stdp.dw_out.connect(readout.dw_in)
                stdp.counts_out.connect(readout.counts_in)
                controlled += [stdp, readout]
                exits += [readout.voiceprint_out, stdp.counts_out]
            sources[0].connect(stdp.pre_in)
            sources[1].connect(stdp.post_in)
            self.plastic.append((stdp, readout))
        self._taps = [Tap(port.shape) for port in outputs if record]
        for population, tap in enumerate(self._taps):
            on_host(population).connect(tap.s_in)
            if population:
                self.layers[population - 1].u_out.connect(tap.u_in)
                self.layers[population - 1].v_out.connect(tap.v_in)
        super().__init__(self.encoder.a_in, controlled, [*exits, *(tap.out for tap in self._taps)], runs)
        self._activity: list[Activity] = []
        self._read = {stdp: np.zeros(stdp.dw.shape, np.int64) for stdp, readout in self.plastic if readout is None}

    def feed(self, rows: np.ndarray, last: bool) -> None:
        if not self._stepped:
            self._feed_block(rows, last)
            return
        # Vars can only be read and set between runs.
        for start in range(0, len(rows), CHIP_STEPS):
            steps = range(start, min(start + CHIP_STEPS, len(rows)))
            self.root.run(RunSteps(len(steps), blocking=False))
            for step in steps:
                self._feed_block(rows[step : step + 1], last and step == len(rows) - 1)
            self.root.wait()
            for stdp, total in self._read.items():
                total += stdp.dw.get().astype(np.int64)
                stdp.dw.set(np.zeros(total.shape))

    def result(self) -> Outcome:
        parts = []
        for each, (stdp, readout) in zip(self._network.plastic, self.plastic, strict=True):
            if readout is None:
                counts = self._read[stdp][:, -1].copy()
                parts.append(read_out(each.projection, self._read[stdp][:, :-1], counts))
                self._read[stdp][:] = 0
            else:
                counts = _take(stdp.counts_out)
                parts.append(_take(readout.voiceprint_out))
        if self._stepped:
            for process in _descendants([*self.layers, *self._read]):
                for var in (getattr(process, name, None) for name in ("u", "v", "a_buff")):
                    if var is not None and var.aliased_var is None:
                        var.set(np.zeros(var.shape))
        blocks, self._activity = self._activity, []
        return Outcome(np.concatenate(parts), counts, Activity.join(blocks) if blocks else None)

    def _feed_block(self, rows: np.ndarray, last: bool) -> None:
        super().feed(rows, last)
        if self._taps:
            taps = [_take(tap.out).reshape(3, self.root.block_steps, -1)[:, : len(rows)] for tap in self._taps]
            spikes = [tap[0].astype(np.int8) for tap in taps]
            self._activity.append(Activity(spikes, [tap[1] for tap in taps[1:]], [tap[2] for tap in taps[1:]]))


class LearningGraph(Graph):
    """One ``LearningLayer``, fed with spikes. A recording gives the weights and biases learnt so far."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        self.layer = LearningLayer(*arguments, **options)
        super().__init__(self.layer.s_in, [self.layer], [self.layer.weights_out, self.layer.bias_out], "blocks")

    def result(self) -> tuple[np.ndarray, np.ndarray]:
        return _take(self.layer.weights_out), _take(self.layer.bias_out)


def _take(port: OutPort) -> np.ndarray:
    return port.external_pipe_csp_recv_port.recv()


def _through(adapter_type: type, port: OutPort, **options: int) -> OutPort:
    adapter = adapter_type(shape=port.shape, **options)
    port.connect(adapter.inp)
    return adapter.out


def _descendants(processes: list[AbstractProcess]) -> Iterator[AbstractProcess]:
    for process in processes:
        yield process
        yield from _descendants(process.procs.members)

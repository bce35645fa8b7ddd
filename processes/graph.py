"""A network wired into one process graph, which the host feeds through external pipes."""

from collections import deque
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from lava.magma.core.process.ports.ports import InPort, OutPort
from lava.magma.core.run_conditions import RunContinuous
from lava.magma.core.run_configs import Loihi2SimCfg

from lava_fvc.network.description import Layer, Network
from lava_fvc.network.simulation import Activity, Outcome
from lava_fvc.network.talker_detector import TalkerDetector, Trail
from lava_fvc.processes import encoder, fused, lateral, lif, probes, readout, stdp
from lava_fvc.processes.blocks import LAST, MORE, BlockProcess, padded, take

_CHANNEL_SIZE = 12  # Lets a process handle several blocks each time it wakes. Lava's 64 would hold many megabytes.
_MODELS: tuple[Any, ...] = (
    encoder.SpikeEncoderModel,
    fused.FusedNetworkModel,
    lateral.LateralLayerModel,
    lif.GradedLayerModel,
    lif.LearningLayerModel,
    lif.LIFLayerModel,
    probes.TapModel,
    readout.ReadoutModel,
    stdp.STDPLayerModel,
)


class Graph:
    """Processes fed in blocks. Subclasses wire them, and say in ``result`` what a recording gave."""

    def __init__(
        self, entry: InPort, controlled: list[BlockProcess], exits: list[OutPort], *, pipelined: bool = False
    ) -> None:
        self.root = entry.process
        self._entry = entry
        self._controlled = controlled
        self._pipelined = pipelined
        self._depth = _CHANNEL_SIZE if pipelined else 2
        for port in (entry, *exits, *(process.control for process in controlled)):
            port.flag_external_pipe(self._depth)

    def start(self) -> None:
        # Lava skips its slow search for models only for the process instances that it finds in this map.
        by_type = {model.implements_process: model for model in _MODELS}
        models = {process: by_type[type(process)] for process in self.processes()}
        configuration = Loihi2SimCfg(select_tag="fixed_pt", exception_proc_model_map=models)
        self.root.create_runtime(run_cfg=configuration, compile_config={"pypy_channel_size": self._depth})
        self.root.run(RunContinuous())

    def processes(self) -> list[Any]:
        return self._controlled

    def run(self, blocks: Iterable[tuple[np.ndarray, bool]], recordings: int) -> list[Any]:
        """Return the results of some recordings, from blocks that each say whether they are a recording's last."""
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
        block_steps = self.root.block_steps
        self._entry.external_pipe_csp_send_port.send(padded(rows, block_steps))
        control = np.array([block_steps - len(rows), LAST * last + MORE * more], np.int32)
        for process in self._controlled:
            process.control.external_pipe_csp_send_port.send(control)

    def result(self) -> Any:
        raise NotImplementedError


class NetworkGraph(Graph):
    """One ``FusedNetwork``, which works through several recordings without waiting for the host."""

    def __init__(self, network: Network, block_steps: int, *, talkers: TalkerDetector | None = None) -> None:
        process = fused.FusedNetwork(network, talkers, block_steps=block_steps)
        self._trails = _Trails(process.trail_out, block_steps) if talkers else None
        exits = [process.voiceprint_out, process.counts_out, *process.trail_out]
        super().__init__(process.a_in, [process], exits, pipelined=True)

    def feed(self, rows: np.ndarray, last: bool, *, more: bool = False) -> None:
        if self._trails:
            self._trails.expect(len(rows), last, self._depth)
        super().feed(rows, last, more=more)

    def result(self) -> Outcome:
        trail = self._trails.take() if self._trails else None
        return Outcome(take(self.root.voiceprint_out), take(self.root.counts_out), trail=trail)


class TracedGraph(Graph):
    """A process for the encoder, each layer, each set of plastic synapses and each readout, with all steps traced."""

    def __init__(self, network: Network, block_steps: int) -> None:
        self._network = network
        self._options: dict[str, Any] = {"block_steps": block_steps, "only_at_end": True}
        first = encoder.SpikeEncoder(network.encoder, network.front_end, block_steps=block_steps)
        self._sources: list[BlockProcess] = [first]
        for layer, graded in zip(network.layers, network.graded[1:], strict=True):
            assert isinstance(layer, Layer)
            process = (lif.GradedLayer if graded else lif.LIFLayer)(layer, block_steps=block_steps, record=True)
            self._sources[-1].s_out.connect(process.s_in)
            self._sources.append(process)
        self._parts = list(self._sources)
        self._voiceprints = [*self._add_lateral(), *self._add_plastic()]
        self._counts = next(part for part in self._parts if isinstance(part, stdp.STDPLayer)).counts_out
        self._taps = [_tap(source) for source in self._sources]
        self._activity: list[Activity] = []
        super().__init__(first.a_in, self._parts, [*self._voiceprints, self._counts, *(tap.out for tap in self._taps)])

    def processes(self) -> list[Any]:
        return [*self._parts, *self._taps]

    def feed(self, rows: np.ndarray, last: bool, *, more: bool = False) -> None:
        super().feed(rows, last, more=more)
        taps = [take(tap.out).reshape(3, self.root.block_steps, -1)[:, : len(rows)] for tap in self._taps]
        spikes = [taps[0][0].astype(np.int8)]
        for tap, graded in zip(taps[1:], self._network.graded[1:], strict=True):
            spikes.append(tap[0].astype(np.int16 if graded else np.int8))
        self._activity.append(Activity(spikes, [tap[1] for tap in taps[1:]], [tap[2] for tap in taps[1:]]))

    def result(self) -> Outcome:
        voiceprint = np.concatenate([take(port) for port in self._voiceprints])
        activity = Activity.join(self._activity)
        self._activity = []
        return Outcome(voiceprint, take(self._counts), activity)

    def _add_lateral(self) -> Iterator[OutPort]:
        network = self._network
        for layer in network.lateral:
            sizes = [network.sizes[population] for population in layer.among]
            process = lateral.LateralLayer(layer, sizes, graded_input=network.encoder.graded, **self._options)
            for population, port in zip(layer.among, process.inputs, strict=True):
                self._sources[population].s_out.connect(port)
            self._parts.append(process)
            yield process.voiceprint_out

    def _add_plastic(self) -> Iterator[OutPort]:
        for layer in self._network.plastic:
            post, pre = layer.projection.change_shape
            synapses = stdp.STDPLayer(layer.rule, post=post, pre=pre, **self._options)
            process = readout.Readout(layer.projection, **self._options)
            self._sources[layer.rule.pre].s_out.connect(synapses.pre_in)
            self._sources[-1].s_out.connect(synapses.post_in)
            synapses.dw_out.connect(process.dw_in)
            synapses.counts_out.connect(process.counts_in)
            self._parts += [synapses, process]
            yield process.voiceprint_out


class _Trails:
    """Collects each recording's ``Trail``, whose blocks must be taken before they fill their channels."""

    def __init__(self, ports: list[OutPort], block_steps: int) -> None:
        self.ports = ports
        self._block_steps = block_steps
        self._coming: deque[tuple[int, bool]] = deque()
        self._blocks: list[Trail] = []
        self._whole: deque[Trail] = deque()

    def expect(self, steps: int, last: bool, depth: int) -> None:
        if len(self._coming) == depth:
            self._take_block()
        self._coming.append((steps, last))

    def take(self) -> Trail:
        while not self._whole:
            self._take_block()
        return self._whole.popleft()

    def _take_block(self) -> None:
        steps, last = self._coming.popleft()
        patterns, *spikes = (take(port).reshape(self._block_steps, -1)[:steps] for port in self.ports)
        self._blocks.append(Trail(patterns, spikes[0] if spikes else np.zeros((steps, 0), np.int8)))
        if last:
            self._whole.append(Trail.join(self._blocks))
            self._blocks = []


class LearningGraph(Graph):
    """One ``LearningLayer``, fed with spikes. A recording gives the weights and biases learnt so far."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        self.layer = lif.LearningLayer(*arguments, only_at_end=True, **options)
        super().__init__(self.layer.s_in, [self.layer], [self.layer.weights_out, self.layer.bias_out])

    def result(self) -> tuple[np.ndarray, np.ndarray]:
        return take(self.layer.weights_out), take(self.layer.bias_out)


def _tap(source: BlockProcess) -> probes.Tap:
    tap = probes.Tap(source.s_out.shape)
    source.s_out.connect(tap.s_in)
    if isinstance(source, lif.LIFLayer):
        source.u_out.connect(tap.u_in)
        source.v_out.connect(tap.v_in)
    return tap

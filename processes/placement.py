"""Plastic synapses wired into a graph, on the host or on the chip. Each gives one part of the voiceprint."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from lava.magma.core.process.ports.ports import OutPort
from lava.magma.core.process.process import AbstractProcess
from lava.magma.core.process.variable import Var

from lava_fvc.network.description import Lateral, Network, PlasticLayer
from lava_fvc.network.lateral import in_basis, read_lateral
from lava_fvc.network.state import read_out
from lava_fvc.processes.blocks import BlockProcess, take
from lava_fvc.processes.library import ChipSTDPLayer, LateralLayer, Readout, STDPLayer
from lava_fvc.processes.stdp import coincidence_synapses

Result = tuple[np.ndarray, np.ndarray]  # The part of the voiceprint, and any postsynaptic spike counts.


@dataclass
class Placed:
    """``read`` gets the totals of the ``weights`` on the chip, and the number of steps that they cover."""

    read: Callable[[list[np.ndarray], int], Result]
    controlled: list[BlockProcess] = field(default_factory=list)
    exits: list[OutPort] = field(default_factory=list)
    on_chip: list[AbstractProcess] = field(default_factory=list)
    weights: list[Var] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._restart()

    def collect(self, steps: int) -> None:
        """Between runs, empty the chip's 8-bit weights into totals that cannot saturate."""
        self._steps += steps
        for weights, total in zip(self.weights, self._totals, strict=True):
            total += weights.get().astype(np.int64)
            weights.set(np.zeros(total.shape))

    def result(self) -> Result:
        result = self.read(self._totals, self._steps)
        self._restart()
        return result

    def _restart(self) -> None:
        self._totals, self._steps = [np.zeros(weights.shape, np.int64) for weights in self.weights], 0


def on_host(
    part: PlasticLayer | Lateral, network: Network, source: Callable[[int], OutPort], block_steps: int
) -> Placed:
    """``source`` gives the port on which a population's spikes reach the host."""
    size: dict[str, Any] = {"block_steps": block_steps, "only_at_end": True}
    if isinstance(part, Lateral):
        sizes = [network.sizes[population] for population in part.among]
        lateral = LateralLayer(part, sizes, graded_input=network.encoder.graded, **size)
        for population, port in zip(part.among, lateral.inputs, strict=True):
            source(population).connect(port)
        return Placed(lambda *_: (take(lateral.voiceprint_out), np.empty(0)), [lateral], [lateral.voiceprint_out])
    post, pre = part.projection.change_shape
    stdp = STDPLayer(part.rule, post=post, pre=pre, **size)
    readout = Readout(part.projection, **size)
    source(part.rule.pre).connect(stdp.pre_in)
    source(len(network.layers)).connect(stdp.post_in)
    stdp.dw_out.connect(readout.dw_in)
    stdp.counts_out.connect(readout.counts_in)
    exits = [readout.voiceprint_out, stdp.counts_out]
    return Placed(lambda *_: (take(exits[0]), take(exits[1])), [stdp, readout], exits)


def on_chip(part: PlasticLayer | Lateral, outputs: list[OutPort]) -> Placed:
    """``outputs`` has each population's own port."""
    if isinstance(part, Lateral):
        return _lateral_on_chip(part, outputs)
    post, pre = part.projection.change_shape
    stdp = ChipSTDPLayer(part.rule, post=post, pre=pre)
    outputs[part.rule.pre].connect(stdp.pre_in)
    outputs[-1].connect(stdp.post_in)

    def read(totals: list[np.ndarray], steps: int) -> Result:
        change, counts = totals[0][:, :-1], totals[0][:, -1]
        return read_out(part.projection, change, counts), counts

    return Placed(read, on_chip=[stdp], weights=[stdp.dw])


def _lateral_on_chip(layer: Lateral, outputs: list[OutPort]) -> Placed:
    pairs, blocks = layer.pairs(range(len(outputs))), []
    for pre, post in layer.pairs(outputs):
        blocks.append(coincidence_synapses(*post.shape, *pre.shape))
        pre.connect(blocks[-1].s_in)
        post.connect(blocks[-1].s_in_bap)

    def read(totals: list[np.ndarray], steps: int) -> Result:
        known = dict(zip(pairs, totals, strict=True))
        change = np.block(
            [[known[a, b].T if (a, b) in known else known[b, a] for b in layer.among] for a in layer.among]
        )
        return read_lateral(layer, in_basis(layer, change, steps)), np.empty(0)

    return Placed(read, on_chip=blocks, weights=[block.weights for block in blocks])

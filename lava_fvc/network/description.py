"""The network as plain, frozen data. Nothing here runs it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations_with_replacement
from numbers import Integral
from typing import Annotated

import msgspec
import numpy as np

from lava_fvc.errors import InputError
from lava_fvc.network.convolution import paired
from lava_fvc.network.encoders import Encoder
from lava_fvc.network.front_end import FrontEnd
from lava_fvc.network.synapses import GROUP, tiled
from lava_fvc.settings import Settings, Whole

MAX_DELAY = 63
MAX_AMONG = 4
CHIP_STEPS = 255  # A plastic synapse on a chip gains at most 1 per step, and holds 8 bits.
MAX_THRESHOLD = 1 << 24
BIAS_LIMIT = 1 << 15  # Lava's LIF keeps a bias's mantissa in 16 bits.
Delay = Annotated[int, msgspec.Meta(ge=1, le=MAX_DELAY)]
Impulse = Annotated[int, msgspec.Meta(ge=0, le=127)]


@dataclass(frozen=True, eq=False)
class Synapses:
    """Weights of shape (taps, inputs, neurons). Tap ``k`` delivers ``delays[k]`` steps late, and at least one."""

    weights: np.ndarray
    delays: tuple[int, ...]

    def __post_init__(self) -> None:
        if self.weights.ndim != 3 or len(self.weights) != len(self.delays):
            raise InputError("A layer's weights need the shape (taps, inputs, neurons), with one delay per tap.")
        if not all(1 <= delay <= MAX_DELAY for delay in self.delays):
            raise InputError(f"A layer's delays must lie between 1 and {MAX_DELAY} steps.")

    @property
    def inputs(self) -> int:
        return int(self.weights.shape[1])

    @property
    def neurons(self) -> int:
        return int(self.weights.shape[2])


@dataclass(frozen=True, eq=False)
class Layer(Synapses):
    """Leaky integrate-and-fire neurons and their synapses, in Loihi's fixed-point format.

    With input spikes ``s``, and ``T(x)`` for ``x / 4096`` truncated toward zero::

        a(t) = sum over taps k of floor(s(t - delays[k]) @ weights[k] * 2**weight_exp)
        u(t) = T(u(t-1) * (4095 - du)) + 64 * a(t)                       wraps at 24 bits
        v(t) = T(v(t-1) * (4096 - dv)) + u(t) + bias_mant * 2**bias_exp  saturates at 24 bits

    A neuron fires where ``v(t) > 64 * vth``, and its ``v`` becomes 0. Weights are even, from -256 to 254.
    ``graded`` says that input spikes carry a value. With ``winner_take_all``, only the neuron with the highest
    voltage may fire, and it resets them all.
    """

    bias_mant: np.ndarray
    vth: int
    dv: int
    du: int = 4095
    bias_exp: int = 0
    weight_exp: int = 0
    graded: bool = False
    winner_take_all: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        weights = self.weights
        if weights.dtype.kind != "i" or weights.min() < -256 or weights.max() > 254 or (weights & 1).any():
            raise InputError("A layer's weights must be even integers from -256 to 254.")
        if self.bias_mant.shape != self.weights.shape[2:] or self.bias_mant.dtype.kind != "i":
            raise InputError("A layer needs one integer bias per neuron.")
        if not -BIAS_LIMIT <= self.bias_mant.min() <= self.bias_mant.max() < BIAS_LIMIT:
            raise InputError(f"A layer's bias_mant must lie between {-BIAS_LIMIT} and {BIAS_LIMIT - 1}. Use bias_exp.")
        ranges = {
            "du": (0, 4095),
            "dv": (0, 4096),
            "vth": (0, MAX_THRESHOLD),
            "bias_exp": (0, 7),
            "weight_exp": (-8, 7),
        }
        for name, (low, high) in ranges.items():
            if not (isinstance(getattr(self, name), Integral) and low <= getattr(self, name) <= high):
                raise InputError(f"A layer's {name} must be a whole number between {low} and {high}.")

    @cached_property
    def bias(self) -> np.ndarray:
        return self.bias_mant.astype(np.int32) << self.bias_exp

    @cached_property
    def tiles(self) -> np.ndarray:
        taps = np.pad(self.weights >> 1, ((0, 0), (0, 0), (0, -self.neurons % GROUP)))
        return tiled(np.hstack(list(taps)), graded=self.graded)


@dataclass(frozen=True, eq=False, kw_only=True)
class ConvLayer(Layer):
    """A ``Layer`` whose neurons share their weights across frequency.

    Its input has ``bands`` bands, each with some channels side by side, and so has its output. Output band ``b``
    hears the ``kernel`` input bands from ``b * stride - padding`` on, and bands beyond the edges are silent.
    ``weights`` has the shape (taps, kernel * input channels, channels), and ``bias_mant`` one value for each channel.

    With ``sends_graded``, a neuron keeps nothing between steps, and its spike carries a value of up to 15 bits::

        v(t) = a(t) + bias_mant * 2**bias_exp
        s(t) = v(t) where v(t) > vth, and else 0

    Such spikes are int16, where all others are int8.
    """

    bands: int
    kernel: int
    stride: int = 1
    padding: int = 0
    sends_graded: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        fits = self.stride > 0 and 0 <= self.padding < self.kernel <= self.bands + 2 * self.padding
        if not fits or self.weights.shape[1] % self.kernel:
            raise InputError("A convolutional layer's bands, kernel, stride, padding and weights do not fit.")
        if self.winner_take_all or (self.sends_graded and (self.du, self.dv) != (4095, 4096)):
            raise InputError("A convolutional layer has no winner-take-all. With graded spikes, it needs dv = 4096.")

    @property
    def input_channels(self) -> int:
        return int(self.weights.shape[1]) // self.kernel

    @property
    def channels(self) -> int:
        return int(self.weights.shape[2])

    @property
    def output_bands(self) -> int:
        return (self.bands + 2 * self.padding - self.kernel) // self.stride + 1

    @property
    def inputs(self) -> int:
        return self.bands * self.input_channels

    @property
    def neurons(self) -> int:
        return self.output_bands * self.channels

    @cached_property
    def bias(self) -> np.ndarray:
        """Each neuron's."""
        return np.tile(self.bias_mant.astype(np.int32) << self.bias_exp, self.output_bands)

    @cached_property
    def tiles(self) -> np.ndarray:
        return paired(self.weights >> 1)

    def dense_weights(self) -> np.ndarray:
        """Write out each neuron's own weights, in the shape (taps, inputs, neurons)."""
        taps, heard, _ = self.weights.shape
        padded_inputs = (self.bands + 2 * self.padding) * self.input_channels
        dense = np.zeros((taps, padded_inputs, self.output_bands, self.channels), self.weights.dtype)
        for band in range(self.output_bands):
            first = band * self.stride * self.input_channels
            dense[:, first : first + heard, band] = self.weights
        first = self.padding * self.input_channels
        return dense[:, first : first + self.inputs].reshape(taps, self.inputs, self.neurons)


@dataclass(frozen=True, eq=False)
class RateLayer(Synapses):
    """The conventional twin's layer, in floats: ``y(t) = max(0, sum_k x(t - delays[k]) @ weights[k] + bias)``."""

    bias: np.ndarray


class Plasticity(Settings, frozen=True):
    """The STDP rule between presynaptic spikes ``s`` and postsynaptic spikes ``post``::

        x(t) = T(x(t-1) * (4096 - decay)) + potentiation * s(t - delay)
        y(t) = T(y(t-1) * (4096 - decay)) + depression * post(t - delay)
        change[k, i] += post_k(t) * x_i(t) - y_k(t) * s_i(t)

    The defaults keep no trace and no depression, which is the paper's Eq. 3 with ``eta`` = 1. ``pre`` names the
    presynaptic population: 0 is the encoder, and 1 the first layer. The last layer is the postsynaptic one.
    """

    pre: Whole = 1
    delay: Delay = 1
    potentiation: Impulse = 1
    depression: Impulse = 0
    decay: Annotated[int, msgspec.Meta(ge=1, le=4096)] = 4096

    @property
    def coincidence_only(self) -> bool:
        return (self.potentiation, self.depression, self.decay) == (1, 0, 4096)


@dataclass(frozen=True, eq=False)
class Projection:
    """The readout, from a weight change of shape (post, pre) and each postsynaptic neuron's spike count ``n``::

        rows = round((change - n * centre) / (n + 1) * row_scale)
        voiceprint = (rows.ravel() @ weights) * scale + offset

    ``weights`` is int8, of shape (post * pre, size).
    """

    centre: np.ndarray
    row_scale: float
    weights: np.ndarray
    scale: np.ndarray
    offset: np.ndarray

    @property
    def size(self) -> int:
        return len(self.offset)

    @property
    def change_shape(self) -> tuple[int, int]:
        return len(self.weights) // len(self.centre), len(self.centre)


@dataclass(frozen=True, eq=False)
class PlasticLayer:
    """Plastic synapses onto the last layer, and the readout that makes their part of the voiceprint."""

    rule: Plasticity
    projection: Projection


@dataclass(frozen=True, eq=False)
class Lateral:
    """Plastic synapses between every two neurons of the populations ``among``, and their readout.

    The rule is Eq. 3 with no delay. With ``s`` for those populations' spikes and then a 1, ``B`` for ``basis``
    with ``basis_bias`` as a last row, and ``D`` for the diagonal matrix of ``basis_scale``::

        change += outer(s(t), s(t))
        Y(0) = D B' change B D + prior_steps * I, scaled to a Frobenius norm of 1
        Y(k) = 2 Y(k-1) - Y(k-1) Y(k-1)                    for k up to ``doublings``
        voiceprint = (round(LATERAL_UNIT * upper triangle of the mean of all Y) @ weights) * scale + offset

    Each round doubles the small eigenvalues and spares the large, so the mean is close to a matrix logarithm:
    faint patterns of firing together count nearly as much as strong ones. The prior keeps the chance patterns of
    short speech from counting too. ``basis`` and ``weights`` are int8. With an ``echo``, each neuron has a second
    line that carries its spikes of that many steps ago, so the synapses also learn how patterns follow one another.
    """

    among: tuple[int, ...]
    basis: np.ndarray
    basis_bias: np.ndarray
    basis_scale: np.ndarray
    doublings: int
    weights: np.ndarray
    scale: np.ndarray
    offset: np.ndarray
    prior_steps: float | None = None
    echo: int | None = None

    def __post_init__(self) -> None:
        shapes = (self.basis.shape[1:], self.basis_bias.shape, self.weights.shape)
        if shapes != ((self.rank,), (self.rank,), (self.rank * (self.rank + 1) // 2, self.size)):
            raise InputError("A lateral layer's basis and readout do not fit one another.")
        if not (0 < len(self.among) <= MAX_AMONG and 0 <= self.doublings <= 16):
            raise InputError(f"A lateral layer joins up to {MAX_AMONG} populations, with up to 16 doublings.")

    @property
    def neurons(self) -> int:
        return len(self.basis) // (2 if self.echo else 1)

    @property
    def rank(self) -> int:
        return len(self.basis_scale)

    @property
    def size(self) -> int:
        return len(self.offset)

    def pairs[Item](self, by_population: Sequence[Item]) -> list[tuple[Item, Item]]:
        """List each block of synapses as its populations' items. The rule is symmetric, so one direction will do."""
        return list(combinations_with_replacement([by_population[population] for population in self.among], 2))


@dataclass(frozen=True, eq=False, repr=False)
class Network:
    """Front end, encoder, a chain of layers, and plastic synapses. The lateral ones begin the voiceprint."""

    front_end: FrontEnd
    encoder: Encoder
    layers: tuple[Layer | RateLayer, ...]
    plastic: tuple[PlasticLayer, ...]
    lateral: tuple[Lateral, ...] = ()

    def __post_init__(self) -> None:
        sizes = self.sizes
        if (
            [layer.inputs for layer in self.layers] != sizes[:-1]
            or any(each.rule.pre >= len(self.layers) for each in self.plastic)
            or any(each.projection.change_shape != (sizes[-1], sizes[each.rule.pre]) for each in self.plastic)
            or any(not 0 <= population < len(sizes) for each in self.lateral for population in each.among)
            or any(each.neurons != sum(sizes[population] for population in each.among) for each in self.lateral)
            or self.graded[-1]
            or any(
                graded and not getattr(layer, "graded", True)
                for graded, layer in zip(self.graded[1:], self.layers[1:], strict=False)
            )
            or self.encoder.needs_waveform != self.front_end.waveform
        ):
            raise InputError("The network's front end, encoder, layers and readouts do not fit one another.")

    def __repr__(self) -> str:
        return (
            f"Network({self.encoder.kind} encoder, populations of {self.sizes}, voiceprint of {self.voiceprint_size})"
        )

    @property
    def sizes(self) -> list[int]:
        """The size of each population, starting with the encoder."""
        return [self.encoder.channels(self.front_end), *(layer.neurons for layer in self.layers)]

    @property
    def names(self) -> list[str]:
        return ["encoder", *(f"layer {index}" for index in range(1, len(self.layers))), "post"]

    @property
    def plastic_names(self) -> list[str]:
        return [f"plastic {index}" for index in range(1, len(self.plastic) + 1)]

    @property
    def lateral_names(self) -> list[str]:
        return [f"lateral {index}" for index in range(1, len(self.lateral) + 1)]

    @property
    def spiking(self) -> bool:
        return all(isinstance(layer, Layer) for layer in self.layers)

    @property
    def voiceprint_size(self) -> int:
        return sum(each.size for each in self.lateral) + sum(each.projection.size for each in self.plastic)

    @property
    def rules(self) -> dict[str, Plasticity | Lateral]:
        """Every set of plastic synapses, by name."""
        rules: list[Plasticity | Lateral] = [*self.lateral, *(each.rule for each in self.plastic)]
        return dict(zip(self.lateral_names + self.plastic_names, rules, strict=True))

    @property
    def graded(self) -> list[bool]:
        """For each population, whether its spikes carry a value."""
        return [self.encoder.graded, *(isinstance(each, ConvLayer) and each.sends_graded for each in self.layers)]

    def chip_can_learn(self, rule: Plasticity | Lateral) -> bool:
        """Tell whether a rule counts coincidences of binary spikes, which 8-bit synapses on a chip can hold."""
        if isinstance(rule, Lateral):
            return not (rule.echo or any(self.graded[population] for population in rule.among))
        return rule.coincidence_only and not self.graded[rule.pre]

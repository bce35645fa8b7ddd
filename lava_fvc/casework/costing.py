"""The ``cost`` and ``export`` jobs."""

from __future__ import annotations

import io
from dataclasses import asdict, dataclass
from typing import Any

from lava_fvc import files
from lava_fvc.audio.recording import Audio, as_recording
from lava_fvc.audio.speech import find_speech
from lava_fvc.hardware.counting import Counts, count, filter_bank_ops_per_s, readout_ops
from lava_fvc.hardware.energy import dynamic_j
from lava_fvc.hardware.mapping import Mapping, map_network
from lava_fvc.hardware.nir_export import NOT_EXPRESSED, to_nir
from lava_fvc.hardware.profiles import Profile, ProfileLike, load_profile
from lava_fvc.network.description import Network
from lava_fvc.network.model import ModelLike, load_model, model_path

ESTIMATE = "Energy is an estimate from operation counts and published figures. Nothing has run on a chip."
COMPARISON_S = 40  # A 30 s known recording and a 10 s questioned one.
# Multiply-adds per second of audio: Resemblyzer's from its layer sizes, and CAM++'s counted.
PEER_OPS_PER_S = {"Resemblyzer": 280e6, "CAM++": 563e6}
_COLUMNS = ("spikes", "accumulates", "multiply_accumulates", "neuron_updates", "stdp_updates")


@dataclass(frozen=True)
class Cost:
    """What one recording cost. Rates are per second of speech: pauses never reach the network, and cost less."""

    name: str
    speech_s: float
    stages: list[Counts]
    mapping: Mapping
    profile: Profile
    network: Network

    @property
    def synops_per_s(self) -> float:
        """Accumulates, multiply-accumulates and STDP updates, wherever they are placed."""
        return sum(stage.synops for stage in self.stages) / self.speech_s

    @property
    def fits(self) -> bool:
        return self.mapping.fits

    @property
    def cores(self) -> int:
        return len(self.mapping.cores)

    @property
    def dynamic_j_per_s(self) -> float | None:
        """Of the stages on the chip."""
        on_chip = [stage for stage in self.stages if stage.name not in self.mapping.host]
        energy_j = dynamic_j(on_chip, self.profile.energy) if self.fits else None
        return energy_j and energy_j / self.speech_s

    @property
    def static_j_per_s(self) -> float | None:
        """The used cores' share of the chip's static power, when it runs in real time."""
        static_w, cores = self.profile.energy.static_w, self.profile.limits.cores
        return static_w * self.cores / cores if static_w is not None and cores and self.fits else None

    @property
    def energy_j_per_s(self) -> float | None:
        """Dynamic energy, with static energy where a figure for it exists."""
        return self.dynamic_j_per_s and self.dynamic_j_per_s + (self.static_j_per_s or 0)

    @property
    def host_ops(self) -> dict[str, float]:
        on_host = sum(stage.synops for stage in self.stages if stage.name in self.mapping.host)
        return {
            "filter_bank_per_s": filter_bank_ops_per_s(self.network.front_end),
            "synops_per_s": on_host / self.speech_s,
            "readout_per_recording": readout_ops(self.network),
        }

    @property
    def others_ops_per_s(self) -> dict[str, float]:
        """The conventional twin has the same shape, and computes every weight at every step."""
        return {"conventional twin": sum(stage.dense_ops for stage in self.stages) / self.speech_s, **PEER_OPS_PER_S}

    def stage_rows(self) -> list[list[str]]:
        header = [
            "Stage",
            "Runs on",
            "Spikes/s",
            "AC/s",
            "MAC/s",
            "Neuron updates/s",
            "STDP updates/s",
            "Silent",
            "Bytes",
        ]
        return [header] + [
            [
                stage.name,
                "host" if stage.name in self.mapping.host else "chip",
                *(f"{getattr(stage, column) / self.speech_s:,.0f}" for column in _COLUMNS),
                "" if stage.activation_sparsity is None else f"{stage.activation_sparsity:.0%}",
                f"{stage.footprint_bytes:,}",
            ]
            for stage in self.stages
        ]

    def summary_rows(self) -> list[list[str]]:
        def energy(j_per_s: float | None) -> str:
            if j_per_s is None:
                return "not estimated: " + ("no published figure" if self.fits else "the network does not fit")
            return (
                f"{j_per_s * 1e3:.3g} mJ per s, {j_per_s * COMPARISON_S * 1e3:,.4g} mJ per {COMPARISON_S} s comparison"
            )

        host, stand_in = self.host_ops, self.profile.energy.stand_in
        return [
            ["Synaptic operations", f"{self.synops_per_s / 1e6:.2f} M per s of speech"],
            *(
                [
                    f"Beside {name}",
                    f"{ops / 1e6:.1f} M multiply-adds per s, {ops / max(self.synops_per_s, 1):.1f} times ours",
                ]
                for name, ops in self.others_ops_per_s.items()
            ),
            ["Host: filter bank", f"{host['filter_bank_per_s'] / 1e6:.2f} M multiply-adds per s"],
            ["Host: synapses", f"{host['synops_per_s'] / 1e6:.2f} M of the synaptic operations per s"],
            ["Host: readout", f"{host['readout_per_recording'] / 1e6:.2f} M multiply-adds per recording"],
            *(
                [f"On the host: {stage}", f"because {reason}"]
                for stage, reason in self.mapping.host.items()
                if self.profile.is_chip
            ),
            ["Fits", f"yes, on {self.cores} cores" if self.fits and self.cores else "yes" if self.fits else "no"],
            *(["Broken limit", str(violation)] for violation in self.mapping.violations),
            ["Chip's dynamic energy", energy(self.dynamic_j_per_s)],
            ["Chip's static energy", energy(self.static_j_per_s)],
            *([["Stand-in", stand_in]] if stand_in else []),
        ]

    def to_dict(self) -> dict[str, Any]:
        names = ("synops_per_s", "fits", "cores", "energy_j_per_s", "dynamic_j_per_s", "static_j_per_s", "speech_s")
        return {
            "profile": self.profile.name,
            **{name: getattr(self, name) for name in (*names, "host_ops", "others_ops_per_s")},
            "energy_j_per_comparison": self.energy_j_per_s and self.energy_j_per_s * COMPARISON_S,
            "stand_in": self.profile.energy.stand_in,
            "stages": [asdict(stage) | {"activation_sparsity": stage.activation_sparsity} for stage in self.stages],
            "mapping": asdict(self.mapping),
            "note": ESTIMATE,
        }


def cost(
    audio: Audio, *, profile: ProfileLike = "loihi2", report: files.PathLike | None = None, model: ModelLike = None
) -> Cost:
    """Count a recording's operations, map the network onto ``profile``, and estimate energy. No chip is needed."""
    recording, target, network = (as_recording(audio), load_profile(profile or "loihi2"), load_model(model).network)
    files.check_outputs([report], [*recording.inputs, model_path(model), profile])
    speech = find_speech(recording, network.front_end)
    stages = count(network, speech.frames())
    result = Cost(recording.name, speech.quality.net_speech_s, stages, map_network(network, target), target, network)
    if report:
        from lava_fvc.casework.reports import cost_report

        files.write(report, cost_report(result))
    return result


def export(output: files.PathLike, *, model: ModelLike = None) -> tuple[str, ...]:
    """Write the LIF layers as a NIR file. Returns what NIR cannot express."""
    import nir

    files.check_outputs([output], [model_path(model)])
    nir.write(buffer := io.BytesIO(), to_nir(load_model(model).network))
    files.write(output, buffer.getvalue())
    return NOT_EXPRESSED

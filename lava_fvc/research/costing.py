"""The ``cost`` job."""

from itertools import pairwise

from lava_fvc import files
from lava_fvc.audio.recording import Audio, as_recording
from lava_fvc.evidence.preliminary_calibration import PreliminaryCalibration
from lava_fvc.evidence.references import bundled_reference
from lava_fvc.extraction.models import own_model, talker_detector, talker_model
from lava_fvc.extraction.talker_space import load_talker_space
from lava_fvc.hardware import host_work
from lava_fvc.hardware.as_built import as_built
from lava_fvc.hardware.counting import Counts, DetectorCounter, count, count_helpers
from lava_fvc.hardware.mapping import Mapping, map_network
from lava_fvc.hardware.profiles import ProfileLike, load_profile
from lava_fvc.network.description import CHIP_STEPS, Network
from lava_fvc.network.detector import FRONT_END, load_detector
from lava_fvc.network.model import Model, ModelLike
from lava_fvc.network.talker_detector import TalkerDetector
from lava_fvc.outputs import claim
from lava_fvc.processes.bundle import talker_names
from lava_fvc.results.cost import Cost
from lava_fvc.speech.finding import Speech, find_speech


def cost(
    audio: Audio,
    *,
    profile: ProfileLike = "loihi2",
    report: files.PathLike | None = None,
    model: ModelLike = None,
    force: bool = False,
) -> Cost:
    """Count the operations of every stage and check on a recording, and map the network onto ``profile``.

    Energy is estimated from those counts. No chip is needed.

    Args:
        force: Replace an existing output, whoever made or changed it.

    Example:
        >>> result = cost("examples/known.flac", profile="loihi2")
        >>> result.fits, 0 < result.chip_share < 1
        (True, True)
    """
    recording = as_recording(audio)
    target = load_profile(profile or "loihi2")
    original = own_model(model)
    with claim([report], [recording, original, target, profile], force=force):
        built = as_built(original, target)
        network = built.network
        talkers = talker_detector(built)
        on_chip = target.plasticity == "chip"
        detect = DetectorCounter()
        speech = find_speech(recording, network.front_end, detect=detect)
        stages = count(network, speech.frames(), chip_plasticity=on_chip, talkers=talkers)
        detector = [] if network.front_end.detector == "energy" else detect.stages
        mapping = map_network(network, target, {stage.name: stage.peak_input for stage in stages + detector}, talkers)
        result = Cost(
            recording.name,
            audio_s=speech.selected_s,
            speech_s=speech.quality.net_speech_s,
            stages=stages,
            detector=detector,
            helpers=count_helpers(network, stages, mapping),
            host_stages=_host_stages(speech, built, chip_plasticity=on_chip),
            traffic=_traffic(network, talkers, stages, detector, mapping, len(speech.steps)),
            latency_s=_latency_s(network),
            mapping=mapping,
            profile=target,
            network=network,
        )
        if report:
            from lava_fvc.reports.cost import page

            files.write(report, page(result))
    return result


def _host_stages(speech: Speech, model: Model, *, chip_plasticity: bool) -> list[Counts]:
    network = model.network
    return [
        _on_host("filter bank", host_work.front_end_ops(speech), host_work.filter_bank_bytes(network.front_end)),
        _on_host("quality measures", host_work.quality_ops(speech)),
        _on_host(
            "readout",
            host_work.readout_ops(network, chip_plasticity=chip_plasticity),
            host_work.readout_bytes(network, chip_plasticity=chip_plasticity),
        ),
        _talker_analysis(speech, model, chip_plasticity=chip_plasticity),
        _on_host("copy search", host_work.copy_search_ops(speech)),
        _on_host("scorer", host_work.scorer_ops(model.scorer), host_work.array_bytes(model.scorer)),
        _calibration(model),
    ]


def _calibration(model: Model) -> Counts:
    """Count the readouts of the bundled population, which its test of fit and its ratio share."""
    population = bundled_reference(model.sha256)
    if not (population and isinstance(population.calibration, PreliminaryCalibration)):
        return Counts("calibration")
    readouts = population.calibration.readouts
    return _on_host(
        "calibration", sum(each.size for each in host_work.arrays(readouts)), host_work.array_bytes(readouts)
    )


def _on_host(name: str, operations: int, footprint_bytes: int = 0) -> Counts:
    return Counts(name, multiply_accumulates=operations, footprint_bytes=footprint_bytes)


def _talker_analysis(speech: Speech, in_use: Model, *, chip_plasticity: bool) -> Counts:
    """Count the talker guard. For a model with no talker detector, that includes a pass of the default one."""
    model = talker_model([in_use])
    network = model.network
    space = load_talker_space(model.sha256)
    heard = speech.through(network.front_end, min_speech_s=0)
    operations = host_work.talker_analysis_ops(network, len(heard.steps), space.projection.size + space.female.size)
    footprint_bytes = host_work.array_bytes(space)
    if model.sha256 != in_use.sha256:
        stages = count(network, heard.frames(), talkers=talker_detector(model))
        operations += sum(stage.synops for stage in stages)
        if network.front_end != speech.front_end:
            operations += host_work.front_end_ops(heard)
        footprint_bytes += sum(stage.footprint_bytes for stage in stages)
        footprint_bytes += host_work.readout_bytes(network, chip_plasticity=False)
    elif chip_plasticity and network.chip_can_learn(network.lateral[0]):
        # The chip learns the weight change, but the trail still needs each step's spikes in the basis.
        operations += count(network, heard.frames())[len(network.sizes)].synops
    return _on_host("talker analysis", operations, footprint_bytes)


def _traffic(
    network: Network,
    talkers: TalkerDetector | None,
    stages: list[Counts],
    detector: list[Counts],
    mapping: Mapping,
    steps: int,
) -> dict[str, int]:
    """Count the spikes that cross between the host and the chip, and the weights that the host reads."""
    by_name = {stage.name: stage for stage in stages + detector}
    on_chip = set(by_name) - set(mapping.host)
    detector_names = [stage.name for stage in detector]
    links = [*pairwise(network.names), *pairwise(detector_names)]
    if talkers:
        links += pairwise([network.names[talkers.source], *talker_names(talkers)])
    heard_on_chip = {source for source, target in links if target in on_chip}
    heard_on_host = {source for source, target in links if target not in on_chip}
    heard_on_host.update(mapping.read_by_host, detector_names[-1:])
    synapses = sum(by_name[name].footprint_bytes for name in network.lateral_names if name in on_chip)
    synapses += sum(by_name[name].footprint_bytes // 4 for name in network.plastic_names if name in on_chip)
    return {
        "spikes_to_chip": sum(by_name[name].spikes for name in heard_on_chip - on_chip),
        "spikes_to_host": sum(by_name[name].spikes for name in heard_on_host & on_chip),
        "weights_to_host": synapses * -(-steps // CHIP_STEPS),
    }


def _latency_s(network: Network) -> float:
    front_end = network.front_end
    deciding_s = 0 if front_end.detector == "energy" else load_detector().lag_steps * FRONT_END.step_s
    delays = sum(max(layer.delays) for layer in network.layers)
    return round(front_end.window / front_end.rate_hz + deciding_s + delays * front_end.step_s, 6)

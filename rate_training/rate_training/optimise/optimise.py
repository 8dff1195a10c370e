"""Building, timing and judging the candidates, and saving the winners."""

import shutil
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import safetensors.numpy

from rate_core.files import atomic, require_writable
from rate_data import load_episode
from rate_data.exclusions import find_episodes
from rate_policy import Controller
from rate_policy.folder import WEIGHTS, Manifest, digest_files, read_manifest
from rate_policy.gpu import has_cuda
from rate_policy.runtime.agreement import Errors
from rate_policy.runtime.cpu import FULL_PRECISION, full_precision
from rate_policy.runtime.saved import FOLDER, PROBES, RECORD, Choice, Record, describe_processor
from rate_training.optimise.calibration import read_calibration_set
from rate_training.optimise.candidates import Candidate, cpu_candidates, cuda_candidates, network_ms, step_ms
from rate_training.optimise.judge import Judge

_WORTHWHILE = 0.9  # of full precision's time; a smaller gain does not pay for any error


@dataclass(frozen=True)
class Tried:
    """One candidate's time without preprocessing, and its errors at the 99th percentile."""

    name: str
    network_ms: float
    action_mm: float
    contact_mm: float
    alert: float
    agrees: bool


@dataclass(frozen=True)
class Optimised:
    """`step_ms` is `Controller.step` as it now loads on this machine, on an episode's own frames."""

    policy: Path
    runtime: str
    step_ms: float
    holds_rate: bool
    steps_checked: int
    contact_steps_checked: int
    candidates: list[Tried]


def optimise(policy: Path, folders: Sequence[Path], *, any_task: bool = False) -> Optimised:
    """Save the fastest faithful runtime for the CPU and, if there is a GPU that is faster still, for that too."""
    manifest, paths = read_manifest(policy), [path for folder in folders for path in find_episodes(folder)]
    require_writable(policy)
    calibration, reference = read_calibration_set(manifest, paths, any_task), full_precision(policy, manifest)
    judge = Judge(manifest, calibration, reference)
    best_ms = network_ms(reference, manifest, calibration.samples[0])
    tried, winners = [Tried(FULL_PRECISION, best_ms, 0.0, 0.0, 0.0, True)], list[tuple[Candidate, Errors]]()
    with tempfile.TemporaryDirectory(prefix=".", dir=policy) as scratch:
        groups: list[Iterable[Candidate]] = [cpu_candidates(policy, manifest, calibration, Path(scratch))]
        groups += [cuda_candidates(policy, manifest, calibration)] if has_cuda() else []
        for group in groups:
            for candidate in sorted(group, key=lambda candidate: candidate.network_ms):
                if candidate.network_ms > _WORTHWHILE * best_ms:
                    break
                errors = judge.errors(candidate.runtime)
                tried.append(Tried(candidate.runtime.name, candidate.network_ms, *errors, errors.acceptable))
                if errors.acceptable:
                    winners, best_ms = [(candidate, errors), *winners], candidate.network_ms
                    break
        save_runtimes(policy, manifest, winners, judge)
    controller = Controller.load(policy)
    with load_episode(paths[0], manifest.task) as episode:
        mean_ms = step_ms(partial(controller.step, episode.observation(0), episode.touch(0)), manifest)
    counts = len(calibration.in_contact), int(calibration.in_contact.sum())
    return Optimised(policy, controller.runtime.name, mean_ms, 1e6 * mean_ms < manifest.task.period_ns, *counts, tried)


def save_runtimes(policy: Path, manifest: Manifest, winners: Sequence[tuple[Candidate, Errors]], judge: Judge) -> None:
    """Replace the policy's saved runtimes with `winners`, the fastest first, whose files are moved."""
    choices = tuple(
        Choice(
            name=candidate.runtime.name,
            device=candidate.device,
            graphs=tuple(path.name for path in candidate.graphs),
            processor=describe_processor(candidate.device),
            network_ms=round(candidate.network_ms, 3),
            errors=errors,
        )
        for candidate, errors in winners
    )
    with atomic(policy / FOLDER) as folder:
        folder.mkdir()
        for path in (path for candidate, _ in winners for path in candidate.graphs):
            path.rename(folder / path.name)
        if winners:
            (folder / PROBES).write_bytes(safetensors.numpy.save(dict(judge.probes())))
        files = digest_files(folder, [path.name for path in folder.iterdir()])
        record = Record(
            weights=manifest.sha256[WEIGHTS], aggregation=manifest.aggregation, choices=choices, sha256=files
        )
        (folder / RECORD).write_text(record.model_dump_json(indent=2) + "\n", encoding="utf-8")
        shutil.rmtree(policy / FOLDER, ignore_errors=True)

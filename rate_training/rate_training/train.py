"""A method's stages in order, from episodes to a policy folder."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import accelerate

from rate_core import RateError
from rate_core.files import exclusive
from rate_core.progress import say
from rate_core.task import Task
from rate_data.episode import FIELDS
from rate_data.exclusions import find_episodes
from rate_policy.config import Parts
from rate_policy.folder import Manifest, wiggle_obstacle
from rate_policy.networks.rate import RateNetwork
from rate_training import distributed
from rate_training.code_version import code_digest
from rate_training.dataset import Dataset
from rate_training.episode_index import shared_fields
from rate_training.methods import Method, find_method
from rate_training.publishing import publish
from rate_training.settings import IN_MANIFEST, Settings
from rate_training.stage_runner import Figures, StageRunner
from rate_training.stages.act import ActStage, FineTuningStage
from rate_training.stages.adapter import AdapterStage
from rate_training.stages.contrastive import ContrastiveStage
from rate_training.stages.history import HistoryActStage
from rate_training.stages.probe import ProbeStage
from rate_training.stages.risk import RiskStage
from rate_training.stages.static import StaticStage


@dataclass(frozen=True)
class Trained:
    """Where the policy is, and how each stage did on the held-out episodes."""

    policy: Path
    validation: Figures
    targets: tuple[str, ...]  # what the tactile stages could learn from, beside the image


def train(
    task: Task, folders: Sequence[Path], out: Path, method_name: str, settings: Settings, *, any_task: bool = False
) -> Trained:
    """Train into `out`, resuming unfinished stages there and reusing finished ones that the method shares."""
    method = find_method(method_name)
    if method.touch and not task.tactile:
        raise RateError(f"The method {method_name} needs touch, and the task has none.", "Use --method vision.")
    if settings.wiggle_mm and (obstacle := wiggle_obstacle(task, method.parts(settings), settings.wiggle_switch)):
        raise RateError(f"This policy cannot wiggle, since {obstacle}.", "Leave out wiggle_mm.")
    with _open_run(task, folders, out, settings, any_task) as run:
        if method.touch and not method.contrastive:
            say(_describe_targets(run.data))
        network = RateNetwork(task, settings.network, method.parts(settings), settings.seed)
        _run_stages(network, method, run)
        return _publish(out / "policy", network, _describe(run, method_name, method.parts(settings)), run)


def _describe_targets(data: Dataset) -> str:
    fields = shared_fields(data.episodes)
    pose = "the held object's pose" if "pose" in fields else "the contact patch's pose"
    learned = ", ".join(["the image", *(pose if name == "pose" else name for name in data.targets)])
    lacking = " or ".join(name for name in FIELDS if name not in data.targets)
    basis = " and ".join(name for name in fields if name != "pose") or "changes of the image"
    return f"Tactile targets: {learned}{lacking and f'; not every episode has {lacking}'}. Alerts come from {basis}."


def _describe(run: StageRunner, method_name: str, parts: Parts) -> Manifest:
    data, settings = run.data, run.settings
    sizes = {name: size for name, size in data.image_sizes.items() if parts.touch or name.startswith("cameras")}
    return Manifest(
        task=data.task,
        method=method_name,
        simulated=data.simulated,
        network=settings.network,
        parts=parts,
        aggregation=settings.aggregation,
        wiggle_mm=settings.wiggle_mm,
        wiggle_switch=settings.wiggle_switch,
        image_sizes={} if settings.any_aspect else sizes,
        training={
            "settings": settings.model_dump(mode="json", exclude=IN_MANIFEST),
            "episodes": len(data.episodes),
            "targets": list(data.targets),
            "fingerprint": data.fingerprint,
            "code": code_digest(),
            "validation_episodes": data.validation_episodes,
            "validation": run.figures,
        },
    )


def _run_stages(network: RateNetwork, method: Method, run: StageRunner) -> None:
    settings, config, alert = run.settings, run.settings.network, method.alert
    run.planned = method.stages(settings)
    encoders = _pretrain(network, method, run)
    if network.risk is None:
        _train_act(network, method, run, encoders)
        return
    assert network.tactile is not None
    if settings.risk.warm_start:
        network.risk.contact.encoder.load_state_dict(network.tactile.state_dict())
    build_risk = partial(RiskStage, risk=network.risk, head=network.alert_head, alert=alert)
    deciding = encoders, alert, config.history, settings.risk
    with run.alongside("risk", build_risk, *deciding):
        act = _train_act(network, method, run, encoders)
    risk = run("risk", build_risk, *deciding)
    run("adapter", partial(AdapterStage, network=network, alert=alert), act, risk, settings.adapter, network.cadence)


def _pretrain(network: RateNetwork, method: Method, run: StageRunner) -> str | None:
    """Return the stage's key, if the method has one."""
    settings, config = run.settings, run.settings.network
    if method.contrastive:
        deciding = config.vision, config.tactile, settings.contrastive, settings.act.imagenet
        return run("contrastive", partial(ContrastiveStage, network=network), *deciding)
    if network.tactile is None:
        return None
    build = partial(StaticStage, encoder=network.tactile)
    return run("static", build, config.tactile, settings.decoder, settings.static)


def _train_act(network: RateNetwork, method: Method, run: StageRunner, encoders: str | None) -> str:
    """And then the probe, which shares the tactile features that the policy ends with. Return ACT's key."""
    settings, config, alert = run.settings, run.settings.network, method.alert
    kind = FineTuningStage if method.contrastive else ActStage if network.history is None else HistoryActStage
    additions = network.history and (settings.relative, config.history, settings.risk)
    imitating = settings.imitation, settings.act, method.parts(settings).relative_gripper
    deciding = encoders, alert, config.vision, config.transformer, imitating, additions
    act = run("act", partial(kind, network=network, alert=alert), *deciding)
    if "probe" in run.planned:
        assert alert is not None and network.tactile is not None
        build = partial(ProbeStage, encoder=network.tactile, alert=alert)
        run("probe", build, act if settings.act.tune_tactile else encoders, alert, settings.probe)
    return act


def _publish(folder: Path, network: RateNetwork, manifest: Manifest, run: StageRunner) -> Trained:
    if distributed.accelerator().is_main_process:
        publish(folder, network, manifest)
    return Trained(folder, run.figures, run.data.targets)


@contextmanager
def _open_run(
    task: Task, sources: Sequence[Path], folder: Path, settings: Settings, any_task: bool
) -> Iterator[StageRunner]:
    paths = list(dict.fromkeys(path for source in sources for path in find_episodes(source)))
    folder.mkdir(parents=True, exist_ok=True)
    with ExitStack() as held:
        distributed.from_leader(lambda: held.enter_context(exclusive(folder)))
        data = Dataset(task, paths, settings, folder, any_task=any_task)
        if len(set(accelerate.utils.gather_object([(len(data), data.validation_episodes[0])]))) > 1:
            raise RateError("The machines do not have the same episodes.", "Give each the same folders.")
        if corrected := sum(entry.corrected for entry in data.episodes):
            say(f"Of {corrected} corrected episodes, only the operator's {data.corrections.sum()} steps are imitated.")
        yield StageRunner(data, settings, folder / "stages")

"""A method's stages in order, from episodes to a policy folder."""

import fcntl
import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import torch

from rate_core import RateError
from rate_core.files import set_aside
from rate_core.task import Task
from rate_data.episode import find_episodes
from rate_policy.export import save_policy
from rate_policy.folder import Manifest, read_manifest
from rate_policy.networks.rate import RateNetwork
from rate_training.dataset import Dataset
from rate_training.loop import derive_seed, run_stage
from rate_training.methods import Method, find_method
from rate_training.settings import Settings
from rate_training.stages.act import ActStage
from rate_training.stages.adapter import AdapterStage
from rate_training.stages.base import Stage
from rate_training.stages.probe import ProbeStage
from rate_training.stages.risk import RiskStage
from rate_training.stages.static import StaticStage

Figures = dict[str, dict[str, float]]  # each stage's validation figures


@dataclass(frozen=True)
class Trained:
    """Where the policy is, and how each stage did on the held-out episodes."""

    policy: Path
    validation: Figures


def train(task: Task, episodes: Path, out: Path, method_name: str, settings: Settings) -> Trained:
    """Train into `out`, resuming unfinished stages there and reusing finished ones that the method shares."""
    method, paths = find_method(method_name), find_episodes(episodes)
    with _exclusive(out):
        data = Dataset(task, paths, settings, out, torch.device("cuda" if torch.cuda.is_available() else "cpu"))
        network = RateNetwork(task, settings.network, method.parts, settings.seed)
        figures = _run_stages(network, method, _StageRunner(data, settings, out / "stages"))
        manifest = Manifest(
            task=task,
            method=method_name,
            simulated=data.simulated,
            network=settings.network,
            parts=method.parts,
            aggregation=settings.aggregation,
            training={
                "settings": settings.model_dump(mode="json", exclude={"network", "aggregation"}),
                "episodes": len(data.episodes),
                "fingerprint": data.fingerprint,
                "validation_episodes": data.validation_episodes,
                "validation": figures,
            },
        )
        _publish(out / "policy", network, manifest)
    return Trained(out / "policy", figures)


class _StageRunner:
    """Keeps each stage in a folder named after everything that decides its result."""

    def __init__(self, data: Dataset, settings: Settings, folder: Path) -> None:
        self.data, self.settings, self._folder = data, settings, folder
        self.figures: Figures = {}

    def __call__(self, name: str, build: Callable[[Dataset, Settings], Stage], *inputs: object) -> str:
        """Run a stage that depends on `inputs`. Return its key, for the stages that depend on it."""
        key = hashlib.sha256(repr((self.data.fingerprint, self.settings.seed, inputs)).encode()).hexdigest()[:8]
        torch.manual_seed(derive_seed(self.settings.seed, name, "heads"))
        stage = build(self.data, self.settings)
        self.figures[name] = run_stage(stage, self._folder / f"{name}-{key}", derive_seed(self.settings.seed, name))
        return key


def _run_stages(network: RateNetwork, method: Method, run: _StageRunner) -> Figures:
    settings, config, alert = run.settings, run.settings.network, method.alert
    static = None
    if network.tactile is not None:
        build_static = partial(StaticStage, encoder=network.tactile)
        static = run("static", build_static, config.tactile, settings.decoder, settings.static)
        if alert is not None:
            run("probe", partial(ProbeStage, encoder=network.tactile, alert=alert), static, alert, settings.probe)
        if network.risk is not None and settings.risk.warm_start:
            network.risk.contact.encoder.load_state_dict(network.tactile.state_dict())
    build_act = partial(ActStage, network=network, alert=alert)
    act = run("act", build_act, static, alert, config.vision, config.transformer, settings.imitation, settings.act)
    if network.risk is not None:
        build_risk = partial(RiskStage, risk=network.risk, head=network.alert_head, alert=alert)
        risk = run("risk", build_risk, static, alert, config.history, settings.risk)
        run("adapter", partial(AdapterStage, network=network, alert=alert), act, risk, settings.adapter)
    return run.figures


def _publish(folder: Path, network: RateNetwork, manifest: Manifest) -> None:
    """Put the policy at `folder`. A different one that is there is moved aside, never overwritten."""
    if folder.exists():
        try:
            earlier = read_manifest(folder)
        except RateError:
            earlier = None
        if earlier is not None and earlier.model_copy(update={"sha256": {}}) == manifest:
            return
        set_aside(folder, f"policy-{earlier.method if earlier else 'damaged'}")
    save_policy(folder, network, manifest)


@contextmanager
def _exclusive(folder: Path) -> Iterator[None]:
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / ".lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise RateError(
                f"Another run is training into {folder}.", "Wait for it, or choose another --out."
            ) from None
        yield

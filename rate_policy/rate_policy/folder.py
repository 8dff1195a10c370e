"""The saved policy: a folder of JSON, safetensors and ONNX. Reading it does not need torch."""

import hashlib
import json
from collections import Counter
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, PositiveInt, model_validator

from rate_core import RateError
from rate_core.files import read_limited
from rate_core.schema import Schema, check_version, validate
from rate_core.task import Task
from rate_policy.config import Aggregation, NetworkConfig, Parts, ResidualConfig, WiggleSize, WiggleSwitch
from rate_policy.touch_history import feature_count

POLICY_VERSION = 5
MAX_MANIFEST_BYTES = 4 << 20
EDITABLE = ("aggregation", "wiggle_mm", "wiggle_switch", "image_sizes")
MANIFEST = "policy.json"
WEIGHTS = "weights.safetensors"
ACTION_GRAPH = "action.onnx"
TOUCH_GRAPH = "touch.onnx"
_VIEW_GRAPH, _RISK_GRAPHS = "view.onnx", ("pad_contact.onnx", "risk.onnx")  # a cadence's, named after their outputs
_CURE = "Copy the policy folder again, whole, or run `rate train` again to rewrite it."


class Manifest(Schema):
    """Everything about a policy but its weights."""

    version: Literal[1, 2, 3, 4, 5] = 5
    task: Task
    method: str
    simulated: bool  # whether any training episode came from simulation
    network: NetworkConfig
    parts: Parts
    aggregation: Aggregation
    wiggle_mm: WiggleSize = 0.0
    wiggle_switch: WiggleSwitch = "load"
    image_sizes: dict[str, tuple[PositiveInt, PositiveInt]] = Field(default_factory=dict)  # of the training data
    residual: ResidualConfig | None = None
    training: dict[str, Any]  # settings and validation figures, for the record
    sha256: dict[str, str] = Field(
        default_factory=dict
    )  # of each file, and under `description` of the keys that the files were built from

    @model_validator(mode="before")
    @classmethod
    def _migrate(cls, values: Any) -> Any:
        wiggled_by_alert = isinstance(values, dict) and values.get("version") == 2 and values.get("method") == "rate"
        return {"wiggle_switch": "alert"} | values if wiggled_by_alert else values

    @model_validator(mode="after")
    def _check_wiggle(self) -> "Manifest":
        if self.wiggle_mm and (obstacle := wiggle_obstacle(self.task, self.parts, self.wiggle_switch)):
            raise ValueError(f"wiggle_mm must be 0, since {obstacle}")
        return self

    @model_validator(mode="after")
    def _check_residual(self) -> "Manifest":
        if (residual := self.residual) is not None:
            count = feature_count(len(self.task.tactile), len(residual.fields), len(residual.lags_s))
            if set(map(len, residual.weights)) != {count}:
                raise ValueError(f"residual.weights must have {count} columns")
        return self

    @property
    def reads_load(self) -> bool:
        """Whether a step needs the pads' fields beside their images."""
        return self.residual is not None or bool(self.wiggle_mm and self.wiggle_switch == "load")

    @property
    def cycle(self) -> int:
        """In how many steps each encoder has had its turn."""
        return self.network.history.stride if self.parts.cadence else 1

    @property
    def graphs(self) -> list[str]:
        """The files of the encoders whose features are remembered, and then that of the rest."""
        slow = [_VIEW_GRAPH, *_RISK_GRAPHS * self.parts.risk] * self.parts.cadence
        return [*slow, *[TOUCH_GRAPH] * self.parts.adapter, ACTION_GRAPH]

    @property
    def files(self) -> list[str]:
        """The files beside the manifest."""
        return [WEIGHTS, *self.graphs]


def wiggle_obstacle(task: Task, parts: Parts, switch: WiggleSwitch) -> str | None:
    """Why such a policy cannot wiggle, if it cannot."""
    if not parts.touch:
        return "the method has no touch"
    if switch == "alert" and not parts.alert:
        return "the method predicts no alert to switch it"
    return None if task.robot_model else "the task names no robot"


def write_manifest(folder: Path, manifest: Manifest) -> None:
    """Seal a folder whose other files are complete."""
    values = manifest.model_dump(mode="json")
    values["sha256"] = digest_files(folder, manifest.files) | {"description": _seal(values)}
    (folder / MANIFEST).write_text(json.dumps(values, indent=2) + "\n", encoding="utf-8")


def read_manifest(folder: Path) -> Manifest:
    """The manifest of a folder whose files are all present and unchanged."""
    path, source = folder / MANIFEST, f"The policy {folder}"
    if not path.is_file():
        nested = folder / "policy"
        raise RateError(
            f"There is no policy at {folder}: it has no {MANIFEST}.",
            f"Use {nested}."
            if (nested / MANIFEST).is_file()
            else "Give the RUN/policy folder that `rate train` writes.",
        )
    try:
        values = json.loads(read_limited(path, MAX_MANIFEST_BYTES), object_pairs_hook=_refuse_repeated_keys)
        check_version(values["version"], POLICY_VERSION, source)
    except (OSError, ValueError, LookupError, TypeError, RecursionError) as error:
        raise RateError(f"{source} is damaged: {MANIFEST} cannot be read ({error}).", _CURE) from None
    manifest = validate(Manifest, values, source, _CURE)
    if _seal(_retyped(values, manifest.model_dump(mode="json"))) != manifest.sha256.get("description"):
        raise RateError(f"{source} is damaged: {MANIFEST} was edited, and only {', '.join(EDITABLE)} may be.", _CURE)
    for name in manifest.files:
        if not (folder / name).is_file():
            raise RateError(f"{source} is damaged: {name} is missing.", _CURE)
    for name, digest in digest_files(folder, manifest.files).items():
        if digest != manifest.sha256.get(name):
            raise RateError(f"{source} is damaged: {name} is not the file that was saved.", _CURE)
    return manifest


def check_policy(folder: Path, task: Task, *, allow_simulated: bool = True, any_task: bool = False) -> Manifest:
    """The manifest of a sound policy that was made for `task`, or with `any_task` for its sensors, joints and rate."""
    manifest = read_manifest(folder)
    if manifest.task.name != task.name and not any_task:
        raise RateError(
            f"The policy {folder} was trained for the task {manifest.task.name}, and not for {task.name}.",
            "Give a policy for this task. If this is meant, add --any-task, or the launch argument any_task:=true.",
        )
    if differences := task.differences(manifest.task):
        raise RateError(
            f"The policy {folder} was made for other sensors, joints or timing. It has\n  " + "\n  ".join(differences),
            "Use the task file that it was trained with, or train a policy for this one.",
        )
    if manifest.simulated and not allow_simulated:
        raise RateError(
            f"The policy {folder} was trained in simulation, and this rig is real.",
            "Give a policy trained on this rig's demonstrations, or accept the risk with allow_sim_policy:=true.",
        )
    return manifest


def _refuse_repeated_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if repeated := [key for key, count in Counter(key for key, _ in pairs).items() if count > 1]:
        raise ValueError(f"the key '{repeated[0]}' appears twice")
    return dict(pairs)


def _retyped(stored: Any, typed: Any) -> Any:
    """`stored`, with each number as the schema has it in `typed`. Editors such as jq write 20.0 as 20."""
    if isinstance(stored, dict) and isinstance(typed, dict):
        return {key: _retyped(value, typed.get(key)) for key, value in stored.items()}
    if isinstance(stored, list) and isinstance(typed, list) and len(stored) == len(typed):
        return list(map(_retyped, stored, typed))
    return typed if isinstance(stored, int | float) and stored == typed else stored


def _seal(values: dict[str, Any]) -> str:
    # Of the values as stored, so that it still holds when a later release adds keys with defaults.
    described = [values[key] for key in ("task", "simulated", "network", "parts", "residual") if key in values]
    return hashlib.sha256(json.dumps(described, sort_keys=True).encode()).hexdigest()


def digest_files(folder: Path, names: Collection[str]) -> dict[str, str]:
    """Each file's SHA-256. At the paper's size they are half a gigabyte, so they are read side by side."""
    with ThreadPoolExecutor() as pool:
        return dict(zip(names, pool.map(_digest, (folder / name for name in names)), strict=True))


def _digest(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()

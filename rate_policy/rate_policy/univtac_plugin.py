"""Writing the folder that UniVTAC's evaluation loads. It carries our code, so Isaac Sim's Python needs no RATE."""

import shutil
from collections.abc import Sequence
from pathlib import Path

import rate_core
from rate_core import RateError
from rate_core.files import atomic, set_aside
from rate_policy.folder import read_manifest
from rate_policy.univtac_adapter import POLICIES

_JOINTS = 8
_LIBRARIES = "# And OpenCV, NumPy and torch, which UniVTAC has already.\n"
_LIBRARIES += "onnxruntime>=1.18\npydantic>=2.7\npyyaml>=6\nrich>=13.8\nsafetensors>=0.4\n"
_DEPLOY_POLICY = '''"""RATE, as UniVTAC's evaluation loads it."""

import sys
from pathlib import Path

from .._base_policy import BasePolicy

sys.path.insert(0, str(Path(__file__).with_name("library")))

from rate_policy.univtac_adapter import UniVtacPolicy


class Policy(UniVtacPolicy, BasePolicy):
    folder = Path(__file__).parent
'''


def write_plugin(policies: Sequence[Path], out: Path) -> list[str]:
    """Write `out`, whose name becomes the plug-in's, with one policy for each task. Return those tasks."""
    out = out.resolve()
    if not out.name.isidentifier() or (out / "_base_policy.py").exists() or (out / "policy").exists():
        raise RateError(f"{out} cannot be the plug-in's folder.", "Give --out UniVTAC/policy/RATE, or a name like it.")
    tasks: dict[str, Path] = {}
    for policy in policies:
        manifest = read_manifest(policy)
        task = manifest.task
        if len(task.joints) != _JOINTS or task.joints[0] != "panda_joint1":
            raise RateError(
                f"The policy {policy} is for {task.name}, which is not a task for UniVTAC's arm, a Franka Panda.",
                "Train one on the benchmark's data, with one of its task files, such as insert_hole.",
            )
        if manifest.residual is not None:
            raise RateError(
                f"The residual of {policy} reads depth and shear, which the plug-in does not get.",
                "Give the policy as it was before `rate improve`.",
            )
        if tasks.setdefault(task.name, policy) != policy:
            raise RateError(f"{policy} and {tasks[task.name]} are both for {task.name}.", "Give each its own plug-in.")
    with atomic(out) as folder:
        for name, policy in tasks.items():
            shutil.copytree(policy, folder / POLICIES / name)
        for package in (Path(rate_core.__file__).parent, Path(__file__).parent):
            shutil.copytree(package, folder / "library" / package.name, ignore=shutil.ignore_patterns("__pycache__"))
        files = {
            "__init__.py": 'from .deploy_policy import Policy\n\n__all__ = ["Policy"]\n',
            "deploy_policy.py": _DEPLOY_POLICY,
            "deploy.yml": f'policy_name: "{out.name}"\nseed: 0\ninstruction_type: seen\ninstuction_file: null  # sic\n',
            "requirements.txt": _LIBRARIES,
        }
        for name, text in files.items():
            (folder / name).write_text(text, encoding="utf-8")
        set_aside(out)
    return list(tasks)

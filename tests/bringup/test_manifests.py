"""Each `package.xml` names what its package imports, and a workspace that holds the checkout finds it once."""

import ast
import sys
from pathlib import Path

import pytest
from catkin_pkg.package import parse_package
from catkin_pkg.packages import find_packages

ROOT = Path(__file__).parents[2]
PACKAGES = sorted(path.parent.name for path in ROOT.glob("rate_*/package.xml"))
ROSDEP_KEYS = {"cv2": "python3-opencv"} | {
    module: f"python3-{module}"
    for module in (
        *("h5py", "jinja2", "msgpack", "numpy", "packaging", "pydantic"),
        *("rich", "scipy", "typer", "websockets", "yaml"),
    )
}
# Ubuntu 24.04 has no package for these. A `-pip` key would make `rosdep install` fail there (PEP 668).
OUTSIDE_ROSDEP = {
    *("accelerate", "av", "dmrobotics", "huggingface_hub", "isal", "mcap", "mujoco", "onnx", "onnxruntime"),
    *("pyarrow", "pyrealsense2", "rosbags", "ruckig", "safetensors", "torch", "xarm", "zstandard"),
    "lerobot",  # imported only under the interpreter that has it
    "distributed",  # only for a cluster
    "triton",  # where torch has brought it
}


def imported_by(package):
    modules = set()
    for path in (ROOT / package).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                modules |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                modules.add(node.module)
    return {module.partition(".")[0] for module in modules} - sys.stdlib_module_names - {package, "setuptools"}


@pytest.mark.parametrize("package", PACKAGES)
def test_a_manifest_names_what_its_package_imports(package):
    named = {depend.name for depend in parse_package(ROOT / package).exec_depends}
    needed = {ROSDEP_KEYS.get(module, module) for module in imported_by(package) - OUTSIDE_ROSDEP}
    assert needed - named == set(), "add each to package.xml, or above if it is a library from PyPI"


def test_the_search_that_rosdep_uses_finds_each_package_once(tmp_path):
    (tmp_path / "rate").symlink_to(ROOT)
    assert sorted(find_packages(tmp_path)) == [f"rate/{package}" for package in PACKAGES]

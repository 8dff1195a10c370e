"""A policy with its adapter and its action residual switched off, to show how much of an action is theirs."""

from functools import cache
from pathlib import Path

from rate_policy.folder import read_manifest


@cache
def without_residual(folder: Path, out: Path) -> Path | None:
    """Save such a copy of the policy in `folder` as `out`. Return that, or `None` if it has neither."""
    manifest = read_manifest(folder)
    if not (manifest.parts.adapter or manifest.residual):
        return None
    from rate_policy.export import load_network, save_policy  # only now, since it loads torch

    network = load_network(folder)
    if network.adapter is not None:
        network.adapter.alpha.zero_()
    save_policy(out, network, manifest.model_copy(update={"residual": None}))
    return out

"""Checksums of the code that decides a trained policy, so that what other code made is never reused."""

import hashlib
import inspect
from collections.abc import Iterable
from functools import cache
from itertools import chain
from pathlib import Path

import rate_core
import rate_data.alerts
import rate_data.episode
import rate_policy.cadence
import rate_policy.export
import rate_policy.networks
import rate_policy.preprocessing


@cache
def code_digest() -> str:
    """What reads the episodes is left out, since the data's fingerprint is taken after it."""
    training, networks = Path(__file__).parent, Path(rate_policy.networks.__file__).parent
    sources = [*training.glob("*.py"), *training.glob("stages/*.py"), *networks.glob("*.py")]
    modules = rate_data.alerts, rate_policy.cadence, rate_policy.export
    return _digest([*sorted(sources), *(Path(str(module.__file__)) for module in modules)])


@cache
def reading_digest() -> str:
    """Of the code between an episode's file and its arrays."""
    packages = (sorted(Path(str(package.__file__)).parent.glob("*.py")) for package in (rate_core, rate_data))
    others = [Path(rate_policy.preprocessing.__file__), Path(__file__).with_name("episode_arrays.py")]
    others.append(Path(inspect.getfile(rate_data.episode.render)))
    return _digest([*chain(*packages), *others])


def _digest(sources: Iterable[Path]) -> str:
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()

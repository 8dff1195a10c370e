"""Which other ROS 2 processes ours can see."""

import importlib.util
import os
import random
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from rate_core.errors import RateError

ANOTHER_ARM = RateError(
    "Another arm node is running in this ROS domain, and both arms would follow the same commands.",
    "Stop it, or give this stack a ROS_DOMAIN_ID of its own.",
)
_PRIVATE_DOMAINS = range(50, 102)  # above those that people pick by hand, and below Linux's ephemeral ports
_FIRST_DDS_PORT, _PORTS_PER_DOMAIN = 7400, 250


def require_rclpy() -> None:
    """Raise `RateError` unless nodes can run."""
    if importlib.util.find_spec("rclpy") is None:
        raise RateError(
            "This needs ROS 2, and `rclpy` cannot be imported.",
            "Source your ROS 2 installation. Without one, install this package again with its [ros] extra.",
        )


def prefer_large_messages() -> None:
    """Before `rclpy.init`, give Fast DDS our profile, unless the user has one of their own."""
    os.environ.setdefault("FASTRTPS_DEFAULT_PROFILES_FILE", str(Path(__file__).with_name("fastdds.xml")))


def discovery_variables(network: str) -> dict[str, str]:
    """The variables that keep discovery on this machine, or open it to the subnet."""
    local = network == "local"
    variables = {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST" if local else "SUBNET"}
    if os.environ.get("ROS_DISTRO") == "humble":  # later releases warn about this one
        variables["ROS_LOCALHOST_ONLY"] = str(int(local))
    if local:  # each of these would name other machines
        variables |= {name: "" for name in ("ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER") if name in os.environ}
    return variables


@contextmanager
def private_domain() -> Iterator[dict[str, str]]:
    """The variables for a domain that nothing else on this machine uses, and that no other machine can reach."""
    taken = {os.environ.get("ROS_DOMAIN_ID"), *map(str, _domains_in_use())}
    for domain in random.SystemRandom().sample(_PRIVATE_DOMAINS, len(_PRIVATE_DOMAINS)):
        with _claim(f"domain-{domain}") as ours:
            if ours and str(domain) not in taken:
                yield {**discovery_variables("local"), "ROS_DOMAIN_ID": str(domain)}
                return
    raise RateError("Every private ROS domain on this machine is in use.", "Stop some other demos or tests.")


@contextmanager
def sole_arm() -> Iterator[None]:
    """Be this machine's only arm, real or simulated, in our domain. Discovery takes too long to be the only check."""
    with _claim(f"arm-{os.environ.get('ROS_DOMAIN_ID', '').strip().lstrip('0')}") as ours:
        if not ours:
            raise ANOTHER_ARM
        yield


@contextmanager
def _claim(name: str) -> Iterator[bool]:
    """Whether we got `name`. It is an abstract socket's, which the system frees however we exit."""
    with socket.socket(socket.AF_UNIX) as claim:
        with suppress(OSError):
            claim.bind(f"\0rate-{name}")
        yield bool(claim.getsockname())


def _domains_in_use() -> set[int]:
    """The domains in whose range of ports some process has a UDP socket."""
    ports = []
    with suppress(OSError):
        ports = [int(row.split()[1].split(":")[1], 16) for row in Path("/proc/net/udp").read_text().splitlines()[1:]]
    return {(port - _FIRST_DDS_PORT) // _PORTS_PER_DOMAIN for port in ports}

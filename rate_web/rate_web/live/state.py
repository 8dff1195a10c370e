"""What the web node has heard from the stack."""

from collections import deque
from dataclasses import dataclass, field
from typing import NamedTuple

from rate_core.rig import Rig
from rate_core.ros.newest import Newest
from rate_core.status import Level, NodeStatus
from rate_core.task import Task

_SILENT = NodeStatus(level=Level.STALE, message="silent")


class Line(NamedTuple):
    """One line of a node's log."""

    text: str
    level: Level


@dataclass
class StackState:
    """One thread writes it, and others read it.

    Attributes:
        newest: Each stream's newest message, by its topic's default name.
        lines: What the nodes last logged.
        verdict: What the recorder last logged, which after a take is its verdict.
    """

    task: Task
    rig: Rig
    newest: Newest
    lines: deque[Line]
    verdict: Line | None = None
    mode: str = "no arm"
    _nodes: frozenset[str] = frozenset()
    _statuses: Newest = field(default_factory=Newest)

    def update_status(self, node: str, status: NodeStatus) -> None:
        self._statuses.keep(node, status)
        self._nodes |= {node}

    def statuses(self) -> dict[str, NodeStatus]:
        """Of every node that has been heard from."""
        return {node: self._statuses.get(node) or _SILENT for node in sorted(self._nodes)}

"""What a stack consists of. Like `arguments`, it uses the standard library alone."""

import json
from dataclasses import asdict, dataclass

Parameters = dict[str, str | int | bool]


@dataclass(frozen=True)
class Process:
    """`python -m module`, which colcon installs as the executable `name` of the module's package."""

    name: str
    module: str
    parameters: Parameters
    reads_terminal: bool = False

    @property
    def package(self) -> str:
        return self.module.partition(".")[0]

    def describe_exit(self, code: int) -> str:
        """Why the stack is stopping, when this process has ended by itself."""
        how = f"was killed by signal {-code}" if code < 0 else f"exited with code {code}"
        return f"The {self.name} process {how}. Stopping the stack."

    def finished(self, code: int) -> bool:
        """Whether ending by itself with `code` is no failure, because it had a set number of episodes to run."""
        return code == 0 and bool(self.parameters.get("episodes"))


@dataclass(frozen=True)
class Stack:
    """What to start. When any of `processes` ends, the rest are stopped, the arm first. Closing rviz stops nothing."""

    processes: list[Process]
    environment: dict[str, str]
    rviz_command: list[str]  # empty for no rviz

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def from_json(cls, text: bytes) -> "Stack":
        fields = json.loads(text)
        return cls(**fields | {"processes": [Process(**process) for process in fields["processes"]]})

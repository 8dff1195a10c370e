"""The result of one check."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from rate_core import RateError


@dataclass(frozen=True)
class Finding:
    """Whatever is not `ok` has a cure."""

    check: str
    status: Literal["ok", "warning", "failed"]
    detail: str
    cure: str = ""

    def __str__(self) -> str:
        return f"{self.status:8}{self.check}: {self.detail}" + (f"\n{'':8}{self.cure}" if self.cure else "")


def attempt(check: str, examine: Callable[[], str]) -> Finding:
    """`examine` returns what it found, or raises the `RateError` that the stack itself would."""
    try:
        return Finding(check, "ok", examine())
    except RateError as error:
        return Finding(check, "failed", error.cause, error.cure)

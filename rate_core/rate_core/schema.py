"""Strict, immutable settings, and the YAML files that users write them in."""

import difflib
import re
from collections.abc import Hashable, Mapping
from pathlib import Path
from typing import Annotated, Any, TypeVar

import pydantic
import yaml

from rate_core.errors import RateError

MAX_FILE_BYTES = 64 * 1024
MAX_NESTING = 16
Name = Annotated[str, pydantic.Field(pattern=r"^[A-Za-z][A-Za-z0-9_]*$")]  # usable in topics and file names


class Schema(pydantic.BaseModel):
    """Settings that refuse unknown keys and non-finite numbers."""

    model_config = pydantic.ConfigDict(frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)

    @pydantic.model_validator(mode="before")
    @classmethod
    def _refuse_stray_keys(cls, values: Any) -> Any:
        known = cls.model_fields
        for key, value in values.items() if isinstance(values, Mapping) else ():
            if key not in known:
                close = difflib.get_close_matches(str(key).lower(), known, n=1)
                hint = f"did you mean '{close[0]}'?" if close else f"the keys are {', '.join(known)}"
                raise ValueError(f"unknown key '{key}'; {hint}")
            if isinstance(value, bool) and known[key].annotation not in (bool, bool | None):
                raise ValueError(f"'{key}' cannot be true or false; if it is text, put it in quotes")
        return values


SchemaT = TypeVar("SchemaT", bound=Schema)


def validate(schema: type[SchemaT], values: Any, source: str, cure: str, folder: Path | None = None) -> SchemaT:
    """Build `schema` from `values`, or raise one error that lists every problem in `source`.

    Relative paths count from `folder`.
    """
    try:
        return schema.model_validate(values, context=folder)
    except pydantic.ValidationError as error:
        raise invalid(source, error, cure) from None


def invalid(source: str, error: pydantic.ValidationError, cure: str) -> RateError:
    """One error that lists every problem in `source`."""
    problems = "".join(f"\n  {_describe(problem)}" for problem in error.errors())
    return RateError(f"{source} is not valid:{problems}", cure)


def _describe(problem: Mapping[str, Any]) -> str:
    where = ".".join(map(str, problem["loc"]))
    message = problem["msg"].removeprefix("Value error, ")
    if isinstance(problem["input"], str | int | float):
        message += f" (got {problem['input']!r})"
    return f"{where}: {message}" if where else message


class _StrictLoader(yaml.SafeLoader):
    """Refuses repeated keys, which YAML would silently drop, and structures that can grow without bound."""

    depth = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        mark = self.peek_event().start_mark
        if self.check_event(yaml.AliasEvent):
            raise yaml.MarkedYAMLError(problem="aliases are not supported; write the value out", problem_mark=mark)
        if self.depth >= MAX_NESTING:
            raise yaml.MarkedYAMLError(problem=f"nested more than {MAX_NESTING} deep", problem_mark=mark)
        self.depth += 1
        node = super().compose_node(parent, index)
        self.depth -= 1
        return node

    def construct_yaml_int(self, node: yaml.ScalarNode) -> Any:
        # YAML 1.1 would read a serial such as 012345 as octal, and lose the sign of a joystick's axis -0.
        # Settings that want a number convert the text.
        text = self.construct_scalar(node)
        return int(text) if re.fullmatch(r"0|-?[1-9]\d*", text) else text

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        mapping = super().construct_mapping(node, deep)
        seen = set()
        for key, _ in node.value:
            if key.value in seen:
                raise yaml.MarkedYAMLError(problem=f"the key '{key.value}' appears twice", problem_mark=key.start_mark)
            seen.add(key.value)
        return mapping


_StrictLoader.add_constructor("tag:yaml.org,2002:int", _StrictLoader.construct_yaml_int)


def parse_yaml(text: str | bytes, source: str) -> Any:
    """The value that `text` spells. `source` names it in errors."""
    try:
        return yaml.load(text, _StrictLoader)
    except (yaml.YAMLError, ValueError) as error:
        raise RateError(f"{source} is not valid YAML: {error}", "Correct it, and save files as UTF-8.") from None


def read_yaml(path: Path, kind: str) -> dict[str, Any]:
    """The mapping in a YAML file. `kind`, such as "task file", names it in errors."""
    source = f"The {kind} {path}"
    try:
        with path.open("rb") as file:
            text = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise RateError(f"{source} cannot be read: {error.strerror}.", "Check the path.") from None
    if len(text) > MAX_FILE_BYTES:
        raise RateError(f"{source} is larger than {MAX_FILE_BYTES // 1024} KiB.", f"Check that it is a {kind}.")
    values = parse_yaml(text, source)
    if not isinstance(values, dict):
        raise RateError(f"{source} holds no `key: value` lines.", f"Check that it is a {kind}.")
    return values


def check_version(found: Any, supported: int, source: str) -> None:
    """Refuse a stored format that a later release wrote."""
    if str(found).isdecimal() and int(found) > supported:
        raise RateError(
            f"{source} has format version {found}, and this release reads up to {supported}.", "Upgrade rate-robot."
        )

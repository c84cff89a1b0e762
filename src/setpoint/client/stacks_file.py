"""The stacks file: which stacks there are, and what each is made from. `stacks_file_reader.py` reads it."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from setpoint.model.declarations import Move
from setpoint.model.problems import InvalidInput, Position, Problem
from setpoint.model.values import Json

DEFAULT_NAME = "setpoint.yaml"


@dataclass(frozen=True)
class Input:
    """Where a parameter's value comes from."""

    kind: Literal["output", "env", "file"]
    source: str
    """The name of a stack or of a variable, or a file's URL."""
    position: Position
    output: str = ""

    def read(self) -> str:
        """The value of a variable or a file. A file's last line break is not part of it."""
        from setpoint.client.inputs import read_text

        try:
            value = os.getenv(self.source, "") if self.kind == "env" else read_text(self.source).rstrip("\n")
        except InvalidInput as error:
            problem = error.problems[0]
            raise InvalidInput(
                Problem(f"Cannot read this file: {problem.message}", self.position, problem.suggestion)
            ) from None
        if not value:
            what = (
                f"The variable {self.source} is not set, or is empty"
                if self.kind == "env"
                else "This file is empty"
            )
            raise InvalidInput(Problem(what, self.position))
        return value


@dataclass(frozen=True)
class StackEntry:
    name: str
    position: Position
    template: str = ""
    environments: Sequence[str] = ()
    """These and the template are URLs."""
    cloud: str | None = None
    parameters: Mapping[str, Json] = field(default_factory=dict, repr=False)
    inputs: Mapping[str, Input] = field(default_factory=dict)
    positions: Mapping[str, Position] = field(default_factory=dict)
    """Where each parameter and input is named."""
    protects: Sequence[str] = ()
    adoptions: Mapping[str, str] = field(default_factory=dict)
    ignored_drift: Mapping[str, list[str]] = field(default_factory=dict)

    @property
    def needs(self) -> set[str]:
        """The stacks whose outputs it uses."""
        return {each.source for each in self.inputs.values() if each.kind == "output"}


@dataclass(frozen=True)
class StacksFile:
    path: Path
    stacks: Mapping[str, StackEntry]
    """Each comes after those that it needs."""
    moves: Sequence[Move]


def find_stacks_file(name: str | None) -> StacksFile | None:
    """Read the file of this name, or else `setpoint.yaml` in the current folder if there is one."""
    if name is None and not Path(DEFAULT_NAME).is_file():
        return None
    from setpoint.client.stacks_file_reader import read_stacks_file

    return read_stacks_file(Path(name or DEFAULT_NAME), was_named=name is not None)

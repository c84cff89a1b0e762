"""What a stacks file says of a stack, beyond its template and parameters."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Move:
    """A resource's new path, in the same stack or in another of the project."""

    source: str
    old_path: str
    target: str
    new_path: str


@dataclass(frozen=True)
class Declarations:
    moves: list[Move] = field(default_factory=list)
    """Those into the stack, and those out of it."""
    departures: list[Move] = field(default_factory=list)
    """The moves to other stacks. They hold back even a request that makes no move, such as a destroy."""
    adoptions: dict[str, str] = field(default_factory=dict)
    """The id of an existing object, by path."""
    protects: list[str] = field(default_factory=list)
    ignored_drift: dict[str, list[str]] = field(default_factory=dict)
    inputs: list[tuple[str, str]] | None = None
    """The key and the output of each stack whose value it uses. None leaves those that are recorded."""

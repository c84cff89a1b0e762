"""What an object in the cloud shows of the stack that made it."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Listed:
    """One object of a listing."""

    id: str
    name: str
    token: str | None = None
    """The token of the instance for which the object was made, if the object still carries it."""
    copied: bool = False
    """The token is a copy of another object's, as on a volume that was made from a backup."""

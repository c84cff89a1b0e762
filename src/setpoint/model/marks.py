"""What an object in the cloud shows of the stack that made it."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Listed:
    """One object of a listing."""

    id: str
    name: str
    token: str | None = None
    """That of the instance for which it was made, if the object still carries it."""
    copied: bool = False
    """It carries another object's token, as a volume that was made from a backup does."""

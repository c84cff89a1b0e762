"""The code of a problem about a type that Heat has retired, and the registry entries that get past it."""

from collections.abc import Iterable
from typing import NamedTuple

RETIRED = "retired type"
"""Its data is the type, its name in a registry, and the successor if an entry can map it there."""
PLACEHOLDER = "OS::Heat::None"


class Successor(NamedTuple):
    name: str
    takes_properties: bool
    """Whether it takes the retired type's properties, so that a registry entry is enough."""
    mapped_with: tuple[str, ...] = ()
    """The retired types whose successors work only together. A group may make one of them much later."""


def registry_entries(codes: Iterable[tuple[str, ...]]) -> dict[str, dict[str, str]]:
    """Two choices of entries for an environment: `successors` make objects, and `placeholders` do not."""
    retired = sorted(code[2:] for code in codes if code[0] == RETIRED)
    choices = {
        "successors": {key: successor for key, successor in retired if successor},
        "placeholders": {key: PLACEHOLDER for key, _ in retired},
    }
    return {choice: entries for choice, entries in choices.items() if entries}

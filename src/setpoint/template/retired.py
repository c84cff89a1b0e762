"""What is said of a resource whose type Heat has retired."""

from setpoint.model.resource_type import ResourceType
from setpoint.model.retirement import PLACEHOLDER, RETIRED
from setpoint.template.registry import unaliased


def retired_code(written: str, kind: ResourceType) -> tuple[str, ...]:
    """One of Heat's own aliases leads past the user's entries, so an entry has to name the alias."""
    key = written if unaliased(written) == kind.name else kind.name
    successor = kind.successor.name if kind.successor and kind.successor.takes_properties else ""
    return RETIRED, kind.name, key, successor


def way_out(kind: ResourceType) -> str:
    where = "in an environment's resource_registry"
    if kind.successor is None:
        return f"It has no successor. Remove it, or map it to {PLACEHOLDER} {where}."
    if kind.successor.takes_properties:
        return f"Map it to its successor {kind.successor.name}, or to {PLACEHOLDER}, {where}."
    return (
        f"Rewrite it for its successor {kind.successor.name}, which has other properties, "
        f"or map it to {PLACEHOLDER} {where}."
    )

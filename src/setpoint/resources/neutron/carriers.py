"""What carries a network or a segment: a physical network, a VLAN on one, or a tunnel."""

from collections.abc import Collection, Iterator

from setpoint.model.resource_type import Objection
from setpoint.model.schema import AllowedValues
from setpoint.model.values import Properties
from setpoint.resources.rest_fields import may_equal

KEYS = ("network_type", "physical_network", "segmentation_id")
TUNNELS = ("vxlan", "gre", "geneve")
NETWORK_TYPES = (AllowedValues(["local", "vlan", *TUNNELS, "flat"]),)


def check(properties: Properties, without_wire: Collection[str]) -> Iterator[Objection]:
    kind = properties["network_type"]
    for key, kinds in (("segmentation_id", ("local", "flat")), ("physical_network", without_wire)):
        if properties[key] and kind in kinds:
            yield Objection(f"A {kind} network has no '{key}'", (key,))


def may_clash(before: Properties, after: Properties) -> bool:
    """Whether both may name the same flat network or segmentation id, which only one network can have."""
    chosen = before.get("network_type") == "flat" or before.get("segmentation_id")
    return bool(chosen) and all(may_equal(before[key], after.get(key)) for key in KEYS if before.get(key))

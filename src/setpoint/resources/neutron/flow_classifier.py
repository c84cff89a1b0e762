"""OS::Neutron::FlowClassifier"""

from collections.abc import Iterable

from setpoint.model.resource_type import Objection
from setpoint.model.schema import AllowedValues, Property, Range
from setpoint.model.steps import State
from setpoint.model.values import Properties, is_known
from setpoint.resources.neutron.base import CIDR, DESCRIPTION, NAME
from setpoint.resources.neutron.sfc import ChainPart
from setpoint.resources.neutron.subnet import may_overlap

_ENDS = ("source", "destination")
_PORTS = tuple(f"logical_{end}_port" for end in _ENDS)
_LAST = 65535


class FlowClassifier(ChainPart):
    """Selects the traffic for a port chain. What it leaves out matches anything."""

    name = "OS::Neutron::FlowClassifier"
    extension = "flow_classifier"
    properties = {
        "name": NAME,
        "description": DESCRIPTION,
        "ethertype": Property(
            "string", "The version of IP.", default="IPv4", constraints=[AllowedValues(["IPv4", "IPv6"])]
        ),
        "protocol": Property(
            "string", "The protocol above IP.", constraints=[AllowedValues(["tcp", "udp", "icmp"])]
        ),
        **{
            f"{end}_ip_prefix": Property("string", f"The range of {end} addresses.", constraints=CIDR)
            for end in _ENDS
        },
        **{
            f"{end}_port_range_{bound}": Property(
                "integer", f"The {word} TCP or UDP {end} port.", constraints=[Range(1, _LAST)]
            )
            for end in _ENDS
            for bound, word in (("min", "lowest"), ("max", "highest"))
        },
        **{
            key: Property("string", f"The Neutron port that is the {end}.", refers_to="neutron.port")
            for key, end in zip(_PORTS, _ENDS, strict=True)
        },
        "l7_parameters": Property(
            "map", "Tests of a request, of which Neutron has none.", status="unsupported"
        ),
    }
    provides, listed_in = "neutron.flow_classifier", "port_chain"
    path, envelope = "/sfc/flow_classifiers", "flow_classifier"
    renamed = {key: key for key in _PORTS}

    def unsupported(self, properties: Properties, update_policy: Properties) -> Iterable[Objection]:
        if properties["l7_parameters"] and is_known(properties["l7_parameters"]):
            yield Objection("Neutron takes no 'l7_parameters'", ("l7_parameters",))

    def delete_first(self, old: State, properties: Properties) -> bool:
        """No packet may match two classifiers."""
        before, after = old.properties, properties
        set_in_both = {key for key, each in after.items() if each and is_known(each) and before.get(key)}
        return (
            all(before[key] == after[key] for key in set_in_both & {"ethertype", "protocol", *_PORTS})
            and all(may_overlap(before[key], after[key]) for key in set_in_both if key.endswith("_prefix"))
            and all(_ranges_meet(before, after, f"{end}_port_range") for end in _ENDS)
        )


def _ranges_meet(one: Properties, other: Properties, key: str) -> bool:
    lows = [each[f"{key}_min"] or 1 for each in (one, other)]
    highs = [each[f"{key}_max"] or _LAST for each in (one, other)]
    return not is_known([lows, highs]) or bool(max(lows) <= min(highs))

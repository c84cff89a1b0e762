"""OS::Neutron::PortChain"""

from setpoint.model.resource_type import Effect
from setpoint.model.schema import Property
from setpoint.model.steps import State
from setpoint.model.values import Json, Properties, is_known
from setpoint.resources.neutron.base import DESCRIPTION, NAME
from setpoint.resources.neutron.sfc import ChainPart, may_share

_GROUPS = "port_pair_groups"


class PortChain(ChainPart):
    """Steers the traffic that its classifiers match through a series of service functions."""

    name = "OS::Neutron::PortChain"
    properties = {
        "name": NAME,
        "description": DESCRIPTION,
        _GROUPS: Property(
            "list",
            "The hops, in order. Moving one to another place replaces the chain.",
            required=True,
            updatable=True,
            items=Property("string", refers_to="neutron.port_pair_group"),
        ),
        "flow_classifiers": Property(
            "list",
            "The classifiers that select its traffic, which no other chain may have.",
            default=[],
            updatable=True,
            items=Property("string", refers_to="neutron.flow_classifier"),
        ),
        "chain_parameters": Property(
            "map",
            "The `correlation` that marks its packets, and whether it is `symmetric`.",
            default={"correlation": "mpls"},
        ),
    }
    path, envelope = "/sfc/port_chains", "port_chain"

    def effect(self, key: str, before: Properties, after: Properties) -> Effect:
        """Neutron accepts another place for a hop, and leaves it where it was."""
        old, new = before.get(_GROUPS) or [], after.get(_GROUPS)
        if key == _GROUPS and not (
            isinstance(new, list) and all(old.index(hop) == at for at, hop in enumerate(new) if hop in old)
        ):
            return Effect.REPLACE
        return super().effect(key, before, after)

    def agrees(self, key: str, live: Json, wanted: Json) -> bool:
        return bool(live == wanted) if key == _GROUPS else super().agrees(key, live, wanted)

    def delete_first(self, old: State, properties: Properties) -> bool:
        """No two chains have the same hops."""
        same_hops = not is_known(properties[_GROUPS]) or properties[_GROUPS] == old.properties[_GROUPS]
        return same_hops or may_share(old.properties["flow_classifiers"], properties["flow_classifiers"])

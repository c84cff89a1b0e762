"""OS::Ironic::Port"""

from setpoint.model.capabilities import Naming
from setpoint.model.cloud import CloudError
from setpoint.model.resource_type import Effect
from setpoint.model.schema import Attribute, Property
from setpoint.model.steps import Blocked, Busy, Context, State
from setpoint.model.values import Json, Properties
from setpoint.resources.rest import RestType
from setpoint.resources.rest_finders import ByUniqueKey

_CURABLE = ("already exists", "is bound to VIF")


class Port(RestType, Naming):
    """A network card of a bare-metal node."""

    name = "OS::Ironic::Port"
    properties = {
        "node": Property(
            "string", "The node that has the card.", required=True, updatable=True, refers_to="ironic.node"
        ),
        "address": Property("string", "The card's MAC address.", required=True, updatable=True),
        "portgroup": Property(
            "string",
            "The bond of that node to which it belongs.",
            updatable=True,
            refers_to="ironic.portgroup",
        ),
        "local_link_connection": Property(
            "map",
            "Where its cable leads, as `switch_id`, `port_id` and perhaps `switch_info`.",
            updatable=True,
        ),
        "pxe_enabled": Property("boolean", "Whether the node may boot over it.", updatable=True),
        "physical_network": Property(
            "string", "Neutron's name for the network that it is cabled to.", updatable=True
        ),
        "extra": Property("map", "Keys and values that are kept with the port.", updatable=True),
        "is_smartnic": Property(
            "boolean", "Whether the card runs a Neutron agent of its own.", updatable=True
        ),
    }
    attributes = {
        "address": Attribute("string", "The card's MAC address."),
        "node_uuid": Attribute("string", "The id of its node."),
        "portgroup_uuid": Attribute("string", "The id of its bond, if it has one.", follows=["portgroup"]),
        "local_link_connection": Attribute("map", "Where its cable leads."),
        "pxe_enabled": Attribute("boolean", "Whether the node may boot over it."),
        "physical_network": Attribute("string", "The network that it is cabled to."),
        "internal_info": Attribute(
            "map", "What Ironic notes of it, such as the Neutron port in use.", live=True
        ),
        "extra": Attribute("map", "The keys and values that are kept with it."),
        "is_smartnic": Attribute("boolean", "Whether the card runs a Neutron agent of its own."),
    }
    # As in Heat: each release allows more keys in `local_link_connection`.
    service, min_version, version = "baremetal", "1.53", "latest"
    path, listing_suffix, id_field, update_method = "/ports", "/detail", "uuid", "json-patch"
    finder, administrative = ByUniqueKey("address"), True
    renamed = {"node": "node_uuid", "portgroup": "portgroup_uuid"}
    blanks = {
        "portgroup_uuid": None,
        "local_link_connection": {},
        "pxe_enabled": True,
        "physical_network": None,
        "extra": {},
        "is_smartnic": False,
    }

    def effect(self, key: str, before: Properties, after: Properties) -> Effect:
        """Ironic 39 fails to move a port, and blames its address."""
        return Effect.REPLACE if key == "node" else super().effect(key, before, after)

    def body(self, state: State, properties: Properties) -> dict[str, Json]:
        """Ironic refuses an empty `physical_network`."""
        return super().body(state, {**properties, "physical_network": properties["physical_network"] or None})

    async def meaning(self, context: Context, error: CloudError, deleting: bool) -> Exception:
        if "is locked by host" in error.message:
            return Busy(str(error))
        return Blocked(str(error)) if any(phrase in error.message for phrase in _CURABLE) else error

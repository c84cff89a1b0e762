"""OS::Neutron::FloatingIPPortForward"""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from setpoint.model.capabilities import ImplicitDependencies
from setpoint.model.capture import AddressOf, Found, Project
from setpoint.model.plans import Action, Disruption
from setpoint.model.resource_type import Objection, Sibling, Siblings
from setpoint.model.schema import AllowedValues, Property, Range
from setpoint.model.steps import Context, NeedsReplacement, State, Update
from setpoint.model.values import Json, Properties
from setpoint.resources.neutron import floating_links
from setpoint.resources.neutron.base import IP_ADDRESS
from setpoint.resources.neutron.capturing import wiring
from setpoint.resources.neutron.renamed import PassedOnRename
from setpoint.resources.rest_capturing import changed
from setpoint.resources.rest_fields import may_equal
from setpoint.resources.rest_finders import ByUniqueKey

_PORT_NUMBER = (Range(1, 65535),)
_PROTOCOLS = (AllowedValues(["tcp", "udp", "icmp", "icmp6", "sctp", "dccp"]),)
_TARGET = ("internal_port", "internal_ip_address", "internal_port_number", "protocol")


class FloatingIPPortForward(PassedOnRename, ImplicitDependencies):
    """Leads one TCP or UDP port of a floating IP to one of an internal address."""

    name = "OS::Neutron::FloatingIPPortForward"
    extension = "floating-ip-port-forwarding"
    properties = {
        "internal_ip_address": Property(
            "string",
            "The address of `internal_port` that receives the traffic.",
            required=True,
            updatable=True,
            constraints=IP_ADDRESS,
        ),
        "internal_port_number": Property(
            "integer",
            "The port number that the traffic is delivered to.",
            updatable=True,
            constraints=_PORT_NUMBER,
        ),
        "external_port": Property(
            "integer",
            "The port number at which traffic reaches the floating IP.",
            required=True,
            updatable=True,
            constraints=_PORT_NUMBER,
        ),
        "internal_port": Property(
            "string",
            "The Neutron port that receives the traffic.",
            required=True,
            updatable=True,
            refers_to="neutron.port",
        ),
        "protocol": Property(
            "string",
            "The protocol whose traffic is forwarded.",
            required=True,
            updatable=True,
            constraints=_PROTOCOLS,
        ),
        "floating_ip": Property(
            "string",
            "The floating IP at which the traffic arrives.",
            required=True,
            refers_to="neutron.floatingip",
        ),
    }
    path, envelope = "/floatingips/{floating_ip}/port_forwardings", "port_forwarding"
    renamed = {"internal_port_number": "internal_port"}
    finder = ByUniqueKey("external_port", "protocol")

    def unsupported(self, properties: Properties, update_policy: Properties) -> Iterable[Objection]:
        if properties["internal_port_number"] is None:
            yield Objection("Neutron needs 'internal_port_number'")

    def implicit_edges(self, me: Sibling, siblings: Siblings) -> Iterable[Sibling]:
        return floating_links.routes_to(me.properties.get("internal_port"), siblings)

    def delete_first(self, old: State, properties: Properties) -> bool:
        """Neither end can be in two of them."""
        same_target = all(may_equal(old.properties[key], properties[key]) for key in _TARGET)
        return same_target or super().delete_first(old, properties)

    def disruption(self, action: Action, old: State, changed: Properties) -> Disruption | None:
        return "network" if changed or action is not Action.UPDATE else None

    async def changes(self, context: Context, update: Update) -> dict[str, Json]:
        """Neutron wants the port and its address together."""
        return self.body(context, context.properties)

    async def update(self, context: Context, update: Update) -> Mapping[str, Json]:
        if await self.fetch_or_none(context) is None:
            raise NeedsReplacement("Neutron deleted it with the address that it led to")
        return await super().update(context, update)

    async def parent_ids(self, project: Project, key: str) -> Iterable[str]:
        return [
            id_ for id_, each in (await wiring(project)).floating_ips.items() if each.get("port_forwardings")
        ]

    async def found(self, project: Project, item: Json, plain: Found) -> Found | None:
        port = item["internal_port_id"]
        properties = changed(plain, internal_ip_address=AddressOf(item["internal_ip_address"], port))
        after = (await wiring(project)).routing(port)
        return replace(plain, properties=properties, after=after, goes_with=[*plain.goes_with, port])

"""OS::Neutron::Net"""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from setpoint.model.capabilities import Naming
from setpoint.model.capture import Found, Project
from setpoint.model.removals import Cascaded, Usage
from setpoint.model.requirements import Extension
from setpoint.model.resource_type import Objection
from setpoint.model.schema import Attribute, Custom, Property
from setpoint.model.steps import Context, ReadContext, State, Update
from setpoint.model.values import Json, Properties
from setpoint.resources.neutron import carriers, cascades, extensions, usages, users
from setpoint.resources.neutron.agents import Agents
from setpoint.resources.neutron.base import (
    ADMIN_STATE_UP,
    NAME,
    PORT_SECURITY,
    QOS_POLICY,
    TAGS,
    VALUE_SPECS,
    NeutronType,
)
from setpoint.resources.neutron.refusals import ports_where
from setpoint.resources.rest_capturing import changed

_DHCP_AGENTS = Agents("dhcp_agent_ids", "dhcp", "network")
_LOWEST_USUAL_MTU = 1422
"""That of Geneve over IPv6. A lower one was asked for."""
_SEGMENT_FIELDS = (
    "id",
    "name",
    "description",
    "network_id",
    "network_type",
    "physical_network",
    "segmentation_id",
)


class Net(NeutronType, Naming):
    """A layer-2 network."""

    name = "OS::Neutron::Net"
    properties = {
        "name": NAME,
        "value_specs": VALUE_SPECS,
        "admin_state_up": ADMIN_STATE_UP,
        "tenant_id": Property("string", "The id of the project to make it for, as an administrator."),
        "shared": Property(
            "boolean", "Whether every project may put ports on it.", default=False, updatable=True
        ),
        "dhcp_agent_ids": Property(
            "list",
            "The ids of the DHCP agents that are to serve it.",
            updatable=True,
            requires=Extension("dhcp_agent_scheduler"),
        ),
        "port_security_enabled": PORT_SECURITY.described(
            "Whether new ports start with security groups and anti-spoofing on."
        ),
        "qos_policy": QOS_POLICY,
        "dns_domain": Property(
            "string",
            "The DNS zone, with its final dot, in which its ports are published.",
            updatable=True,
            constraints=[Custom("dns_domain")],
            requires=extensions.DNS,
        ),
        "availability_zone_hints": Property(
            "list",
            "The zones in which its DHCP servers should run.",
            requires=Extension("network_availability_zone"),
        ),
        "tags": TAGS,
    }
    attributes = {
        "status": Attribute(
            "string", "Neutron's status for it, such as `ACTIVE`.", follows=["admin_state_up"]
        ),
        "name": Attribute("string", "Its name in Neutron."),
        "subnets": Attribute("list", "The ids of the subnets that it has now.", live=True),
        "admin_state_up": Attribute("string", "Whether it is switched on."),
        "tenant_id": Attribute("string", "The id of the owning project."),
        "port_security_enabled": Attribute("boolean", "Whether new ports start with port security on."),
        "mtu": Attribute("integer", "The largest packet that it carries, in bytes.", follows=["value_specs"]),
        "qos_policy_id": Attribute("string", "The id of its QoS policy, if any.", follows=["qos_policy"]),
        "l2_adjacency": Attribute("boolean", "Whether all its ports reach each other without routing."),
        "segments": Attribute("list", "The segments that it has now.", live=True),
    }
    provides = "neutron.network"
    path, envelope, quota = "/networks", "network", "network.network"
    carries_traffic = True
    not_fields = frozenset({"dhcp_agent_ids"})
    blanks = {"description": "", "dns_domain": "", "port_security_enabled": True, "qos_policy_id": None}

    def check(self, properties: Properties) -> Iterable[Objection]:
        if isinstance(value_specs := properties["value_specs"], dict):
            for key in value_specs:
                if key in self.properties:
                    yield Objection(
                        f"'{key}' is a property, and cannot be in value_specs", ("value_specs", key)
                    )

    def carrier(self, properties: Properties) -> Properties:
        specs = properties.get("value_specs") or {}
        return {
            key: specs.get(f"provider:{key}") if isinstance(specs, dict) else specs for key in carriers.KEYS
        }

    def delete_first(self, old: State, properties: Properties) -> bool:
        return carriers.may_clash(self.carrier(old.properties), self.carrier(properties))

    def in_use(self, state: State) -> bool:
        return bool(state.observed.get("subnets"))

    def live_properties(self, state: State) -> Properties:
        return {**super().live_properties(state), **_DHCP_AGENTS.drift(state)}

    async def settle(self, context: Context, item: Json, update: Update | None) -> Json:
        await _DHCP_AGENTS.settle(context, update)
        return await super().settle(context, item, update)

    async def related(self, context: ReadContext, item: Json, wanted: frozenset[str]) -> dict[str, Json]:
        if "segments" not in wanted:
            return {} if wanted else await _DHCP_AGENTS.observe(context)
        segments = await context.cloud.network.listing("/segments", "segments", {"network_id": context.id})
        # Templates take the first to be the one that came with the network, which has no name.
        segments.sort(key=lambda segment: segment.get("name") is not None)
        return {"segments": [{key: segment.get(key) for key in _SEGMENT_FIELDS} for segment in segments]}

    async def cascade(self, context: ReadContext) -> Sequence[Cascaded]:
        return await cascades.of_network(context.cloud, await self.fetch_or_none(context))

    async def usages(self, context: ReadContext) -> Sequence[Usage]:
        """Neutron would delete the subnets and segments with it, so their resources have to go first too."""
        ports = await usages.lasting_ports(context.cloud, network_id=context.id)
        parts = [Usage(str(part), (part.id,)) for part in await self.cascade(context) if not part.own]
        return [*usages.of_ports(ports), *parts]

    async def users(self, context: ReadContext) -> Sequence[Usage]:
        return await users.of_network(context)

    async def holders(self, context: Context) -> Sequence[str]:
        return await ports_where(context.cloud, network_id=context.id)

    async def found(self, project: Project, item: Json, plain: Found) -> Found | None:
        """An external network serves the whole cloud, whichever project has it."""
        if item.get("router:external"):
            return None
        mtu = {"mtu": item["mtu"]} if 0 < (item.get("mtu") or 0) < _LOWEST_USUAL_MTU else {}
        specs = {**plain.properties.get("value_specs", {}), **mtu}
        return replace(plain, properties=changed(plain, value_specs=specs or None))

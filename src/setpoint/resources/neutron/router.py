"""OS::Neutron::Router"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial

from setpoint.model.capabilities import CustomSyntax, Handover, Linking, Naming
from setpoint.model.capture import Found, Project
from setpoint.model.plans import Action, Disruption
from setpoint.model.removals import Cascaded, Link
from setpoint.model.requirements import Extension
from setpoint.model.resource_type import Objection
from setpoint.model.schema import Attribute, Property
from setpoint.model.steps import Context, ReadContext, State, Update
from setpoint.model.values import Json, Properties, Value, is_known
from setpoint.resources import holds
from setpoint.resources.capturing import set_only
from setpoint.resources.neutron import gateways, routes
from setpoint.resources.neutron.agents import Agents
from setpoint.resources.neutron.base import ADMIN_STATE_UP, IP_ADDRESS, NAME, TAGS, VALUE_SPECS, NeutronType
from setpoint.resources.neutron.handover import addresses
from setpoint.resources.neutron.refusals import ports_where
from setpoint.resources.rest_capturing import changed

_GATEWAY = "external_gateway_info"
_FIXED_IP = {
    "ip_address": Property(
        "string", "A particular address; otherwise Neutron picks a free one.", constraints=IP_ADDRESS
    ),
    "subnet": Property(
        "string", "The external subnet that the address comes from.", refers_to="neutron.subnet"
    ),
}
_L3_AGENTS = Agents("l3_agent_ids", "l3", "router")


class Router(NeutronType, CustomSyntax, Handover, Linking, Naming):
    """Routes between subnets, and through its gateway to an external network."""

    name = "OS::Neutron::Router"
    extension = "router"
    properties = {
        "name": NAME,
        _GATEWAY: Property(
            "map",
            "The router's way out, to an external network.",
            updatable=True,
            properties={
                "network": Property(
                    "string",
                    "The external network to join.",
                    required=True,
                    updatable=True,
                    refers_to="neutron.network",
                ),
                "enable_snat": Property(
                    "boolean",
                    "Whether outgoing traffic takes the gateway's address as its source.",
                    updatable=True,
                    requires=Extension("ext-gw-mode"),
                ),
                "external_fixed_ips": Property(
                    "list",
                    "The addresses that the gateway takes.",
                    updatable=True,
                    items=Property("map", properties=_FIXED_IP),
                ),
            },
        ),
        "value_specs": VALUE_SPECS,
        "admin_state_up": ADMIN_STATE_UP,
        "l3_agent_id": Property(
            "string", "An old way to give one of `l3_agent_ids`.", updatable=True, status="hidden"
        ),
        "l3_agent_ids": Property(
            "list",
            "The ids of the L3 agents that are to host it; several need `ha`.",
            updatable=True,
            items=Property("string"),
            requires=Extension("l3_agent_scheduler"),
        ),
        "distributed": Property(
            "boolean",
            "Whether routing is done on each compute host (DVR).",
            requires=Extension("dvr"),
            implied=False,
        ),
        "ha": Property(
            "boolean",
            "Whether standby copies take over when its host fails.",
            requires=Extension("l3-ha"),
            implied=False,
        ),
        "availability_zone_hints": Property(
            "list",
            "The zones in which it should run.",
            updatable=True,
            requires=Extension("router_availability_zone"),
        ),
        "tags": TAGS,
        "tenant_id": Property("string", "The id of the project to make it for, as an administrator."),
    }
    attributes = {
        "status": Attribute(
            "string", "Neutron's status for it, such as `ACTIVE`.", follows=["admin_state_up"]
        ),
        _GATEWAY: Attribute("map", "The network, addresses and SNAT setting of its gateway."),
        "name": Attribute("string", "Its name in Neutron."),
        "admin_state_up": Attribute("string", "Whether it is switched on."),
        "tenant_id": Attribute("string", "The id of the owning project."),
    }
    provides = "neutron.router"
    path, envelope, quota = "/routers", "router", "network.router"
    not_fields = frozenset({"l3_agent_id", "l3_agent_ids"})
    blanks = {"description": ""}
    not_captured = frozenset({"distributed", "ha"})
    survives_error = True

    def translate(self, properties: dict[str, Value]) -> dict[str, Value]:
        agent, agents = properties.get("l3_agent_id"), properties.get("l3_agent_ids") or []
        if not agent or not isinstance(agents, list):
            return properties
        others = {key: value for key, value in properties.items() if key != "l3_agent_id"}
        return {**others, "l3_agent_ids": [*agents, agent]}

    def check(self, properties: Properties) -> Iterable[Objection]:
        agents = properties["l3_agent_ids"]
        if properties["distributed"] is True and agents:
            yield Objection("A distributed router cannot be given L3 agents", ("distributed",))
        if properties["distributed"] is True and properties["ha"] is True:
            yield Objection("'distributed' and 'ha' cannot both be true", ("ha",))
        if not properties["ha"] and isinstance(agents, list) and len(agents) > 1:
            yield Objection("More than one L3 agent needs 'ha: true'", ("l3_agent_ids",))

    def links(self, state: State) -> Iterable[Link]:
        return self._links(state, state.properties)

    def _links(self, state: State, properties: Properties) -> list[Link]:
        if state.physical_id is None:
            return []
        body = self.body(state, properties)
        links = list(routes.links_of(state.physical_id, body.get("routes") or ()))
        network = gateways.network_of(body)
        return [gateways.link_of(state.physical_id, network), *links] if network else links

    def loses_data(self, state: State) -> str | None:
        """An address that the template names can be asked for again."""
        named = addresses((state.properties.get(_GATEWAY) or {}).get("external_fixed_ips"))
        held = (state.observed.get(_GATEWAY) or {}).get("external_fixed_ips") or []
        lost = [each for each in held if not addresses([each]) <= named]
        return gateways.public_address({"external_fixed_ips": lost})

    def link_loss(self, state: State, link: Link) -> str | None:
        return self.loses_data(state) if link[0] == "gateway" else None

    def disruption(self, action: Action, old: State, changed: Properties) -> Disruption | None:
        if action is not Action.UPDATE:
            return "network"
        had = self._links(old, old.properties)
        if not is_known([changed.get("value_specs"), changed.get(_GATEWAY)]):
            return "network" if had else None
        dropped = set(had) - set(self._links(old, {**old.properties, **changed}))
        rewired = _GATEWAY in changed and old.properties.get(_GATEWAY)
        return "network" if dropped or rewired or changed.get("admin_state_up", True) is not True else None

    async def cascade(self, context: ReadContext) -> Sequence[Cascaded]:
        item = await self.fetch_or_none(context) or {}
        found = [
            holds.cascaded(context, "route", link)
            for link in routes.links_of(context.id, item.get("routes") or ())
        ]
        if network := gateways.network_of(item):
            found.append(holds.cascaded(context, "gateway", gateways.link_of(context.id, network)))
        return found

    def live_properties(self, state: State) -> Properties:
        return {**super().live_properties(state), **_L3_AGENTS.drift(state)}

    def agrees(self, key: str, live: Json, wanted: Json) -> bool:
        if key == _GATEWAY and wanted and not wanted.get("external_fixed_ips"):
            wanted = {field: value for field, value in wanted.items() if field != "external_fixed_ips"}
        return super().agrees(key, live, wanted)

    async def changes(self, context: Context, update: Update) -> dict[str, Json]:
        changes = await super().changes(context, update)
        return {field: value for field, value in changes.items() if field not in (_GATEWAY, "routes")}

    async def _relink(self, context: Context, update: Update) -> Json:
        """Update the gateway and routes. A route may need the gateway, which is set first and cut last."""
        body, wanted = self.body(context, context.properties), self._links(context, context.properties)
        earlier = self.earlier_bodies(context, update)
        strays = holds.strays(context, update, partial(self._links, context))
        if gateways.network_of(body) and any(each.get(_GATEWAY) != body[_GATEWAY] for each in earlier):
            await gateways.take(context, context.id, body[_GATEWAY], strays=strays, anew=True)
        holds.take_strays(context, (link for link in strays if link[0] == "route"))
        await routes.exchange(context, context.id, body.get("routes") or ())
        await gateways.drop(context, holds.unwanted(context, "gateway", wanted), updating=True)
        return await self.fetch(context)

    async def unlink(self, context: Context, links: Sequence[Link]) -> None:
        await routes.drop(context, context.id, links)
        await gateways.drop(context, links)

    async def settle(self, context: Context, item: Json, update: Update | None) -> Json:
        holds.record(context)
        if update and update.keys & {_GATEWAY, "value_specs"}:
            item = await self._relink(context, update)
        await _L3_AGENTS.settle(context, update)
        return await super().settle(context, item, update)

    async def related(self, context: ReadContext, item: Json, wanted: frozenset[str]) -> dict[str, Json]:
        return {} if wanted else await _L3_AGENTS.observe(context)

    async def release(self, context: Context, successor: Properties) -> None:
        """Give up the gateway, if the successor names its address."""
        needed = addresses((successor.get(_GATEWAY) or {}).get("external_fixed_ips"))
        answer = await context.cloud.network.get_or_none(self.url(context.id)) if needed else None
        gateway = (answer and answer["router"][_GATEWAY]) or {}
        if needed & addresses(gateway.get("external_fixed_ips")):
            declared = self.body(context, context.properties).get(_GATEWAY) or {}
            held = {field: gateway[field] for field in ("network_id", "external_fixed_ips")}
            context.save(released_gateway={**declared, **held})
            await self.put(context, {_GATEWAY: {}})

    async def reclaim(self, context: Context) -> None:
        if gateway := context.data.get("released_gateway"):
            await self.put(context, {_GATEWAY: gateway})
            context.save(released_gateway=None)

    async def holders(self, context: Context) -> Sequence[str]:
        return await ports_where(context.cloud, device_id=context.id)

    async def found(self, project: Project, item: Json, plain: Found) -> Found | None:
        """Only an administrator may ask for the gateway's address, or for the usual SNAT."""
        live = item.get(_GATEWAY) or {}
        gateway = set_only(
            network=live.get("network_id"), enable_snat=False if live.get("enable_snat") is False else None
        )
        return replace(plain, properties=changed(plain, **{_GATEWAY: gateway or None}))

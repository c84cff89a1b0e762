"""OS::Neutron::FloatingIP"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial

from setpoint.model.capabilities import ChangeRules, Handover, ImplicitDependencies
from setpoint.model.capture import Found, Project
from setpoint.model.cloud import CloudError
from setpoint.model.removals import Allocation, Link
from setpoint.model.resource_type import Effect, Objection, Sibling, Siblings
from setpoint.model.schema import Attribute, Custom, Property
from setpoint.model.steps import Blocked, Context, ReadContext, State, Update
from setpoint.model.values import Json, Properties
from setpoint.resources import holds
from setpoint.resources.neutron import extensions, floating_links
from setpoint.resources.neutron.base import IP_ADDRESS, old_spelling
from setpoint.resources.neutron.capturing import wiring
from setpoint.resources.neutron.floating_base import FloatingIPType
from setpoint.resources.rest_capturing import changed
from setpoint.resources.rest_fields import may_equal

_LINK = ("port_id", "fixed_ip_address")


class FloatingIP(FloatingIPType, ChangeRules, Handover, ImplicitDependencies):
    """An address on an external network, which can lead to a port."""

    name = "OS::Neutron::FloatingIP"
    properties = {
        "floating_network_id": old_spelling("floating_network", "neutron.network"),
        "floating_network": Property(
            "string",
            "The external network that the address comes from.",
            required=True,
            refers_to="neutron.network",
        ),
        "floating_subnet": Property(
            "string", "Which subnet of that network the address comes from.", refers_to="neutron.subnet"
        ),
        "value_specs": Property(
            "map", "Further fields for Neutron's request, passed on as they are.", default={}
        ),
        "port_id": Property(
            "string", "The port to which the address leads.", updatable=True, refers_to="neutron.port"
        ),
        "fixed_ip_address": Property(
            "string",
            "Which of the port's addresses it leads to, if there are several.",
            updatable=True,
            constraints=IP_ADDRESS,
        ),
        "floating_ip_address": Property(
            "string",
            "A particular address to ask for, which usually takes an administrator.",
            constraints=IP_ADDRESS,
        ),
        "dns_name": Property(
            "string",
            "The host name to publish for the address in external DNS.",
            updatable=True,
            constraints=[Custom("rel_dns_name")],
            requires=extensions.DNS,
        ),
        "dns_domain": Property(
            "string",
            "The DNS zone in which `dns_name` is published.",
            updatable=True,
            constraints=[Custom("dns_domain")],
            requires=extensions.DNS,
        ),
    }
    attributes = {
        "router_id": Attribute(
            "string",
            "The id of the router that translates the address, if it leads to a port.",
            live=True,
            follows=["port_id"],
        ),
        "tenant_id": Attribute("string", "The id of the owning project."),
        "floating_network_id": Attribute("string", "The id of its external network."),
        "fixed_ip_address": Attribute(
            "string", "The internal address to which it now leads.", live=True, follows=["port_id"]
        ),
        "floating_ip_address": Attribute("string", "The external address itself."),
        "port_id": Attribute("string", "The id of the port to which it now leads.", live=True),
    }
    renamed = {"floating_subnet": "subnet_id"}
    not_captured = frozenset({"floating_subnet", "floating_ip_address", *_LINK})
    """Only an administrator may ask for a certain address, so the template has it as an output."""

    def check(self, properties: Properties) -> Iterable[Objection]:
        if properties["fixed_ip_address"] is not None and properties["port_id"] is None:
            yield Objection("'fixed_ip_address' needs 'port_id'", ("fixed_ip_address",))

    def implicit_edges(self, me: Sibling, siblings: Siblings) -> Iterable[Sibling]:
        yield from siblings.where(
            "OS::Neutron::RouterGateway", "network", me.properties.get("floating_network")
        )
        if me.properties.get("port_id"):
            yield from floating_links.routes_to(me.properties["port_id"], siblings)
            for router in siblings.of_kind("OS::Neutron::Router"):
                gateway = router.properties.get("external_gateway_info")
                if isinstance(gateway, dict) and gateway.get("network") == me.properties.get(
                    "floating_network"
                ):
                    yield router

    def effect(self, key: str, before: Properties, after: Properties) -> Effect:
        if key in ("dns_name", "dns_domain"):
            # Heat ignores this change, and a replacement would lose the address.
            return Effect.REFUSE if before.get(key) or after.get(key) else Effect.NONE
        return super().effect(key, before, after)

    def refusal(self, key: str, before: Properties, after: Properties) -> str:
        return f"Neutron cannot change the {key} of a floating IP"

    def delete_first(self, old: State, properties: Properties) -> bool:
        return may_equal(old.observed.get("floating_ip_address"), properties.get("floating_ip_address"))

    def in_use(self, state: State) -> bool:
        return state.observed.get("port_id") not in (None, state.properties.get("port_id"))

    def links(self, state: State) -> Iterable[Link]:
        return self._links(state, state.properties)

    def _links(self, state: State, properties: Properties) -> list[Link]:
        port = self.body(state, properties).get("port_id")
        return [floating_links.link_of(state.physical_id, port)] if state.physical_id and port else []

    async def meaning(self, context: Context, error: CloudError, deleting: bool) -> Exception:
        meaning, port = await super().meaning(context, error, deleting), context.properties["port_id"]
        if isinstance(meaning, Blocked) and port:
            return await floating_links.naming_rivals(context.cloud, port, meaning)
        return meaning

    async def changes(self, context: Context, update: Update) -> dict[str, Json]:
        """Only its link can change."""
        return {}

    async def settle(self, context: Context, item: Json, update: Update | None) -> Json:
        holds.record(context)
        if update is None:
            return item
        body, wanted = self.body(context, context.properties), self._links(context, context.properties)
        if wanted:
            strays = holds.strays(context, update, partial(self._links, context))
            item = await floating_links.take(
                context, context.id, body["port_id"], body.get("fixed_ip_address"), strays
            )
        await floating_links.drop_others(context, wanted, updating=True)
        return item if wanted else await self.fetch(context)

    async def allocations(self, context: ReadContext) -> Sequence[Allocation]:
        port, address, network = (context.properties[key] for key in (*_LINK, "floating_network"))
        return await floating_links.allocations(context, port, address, network, context.physical_id)

    async def release(self, context: Context, successor: Properties) -> None:
        """A port's address takes only one floating IP from each network."""
        if not successor.get("port_id"):
            return
        item = await floating_links.show(context.cloud, context.id)
        if (
            item
            and (item["port_id"], item["floating_network_id"])
            == (successor["port_id"], successor["floating_network"])
            and may_equal(
                item["fixed_ip_address"], successor.get("fixed_ip_address") or item["fixed_ip_address"]
            )
        ):
            context.save(released_link=[item[field] for field in _LINK])
            await floating_links.unlink(context.cloud, context.id, item["port_id"])

    async def reclaim(self, context: Context) -> None:
        if released := context.data.get("released_link"):
            await floating_links.relink(context.cloud, context.id, *released)
            context.save(released_link=None)

    async def found(self, project: Project, item: Json, plain: Found) -> Found | None:
        wires, port = await wiring(project), item["port_id"]
        plain = replace(plain, outputs={"address": "floating_ip_address"}, goes_with=[port] if port else [])
        if not port or (
            wires.is_made_by_nova(port) and wires.floating_ips_by_port[port][0]["id"] == plain.id
        ):
            return plain  # The server names it.
        has_choice = (
            sum("." in each["ip_address"] for each in wires.ports.get(port, {}).get("fixed_ips", ())) > 1
        )
        properties = changed(
            plain, port_id=port, fixed_ip_address=item["fixed_ip_address"] if has_choice else None
        )
        return replace(plain, properties=properties, after=wires.routing(port))

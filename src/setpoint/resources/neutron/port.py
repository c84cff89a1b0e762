"""OS::Neutron::Port"""

import asyncio
from collections.abc import Iterable, Sequence

from setpoint.model.capabilities import ChangeRules, Handover, Naming
from setpoint.model.capture import Found, Project
from setpoint.model.cloud import CloudError, NoAnswer
from setpoint.model.imported import HeatResource, ImportedState
from setpoint.model.removals import Allocation, Cascaded, Usage
from setpoint.model.requirements import Extension
from setpoint.model.resource_type import Objection
from setpoint.model.schema import AllowedValues, Attribute, Custom, Property
from setpoint.model.steps import Blocked, Context, Failed, ReadContext, State, Update
from setpoint.model.values import Json, Properties, Value
from setpoint.resources import holds
from setpoint.resources.neutron import automatic_addresses, extensions, floating_links, handover, usages
from setpoint.resources.neutron.base import (
    ADMIN_STATE_UP,
    IP_ADDRESS,
    NAME,
    PORT_SECURITY,
    QOS_POLICY,
    TAGS,
    VALUE_SPECS,
    NeutronType,
    old_spelling,
)
from setpoint.resources.neutron.capturing import describe_port, wiring
from setpoint.resources.neutron.lookups import Lookup
from setpoint.resources.neutron.sfc import users_of_port
from setpoint.resources.neutron.taas.base import taps_of_port
from setpoint.resources.rest import RELATED
from setpoint.resources.rest_fields import canonical, maps_in, may_equal
from setpoint.resources.rest_requests import segment
from setpoint.resources.rest_tokens import without_token

_MAC_ADDRESS = Property("string", constraints=[Custom("mac_addr")])
_FIXED_IP = {
    "subnet_id": old_spelling("subnet", "neutron.subnet"),
    "subnet": Property("string", "The subnet that the address comes from.", refers_to="neutron.subnet"),
    "ip_address": Property(
        "string", "A particular address; otherwise Neutron picks a free one.", constraints=IP_ADDRESS
    ),
}
_ADDRESS_PAIR = {
    "mac_address": _MAC_ADDRESS.described("The MAC address that goes with it; otherwise the port's own."),
    "ip_address": Property(
        "string",
        "An address or CIDR that the port may send from.",
        required=True,
        constraints=[Custom("ip_or_cidr")],
    ),
}
_VNIC_TYPES = ["normal", "direct", "macvtap", "direct-physical", "baremetal", "virtio-forwarder", "smart-nic"]
_PROFILE = "binding:profile"
_SECURED, _EXPOSED = "port_security_enabled", "is exposed"
_FLOATING_IPS = Lookup("/floatingips", "floatingips", "port_id")


class Port(NeutronType, ChangeRules, Handover, Naming):
    """A point on a network, with its MAC and IP addresses, to which a server or router can attach."""

    name = "OS::Neutron::Port"
    properties = {
        "name": NAME,
        "network_id": old_spelling("network", "neutron.network"),
        "network": Property(
            "string", "The network that the port is on.", required=True, refers_to="neutron.network"
        ),
        "device_id": Property(
            "string", "The id of the server or router that uses the port.", default="", updatable=True
        ),
        "device_owner": Property(
            "string", "What kind of thing uses the port, such as `compute:nova`.", default="", updatable=True
        ),
        "fixed_ips": Property(
            "list",
            "The addresses to take; otherwise Neutron picks them.",
            updatable=True,
            items=Property("map", properties=_FIXED_IP),
        ),
        "security_groups": Property(
            "list",
            "The groups that filter its traffic; if left out, the project's default one.",
            updatable=True,
            items=Property("string", refers_to="neutron.security_group"),
            requires=Extension("security-group"),
        ),
        "replacement_policy": Property(
            "string",
            "`REPLACE_ALWAYS` makes a new port at every update.",
            default="AUTO",
            updatable=True,
            status="hidden",
            constraints=[AllowedValues(["REPLACE_ALWAYS", "AUTO"])],
        ),
        "dns_name": Property(
            "string",
            "The host name that Neutron's DNS gives its addresses.",
            updatable=True,
            constraints=[Custom("dns_name")],
            requires=extensions.DNS,
        ),
        "tags": TAGS,
        "value_specs": VALUE_SPECS,
        "admin_state_up": ADMIN_STATE_UP,
        "mac_address": _MAC_ADDRESS.described("A particular MAC address; otherwise Neutron picks one."),
        "allowed_address_pairs": Property(
            "list",
            "Further addresses that pass anti-spoofing, such as a virtual IP.",
            updatable=True,
            items=Property("map", properties=_ADDRESS_PAIR),
            requires=extensions.ADDRESS_PAIRS,
        ),
        "binding:vnic_type": Property(
            "string",
            "How the port is plugged in, such as `direct` for SR-IOV.",
            default="normal",
            updatable=True,
            constraints=[AllowedValues(_VNIC_TYPES)],
            requires=extensions.BINDING,
        ),
        "port_security_enabled": PORT_SECURITY,
        "qos_policy": QOS_POLICY,
        "propagate_uplink_status": Property(
            "boolean",
            "Whether an SR-IOV port's link goes down with the physical one.",
            updatable=True,
            requires=extensions.UPLINK_STATUS,
            update_requires=Extension("uplink-status-propagation-updatable"),
        ),
        "no_fixed_ips": Property(
            "boolean", "Whether the port is to have no IP address at all.", default=False, updatable=True
        ),
    }
    attributes = {
        "admin_state_up": Attribute("string", "Whether it is switched on."),
        "device_id": Attribute("string", "The id of the server or router that uses it now.", live=True),
        "device_owner": Attribute("string", "What kind of thing uses it now.", live=True),
        "fixed_ips": Attribute(
            "list", "Its addresses, each a map of `ip_address` and `subnet_id`.", follows=["no_fixed_ips"]
        ),
        "mac_address": Attribute("string", "The MAC address that it has."),
        "name": Attribute("string", "Its name in Neutron."),
        "network_id": Attribute("string", "The id of its network."),
        "security_groups": Attribute(
            "list", "The ids of the groups that filter its traffic.", follows=["port_security_enabled"]
        ),
        "status": Attribute(
            "string", "Its present status, such as `ACTIVE` or `DOWN`.", live=True, follows=["admin_state_up"]
        ),
        "tenant_id": Attribute("string", "The id of the owning project."),
        "allowed_address_pairs": Attribute("list", "The further addresses that pass anti-spoofing."),
        "subnets": Attribute(
            "list",
            "Neutron's whole record of the subnet of each of its addresses.",
            live=True,
            follows=["fixed_ips", "no_fixed_ips"],
        ),
        "port_security_enabled": Attribute(
            "boolean", "Whether security groups and anti-spoofing rules apply."
        ),
        "qos_policy_id": Attribute("string", "The id of its own QoS policy, if any.", follows=["qos_policy"]),
        "dns_assignment": Attribute(
            "map",
            "The host name and full DNS name of each of its addresses.",
            follows=["dns_name", "fixed_ips", "no_fixed_ips"],
        ),
        "network": Attribute("map", "Neutron's whole record of its network.", live=True),
        "propagate_uplink_status": Attribute("boolean", "Whether its link follows the physical one."),
    }
    provides = "neutron.port"
    path, envelope, quota = "/ports", "port", "network.port"
    carries_traffic = True
    not_fields = frozenset({"no_fixed_ips", "replacement_policy"})
    blanks = {
        "allowed_address_pairs": [],
        "description": "",
        "dns_name": "",
        "propagate_uplink_status": True,
        "qos_policy_id": None,
    }
    shared_lists = frozenset({"allowed_address_pairs"})
    not_captured = frozenset({"mac_address", "port_security_enabled", "propagate_uplink_status"})

    def check(self, properties: Properties) -> Iterable[Objection]:
        if properties["fixed_ips"] and properties["no_fixed_ips"] is True:
            yield Objection("'fixed_ips' cannot be given with 'no_fixed_ips'", ("no_fixed_ips",))

    def always_replaced(self, properties: Properties) -> str | None:
        always = properties.get("replacement_policy") == "REPLACE_ALWAYS"
        return "its replacement_policy is REPLACE_ALWAYS" if always else None

    def delete_first(self, old: State, properties: Properties) -> bool:
        """A MAC address is unique on its network, and only an administrator could make a port give it up."""
        return may_equal(old.observed.get("mac_address"), properties.get("mac_address")) and may_equal(
            old.properties.get("network"), properties.get("network")
        )

    def cuts_traffic(self, key: str, old: State, value: Value) -> bool:
        if key == "fixed_ips":
            # Without the property the port keeps what it has, and one more address takes nothing away.
            before = old.properties.get(key) or old.observed.get(key) or []
            kept = isinstance(value, list) and all(entry in value for entry in before)
            return bool(value) and not kept
        if key == "no_fixed_ips":
            return value is not False
        if key in ("device_id", "binding:vnic_type"):
            return bool(old.observed.get("device_id"))
        return super().cuts_traffic(key, old, value)

    def in_use(self, state: State) -> bool:
        return state.observed.get("device_id") not in (None, "", state.properties.get("device_id"))

    def body(self, state: State, properties: Properties) -> dict[str, Json]:
        body = super().body(state, properties)
        # To Heat an empty list means "any address", and to Neutron "none".
        if not body.get("fixed_ips"):
            body.pop("fixed_ips", None)
        if properties.get("no_fixed_ips"):
            body["fixed_ips"] = []
        if body.get("security_groups"):
            body["security_groups"] = list(dict.fromkeys(body["security_groups"]))
        return body

    def agrees(self, key: str, live: Json, wanted: Json) -> bool:
        if key == "fixed_ips":
            live = automatic_addresses.chosen(live, wanted)
        return super().agrees(key, live, wanted)

    def live_properties(self, state: State) -> Properties:
        """A port that is silent on port security is meant to have it, if its network does."""
        exposed = state.observed.get(RELATED, {}).get(_EXPOSED)
        return {**super().live_properties(state), **({_SECURED: False} if exposed else {})}

    async def changes(self, context: Context, update: Update) -> dict[str, Json]:
        changes = await super().changes(context, update)
        wanted = self.body(context, context.properties)
        earlier = self.earlier_bodies(context, update)
        dropped = {field for body in earlier for field in body if field not in wanted}

        # What is no longer set becomes what a new port would get.
        if "port_security_enabled" in dropped:
            network = await _show(context, "network", wanted["network_id"])
            changes["port_security_enabled"] = network.get("port_security_enabled", True)
        if "security_groups" not in wanted and (
            "security_groups" in dropped or "port_security_enabled" in changes
        ):
            changes["security_groups"] = await self._default_groups(context, changes)
        if "fixed_ips" in dropped and any(body.get("fixed_ips") == [] for body in earlier):
            changes["fixed_ips"] = await _any_addresses(context, wanted["network_id"])

        if isinstance(changes.get(_PROFILE), dict):
            # Nova keeps entries of its own there.
            ours = {key for body in earlier for key in body.get(_PROFILE) or {}}
            live = (await self.fetch(context)).get(_PROFILE) or {}
            profile = {**{key: value for key, value in live.items() if key not in ours}, **changes[_PROFILE]}
            changes[_PROFILE] = {key: value for key, value in profile.items() if value is not None}
        return changes

    async def put(self, context: Context, body: Json) -> Json:
        """Unlink floating IPs before a change of address. `settle` links them again."""
        if not (context.made and body.get("fixed_ips")):
            return await super().put(context, body)
        await handover.unlink_floating_ips(context, body["fixed_ips"])
        try:
            return await super().put(context, body)
        except NoAnswer:
            raise
        except (CloudError, Failed):
            await handover.relink_floating_ips(context, await self.fetch(context))
            raise

    async def settle(self, context: Context, item: Json, update: Update | None) -> Json:
        """Neutron does not refuse a port whose subnet is still to come: it leaves it without an address."""
        wants_any = not context.made and "fixed_ips" not in self.body(context, context.properties)
        while wants_any and not item["fixed_ips"] and item.get("ip_allocation") != "deferred":
            if addresses := await _any_addresses(context, item["network_id"]):
                item = await self.put(context, {"fixed_ips": addresses})
                break
            wants_any = await context.other_work("a subnet on its network")
        await handover.relink_floating_ips(context, item)
        return await super().settle(context, item, update)

    async def _default_groups(self, context: Context, changes: dict[str, Json]) -> list[str]:
        secured = changes.get("port_security_enabled")
        if secured is None:
            secured = (await self.fetch(context)).get("port_security_enabled", True)
        return [await context.cloud.resolve("neutron.security_group", "default")] if secured else []

    async def related(self, context: ReadContext, item: Json, wanted: frozenset[str]) -> dict[str, Json]:
        related: dict[str, Json] = {}
        if (
            not wanted
            and item.get(_SECURED) is False
            and _SECURED not in self.body(context, context.properties)
        ):
            related[_EXPOSED] = bool((await _show(context, "network", item["network_id"])).get(_SECURED))
        if "network" in wanted:
            related["network"] = await _show(context, "network", item["network_id"])
        if "subnets" in wanted:
            related["subnets"] = [await _show(context, "subnet", ip["subnet_id"]) for ip in item["fixed_ips"]]
        return related

    async def allocations(self, context: ReadContext) -> Sequence[Allocation]:
        network, held = context.properties["network"], handover.addresses(context.observed.get("fixed_ips"))
        return [
            each
            for entry in maps_in(context.properties["fixed_ips"])
            if canonical(entry.get("ip_address")) not in held
            for each in await handover.allocations(
                context, network, entry.get("subnet"), entry.get("ip_address")
            )
        ]

    async def release(self, context: Context, successor: Properties) -> None:
        await handover.release_addresses(context, self.body(context, successor))

    async def inherit(self, context: ReadContext, heat: HeatResource) -> ImportedState:
        return handover.released_by_heat(heat.records)

    async def reclaim(self, context: Context) -> None:
        await handover.reclaim_addresses(context)

    async def cascade(self, context: ReadContext) -> Sequence[Cascaded]:
        leading, taps = await asyncio.gather(
            _FLOATING_IPS.find(context.cloud, context.id), taps_of_port(context.cloud, context.id)
        )
        links = (floating_links.link_of(each["id"], context.id) for each in leading)
        return [*(holds.cascaded(context, "association", link) for link in links), *taps]

    async def delete(self, context: Context) -> None:
        """A recent Neutron lets no member delete a port that a server has, so the stack's own gives it up."""
        try:
            await super().delete(context)
        except CloudError as error:
            port = await self.fetch_or_none(context) if error.status == 403 else None
            if not port or not port["device_owner"].startswith("compute:"):
                raise
            if not context.links.is_managed(port["device_id"]):
                raise Blocked(f"Port {context.id} is attached to server {port['device_id']}") from None
            from setpoint.resources.nova.server import interfaces  # A server's modules import Neutron's.

            await interfaces.detach(context, port["device_id"], port)
            await super().delete(context)

    async def usages(self, context: ReadContext) -> Sequence[Usage]:
        """A server can do without it, but a router's interface, a trunk or a service chain cannot."""
        port = await self.fetch_or_none(context)
        if port is None:
            return []
        if port["device_owner"] in usages.INTERFACE_OWNERS:
            return [Usage(f"an interface of router {port['device_id']}", tuple(usages.interface_ids(port)))]
        trunk = (port.get("trunk_details") or {}).get("trunk_id") or await _trunk_over(context)
        found = [Usage(f"trunk {trunk}", (trunk,))] if trunk else []
        if port["device_owner"].startswith("compute:"):
            found.append(Usage(f"server {port['device_id']}", (port["device_id"],), lets_go=True))
        return found + await users_of_port(context.cloud, context.id)

    async def holders(self, context: Context) -> Sequence[str]:
        port = await self.fetch(context)
        trunk = (port.get("trunk_details") or {}).get("trunk_id")
        if trunk:
            return [f"trunk {trunk}"]
        return [f"{port['device_owner']} {port['device_id']}"] if port["device_id"] else []

    async def found(self, project: Project, item: Json, plain: Found) -> Found | None:
        return describe_port(await wiring(project), item, plain)


async def _trunk_over(context: ReadContext) -> str | None:
    """The trunk of which it is a sub-port. Not every back end notes that on the port."""
    if not await context.cloud.has_extension("trunk"):
        return None
    trunks = await context.cloud.network.listing("/trunks", "trunks", {"fields": ["id", "sub_ports"]})
    over = (each for each in trunks if any(sub["port_id"] == context.id for sub in each["sub_ports"]))
    return next((str(each["id"]) for each in over), None)


async def _show(context: ReadContext, noun: str, object_id: str) -> Json:
    answer = await context.cloud.network.get(f"/{noun}s/{segment(object_id)}")
    return without_token(answer[noun], context.token)


async def _any_addresses(context: Context, network_id: str) -> list[Json]:
    """One address of each IP version."""
    subnets = await context.cloud.network.listing("/subnets", "subnets", {"network_id": network_id})
    # Subnets with service types are kept for routers and the like.
    first = {subnet["ip_version"]: subnet for subnet in reversed(subnets) if not subnet.get("service_types")}
    return [{"subnet_id": subnet["id"]} for subnet in first.values()]

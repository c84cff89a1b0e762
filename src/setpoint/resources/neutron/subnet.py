"""OS::Neutron::Subnet"""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from ipaddress import ip_address, ip_network

from setpoint.model.capabilities import ImplicitDependencies, Naming
from setpoint.model.capture import Found, Project
from setpoint.model.removals import Usage
from setpoint.model.requirements import Extension
from setpoint.model.resource_type import Objection
from setpoint.model.schema import AllowedValues, Attribute, Property, Range
from setpoint.model.steps import Context, Failed, ReadContext, State, Update
from setpoint.model.values import Json, Properties, Value, is_known
from setpoint.resources.neutron import usages, users
from setpoint.resources.neutron.base import (
    CIDR,
    IP_ADDRESS,
    NAME,
    ROUTE,
    TAGS,
    VALUE_SPECS,
    NeutronType,
    old_spelling,
)
from setpoint.resources.neutron.capturing import wiring
from setpoint.resources.rest_capturing import changed
from setpoint.resources.rest_fields import canonical, may_equal, satisfies

_ADDRESS = Property("string", required=True, constraints=IP_ADDRESS)
_IPV6_MODE = Property("string", constraints=[AllowedValues(["dhcpv6-stateful", "dhcpv6-stateless", "slaac"])])
_NO_GATEWAY = ("", "~")


class Subnet(NeutronType, ImplicitDependencies, Naming):
    """A range of addresses on a network."""

    name = "OS::Neutron::Subnet"
    properties = {
        "network_id": old_spelling("network", "neutron.network"),
        "network": Property(
            "string", "The network that the subnet is on.", required=True, refers_to="neutron.network"
        ),
        "subnetpool": Property(
            "string",
            "A pool to take the range from.",
            refers_to="neutron.subnetpool",
            requires=Extension("subnet_allocation"),
        ),
        "prefixlen": Property(
            "integer", "The prefix length of the range to take from `subnetpool`.", constraints=[Range(min=0)]
        ),
        "cidr": Property("string", "The range of addresses, such as `10.0.0.0/24`.", constraints=CIDR),
        "value_specs": VALUE_SPECS,
        "name": NAME,
        "ip_version": Property(
            "integer",
            "Whether the addresses are IPv4 or IPv6.",
            default=4,
            constraints=[AllowedValues([4, 6])],
        ),
        "dns_nameservers": Property(
            "list", "The resolvers that guests are told to use.", default=[], updatable=True
        ),
        "gateway_ip": Property(
            "string",
            'The default route\'s address; Neutron picks one if left out, and "" means none.',
            updatable=True,
        ),
        "enable_dhcp": Property(
            "boolean", "Whether Neutron hands out the addresses by DHCP.", default=True, updatable=True
        ),
        "allocation_pools": Property(
            "list",
            "The stretches of the range from which Neutron picks addresses.",
            updatable=True,
            items=Property(
                "map",
                properties={
                    "start": _ADDRESS.described("The first address of the stretch."),
                    "end": _ADDRESS.described("The last address of the stretch."),
                },
            ),
        ),
        "tenant_id": Property("string", "The id of the project to make it for, as an administrator."),
        "host_routes": Property("list", "Routes that guests are given by DHCP.", updatable=True, items=ROUTE),
        "ipv6_ra_mode": _IPV6_MODE.described("What Neutron's routers advertise to IPv6 guests."),
        "ipv6_address_mode": _IPV6_MODE.described("How guests come by their IPv6 addresses."),
        "segment": Property(
            "string",
            "The segment of a routed network to which the subnet is confined.",
            updatable=True,
            refers_to="neutron.segment",
            requires=Extension("segment"),
            update_requires=Extension("subnet-segmentid-writable"),
        ),
        "tags": TAGS,
    }
    attributes = {
        "name": Attribute("string", "Its name in Neutron."),
        "network_id": Attribute("string", "The id of its network."),
        "tenant_id": Attribute("string", "The id of the owning project."),
        "allocation_pools": Attribute(
            "list",
            "The `start` and `end` of each stretch that addresses are picked from.",
            follows=["gateway_ip"],
        ),
        "gateway_ip": Attribute("string", "The address of its default route, if any."),
        "host_routes": Attribute("list", "The routes that guests are given."),
        "ip_version": Attribute("string", "4 or 6."),
        "cidr": Attribute("string", "Its range of addresses, also when that came from a pool."),
        "dns_nameservers": Attribute("list", "The resolvers that guests are told to use."),
        "enable_dhcp": Attribute("string", "Whether it has DHCP."),
    }
    provides, completes = "neutron.subnet", "network"
    path, envelope, quota = "/subnets", "subnet", "network.subnet"
    carries_traffic = True
    blanks = {"description": "", "dns_nameservers": [], "host_routes": []}
    shared_lists = frozenset({"host_routes"})

    def check(self, properties: Properties) -> Iterable[Objection]:
        pool, cidr, gateway = properties["subnetpool"], properties["cidr"], properties["gateway_ip"]
        if pool is None and not cidr:
            yield Objection("Either 'cidr' or 'subnetpool' is needed")
        if cidr and pool is not None:
            yield Objection("'cidr' and 'subnetpool' cannot both be set", ("subnetpool",))
        if cidr and properties["prefixlen"]:
            yield Objection("'prefixlen' goes with 'subnetpool', not with 'cidr'", ("prefixlen",))
        modes = {key: properties[key] for key in ("ipv6_ra_mode", "ipv6_address_mode") if properties[key]}
        if properties["ip_version"] == 4:
            yield from (Objection(f"'{key}' needs 'ip_version: 6'", (key,)) for key in modes)
        elif is_known(modes) and len(set(modes.values())) > 1:
            yield Objection("'ipv6_ra_mode' and 'ipv6_address_mode' must be the same", ("ipv6_ra_mode",))
        if isinstance(gateway, str) and gateway not in (*_NO_GATEWAY, "auto"):
            try:
                ip_address(gateway)
            except ValueError:
                yield Objection("'gateway_ip' must be an address, 'auto', or empty for none", ("gateway_ip",))

    def delete_first(self, old: State, properties: Properties) -> bool:
        """The subnets of one network cannot overlap."""
        before, after = old.observed.get("cidr") or old.properties.get("cidr"), properties.get("cidr")
        same_network = may_equal(old.properties.get("network"), properties.get("network"))
        return same_network and may_overlap(before, after)

    def cuts_traffic(self, key: str, old: State, value: Value) -> bool:
        """Guests keep the old gateway, and lose their addresses when their leases run out."""
        if key == "gateway_ip":
            live = old.observed.get(key)
            kept = _default_gateway(old.observed["cidr"]) if live and value == "auto" else value
            return bool(live) and not (is_known(kept) and canonical(kept) == canonical(live))
        return key == "enable_dhcp" and value is not True

    def body(self, state: State, properties: Properties) -> dict[str, Json]:
        body = super().body(state, properties)
        if body.get("gateway_ip") in _NO_GATEWAY:
            body["gateway_ip"] = None
        elif body.get("gateway_ip") == "auto":
            del body["gateway_ip"]
        return body

    def agrees(self, key: str, live: Json, wanted: Json) -> bool:
        if key == "dns_nameservers":
            return [*map(canonical, live)] == [*map(canonical, wanted)]
        return super().agrees(key, live, wanted)

    def live_properties(self, state: State) -> Properties:
        drifted = dict(super().live_properties(state))
        if drifted.get("gateway_ip", "") is None:
            drifted["gateway_ip"] = ""
        return drifted

    async def changes(self, context: Context, update: Update) -> dict[str, Json]:
        changes = await super().changes(context, update)
        if "segment" in update.keys and update.before.get("segment"):
            raise Failed("A subnet that is on a segment cannot be moved off it")
        wanted = self.body(context, context.properties)
        earlier = self.earlier_bodies(context, update)

        def differs(field: str) -> bool:
            return any(body.get(field, "unset") != wanted.get(field, "unset") for body in earlier)

        # As in Heat, a subnet whose gateway or pools leave the template has none. Otherwise what is not set
        # becomes what a new subnet would get, which Neutron works out only once.
        removed = {key for key in update.keys if context.properties[key] is None and update.before.get(key)}
        if differs("gateway_ip") or differs("allocation_pools"):
            live = await self.fetch(context)
            gateway = live["gateway_ip"]
            if differs("gateway_ip"):
                unset = None if "gateway_ip" in removed else _default_gateway(live["cidr"])
                gateway = changes["gateway_ip"] = wanted.get("gateway_ip", unset)
            if "allocation_pools" in removed:
                changes["allocation_pools"] = []
            elif "allocation_pools" not in wanted and (
                differs("allocation_pools") or (gateway and live["allocation_pools"])
            ):
                changes["allocation_pools"] = _default_pools(live["cidr"], gateway)
        return changes

    async def holders(self, context: Context) -> Sequence[str]:
        return [usage.description for usage in await self.usages(context)]

    async def usages(self, context: ReadContext) -> Sequence[Usage]:
        ports = await usages.lasting_ports(context.cloud, fixed_ips=f"subnet_id={context.id}")
        if ports and is_automatic(await self.fetch_or_none(context) or {}):
            ports = [port for port in ports if port["device_owner"] in usages.INTERFACE_OWNERS]
        return usages.of_ports(ports, context.id)

    async def users(self, context: ReadContext) -> Sequence[Usage]:
        return await users.of_subnet(context, is_automatic=is_automatic(context.observed))

    async def found(self, project: Project, item: Json, plain: Found) -> Found | None:
        if (await wiring(project)).networks.get(item["network_id"], {}).get("router:external"):
            return None
        cidr, gateway, pools = item["cidr"], item["gateway_ip"], item["allocation_pools"]
        is_usual, from_pool = ip_network(cidr).num_addresses > 2, item.get("subnetpool_id")
        properties = changed(
            plain,
            cidr=None if from_pool else cidr,
            prefixlen=ip_network(cidr).prefixlen if from_pool else None,
            gateway_ip=None if is_usual and gateway == _default_gateway(cidr) else gateway or "",
            allocation_pools=None if is_usual and satisfies(pools, _default_pools(cidr, gateway)) else pools,
        )
        return replace(plain, properties=properties, goes_with=[item["network_id"]])


def is_automatic(subnet: Json) -> bool:
    """Whether Neutron gives ports their addresses in it, and takes them back, without being asked."""
    modes = {subnet.get("ipv6_ra_mode"), subnet.get("ipv6_address_mode")}
    return bool(modes & {"slaac", "dhcpv6-stateless"})


def may_overlap(cidr: str | None, planned: Value) -> bool:
    if not cidr or not planned:
        return False
    with suppress(ValueError):
        return not is_known(planned) or ip_network(cidr, strict=False).overlaps(
            ip_network(planned, strict=False)
        )
    return False


def _default_gateway(cidr: str) -> str:
    network = ip_network(cidr)
    return str(network[1 if network.version == 4 else 0])


def _default_pools(cidr: str, gateway: str | None) -> list[Json]:
    """Every usable address but the gateway."""
    network = ip_network(cidr)
    first, last = network[1], network[-2 if network.version == 4 else -1]
    ranges = [(first, last)]
    if gateway and (address := ip_address(gateway)) in network and int(first) <= int(address) <= int(last):
        ranges = [(first, address - 1), (address + 1, last)]
    return [{"start": str(start), "end": str(end)} for start, end in ranges if int(start) <= int(end)]

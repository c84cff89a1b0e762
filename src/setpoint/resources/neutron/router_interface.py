"""OS::Neutron::RouterInterface"""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from ipaddress import ip_address, ip_network
from typing import NamedTuple

from setpoint.model.capabilities import (
    Capturable,
    Cascading,
    Discoverable,
    Forecast,
    Handover,
    Linking,
    Prefetching,
)
from setpoint.model.capture import Found, Project
from setpoint.model.cloud import Cloud, NotFound
from setpoint.model.plans import Action, Disruption
from setpoint.model.prefetch import Prefetched
from setpoint.model.removals import Cascaded, Link, Usage
from setpoint.model.resource_type import Objection, ResourceType
from setpoint.model.schema import Property
from setpoint.model.steps import Context, Failed, ReadContext, State
from setpoint.model.values import Json, Properties
from setpoint.resources import holds, prefetch
from setpoint.resources.neutron.base import old_spelling, require_sight
from setpoint.resources.neutron.capturing import wiring
from setpoint.resources.neutron.refusals import interpreted
from setpoint.resources.neutron.usages import INTERFACE_OWNERS
from setpoint.resources.rest_fields import may_equal
from setpoint.resources.rest_requests import segment
from setpoint.resources.rest_tokens import without_token

_FEW, _IDS_IN_A_URL = 20, 50


class Interface(NamedTuple):
    router: str
    field: str
    """`subnet_id` or `port_id`."""
    target: str

    @classmethod
    def parse(cls, text: str) -> "Interface":
        match = re.fullmatch(r"([^:]+):(?:(subnet_id|port_id)=)?([^:=]+)", text)
        if match is None:
            raise Failed(
                f"The id of an interface is ROUTER:subnet_id=SUBNET or ROUTER:port_id=PORT, not '{text}'"
            )
        return cls(match[1], match[2] or "subnet_id", match[3])

    def __str__(self) -> str:
        return f"{self.router}:{self.field}={self.target}"

    @property
    def link(self) -> Link:
        return "router_interface", self.router, self.target

    @property
    def query(self) -> dict[str, str]:
        end = {"id": self.target} if self.field == "port_id" else {"fixed_ips": f"subnet_id={self.target}"}
        return {"device_id": self.router, **end}

    async def port(self, cloud: Cloud) -> Json:
        """The router's port, or None if the two ends are not joined."""
        return self.among(await cloud.network.listing("/ports", "ports", self.query))

    def among(self, ports: Iterable[Json]) -> Json:
        for port in ports:
            ends = [port["id"]] if self.field == "port_id" else [ip["subnet_id"] for ip in port["fixed_ips"]]
            if (
                port["device_id"] == self.router
                and port["device_owner"] in INTERFACE_OWNERS
                and self.target in ends
            ):
                return port
        return None

    async def add(self, cloud: Cloud) -> Json:
        async with interpreted():
            return await self._act(cloud, "add")

    async def remove(self, cloud: Cloud) -> None:
        async with interpreted(partial(self._holders, cloud)):
            with suppress(NotFound):
                await self._act(cloud, "remove")

    async def _act(self, cloud: Cloud, verb: str) -> Json:
        path = f"/routers/{segment(self.router)}/{verb}_router_interface"
        # A network's IPv6 subnets share one port, whose addresses Neutron reads and then writes unguarded.
        async with cloud.lock(f"interfaces of {self.router}"):
            return await cloud.network.put(path, {self.field: self.target}, repeatable=verb == "remove")

    async def _subnets(self, cloud: Cloud) -> list[str]:
        if self.field != "port_id":
            return [self.target]
        ports = await cloud.network.listing("/ports", "ports", {"id": self.target})
        return [ip["subnet_id"] for port in ports for ip in port["fixed_ips"]]

    async def ranges(self, cloud: Cloud) -> list[str]:
        """The CIDRs that it joins to the router."""
        query = {"id": await self._subnets(cloud)}
        return [subnet["cidr"] for subnet in await cloud.network.listing("/subnets", "subnets", query)]

    async def _floating_ips(self, cloud: Cloud) -> list[Json]:
        """The router's or, since it may serve the whole project, only those that lead to its subnets."""
        listing = partial(cloud.network.listing, "/floatingips", "floatingips")
        if len(found := await listing({"router_id": self.router}, most=_FEW)) < _FEW:
            return found
        ports: set[str] = set()
        for subnet in await self._subnets(cloud):
            query = {"fixed_ips": f"subnet_id={subnet}", "fields": "id"}
            ports |= {port["id"] for port in await cloud.network.listing("/ports", "ports", query)}
        ids, found = sorted(ports), []
        for start in range(0, len(ids), _IDS_IN_A_URL):
            found += await listing({"router_id": self.router, "port_id": ids[start : start + _IDS_IN_A_URL]})
        return found

    async def usages(self, cloud: Cloud) -> list[Usage]:
        """The floating IPs, routes and VPN services that lead through it."""
        ranges = [ip_network(cidr) for cidr in await self.ranges(cloud)]

        def is_behind(address: str | None) -> bool:
            return bool(address) and any(ip_address(str(address)) in cidr for cidr in ranges)

        found = []
        for item in await self._floating_ips(cloud):
            if is_behind(item["fixed_ip_address"]):
                # The address itself is never offered: deleting its port frees it as well.
                server = (item.get("port_details") or {}).get("device_id")
                ids = (f"{item['id']}:{item['port_id']}", item["port_id"], *([server] if server else []))
                found.append(Usage(f"floating IP {item['floating_ip_address']} ({item['id']})", ids))
        answer = await cloud.network.get_or_none(f"/routers/{segment(self.router)}")
        for route in (answer and answer["router"].get("routes")) or ():
            if is_behind(hop := route["nexthop"]):
                goal = route["destination"]
                found.append(Usage(f"the route to {goal} via {hop}", (f"{self.router}:{goal}:{hop}",)))
        return [*found, *await self._vpn_services(cloud)]

    async def _vpn_services(self, cloud: Cloud) -> list[Usage]:
        if not await cloud.has_extension("vpnaas"):
            return []
        services = await cloud.network.listing("/vpn/vpnservices", "vpnservices", {"router_id": self.router})
        subnets = await self._subnets(cloud) if services else []
        return [
            Usage(f"VPN service {each['id']}", (each["id"],))
            for each in services
            if each["subnet_id"] in subnets
        ]

    async def _holders(self, cloud: Cloud) -> list[str]:
        return [usage.description for usage in await self.usages(cloud)]


class RouterInterface(
    ResourceType, Capturable, Discoverable, Cascading, Forecast, Handover, Linking, Prefetching
):
    """Joins a subnet or a port to a router. Its id is `ROUTER:subnet_id=SUBNET` or `ROUTER:port_id=PORT`."""

    name = "OS::Neutron::RouterInterface"
    service, extension = "network", "router"
    properties = {
        "router": Property(
            "string", "The router that gets the interface.", required=True, refers_to="neutron.router"
        ),
        "router_id": old_spelling("router", "neutron.router"),
        "subnet_id": old_spelling("subnet", "neutron.subnet"),
        "subnet": Property(
            "string",
            "A subnet whose gateway address the router takes; give this or `port`.",
            refers_to="neutron.subnet",
        ),
        "port_id": old_spelling("port", "neutron.port"),
        "port": Property(
            "string",
            "An existing port for the router to use; give this or `subnet`.",
            refers_to="neutron.port",
        ),
    }

    def wanted(self, properties: Properties) -> Interface:
        key = "subnet" if properties.get("subnet") else "port"
        return Interface(properties["router"], f"{key}_id", properties[key])

    def check(self, properties: Properties) -> Iterable[Objection]:
        if properties["subnet"] is None and properties["port"] is None:
            yield Objection("Either 'subnet' or 'port' is needed")
        if properties["subnet"] is not None and properties["port"] is not None:
            yield Objection("'subnet' and 'port' cannot both be set", ("port",))

    def delete_first(self, old: State, properties: Properties) -> bool:
        """Only one interface can hold a subnet's gateway address, or a port.

        One that was made from a port cannot `release` its range on the router, since the port would be lost.
        """
        keys = ("port", "router") if old.properties.get("port") else ("subnet",)
        return any(may_equal(old.properties.get(key), properties.get(key)) for key in keys)

    def disruption(self, action: Action, old: State, changed: Properties) -> Disruption | None:
        return "network" if action in (Action.REPLACE, Action.DELETE) else None

    def links(self, state: State) -> Iterable[Link]:
        made = state.made and state.physical_id
        return [(Interface.parse(made) if made else self.wanted(state.properties)).link]

    async def cascade(self, context: ReadContext) -> Sequence[Cascaded]:
        """Neutron deletes the port that an interface was made from, and so the other interfaces on it."""
        link = Interface.parse(context.id)
        port = await link.port(context.cloud) if link.field == "port_id" else None
        if port is None or any(each.stays for each in context.links.holders(link.link)):
            return []
        later = [entry["subnet_id"] for entry in port["fixed_ips"] if ":" in entry["ip_address"]]
        shared = [Interface(link.router, "subnet_id", subnet) for subnet in later] if len(later) > 1 else []
        return [
            Cascaded("port", port["id"], own=False),
            *(Cascaded("router interface", str(each)) for each in shared),
        ]

    async def usages(self, context: ReadContext) -> Sequence[Usage]:
        return await Interface.parse(context.id).usages(context.cloud)

    def carries_token(self, state: State) -> bool:
        return False

    async def prepare(self, context: Context) -> None:
        holds.record(context)

    async def create(self, context: Context) -> str:
        interface = self.wanted(context.properties)
        context.save(created=await _take(context, interface))
        return str(interface)

    async def find(self, context: ReadContext) -> Sequence[str]:
        interface = self.wanted(context.properties)
        return [str(interface)] if context.links.held() and await interface.port(context.cloud) else []

    async def finish(self, context: Context) -> Mapping[str, Json]:
        item = context.data.get("created") or await self.read(context, frozenset())
        context.save(created=None)
        if item is None:
            raise Failed("The interface has been removed from the router")
        return item

    async def prefetch(self, cloud: Cloud, contexts: Sequence[ReadContext]) -> Iterable[Prefetched]:
        interfaces = [Interface.parse(each.id) for each in contexts]
        ports = await prefetch.in_neutron(
            cloud, "/ports", "ports", "device_id", (each.router for each in interfaces)
        )
        joined = ((each, each.among(ports)) for each in interfaces)
        return [Prefetched("network", "/ports", [port], each.query) for each, port in joined if port]

    async def read(self, context: ReadContext, wanted: frozenset[str]) -> Mapping[str, Json] | None:
        port = await Interface.parse(context.id).port(context.cloud)
        if port is None:
            require_sight(context)
        return port and without_token(port, context.token)

    async def release(self, context: Context, successor: Properties) -> None:
        """A router cannot have two interfaces whose ranges overlap."""
        old, new = Interface.parse(context.id), self.wanted(successor)
        if old.router != new.router or old.field == "port_id":
            return
        ours, theirs = await old.ranges(context.cloud), await new.ranges(context.cloud)
        overlap = any(ip_network(one).overlaps(ip_network(other)) for one in ours for other in theirs)
        if overlap and await old.port(context.cloud):
            context.save(released=True)
            await self.delete(context)

    async def reclaim(self, context: Context) -> None:
        if context.data.get("released"):
            await _take(context, Interface.parse(context.id))
        context.save(released=None)

    async def delete(self, context: Context) -> None:
        if context.physical_id is not None:
            require_sight(context)
            interface = Interface.parse(context.id)
            await holds.drop(context, [interface.link], lambda _: interface.remove(context.cloud))

    async def identify(self, context: ReadContext) -> Sequence[str] | None:
        return [str(self.wanted(context.properties))]

    def is_captured(self) -> bool:
        return self.name == RouterInterface.name

    async def describe(self, project: Project) -> Sequence[Found]:
        wires = await wiring(project)
        return [
            Found(
                str(Interface(port["device_id"], field, end)),
                "",
                {"router": port["device_id"], field.removesuffix("_id"): end},
                port.get("created_at") or "",
                goes_with=[end],
                part_of=[port["device_id"], end],
            )
            for port in wires.ports.values()
            for field, end in wires.interfaces(port)
        ]


async def _take(context: Context, interface: Interface) -> Json:
    """Neutron's answer, or None if the interface was there, held by a resource that shares it."""
    answers = []

    async def look() -> list[Link]:
        return [interface.link] if await interface.port(context.cloud) else []

    async def add(links: Sequence[Link]) -> None:
        answers.append(await interface.add(context.cloud))

    def refusal(link: Link) -> str:
        end = f"{interface.field.removesuffix('_id')} {interface.target}"
        return f"Router {interface.router} already has a port on {end}. To manage it, adopt {interface}"

    await holds.take(context, [interface.link], look, add, refusal)
    return next(iter(answers), None)

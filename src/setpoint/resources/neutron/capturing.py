"""A project's ports and floating IPs, as the several types that are described from them see them."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from weakref import WeakKeyDictionary

from setpoint.model.capture import AddressOf, Found, Name, OwnAddress, Project, Reference
from setpoint.model.values import Json, Value
from setpoint.resources.capturing import in_neutron, set_only
from setpoint.resources.neutron import automatic_addresses
from setpoint.resources.neutron.usages import INTERFACE_OWNERS
from setpoint.resources.nova import versions
from setpoint.resources.rest_capturing import changed

DEFAULT_GROUP = "default"
_CLOUDS_OWNERS = re.compile(r"network:|neutron:|manila:|octavia", re.I)
_CLOUDS_NAMES = re.compile(r"(octavia|ovn)-lb-")


@dataclass
class Wiring:
    """The project's objects, by id."""

    ports: dict[str, Json]
    networks: dict[str, Json]
    subnets: dict[str, Json]
    groups: dict[str, Json]
    floating_ips: dict[str, Json]
    servers: dict[str, Json]

    @cached_property
    def ports_by_device(self) -> dict[str, list[Json]]:
        return _grouped(sorted(self.ports.values(), key=_age), "device_id")

    @cached_property
    def floating_ips_by_port(self) -> dict[str, list[Json]]:
        return _grouped(sorted(self.floating_ips.values(), key=_age), "port_id")

    @cached_property
    def subnets_by_network(self) -> dict[str, list[Json]]:
        return _grouped(list(self.subnets.values()), "network_id")

    @cached_property
    def _interfaces_by_subnet(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = defaultdict(list)
        for port in self.ports.values():
            for subnet in (each["subnet_id"] for each in port["fixed_ips"]):
                found[subnet] += [
                    f"{port['device_id']}:{field}={end}" for field, end in self.interfaces(port)
                ]
        return found

    def interfaces(self, port: Json) -> list[tuple[str, str]]:
        """For a router's port, the field and the id by which each of its interfaces was added."""
        if port["device_owner"] not in INTERFACE_OWNERS:
            return []
        gateways = [self.subnets.get(each["subnet_id"], {}).get("gateway_ip") for each in port["fixed_ips"]]
        if port["name"] or any(
            each["subnet_id"] in self.subnets and each["ip_address"] != gateway
            for each, gateway in zip(port["fixed_ips"], gateways, strict=True)
        ):
            return [("port_id", port["id"])]
        return [("subnet_id", each["subnet_id"]) for each in port["fixed_ips"]]

    def routing(self, port_id: str) -> list[str]:
        """The ids of the router interfaces through which a floating IP reaches this port."""
        addresses = self.ports.get(port_id, {}).get("fixed_ips", ())
        return [
            each for address in addresses for each in self._interfaces_by_subnet.get(address["subnet_id"], ())
        ]

    def is_made_by_cloud(self, port: Json) -> bool:
        if port["device_owner"] in INTERFACE_OWNERS:
            return ("port_id", port["id"]) not in self.interfaces(port)
        return bool(_CLOUDS_OWNERS.match(port["device_owner"]) or _CLOUDS_NAMES.match(port["name"]))

    def is_made_by_nova(self, port_id: str | None) -> bool:
        """No API says so. Such a port has no name, and is younger than its server."""
        port = self.ports.get(port_id or "")
        server = port and self.servers.get(port["device_id"])
        if not (port and server) or port["name"] or port.get("trunk_details"):
            return False
        return (port.get("created_at") or "~")[:19] >= str(server["created"])[:19]

    def group(self, group_id: str) -> Value:
        is_default = self.groups.get(group_id, {}).get("name") == DEFAULT_GROUP
        return Name(DEFAULT_GROUP) if is_default else Reference("neutron.security_group", group_id, True)

    def groups_of(self, port: Json) -> list[Value] | None:
        """None if the port has those that it would be given anyway."""
        ids = sorted(port.get("security_groups") or (), key=lambda each: (_name(self.groups.get(each)), each))
        groups = [self.group(each) for each in ids]
        is_usual = groups == [Name(DEFAULT_GROUP)] or port.get("port_security_enabled") is False
        return None if is_usual or "security_groups" not in port else groups

    def settings_of(self, port: Json) -> dict[str, Value]:
        """What a port and a server's `port_extra_properties` have in common."""
        usual = self.networks.get(port["network_id"], {}).get("port_security_enabled", True)
        secured, pairs = port.get("port_security_enabled", usual), port.get("allowed_address_pairs") or ()
        return set_only(
            port_security_enabled=None if secured == usual else secured,
            allowed_address_pairs=[
                set_only(
                    ip_address=each["ip_address"],
                    mac_address=None
                    if each.get("mac_address") == port["mac_address"]
                    else each.get("mac_address"),
                )
                for each in sorted(pairs, key=lambda each: each["ip_address"])
            ],
            no_fixed_ips=(not port["fixed_ips"] and port.get("ip_allocation") != "deferred") or None,
        )


def addresses_of(port: Json) -> Iterator[OwnAddress]:
    """Without those that Neutron derives from the MAC address."""
    chosen = automatic_addresses.chosen(port["fixed_ips"])
    return (
        OwnAddress(each["ip_address"], each["subnet_id"])
        for each in sorted(chosen, key=lambda ip: ip["ip_address"])
    )


def describe_port(wires: Wiring, port: Json, plain: Found) -> Found | None:
    if wires.is_made_by_cloud(port) or wires.is_made_by_nova(port["id"]):
        return None
    is_routers, addresses = port["device_owner"] in INTERFACE_OWNERS, list(addresses_of(port))
    # Whatever attaches a port also names its device, and Nova gives it the server's host name.
    attached = is_routers or port["device_owner"].startswith(("compute:", "trunk:"))
    properties = changed(
        plain,
        fixed_ips=[
            {"subnet": each.subnet, "ip_address": each.address if is_routers else each} for each in addresses
        ]
        or None,
        security_groups=wires.groups_of(port),
        **wires.settings_of(port),
        **dict.fromkeys(("device_id", "device_owner", "dns_name") if attached else ()),
    )
    attributes = {
        AddressOf(each["ip_address"], place).key: ("fixed_ips", 0, "ip_address")
        for each in (port["fixed_ips"] if len(port["fixed_ips"]) == 1 else ())
        for place in (each["subnet_id"], port["id"], "")
    }
    # Heat gives such a name to a port that it makes for a server, and does not list it.
    is_servers = port["device_id"] and re.search(r"-port-\d+$", port["name"])
    return replace(
        plain,
        properties=properties,
        after=[each["subnet_id"] for each in port["fixed_ips"]],
        part_of=[port["device_id"]] if is_servers else [],
        attributes=attributes,
    )


_read: WeakKeyDictionary[Project, Wiring] = WeakKeyDictionary()


async def wiring(project: Project) -> Wiring:
    if project not in _read:
        cloud, listings = project.cloud, []
        for path, extension in (
            ("/ports", ""),
            ("/networks", ""),
            ("/subnets", ""),
            ("/security-groups", "security-group"),
            ("/floatingips", "router"),
        ):
            exists = project.offers("network") and (not extension or await cloud.has_extension(extension))
            listings.append(await in_neutron(project, path) if exists else [])
        has_servers = project.offers("compute")
        listings.append(
            await cloud.compute.listing("/servers/detail", "servers", version=versions.READ)
            if has_servers
            else []
        )
        _read.setdefault(project, Wiring(*({each["id"]: each for each in items} for items in listings)))
    return _read[project]


def _age(item: Json) -> tuple[str, str]:
    return item.get("created_at") or "", item["id"]


def _name(item: Json) -> str:
    return str(item["name"]) if item else ""


def _grouped(items: list[Json], field: str) -> dict[str, list[Json]]:
    groups = defaultdict(list)
    for item in items:
        groups[item[field]].append(item)
    return dict(groups)

"""What the entries of a server's `networks` mean, and which port serves which."""

import ipaddress
from collections.abc import Mapping, Sequence

from setpoint.model.values import Json, Properties
from setpoint.resources.neutron import automatic_addresses

ANY: Properties = {"allocate_network": "auto"}
"""The entry of a server that leaves the choice of network to the cloud."""


def entries(properties: Properties) -> list[Properties]:
    """One entry for each interface, without the keys that are not set."""
    declared = [{key: one[key] for key in one if one[key]} for one in properties["networks"] or [ANY]]
    return [entry for entry in declared if entry.get("allocate_network") != "none"]


def extras(entry: Properties) -> Properties:
    return entry.get("port_extra_properties") or {}


def needs_own_port(entry: Properties) -> bool:
    """Whether it asks for more than Nova can do when Nova makes the port."""
    return not entry.get("port") and bool(entry.get("subnet") or extras(entry))


def is_addressless(entry: Properties) -> bool:
    return bool(extras(entry).get("no_fixed_ips")) and not (entry.get("subnet") or entry.get("fixed_ip"))


def fits(entry: Properties, port: Json) -> bool:
    """Whether the port is where the entry says. Its other settings can be changed in place."""
    if entry.get("port"):
        return bool(port["id"] == entry["port"])
    held = automatic_addresses.chosen(port["fixed_ips"]) if is_addressless(entry) else port["fixed_ips"]
    if is_addressless(entry) != (not held):
        return False
    return (
        entry.get("network") in (None, port["network_id"])
        and entry.get("subnet") in (None, *(ip["subnet_id"] for ip in port["fixed_ips"]))
        and (not entry.get("fixed_ip") or _has_address(port, entry))
        and (not extras(entry).get("mac_address") or _has_mac(port, entry))
    )


def claims(entry: Properties, port: Json) -> bool:
    """Whether the entry asks for this port, or for an address that only one port can have."""
    if entry.get("port"):
        return bool(port["id"] == entry["port"])
    if entry.get("network") not in (None, port["network_id"]):
        return False
    return _has_address(port, entry) or _has_mac(port, entry)


def pair(
    wanted: Sequence[Properties], ports: Sequence[Json], served: Mapping[str, Properties]
) -> dict[int, Json]:
    """The port for each entry that has one, by the entry's index.

    `served` has the entry that a port was last given. A port keeps an unchanged entry. For the rest, the
    most particular entry chooses first, and takes the first port that fits.
    """
    free = {port["id"]: port for port in ports}
    paired: dict[int, Json] = {}
    for unchanged_only in (True, False):
        for index in sorted(range(len(wanted)), key=lambda index: _vagueness(wanted[index])):
            entry = wanted[index]
            for port in () if index in paired else free.values():
                earlier = served.get(port["id"])
                allowed = earlier == entry if unchanged_only else _may_follow(entry, earlier)
                if allowed and fits(entry, port):
                    paired[index] = free.pop(port["id"])
                    break
    return paired


def _may_follow(entry: Properties, earlier: Properties | None) -> bool:
    if earlier is None:
        return True
    # A tag is set only by attaching. A port that was given belongs to whoever gave it.
    return entry.get("tag") == earlier.get("tag") and bool(entry.get("port") or not earlier.get("port"))


def _vagueness(entry: Properties) -> list[bool]:
    details = (
        entry.get("port"),
        entry.get("fixed_ip"),
        extras(entry).get("mac_address"),
        entry.get("subnet"),
    )
    return [not detail for detail in (*details, entry.get("network"))]


def _has_address(port: Json, entry: Properties) -> bool:
    if not entry.get("fixed_ip"):
        return False
    wanted = ipaddress.ip_address(entry["fixed_ip"])
    return any(
        ipaddress.ip_address(ip["ip_address"]) == wanted and entry.get("subnet") in (None, ip["subnet_id"])
        for ip in port["fixed_ips"]
    )


def _has_mac(port: Json, entry: Properties) -> bool:
    return plain_mac(extras(entry).get("mac_address") or "") == plain_mac(port["mac_address"])


def plain_mac(text: str) -> str:
    return text.lower().replace("-", ":")

"""The addresses that Neutron gives a port without being asked, which are no drift."""

from ipaddress import ip_address

from setpoint.model.values import Json
from setpoint.resources.rest_fields import satisfies


def is_automatic(entry: Json) -> bool:
    """Whether this entry of `fixed_ips` is made from the MAC address, as on a SLAAC or stateless subnet."""
    address = ip_address(entry["ip_address"])
    return address.version == 6 and address.packed[11:13] == b"\xff\xfe"


def chosen(fixed_ips: list[Json], wanted: list[Json] | None = None) -> list[Json]:
    """`fixed_ips` without the automatic entries, except those that `wanted` asks for."""
    return [entry for entry in fixed_ips if not is_automatic(entry) or _is_wanted(entry, wanted or [])]


def chosen_for_gateway(fixed_ips: list[Json], wanted: list[Json]) -> list[Json]:
    """A gateway also gets an address from the first subnet of a new IP version on its network."""
    versions = {_version(entry) for entry in fixed_ips if _is_wanted(entry, wanted)}
    return [entry for entry in chosen(fixed_ips, wanted) if not versions or _version(entry) in versions]


def _is_wanted(entry: Json, wanted: list[Json]) -> bool:
    return any(wish and satisfies(entry, wish) for wish in wanted)


def _version(entry: Json) -> int:
    return ip_address(entry["ip_address"]).version

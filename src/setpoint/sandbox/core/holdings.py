"""What a stored row stands for that its owner could lose: the object, a disk, an address, grants, links."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, Literal, NamedTuple, TypeAlias

_Row: TypeAlias = Mapping[str, Any]


class Holding(NamedTuple):
    category: Literal["object", "disk", "address", "grant", "link"]
    kind: str
    id: str = ""
    """A link has none: it is the same link for as long as it joins the same ends."""
    ends: tuple[str, ...] = ()
    """What a grant or a link joins. For the others, the object that it is a part of, if there is one."""


def holdings_of(kind: str, row: _Row) -> set[Holding]:
    """A kind that has no entry below is one plain object."""
    if kind in _BOOKKEEPING:
        return set()
    return set(_KINDS[kind](row)) if kind in _KINDS else {_object(kind, row)}


def _object(kind: str, row: _Row, *whole: str) -> Holding:
    return Holding("object", kind, str(row["id"]), whole)


def _link(kind: str, *ends: str) -> Holding:
    return Holding("link", kind, ends=ends)


def _server(row: _Row) -> Iterator[Holding]:
    yield _object("server", row)
    if row.get("image_id") and row.get("launched_at"):
        rebuilds = sum(entry["action"] == "rebuild" for entry in row["_history"])
        yield Holding("disk", "server", f"{row['id']}/{rebuilds}", (row["id"],))


def _volume(row: _Row) -> Iterator[Holding]:
    yield _object("volume", row)
    if row["status"] != "restoring-backup":
        yield Holding("disk", "volume", f"{row['id']}/{row.get('_rebuilds', 0)}", (row["id"],))


def _attachment(row: _Row) -> Iterator[Holding]:
    if row["status"] == "attached":
        yield _link("volume_attachment", row["server_id"], row["volume_id"])


def _port(row: _Row) -> Iterator[Holding]:
    device, role = row["device_id"], row["device_owner"]
    if role == "network:router_gateway":
        yield _link("gateway", device, row["network_id"])
    elif role == "network:router_interface":
        yield from (_link("router_interface", device, held["subnet_id"]) for held in row["fixed_ips"])
    elif role.startswith("compute:") and device:
        yield _link("port_attachment", device, row["id"])
    yield _object("port", row, *([device] if role.startswith("network:") else []))
    yield from (_link("port_security_group", row["id"], group) for group in row.get("security_groups", ()))


def _floating_ip(row: _Row) -> Iterator[Holding]:
    yield _object("floatingip", row)
    yield Holding("address", "floatingip", row["floating_ip_address"], (row["id"],))
    if row["port_id"]:
        yield _link("floating_ip", row["id"], row["port_id"])


def _router(row: _Row) -> Iterator[Holding]:
    yield _object("router", row)
    yield from (_link("route", row["id"], each["destination"], each["nexthop"]) for each in row["routes"])


def _trunk(row: _Row) -> Iterator[Holding]:
    yield _object("trunk", row)
    yield from (_link("sub_port", row["id"], each["port_id"]) for each in row["sub_ports"])


def _identity_link(row: _Row) -> Iterator[Holding]:
    yield Holding("grant", "role" if "role" in row else "membership", ends=tuple(sorted(row["ends"])))


def _offered(kind: str, projects: str) -> Callable[[_Row], Iterator[Holding]]:
    def holdings(row: _Row) -> Iterator[Holding]:
        yield _object(kind, row)
        for each in row.get(projects, ()):
            project = each if isinstance(each, str) else each["member_id"]
            yield Holding("grant", "access", ends=(row["id"], project))
        if row.get("qos_specs_id"):
            yield _link("qos", row["qos_specs_id"], row["id"])

    return holdings


def _part(kind: str, whole: str) -> Callable[[_Row], Iterator[Holding]]:
    return lambda row: iter([_object(kind, row, row[whole])])


_BOOKKEEPING = frozenset(("deleted_server", "deleted_image", "consumer", "message", "migration"))
_KINDS: dict[str, Callable[[_Row], Iterator[Holding]]] = {
    "server": _server,
    "volume": _volume,
    "volume_attachment": _attachment,
    "port": _port,
    "floatingip": _floating_ip,
    "router": _router,
    "trunk": _trunk,
    "identity_link": _identity_link,
    "aggregate_member": lambda row: iter([_link("host", str(row["aggregate_id"]), row["host"])]),
    "flavor": _offered("flavor", "_projects"),
    "volume_type": _offered("volume_type", "_projects"),
    "image": _offered("image", "_members"),
    "segment": _part("segment", "network_id"),
    "security_group_rule": _part("security_group_rule", "security_group_id"),
}

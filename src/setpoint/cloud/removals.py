"""Recognises requests that delete, rebuild or unlink something, so that no caller has to declare them."""

from collections.abc import Iterator
from urllib.parse import unquote

from setpoint.model.cloud import Query
from setpoint.model.removals import DELETES, Link, Removal
from setpoint.model.values import Json

_DELETING_ACTIONS = frozenset({"forceDelete", "os-force_delete", "os-unmanage"})
_WIPING_ACTIONS = frozenset({"rebuild", "evacuate", "os-reimage", "revert"})
_ENTRIES = frozenset({"metadata", "tags", "extra_specs", "os-extra_specs", "dhcp-networks", "l3-routers"})
"""Collections inside an object, whose items are not objects of their own."""
_UNLINKING_WORDS = (
    "remove",
    "delete_",
    "deny_access",
    "disassociate",
    "os-detach",
    "os-force_detach",
    "network_detach",
)


def removal_in(service: str, method: str, path: str, query: Query | None, body: Json) -> Removal | None:
    steps = tuple(unquote(step) for step in path.strip("/").split("/"))
    if service == "object-store":  # Its paths are names that users choose.
        return Removal("delete", service, steps) if method == "DELETE" else None
    fields = body if isinstance(body, dict) else {}
    if service == "workflow" and (deleted := fields.get("params", {}).get(DELETES)):
        return Removal("delete", service, ("external", str(deleted)))
    if _takes_a_part(method, steps, fields):
        return Removal("rebuild", service, steps[:2], partial=True)
    if links := tuple(_deleted_links(steps) if method == "DELETE" else _cut_links(steps, query, fields)):
        return Removal("unlink", service, steps, links)
    if method == "DELETE":
        is_entry = len(steps) > 3 and steps[-2] in _ENTRIES
        return Removal("unlink" if is_entry else "delete", service, steps)
    actions = fields.keys() if steps[-1] == "action" else set()
    if actions & _DELETING_ACTIONS:
        return Removal("delete", service, steps[:-1])
    if actions & _WIPING_ACTIONS:
        return Removal("rebuild", service, steps[:-1])
    if method == "POST" and steps[-1] == "restore" and (volume := fields.get("restore", {}).get("volume_id")):
        return Removal("rebuild", service, ("volumes", volume))
    named = (*actions, *steps[2:][-1:]) if method != "GET" else ()
    if any(name.startswith(_UNLINKING_WORDS) for name in named) or _clears_a_field(method, steps, fields):
        return Removal("unlink", service, steps)
    return None


def _takes_a_part(method: str, steps: tuple[str, ...], body: dict[str, Json]) -> bool:
    """Whether an object stays but loses some of its data, which needs the same approval as a rebuild."""
    match method, steps, body:
        case "POST", ("clusters", _, "actions", "resize"), {"nodes_to_remove": _}:
            return True
        case "DELETE", ("instances", _, "databases" | "users", _), _:
            return True
    return False


def _deleted_links(steps: tuple[str, ...]) -> Iterator[Link]:
    match steps:
        case ("projects" | "domains", _, "users" | "groups", _, "roles", _):
            yield "grant", *steps
        case ("groups", _, "users", _):
            yield "membership", *steps
        case ("servers", server, "os-volume_attachments", volume):
            yield "volume_attachment", server, volume
        case ("servers", server, "os-interface", port):
            yield "port_attachment", server, port
        case ("instances", instance, "users", user, "databases", database):
            yield "database_access", instance, user, database
        case ("images", image, "members", project):
            yield "access", image, project


def _cut_links(steps: tuple[str, ...], query: Query | None, body: dict[str, Json]) -> Iterator[Link]:
    match steps, body:
        case ("floatingips", floating_ip), {"floatingip": {"port_id": None}}:
            yield "floating_ip", floating_ip
        case ("routers", router), {"router": {"external_gateway_info": gateway}} if not gateway:
            yield "gateway", router
        case ("routers", router, "remove_router_interface"), _:
            yield "router_interface", router, body.get("subnet_id") or body["port_id"]
        case ("routers", router, "remove_extraroutes"), {"router": {"routes": routes}}:
            yield from (("route", router, each["destination"], each["nexthop"]) for each in routes)
        case ("trunks", trunk, "remove_subports"), {"sub_ports": ports}:
            yield from (("sub_port", trunk, each["port_id"]) for each in ports)
        case ("qos-specs", specs, "disassociate"), _:
            yield "qos", specs, str((query or {}).get("vol_type_id"))
        case (_, shared, "action"), (
            {"removeTenantAccess": {"tenant": project}} | {"removeProjectAccess": {"project": project}}
        ):
            yield "access", shared, project
        case ("os-aggregates", aggregate, "action"), {"remove_host": {"host": host}}:
            yield "host", aggregate, host


def _clears_a_field(method: str, steps: tuple[str, ...], body: dict[str, Json]) -> bool:
    """Whether an update replaces a whole list or a link, and so removes whatever it leaves out."""
    match steps, body:
        case ("ports", _), {"port": {"fixed_ips": _}}:
            return method == "PUT"
        case ("routers", _), {"router": {"routes": _} | {"external_gateway_info": _}}:
            return method == "PUT"
        case ("lbaas", "listeners", _), {"listener": {"default_pool_id": None}}:
            return method == "PUT"
    return False

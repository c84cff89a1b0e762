"""Compute v2.1. Importing a module registers its routes and actions."""

from setpoint.sandbox.core.api import Call, Reply, Service, fault_body
from setpoint.sandbox.core.store import Row
from setpoint.sandbox.nova import (
    boot,
    guest,
    interfaces,
    labels,
    power,
    resize,
    search,
    server_groups,
    volume_attachments,
)
from setpoint.sandbox.nova.base import route
from setpoint.sandbox.nova.fleet import aggregates, hypervisors, moves, services

__all__ = [
    "SERVICE",
    "aggregates",
    "boot",
    "guest",
    "hypervisors",
    "interfaces",
    "labels",
    "moves",
    "power",
    "resize",
    "search",
    "server_groups",
    "services",
    "volume_attachments",
]
NEWEST = 96


def _version(root: str, newest: int) -> Row:
    offer = {"min_version": "2.1", "version": f"2.{newest}", "updated": "2013-07-23T11:33:21Z"}
    return {"id": "v2.1", "status": "CURRENT", "links": [{"rel": "self", "href": f"{root}/"}], **offer}


@route("GET", "")
def show_version(call: Call) -> Row:
    return {"version": _version(call.root, call.cloud.newest.get("compute", NEWEST))}


SERVICE = Service(
    name="compute",
    root="/v2.1",
    catalog={"compute": ("nova", "/v2.1")},
    routes=route,
    versions=lambda root, newest=NEWEST: Reply(200, {"versions": [_version(root, newest)]}),
    error_body=fault_body,
    microversions=(2, 1, NEWEST),
)

"""Decides whether a 404, or an empty listing, proves that an object is gone.

An object that is wrongly taken for gone is forgotten or created twice. So the answer must come from the
service itself, and go to a login that would have been shown the object.
"""

import json
from collections.abc import Awaitable, Callable, Mapping

from setpoint.cloud.errors import is_marked
from setpoint.cloud.request import Request
from setpoint.model.cloud import CloudError, Login, NotFound, Query
from setpoint.model.values import Json

NO_REASON = "HTTPNotFound"
"""Neutron's name for a 404 that hides an object, or that is for a path which it does not serve."""
_READING_ROLES = frozenset({"reader", "admin"})
"""Roles that can always read. `member` can only where it implies `reader`, or under an old policy."""
_PROBES = {"baremetal": "/nodes", "block-storage": "/volumes", "image": "/images"}
"""A listing that each of these refuses to a login that may not read."""
_HIDES_OBJECTS = frozenset({*_PROBES, "network"})
"""Services that answer 404, not 403, to a login that may not read an object."""
_GLANCE_PHRASES = (b"No image found with ID", b"Failed to find image")


def is_from_gateway(request: Request, headers: Mapping[str, str], body: bytes) -> bool:
    """Whether this 404 lacks all marks of an OpenStack service. A proxy may strip the headers."""
    # Apache itself turns away a name with a slash, so no object can be had by it.
    if request.method == "GET" and "%2F" in request.url.partition("?")[0]:
        return False
    if is_marked(headers):
        return False
    if request.service == "image" and any(phrase in body for phrase in _GLANCE_PHRASES):
        return False
    try:
        return not _is_openstack_error(json.loads(body))
    except (ValueError, RecursionError):
        return True


def _is_openstack_error(document: Json) -> bool:
    match document:
        case {"NeutronError": _} | {"itemNotFound": _}:  # The latter is Nova's and Cinder's.
            return True
        case {"faultstring": _} | {"error_message": _}:  # Octavia; Aodh and Ironic.
            return True
        case {"error": {"code": 404, "title": _}} | {"explanation": _, "error": _}:  # Keystone; Heat.
            return True
        case {"code": 404, "title": _, "description": _} | {"errors": [{"status": 404, "title": _}, *_]}:
            return True  # Barbican; Placement.
        case {"code": 404, "type": str(kind)}:  # Designate.
            return kind.endswith("not_found")
    return False


def hidden_by(error: NotFound, service: str, path: str, login: Login) -> CloudError | None:
    """The error to raise if a 404 from Neutron proves nothing, or else None.

    For an object that is really gone, Neutron names its kind, as in `NetworkNotFound`.
    """
    if service != "network" or not error.kind.startswith("HTTP"):
        return None
    message = (
        f"Cannot tell whether {path} exists: the network service gave the 404 that it gives to a login which "
        f"may not read it, or for an extension that is off. {_roles(login)}"
    )
    return CloudError(message, 404, NO_REASON, error.request_id)


def needs_probe(service: str, login: Login) -> bool:
    return service in _HIDES_OBJECTS and not _READING_ROLES & {role.lower() for role in login.roles}


def unreadable(service: str, login: Login) -> CloudError:
    message = f"Cannot tell what exists: the {service} service does not let this login read the project."
    return CloudError(f"{message} {_roles(login)}", 403)


async def may_read(service: str, login: Login, get: Callable[[str, Query], Awaitable[Json]]) -> bool:
    """Whether the login may read the project. It sends a request, since policy can redefine any role."""
    try:
        if service != "network":
            await get(_PROBES[service], {"limit": 1})
            return True
        # Neutron refuses no listing, but every project has this group.
        query = {"project_id": login.project_id, "name": "default", "fields": "id"}
        return bool((await get("/security-groups", query))["security_groups"])
    except NotFound:
        return service == "network" and await _sees_without_groups(login, get)
    except CloudError as error:
        if error.status == 403:
            return False
        raise


async def _sees_without_groups(login: Login, get: Callable[[str, Query], Awaitable[Json]]) -> bool:
    """`may_read` for a Neutron without security groups: the login is a member, or is shown a port."""
    if {"member", "_member_"} & {role.lower() for role in login.roles}:
        return True
    query = {"project_id": login.project_id, "fields": "id", "limit": "1"}
    return bool((await get("/ports", query))["ports"])


def _roles(login: Login) -> str:
    roles = ", ".join(sorted(login.roles)) or "none"
    return f"The login's roles in project {login.project_name or login.project_id}: {roles}"

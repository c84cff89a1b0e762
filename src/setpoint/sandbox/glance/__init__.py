"""Image v2. Importing a module registers its routes."""

from http import HTTPStatus

from setpoint.sandbox.core.api import Refusal, Reply, Service
from setpoint.sandbox.core.store import Row
from setpoint.sandbox.glance import availability, imports
from setpoint.sandbox.glance.images import READ_ONLY, WRITABLE, add_image, route, store_content, visible_image

__all__ = [
    "READ_ONLY",
    "SERVICE",
    "WRITABLE",
    "add_image",
    "availability",
    "imports",
    "store_content",
    "visible_image",
]


def _error_body(refusal: Refusal) -> Row:
    title = HTTPStatus(refusal.status).phrase
    message = f"{refusal.message}<br /><br />\n\n\n"
    return {"message": message, "code": f"{refusal.status} {title}", "title": title}


def _versions(root: str) -> Reply:
    version = {"id": "v2.15", "status": "CURRENT", "links": [{"rel": "self", "href": f"{root}/"}]}
    return Reply(300, {"versions": [version]})


SERVICE = Service("image", "/v2", {"image": ("glance", "")}, route, _versions, _error_body)

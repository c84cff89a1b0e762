"""Block storage v3. Importing a module registers its routes."""

from setpoint.sandbox.cinder import actions, backups, limits, metadata, qos, snapshots
from setpoint.sandbox.cinder.base import route
from setpoint.sandbox.core.api import Call, Reply, Service, fault_body
from setpoint.sandbox.core.store import Row

__all__ = ["SERVICE", "actions", "backups", "limits", "metadata", "qos", "snapshots"]
NEWEST = 71


def _versions(root: str, newest: int) -> Row:
    offer = {"min_version": "3.0", "version": f"3.{newest}", "updated": "2023-08-31T00:00:00Z"}
    link = {"rel": "self", "href": f"{root}/"}
    return {"versions": [{"id": "v3.0", "status": "CURRENT", "links": [link], **offer}]}


@route("GET", "")
def show_version(call: Call) -> Row:
    return _versions(call.root, call.cloud.newest.get("volume", NEWEST))


SERVICE = Service(
    name="volume",
    root="/v3",
    catalog={"block-storage": ("cinder", "/v3/{project_id}"), "volumev3": ("cinderv3", "/v3/{project_id}")},
    routes=route,
    versions=lambda root, newest=NEWEST: Reply(300, _versions(root, newest)),
    error_body=fault_body,
    microversions=(3, 0, NEWEST),
)

"""Actions on what a server runs: rebuilding it, saving an image of it and setting its password."""

import secrets

from setpoint.sandbox import glance
from setpoint.sandbox.cinder import snapshots, volumes
from setpoint.sandbox.core import checks
from setpoint.sandbox.core.api import Call, Refusal, Reply
from setpoint.sandbox.core.cloud import Cloud
from setpoint.sandbox.core.schedule import transition
from setpoint.sandbox.core.store import Row, public
from setpoint.sandbox.nova import boot, key_pairs, limits, states
from setpoint.sandbox.nova.base import METADATA, NAME, USER_DATA, action, before, since
from setpoint.sandbox.nova.servers import editable
from setpoint.sandbox.nova.views import Viewer


@action("rebuild")
def rebuild(call: Call, server: Row, arguments: object) -> Reply:
    stored = editable(call) | {"metadata": METADATA}
    stored |= since(call, 54, {"key_name": checks.optional(checks.text())})
    stored |= since(call, 57, {"user_data": checks.optional(USER_DATA)})
    others = {"imageRef": checks.identifier, "adminPass": checks.text(), "preserve_ephemeral": checks.boolean}
    others |= before(call, 57, {"personality": boot.PERSONALITY})
    given = checks.checked("rebuild", arguments, checks.record(stored | others, ["imageRef"]))
    states.require(call, server, "rebuild", ("active", "stopped", "error"))
    image, root = given["imageRef"], _root_volume(call.cloud, server)
    boot.check_image(call, image, server["flavor"], on_volume=bool(root))
    if root and call.version < 93 and root["_image"].get("image_id") != image:
        raise Refusal(400, f"Image {image} is unacceptable: a root volume cannot be given another image.")
    if given.get("key_name") and not key_pairs.find(call.cloud, call.user_id, given["key_name"]):
        raise Refusal(400, "Invalid key_name provided.")
    limits.check_metadata(call, given.get("metadata", {}))
    server |= {name: given[name] for name in stored if name in given} | {"image_id": None if root else image}
    details = {"image": image, "preserve": given.get("preserve_ephemeral")}
    states.begin(call, server, "rebuild", "rebuilding", "server.rebuild", **details)
    answer = Viewer(call).single(server)
    answer["server"]["adminPass"] = given.get("adminPass") or secrets.token_urlsafe(9)
    return Reply(202, answer)


@states.server_transition("server.rebuild", fallible=True)
def _rebuilt(cloud: Cloud, server: Row, job: Row) -> None:
    if job["preserve"]:
        states.fail(
            cloud, server, job, "The current driver does not support preserving ephemeral partitions."
        )
    elif states.doomed(server, job, "spawn"):
        states.fail(cloud, server, job, f"Build of instance {server['id']} aborted: the guest did not start")
    else:
        root, image = _root_volume(cloud, server), cloud.images.get(job["image"])
        if root and image:
            cloud.volumes.save(
                root, _image=volumes.image_metadata(image), _rebuilds=root.get("_rebuilds", 0) + 1
            )
        state = "stopped" if server["vm_state"] == "stopped" else "active"
        states.save(cloud, server, vm_state=state, task_state=None)


def _root_volume(cloud: Cloud, server: Row) -> Row | None:
    links = cloud.attachments.find("server_id", server["id"])
    return next((cloud.volumes.get(link["volume_id"]) for link in links if link["boot_index"] == 0), None)


@action("createImage")
def create_image(call: Call, server: Row, arguments: object) -> Reply:
    shape = checks.record({"name": NAME, "metadata": METADATA}, ["name"])
    cloud, given = call.cloud, checks.checked("createImage", arguments, shape)
    states.require(call, server, "createImage", ("active", "stopped", "paused", "suspended"), unlocked=False)
    reserved = (*glance.WRITABLE, *glance.READ_ONLY, "id", "stores")
    inherited = public(cloud.images.get(server["image_id"]) or {})
    properties = {
        key: value for key, value in (inherited | given.get("metadata", {})).items() if key not in reserved
    }
    properties |= {"image_type": "snapshot", "instance_uuid": server["id"], "visibility": "private"}
    id = glance.add_image(cloud, call.project_id, name=given["name"], **properties)["id"]
    # The image of a server that runs from a volume only points to snapshots, which then hold its volumes.
    for link in cloud.attachments.find("server_id", server["id"]) if _root_volume(cloud, server) else ():
        name = f"snapshot for {given['name']}"
        snapshots.begin(call, {"volume_id": link["volume_id"], "name": name, "force": True})
    states.record(call, server, "createImage")
    states.save(cloud, server, task_state="image_uploading")
    cloud.schedule.start("server.snapshot", id, shows_on=server["id"], server=server["id"])
    if call.version >= 45:
        return Reply(202, {"image_id": id})
    return Reply(202, None, {"Location": f"{call.origin}/image/images/{id}"})


@transition("server.snapshot", fallible=True)
def _saved(cloud: Cloud, job: Row) -> None:
    server, image = cloud.servers.get(job["server"]), cloud.images.get(job["id"])
    undisturbed = server and server["task_state"] == "image_uploading"
    if server and undisturbed:
        states.save(cloud, server, task_state=None)
    if image and undisturbed and not job["failed"]:
        glance.store_content(cloud, image | {"disk_format": "raw", "container_format": "bare"}, b"disk")
    elif image:
        cloud.images.remove(image)


@action("changePassword")
def change_password(call: Call, server: Row, arguments: object) -> None:
    checks.checked("changePassword", arguments, checks.record({"adminPass": checks.text()}, ["adminPass"]))
    states.require(call, server, "changePassword", ("active",))
    states.record(call, server, "changePassword")
    states.save(call.cloud, server)

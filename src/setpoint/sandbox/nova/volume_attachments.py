"""Attaching volumes to a server that exists, and detaching them."""

from setpoint.sandbox.cinder import attachments, volumes
from setpoint.sandbox.core import checks
from setpoint.sandbox.core.api import Call, Refusal, Reply
from setpoint.sandbox.core.cloud import Cloud
from setpoint.sandbox.core.schedule import transition
from setpoint.sandbox.core.store import Row
from setpoint.sandbox.nova import block_devices, states
from setpoint.sandbox.nova.base import TAG, before, route, section, since

_PATH = "/servers/{}/os-volume_attachments"
_DEVICE = checks.optional(checks.text(pattern=r"/dev/x?[a-z]?d?[a-z]+[0-9]*"))


def _view(call: Call, link: Row) -> Row:
    call.notice({"id": link["volume_id"]})
    return (
        {"serverId": link["server_id"], "volumeId": link["volume_id"], "device": link["device"]}
        | before(call, 89, {"id": link["volume_id"]})
        | since(call, 70, {"tag": link["tag"]})
        | since(call, 79, {"delete_on_termination": link["delete_on_termination"]})
        | since(call, 89, {"attachment_id": link["id"], "bdm_uuid": link["id"]})
    )


def _link(call: Call, server_id: str, volume_id: str) -> Row:
    for link in call.cloud.attachments.find("server_id", server_id):
        if link["volume_id"] == volume_id:
            return link
    raise Refusal(404, f"Instance {server_id} is not attached to volume {volume_id}")


def _require_ready(call: Call, server: Row, verb: str) -> None:
    shelved = ("shelved_offloaded",) if call.version >= 20 else ()
    states.require(call, server, verb, ("active", "paused", "stopped", "resized", *shelved))


def _start(call: Call, server: Row, verb: str, link: Row) -> None:
    request_id = states.record(call, server, f"{verb}_volume")
    states.save(call.cloud, server)
    details = {"link": link["id"], "request_id": request_id}
    call.cloud.schedule.start(f"volume.{verb}", link["volume_id"], shows_on=server["id"], **details)


@route("GET", _PATH)
def list_attachments(call: Call, id: str) -> Row:
    links = call.cloud.attachments.find("server_id", states.get(call, id)["id"])
    return {"volumeAttachments": [_view(call, link) for link in links]}


@route("GET", _PATH + "/{}")
def show_attachment(call: Call, id: str, volume_id: str) -> Row:
    return {"volumeAttachment": _view(call, _link(call, states.get(call, id)["id"], volume_id))}


@route("POST", _PATH)
def attach(call: Call, id: str) -> Row:
    fields = {"volumeId": checks.identifier, "device": _DEVICE} | since(call, 49, {"tag": TAG})
    fields |= since(call, 79, {"delete_on_termination": checks.boolean})
    given, server = section(call, "volumeAttachment", fields, "volumeId"), states.get(call, id)
    _require_ready(call, server, "attach_volume")
    volume, links = volumes.get(call, given["volumeId"]), call.cloud.attachments.find("server_id", id)
    if any(link["volume_id"] == volume["id"] for link in links):
        raise Refusal(400, f"Invalid volume: volume {volume['id']} already attached")
    name = block_devices.name_device(server, given.get("device"), [link["device"] for link in links])
    device = given | {"device_name": name}
    link = block_devices.reserve(call, server, volume, device)
    _start(call, server, "attach", link)
    return {"volumeAttachment": _view(call, link)}


@route("PUT", _PATH + "/{}")
def update_attachment(call: Call, id: str, volume_id: str) -> Reply:
    fields = {"volumeId": checks.identifier} | since(call, 85, {"delete_on_termination": checks.boolean})
    given, server = section(call, "volumeAttachment", fields, "volumeId"), states.get(call, id)
    if given.pop("volumeId") != volume_id or call.version < 85:
        raise Refusal(409, "Only Cinder may swap a server's volume for another.")
    call.cloud.attachments.save(_link(call, server["id"], volume_id), **given)
    return Reply(202)


@route("DELETE", _PATH + "/{}")
def detach(call: Call, id: str, volume_id: str) -> Reply:
    server, volume = states.get(call, id), volumes.get(call, volume_id)
    link = _link(call, id, volume_id)
    if link["boot_index"] == 0:
        raise Refusal(400, "Cannot detach a root device volume")
    _require_ready(call, server, "detach_volume")
    attachments.begin_detaching(call.cloud, volume)
    _start(call, server, "detach", link)
    return Reply(202)


@transition("volume.attach", fallible=True)
def _attached(cloud: Cloud, job: Row) -> None:
    if link := cloud.attachments.get(job["link"]):
        if job["failed"]:
            attachments.release(cloud, link)
            _note_failure(cloud, link, job)
        else:
            attachments.complete(cloud, link, cloud.servers[link["server_id"]]["host"])


@transition("volume.detach", fallible=True)
def _detached(cloud: Cloud, job: Row) -> None:
    if link := cloud.attachments.get(job["link"]):
        if job["failed"]:
            attachments.complete(cloud, link, link["host"])
            _note_failure(cloud, link, job)
        else:
            attachments.release(cloud, link)


def _note_failure(cloud: Cloud, link: Row, job: Row) -> None:
    server = cloud.servers[link["server_id"]]
    states.action_failed(server, job)
    states.save(cloud, server)

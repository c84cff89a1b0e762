"""Who may use an image: its members, and nobody while it is deactivated."""

from setpoint.sandbox.core import checks
from setpoint.sandbox.core.api import Call, Refusal, Reply
from setpoint.sandbox.core.store import Row
from setpoint.sandbox.glance import images
from setpoint.sandbox.glance.images import route


def _shared(call: Call, id: str) -> Row:
    image = images.get(call, id, to_change=True)
    if image["visibility"] != "shared":
        raise Refusal(403, "Only shared images have members.")
    return image


def _member(image: Row, project_id: str) -> Row:
    if (status := images.member_status(image, project_id)) is None:
        raise Refusal(404, f"{project_id} not found in the member list of the image {image['id']}.")
    return {"image_id": image["id"], "member_id": project_id, "status": status}


@route("GET", "/images/{}/members")
def list_members(call: Call, id: str) -> Row:
    image = _shared(call, id)
    return {"members": [_member(image, each) for each in image["_members"]]}


@route("GET", "/images/{}/members/{}")
def show_member(call: Call, id: str, member: str) -> Row:
    return _member(images.get(call, id) if member == call.project_id else _shared(call, id), member)


@route("PUT", "/images/{}/members/{}")
def answer_offer(call: Call, id: str, member: str) -> Row:
    image, shape = images.get(call, id), {"status": checks.one_of("pending", "accepted", "rejected")}
    if member != call.project_id and not call.admin:
        raise Refusal(403, "Only the member may accept or reject an image.")
    status = checks.checked("body", call.body, checks.record(shape, ["status"]))["status"]
    return _member(
        call.cloud.images.save(image, _answers=image.get("_answers", {}) | {member: status}), member
    )


@route("POST", "/images/{}/members")
def add_member(call: Call, id: str) -> Row:
    image, shape = _shared(call, id), checks.record({"member": checks.text(shortest=1)}, ["member"])
    if (member := checks.checked("body", call.body, shape)["member"]) in image["_members"]:
        raise Refusal(409, f"The target member {member} is already associated with image {id}.")
    answers = image.get("_answers", {}) | {member: "pending"}
    return _member(
        call.cloud.images.save(image, _members=[*image["_members"], member], _answers=answers), member
    )


@route("DELETE", "/images/{}/members/{}")
def remove_member(call: Call, id: str, member: str) -> Reply:
    if member not in (image := _shared(call, id))["_members"]:
        raise Refusal(404, f"{member} not found in the member list of the image {id}.")
    call.cloud.images.save(image, _members=[each for each in image["_members"] if each != member])
    return Reply(204)


@route("POST", "/images/{}/actions/deactivate")
@route("POST", "/images/{}/actions/reactivate")
def set_active(call: Call, id: str) -> Reply:
    image = images.get(call, id, to_change=True)
    if image["status"] not in ("active", "deactivated"):
        raise Refusal(403, f"Not allowed to change an image in status '{image['status']}'")
    call.cloud.images.save(image, status="active" if call.path.endswith("reactivate") else "deactivated")
    return Reply(204)

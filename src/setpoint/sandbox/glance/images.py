"""Images. Uploaded bytes are measured and thrown away."""

import hashlib
from urllib.parse import urlencode

from setpoint.sandbox.core import checks
from setpoint.sandbox.core.api import Call, Refusal, Reply, Routes
from setpoint.sandbox.core.cloud import Cloud, new_id
from setpoint.sandbox.core.paging import page
from setpoint.sandbox.core.store import Row, public

WRITABLE = {
    "name": checks.optional(checks.text()),
    "disk_format": checks.one_of(
        None, "ami", "ari", "aki", "vhd", "vhdx", "vmdk", "raw", "qcow2", "vdi", "iso", "ploop"
    ),
    "container_format": checks.one_of(
        None, "ami", "ari", "aki", "bare", "ovf", "ova", "docker", "compressed"
    ),
    "visibility": checks.one_of("public", "private", "shared", "community"),
    "protected": checks.boolean,
    "owner": checks.text(),
    "os_hidden": checks.boolean,
    "min_ram": checks.integer(),
    "min_disk": checks.integer(),
    "tags": checks.list_of(checks.text()),
}
CONTENT = ("size", "virtual_size", "checksum", "os_hash_algo", "os_hash_value")
READ_ONLY = (*CONTENT, "status", "created_at", "updated_at", "self", "file", "schema", "project_id")
route = Routes()


def add_image(cloud: Cloud, project_id: str, **given: object) -> Row:
    now = cloud.clock.stamp()
    defaults: Row = {
        **dict.fromkeys(("name", "disk_format", "container_format", *CONTENT)),
        "id": new_id(),
        "status": "queued",
        "visibility": "shared",
        "protected": False,
        "tags": [],
        "os_hidden": False,
        "min_ram": 0,
        "min_disk": 0,
        "created_at": now,
        "updated_at": now,
        "_members": [],
    }
    return cloud.images.add({**defaults, "project_id": project_id, **given})


def store_content(cloud: Cloud, image: Row, data: bytes) -> Row:
    checksum = hashlib.md5(data, usedforsecurity=False).hexdigest()
    content = (len(data), len(data), checksum, "sha512", hashlib.sha512(data).hexdigest())
    return cloud.images.save(
        image, status="active", stores="file", **dict(zip(CONTENT, content, strict=True))
    )


def visible_image(call: Call, id: str) -> Row | None:
    if (image := call.cloud.images.get(id)) is None:
        return None
    is_member = image["visibility"] == "shared" and call.project_id in image["_members"]
    return image if call.owns(image) or is_member or image["visibility"] in ("public", "community") else None


def get(call: Call, id: str, *, to_change: bool = False) -> Row:
    if (image := visible_image(call, id)) is None:
        raise Refusal(404, f"No image found with ID {id}")
    if to_change and not call.owns(image):
        raise Refusal(403, "You are not permitted to modify this image.")
    return image


def _view(call: Call, image: Row) -> Row:
    call.notice(image)
    shown, path = public(image), f"/v2/images/{image['id']}"
    shown["owner"] = shown.pop("project_id")
    return shown | {"self": path, "file": f"{path}/file", "schema": "/v2/schemas/image"}


def _check(call: Call, given: Row) -> Row:
    for name in given:
        if name in READ_ONLY or name.startswith(("_", "os_glance")):
            raise Refusal(403, f"Attribute '{name}' is read-only.")
    if given.get("visibility") == "public" and not call.admin:
        raise Refusal(403, "You are not authorized to complete publicize_image action.")
    if given.get("owner", call.project_id) != call.project_id and not call.admin:
        raise Refusal(403, "Only an administrator may choose the owner.")
    known = WRITABLE | {"id": checks.identifier}
    return {
        "project_id" if name == "owner" else name: checks.checked(
            name, value, known.get(name, checks.text(65535))
        )
        for name, value in given.items()
    }


def _matches(image: Row, name: str, wanted: str) -> bool:
    if name == "tag":
        return wanted in image["tags"]
    options = [each.strip('"') for each in wanted[3:].split(",")] if wanted.startswith("in:") else [wanted]
    held = image.get("project_id" if name == "owner" else name)
    return (name, wanted) == ("visibility", "all") or str(held).lower() in map(str.lower, options)


def _is_listed(call: Call, image: Row) -> bool:
    if image["visibility"] == "community":
        return image["project_id"] == call.project_id or "visibility" in call.query
    accepted = image["visibility"] == "shared" and member_status(image, call.project_id) == "accepted"
    return call.owns(image) or accepted or image["visibility"] == "public"


def member_status(image: Row, project_id: str) -> str | None:
    return image.get("_answers", {}).get(project_id, "pending") if project_id in image["_members"] else None


@route("GET", "/images")
def list_images(call: Call) -> Row:
    images, name = call.cloud.images, call.param("name")
    reserved = ("limit", "marker", "sort", "sort_key", "sort_dir", "member_status")
    filters = {"os_hidden": ["false"]} | {
        key: each for key, each in call.query.items() if key not in reserved
    }
    rows = [
        image
        for image in (images.find("name", name) if name and not name.startswith("in:") else images.all())
        if _is_listed(call, image)
        if all(_matches(image, key, value) for key, values in filters.items() for value in values)
    ]
    found = page(call, rows, images.get, default=25)
    first = urlencode({key: each for key, each in call.query.items() if key != "marker"}, doseq=True)
    body = {
        "images": [_view(call, image) for image in found.rows],
        "first": f"/v2/images?{first}".rstrip("?"),
        "schema": "/v2/schemas/images",
    }
    return body | ({"next": f"/v2/images?{found.next_query}"} if found.next_query else {})


@route("POST", "/images")
def create_image(call: Call) -> Reply:
    given = _check(call, checks.checked("image", call.body, checks.record({}, closed=False)))
    if call.cloud.images.get(given.get("id")) or call.cloud.table("deleted_image").get(given.get("id")):
        raise Refusal(409, f"Image with identifier {given['id']} already exists!")
    return Reply(201, _view(call, add_image(call.cloud, given.pop("project_id", call.project_id), **given)))


@route("GET", "/images/{}")
def show_image(call: Call, id: str) -> Row:
    return _view(call, get(call, id))


@route("PATCH", "/images/{}")
def update_image(call: Call, id: str) -> Row:
    if "openstack-images-v2" not in call.headers.get("content-type", ""):
        raise Refusal(415, "A patch needs the type application/openstack-images-v2.1-json-patch.")
    image = get(call, id, to_change=True)
    fields = {"op": checks.one_of("add", "replace", "remove"), "path": checks.text(pattern="/[^/]+")}
    step = checks.record(fields | {"value": checks.anything}, ["op", "path"])
    for change in checks.checked("patch", call.body, checks.list_of(step)):
        name, removing = change["path"][1:].replace("~1", "/").replace("~0", "~"), change["op"] == "remove"
        if name == "id" or (removing and name in WRITABLE):
            raise Refusal(403, f"Attribute '{name}' is read-only.")
        if change["op"] != "add" and name not in image:
            raise Refusal(409, f"Property {name} does not exist.")
        image |= _check(call, {name: "" if removing else change.get("value")})
        if removing:
            del image[name]
    return _view(call, call.cloud.images.save(image, updated_at=call.cloud.clock.stamp()))


@route("PUT", "/images/{}/file")
def upload_image(call: Call, id: str) -> Reply:
    image = get(call, id, to_change=True)
    if not isinstance(call.body, bytes):
        raise Refusal(415, "Image data needs the type application/octet-stream.")
    if image["status"] != "queued":
        raise Refusal(409, f"Image status transition from {image['status']} to saving is not allowed")
    if not (image["disk_format"] and image["container_format"]):
        raise Refusal(400, "Properties disk_format, container_format must be set prior to saving data.")
    store_content(call.cloud, image, call.body)
    return Reply(204)


@route("DELETE", "/images/{}")
def delete_image(call: Call, id: str) -> Reply:
    image = get(call, id, to_change=True)
    if image["protected"]:
        raise Refusal(403, f"Image {id} is protected and cannot be deleted.")
    call.cloud.images.remove(image)
    call.cloud.table("deleted_image").add({"id": id})  # An id is never used twice.
    return Reply(204)

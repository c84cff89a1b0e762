"""Importing an image from the web. Nothing is downloaded: the URL stands for the data."""

from setpoint.sandbox.core import checks
from setpoint.sandbox.core.api import Call, Refusal, Reply
from setpoint.sandbox.core.cloud import Cloud, new_id
from setpoint.sandbox.core.schedule import transition
from setpoint.sandbox.core.store import Row
from setpoint.sandbox.glance import images
from setpoint.sandbox.glance.images import route

_METHOD = "web-download"


def _methods(call: Call) -> list[str]:
    return [] if _METHOD in call.cloud.withheld else [_METHOD]


@route("GET", "/info/import")
def show_methods(call: Call) -> Row:
    return {
        "import-methods": {
            "description": "Import methods available.",
            "type": "array",
            "value": _methods(call),
        }
    }


@route("POST", "/images/{}/import")
def start_import(call: Call, id: str) -> Reply:
    image = images.get(call, id, to_change=True)
    fields = {"name": checks.one_of(*_methods(call)), "uri": checks.text(65535, pattern="https?://.+")}
    method = checks.checked("method", call.section("method"), checks.record(fields, ["name", "uri"]))
    if image["status"] != "queued":
        raise Refusal(409, f"Image needs to be in 'queued' state to use '{_METHOD}' method")
    call.cloud.images.save(image, status="importing", os_glance_import_task=new_id())
    call.cloud.schedule.start("image.import", id, uri=method["uri"])
    return Reply(202)


@transition("image.import", fallible=True)
def _downloaded(cloud: Cloud, job: Row) -> None:
    if image := cloud.images.get(job["id"]):
        cloud.images.save(image, os_glance_failed_import="file" if job["failed"] else "")
        if not job["failed"]:
            images.store_content(cloud, image, job["uri"].encode())
        cloud.schedule.start("image.verify", job["id"])


@transition("image.verify")
def _end_import(cloud: Cloud, job: Row) -> None:
    """Whatever is not active by now counts as failed, even an image that its owner has deactivated."""
    if image := cloud.images.get(job["id"]):
        del image["os_glance_import_task"]
        cloud.images.save(image, status="active" if image["status"] == "active" else "queued")

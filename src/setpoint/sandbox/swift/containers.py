"""Accounts and containers. An account exists as soon as its project does."""

from setpoint.sandbox.core.api import Call, Refusal, Reply
from setpoint.sandbox.core.store import Row
from setpoint.sandbox.swift import access, base
from setpoint.sandbox.swift.base import Place

_ACLS = ("x-container-read", "x-container-write")
_COUNTS = {"count": "object-count", "bytes": "bytes-used"}
_LONGEST_NAME, _LONGEST_PAGE = 256, 10_000


def show_account(call: Call, place: Place) -> Reply:
    rows = base.children(call, "container", place.account)
    listed = [{"name": row["name"], **_usage(call, row)} for row in rows]
    counts = {
        "x-account-container-count": str(len(listed)),
        "x-account-object-count": str(sum(each["count"] for each in listed)),
        "x-account-bytes-used": str(sum(each["bytes"] for each in listed)),
    }
    account = base.table(call, "account").get(place.account) or {"headers": {}}
    return _listing(call, listed, account["headers"] | counts)


def label_account(call: Call, place: Place) -> Reply:
    accounts = base.table(call, "account")
    row = accounts.get(place.account) or accounts.add({"id": place.account, "headers": {}})
    accounts.save(row, headers=base.labelled(call, "account", row["headers"]))
    return Reply(204)


def show(call: Call, place: Place) -> Reply:
    row = base.container(call, place)
    headers = {f"x-container-{name}": str(_usage(call, row)[key]) for key, name in _COUNTS.items()}
    headers |= {
        name: value
        for name, value in row["headers"].items()
        if access.is_owner(call, place) or not (name in _ACLS or "temp-url-key" in name)
    }
    shown = ("name", "bytes", "hash", "content_type", "last_modified")
    listed = [{key: each[key] for key in shown} for each in base.children(call, "object", row["id"])]
    return _listing(call, listed, headers)


def create(call: Call, place: Place) -> Reply:
    if len(place.container.encode()) > _LONGEST_NAME:
        raise Refusal(400, f"Container name length is longer than {_LONGEST_NAME}")
    containers = base.table(call, "container")
    if not (existed := containers.get(place.id)):
        containers.add({"id": place.id, "parent": place.account, "name": place.container, "headers": {}})
    label(call, place)
    return Reply(202 if existed else 201)


def label(call: Call, place: Place) -> Reply:
    row = base.container(call, place)
    headers = base.labelled(call, "container", row["headers"], *_ACLS, "x-versions-location")
    headers |= {name: access.cleaned_acl(name, headers[name]) for name in _ACLS if name in headers}
    base.table(call, "container").save(row, headers=headers)
    return Reply(204)


def delete(call: Call, place: Place) -> Reply:
    row = base.container(call, place)
    if base.children(call, "object", row["id"]):
        raise Refusal(409, "There was a conflict when trying to complete your request.")
    base.table(call, "container").remove(row)
    return Reply(204)


def _usage(call: Call, container: Row) -> dict[str, int]:
    held = base.children(call, "object", container["id"])
    return {"count": len(held), "bytes": sum(each["bytes"] for each in held)}


def _listing(call: Call, rows: list[Row], headers: dict[str, str]) -> Reply:
    """A full page does not say that there is another."""
    if call.method == "HEAD":
        return Reply(204, None, headers)
    asked = call.param("limit") or ""
    if (limit := int(asked) if asked.isdecimal() else _LONGEST_PAGE) > _LONGEST_PAGE:
        raise Refusal(412, f"Maximum limit is {_LONGEST_PAGE}")
    marker, prefix = call.param("marker") or "", call.param("prefix") or ""
    page = [row for row in rows if row["name"] > marker and row["name"].startswith(prefix)][:limit]
    if call.param("format") == "json" or "application/json" in call.headers.get("accept", ""):
        return Reply(200, page, headers)
    return Reply(200 if page else 204, "".join(f"{row['name']}\n" for row in page).encode(), headers)

"""Swift's rows, and the headers in which it keeps metadata."""

from typing import NamedTuple

from setpoint.sandbox.core.api import Call, Refusal
from setpoint.sandbox.core.store import Row, Table

_LIMITS = {"name": 128, "value": 256, "count": 90}


class Place(NamedTuple):
    account: str
    container: str = ""
    object: str = ""

    @property
    def id(self) -> str:
        return "/".join(filter(None, self))

    @property
    def container_id(self) -> str:
        return f"{self.account}/{self.container}"


def table(call: Call, kind: str) -> Table:
    return call.cloud.table(f"swift_{kind}", "parent")


def children(call: Call, kind: str, parent: str) -> list[Row]:
    """By name. An index ignores case, and Swift does not."""
    rows = (row for row in table(call, kind).find("parent", parent) if row["parent"] == parent)
    return sorted(rows, key=lambda row: row["name"].encode())


def container(call: Call, place: Place) -> Row:
    if (row := table(call, "container").get(place.container_id)) is None:
        raise not_found()
    return row


def not_found() -> Refusal:
    return Refusal(404, "The resource could not be found.")


def labelled(call: Call, kind: str, held: Row, *others: str) -> Row:
    """The headers after this request. An empty value removes one, and a name with `_` is dropped."""
    prefix = f"x-{kind}-meta-"
    sent = {name.replace("x-remove-", "x-", 1): "" for name in call.headers if name.startswith("x-remove-")}
    sent |= {name: value.strip() for name, value in call.headers.items() if "_" not in name}
    metadata = {name.removeprefix(prefix): value for name, value in sent.items() if name.startswith(prefix)}
    if "" in metadata:
        raise Refusal(400, "Metadata name cannot be empty")
    sizes = {
        "name": max((len(name.encode()) for name in metadata), default=0),
        "value": max((len(value.encode()) for value in metadata.values()), default=0),
        "count": len(metadata),
    }
    for what, limit in _LIMITS.items():
        if sizes[what] > limit:
            raise Refusal(400, f"Metadata {what} is over the limit of {limit}")
    changes = {name: value for name, value in sent.items() if name.startswith(prefix) or name in others}
    return {name: value for name, value in (held | changes).items() if value}

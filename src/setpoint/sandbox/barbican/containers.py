"""Containers."""

from setpoint.sandbox.barbican.common import (
    NAME,
    add,
    created,
    given,
    invalid,
    reference,
    route,
    serve,
    table,
)
from setpoint.sandbox.core import checks
from setpoint.sandbox.core.api import Call, Refusal, Reply
from setpoint.sandbox.core.store import Row

# The names that a container must have, and those that it may have besides.
_NAMES = {
    "rsa": ({"public_key", "private_key"}, {"private_key_passphrase"}),
    "certificate": ({"certificate"}, {"private_key", "private_key_passphrase", "intermediates"}),
}
_FIELDS = {
    "name": NAME,
    "type": checks.one_of("generic", *_NAMES),
    "secret_refs": checks.list_of(checks.record({"name": NAME, "secret_ref": checks.text()}, ["secret_ref"])),
}


def _references(call: Call, row: Row) -> Row:
    return {
        "secret_refs": [
            {"name": name, "secret_ref": reference(call, "secret", id)} for name, id in row["_held"]
        ]
    }


serve("container", _references)


def add_container(call: Call, name: str | None, kind: str, secrets: dict[str, str]) -> Row:
    return add(call, "container", name=name, type=kind, consumers=[], _held=list(secrets.items()))


@route("POST", "/containers")
def create(call: Call) -> Reply:
    fields = given("container", call.body, _FIELDS, ["type"])
    entries = fields.get("secret_refs", [])
    secrets = {entry.get("name"): entry["secret_ref"].rstrip("/").rpartition("/")[2] for entry in entries}
    if len(set(secrets.values())) < len(entries):
        raise invalid("container", "Duplicate reference names or secret ids are not allowed")
    if not all(entry["secret_ref"].startswith(call.origin) for entry in entries):
        raise invalid("container", "Secret_ref does not match the configured hostname, please try again")
    needed, optional = _NAMES.get(fields["type"], (set(), set(secrets)))
    if secrets and not needed <= secrets.keys() <= needed | optional:
        raise invalid("container", f"it needs {sorted(needed)}, and may have {sorted(optional)}")
    for name, id in secrets.items():
        if (table(call.cloud, "secret").get(id) or {}).get("project_id") != call.project_id:
            raise Refusal(404, f"Secret provided for '{name}' doesn't exist.")
    return created(call, "container", add_container(call, fields.get("name"), fields["type"], secrets))

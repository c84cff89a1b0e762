"""Secrets. Payloads are kept in the clear."""

import base64

from setpoint.sandbox.barbican.common import (
    NAME,
    STAMP,
    add,
    created,
    get,
    given,
    invalid,
    route,
    serve,
    table,
)
from setpoint.sandbox.core import checks
from setpoint.sandbox.core.api import Call, Refusal, Reply
from setpoint.sandbox.core.clock import parse_time, stamp
from setpoint.sandbox.core.store import Row

BINARY = "application/octet-stream"
FIELDS = {
    "name": NAME,
    "algorithm": checks.text(),
    "mode": checks.text(),
    "bit_length": checks.integer(1, 32767),
    "expiration": lambda text: stamp(parse_time(checks.text()(text).strip()), STAMP),
    "secret_type": checks.one_of("symmetric", "public", "private", "certificate", "passphrase", "opaque"),
    "payload_content_type": checks.one_of("text/plain", BINARY),
}
_LARGEST_PAYLOAD = 20000
serve("secret")


def add_secret(call: Call, fields: Row, payload: bytes | None) -> Row:
    if fields.get("expiration") and fields["expiration"] <= call.cloud.clock.stamp(STAMP):
        raise invalid("secret", "'expiration' is before current time")
    row = {field: fields.get(field) for field in ("algorithm", "mode", "bit_length", "expiration")}
    row |= {
        "name": fields.get("name") and fields["name"].strip(),
        "secret_type": fields.get("secret_type", "opaque"),
    }
    if payload is not None:
        row["content_types"] = {"default": fields.get("payload_content_type", BINARY)}
        row["_payload"] = base64.b64encode(payload).decode()
    return add(call, "secret", **row)


def _decoded(fields: Row) -> bytes | None:
    if ("payload" in fields) != ("payload_content_type" in fields):
        raise invalid("secret", "'payload' and 'payload_content_type' must be supplied together")
    if "payload" not in fields:
        return None
    if len(fields["payload"].encode()) > _LARGEST_PAYLOAD:
        raise Refusal(413, "Provided information too large to process")
    if not (text := fields["payload"].strip()):
        raise invalid("secret", "If 'payload' specified, must be non empty")
    is_binary = fields["payload_content_type"] == BINARY
    if fields.get("payload_content_encoding") != ("base64" if is_binary else None):
        raise invalid("secret", "payload_content_encoding does not suit payload_content_type")
    try:
        return base64.b64decode(text) if is_binary else str(text).encode()
    except ValueError:
        raise invalid("secret", "Invalid payload for payload_content_encoding") from None


@route("POST", "/secrets")
def create(call: Call) -> Reply:
    fields = given("secret", call.body, FIELDS | {"payload": checks.text(2**31)})
    return created(call, "secret", add_secret(call, fields, _decoded(fields)))


@route("GET", "/secrets/{}/payload")
def show_payload(call: Call, id: str) -> Reply:
    secret, accepted = get(call, "secret", id), call.headers.get("accept", BINARY)
    if accepted not in ("text/plain", BINARY, "*/*"):
        raise Refusal(406, f"Secret payload retrieval issue seen - Wrong payload content-type '{accepted}'.")
    if "_payload" not in secret:
        raise Refusal(404, "Not Found. Sorry but your secret has no payload.")
    content_type = secret["content_types"]["default"]
    return Reply(200, base64.b64decode(secret["_payload"]), {"Content-Type": content_type})


@route("GET", "/secrets/{}/metadata")
def show_metadata(call: Call, id: str) -> Row:
    return {"metadata": get(call, "secret", id).get("_metadata", {})}


@route("POST", "/secrets/{}/metadata")
def add_metadata(call: Call, id: str) -> Reply:
    secret = get(call, "secret", id)
    entry = given("secret", call.body, {"key": checks.text(), "value": checks.text()}, ["key", "value"])
    metadata, key = secret.get("_metadata", {}), entry["key"].lower()
    if key in metadata:
        raise Refusal(409, "The secret's metadata has this key already.")
    table(call.cloud, "secret").save(secret, _metadata=metadata | {key: entry["value"]})
    return Reply(201, {"key": key, "value": entry["value"]})

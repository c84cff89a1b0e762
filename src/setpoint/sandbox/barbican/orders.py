"""Orders for keys. What an order made stays when the order is deleted."""

import os

from setpoint.sandbox.barbican.common import add, created, given, invalid, reference, route, serve, table
from setpoint.sandbox.barbican.containers import add_container
from setpoint.sandbox.barbican.secrets import FIELDS, add_secret
from setpoint.sandbox.core import checks
from setpoint.sandbox.core.api import Call, Reply, as_service
from setpoint.sandbox.core.cloud import Cloud
from setpoint.sandbox.core.schedule import transition
from setpoint.sandbox.core.store import Row

_ALGORITHMS = {
    "key": ("aes", "des", "3des", "hmacsha1", "hmacsha256", "hmacsha384", "hmacsha512"),
    "asymmetric": ("rsa",),
}
_FIELDS = {"type": checks.one_of(*_ALGORITHMS), "meta": checks.map_of(checks.text(), checks.anything)}


def _references(call: Call, row: Row) -> Row:
    return {f"{kind}_ref": reference(call, kind, id) for kind, id in row["_made"].items()}


serve("order", _references)


@route("POST", "/orders")
def create(call: Call) -> Reply:
    fields = given("order", call.body, _FIELDS, [*_FIELDS])
    meta: Row = {"name": None, "expiration": None} | given(
        "order", fields["meta"], FIELDS, ["algorithm", "bit_length"]
    )
    if meta["bit_length"] % 8:
        raise invalid("order", "bit_length must be a positive integer that is a multiple of 8")
    order = add(call, "order", type=fields["type"], meta=meta, status="PENDING", _made={})
    call.cloud.schedule.start("barbican.order", order["id"])
    return created(call, "order", order, 202)


@transition("barbican.order", fallible=True)
def _fill(cloud: Cloud, job: Row) -> None:
    orders = table(cloud, "order")
    if (order := orders.get(job["id"])) is None:
        return
    call, meta = as_service(cloud, order["project_id"], order["creator_id"]), order["meta"]
    if job["failed"] or meta["algorithm"].lower() not in _ALGORITHMS[order["type"]]:
        reason = "Process TypeOrder failure seen - please contact site administrator."
        orders.save(order, status="ERROR", error_status_code="500", error_reason=reason)
    elif order["type"] == "key":
        key = add_secret(call, meta | {"secret_type": "symmetric"}, os.urandom(meta["bit_length"] // 8))
        orders.save(order, status="ACTIVE", _made={"secret": key["id"]})
    else:
        secrets = {name: add_secret(call, meta, payload)["id"] for name, payload in _key_pair(meta).items()}
        container = add_container(call, meta["name"], "rsa", secrets)
        orders.save(order, status="ACTIVE", _made={"container": container["id"]})


def _key_pair(meta: Row) -> dict[str, bytes]:
    # Only here, since every command on the sandbox would otherwise wait for these imports.
    from cryptography.hazmat.primitives import serialization as forms
    from cryptography.hazmat.primitives.asymmetric import rsa

    key, phrase = rsa.generate_private_key(65537, max(1024, meta["bit_length"])), meta.get("passphrase")
    wrapping = forms.BestAvailableEncryption(phrase.encode()) if phrase else forms.NoEncryption()
    return {
        "private_key": key.private_bytes(forms.Encoding.PEM, forms.PrivateFormat.PKCS8, wrapping),
        "public_key": key.public_key().public_bytes(
            forms.Encoding.PEM, forms.PublicFormat.SubjectPublicKeyInfo
        ),
        **({"private_key_passphrase": phrase.encode()} if phrase else {}),
    }

"""Key pairs, which belong to a user. Before compute API 2.92, an SSH key that is not given is generated."""

import base64
import hashlib

from setpoint.sandbox.core import checks
from setpoint.sandbox.core.api import Call, Refusal, Reply
from setpoint.sandbox.core.clock import NAIVE
from setpoint.sandbox.core.cloud import Cloud
from setpoint.sandbox.core.store import Row
from setpoint.sandbox.nova import limits
from setpoint.sandbox.nova.base import route, section, since


def find(cloud: Cloud, user_id: str, name: str) -> Row | None:
    return cloud.key_pairs.get(f"{user_id}/{name}")


def add(call: Call, user_id: str, name: str, public_key: str, type: str = "ssh") -> Row:
    if find(call.cloud, user_id, name):
        raise Refusal(409, f"Key pair '{name}' already exists.")
    owner = {"id": f"{user_id}/{name}", "user_id": user_id, "project_id": call.project_id}
    key = {"name": name, "public_key": public_key, "type": type, "created_at": call.cloud.clock.stamp(NAIVE)}
    return call.cloud.key_pairs.add(owner | key | {"fingerprint": _fingerprint(public_key, type)})


def _fingerprint(public_key: str, type: str) -> str:
    from cryptography import exceptions, x509
    from cryptography.hazmat.primitives import serialization

    try:
        if type == "x509":
            certificate = x509.load_pem_x509_certificate(public_key.encode())
            content = certificate.public_bytes(serialization.Encoding.DER)
            return hashlib.sha1(content, usedforsecurity=False).digest().hex(":")
        serialization.load_ssh_public_key(public_key.encode())
        return hashlib.md5(base64.b64decode(public_key.split()[1]), usedforsecurity=False).digest().hex(":")
    except (ValueError, exceptions.UnsupportedAlgorithm):
        raise Refusal(400, "Keypair data is invalid: failed to generate fingerprint") from None


def _generate() -> tuple[str, str]:
    from cryptography.hazmat.primitives.asymmetric import rsa
    from cryptography.hazmat.primitives.serialization import (
        Encoding,
        NoEncryption,
        PrivateFormat,
        PublicFormat,
    )

    key = rsa.generate_private_key(65537, 2048)
    public = key.public_key().public_bytes(Encoding.OpenSSH, PublicFormat.OpenSSH)
    private = key.private_bytes(Encoding.PEM, PrivateFormat.TraditionalOpenSSL, NoEncryption())
    return public.decode(), private.decode()


def _owner(call: Call, named: str | None, verb: str) -> str:
    if call.version < 10 or named in (None, call.user_id):
        return call.user_id
    call.require_admin(f"os_compute_api:os-keypairs:{verb}")
    return str(named)


def _get(call: Call, name: str, verb: str) -> Row:
    owner = _owner(call, call.param("user_id"), verb)
    if (key := find(call.cloud, owner, name)) is None:
        raise Refusal(404, f"Keypair {name} not found for user {owner}")
    return key


def _view(call: Call, key: Row, *more: str) -> Row:
    names = ("name", "public_key", "fingerprint", *more)
    return {name: key[name] for name in names} | since(call, 2, {"type": key["type"]})


@route("POST", "/os-keypairs")
def create_key_pair(call: Call) -> Reply:
    letters = r"[a-zA-Z0-9_ @.-]+" if call.version >= 92 else r"[a-zA-Z0-9_ -]+"
    fields = {"name": checks.text(pattern=letters), "public_key": checks.text(65535)}
    fields |= since(call, 2, {"type": checks.one_of("ssh", "x509")})
    given = section(call, "keypair", fields | since(call, 10, {"user_id": checks.text()}), "name")
    owner = _owner(call, given.pop("user_id", None), "create")
    held = call.cloud.key_pairs.count("user_id", owner)
    limits.check_count(call, "key_pairs", held + 1, "too many key pairs")
    secret = {}
    if "public_key" not in given:
        if call.version >= 92 or given.get("type") == "x509":
            raise Refusal(400, "Invalid input for field/attribute keypair. 'public_key' is required")
        given["public_key"], secret["private_key"] = _generate()
    answer = {"keypair": _view(call, add(call, owner, **given), "user_id") | secret}
    return Reply(201 if call.version >= 2 else 200, answer)


@route("GET", "/os-keypairs")
def list_key_pairs(call: Call) -> Row:
    keys = call.cloud.key_pairs.find("user_id", _owner(call, call.param("user_id"), "index"))
    return {"keypairs": [{"keypair": _view(call, key)} for key in sorted(keys, key=lambda key: key["name"])]}


@route("GET", "/os-keypairs/{}")
def show_key_pair(call: Call, name: str) -> Row:
    key = _get(call, name, "show")
    bookkeeping = {"id": key["_seq"], "deleted": False, "deleted_at": None, "updated_at": None}
    return {"keypair": _view(call, key, "user_id", "created_at") | bookkeeping}


@route("DELETE", "/os-keypairs/{}")
def delete_key_pair(call: Call, name: str) -> Reply:
    call.cloud.key_pairs.remove(_get(call, name, "delete"))
    return Reply(204 if call.version >= 2 else 202)

"""Who may do what: a project's members, the holders of temporary URLs, and those that an ACL names."""

import hmac

from setpoint.sandbox import keystone
from setpoint.sandbox.core.api import Call, Refusal
from setpoint.sandbox.swift.base import Place, table

_DIGESTS = {40: "sha1", 64: "sha256", 128: "sha512"}


def check(call: Call, place: Place) -> None:
    if "temp_url_sig" in call.query or "temp_url_expires" in call.query:
        if not _is_signed(call, place):
            raise Refusal(401, "401 Unauthorized: Temp URL invalid")
        return
    reads = call.method in ("GET", "HEAD")
    headers = _headers(call, "container", place.container_id)
    acl = headers.get("x-container-read" if reads else "x-container-write", "").split(",")
    if reads and ".r:*" in acl and (place.object or ".rlistings" in acl):
        return
    keystone.authenticate(call, scoped=True)
    named = {f"{project}:{user}" for project in (call.project_id, "*") for user in (call.user_id, "*")}
    if not is_owner(call, place) and not (named & set(acl) and (reads or place.object)):
        raise Refusal(403, "Access was denied to this resource.")


def is_owner(call: Call, place: Place) -> bool:
    return bool(call.project_id) and place.account == f"AUTH_{call.project_id}"


def cleaned_acl(header: str, text: str) -> str:
    entries = []
    for entry in filter(None, map(str.strip, text.split(","))):
        first, colon, rest = map(str.strip, entry.partition(":"))
        if not (colon and first.startswith(".")):
            entries.append(entry)
        elif first not in (".r", ".ref", ".referer", ".referrer") or not rest:
            raise Refusal(400, f"Unknown designator {first!r} in ACL: {entry!r}")
        elif "write" in header:
            raise Refusal(400, f"Referrers not allowed in write ACL: {entry!r}")
        else:
            entries.append(f".r:{rest.replace('*.', '.')}")
    return ",".join(entries)


def _is_signed(call: Call, place: Place) -> bool:
    signature, expires = call.param("temp_url_sig") or "", call.param("temp_url_expires") or ""
    digest = _DIGESTS.get(len(signature))
    if not (digest and place.object and expires.isdecimal() and int(expires) >= call.cloud.clock.now()):
        return False
    keys = (
        _headers(call, kind, id).get(f"x-{kind}-meta-temp-url-key{suffix}")
        for kind, id in (("account", place.account), ("container", place.container_id))
        for suffix in ("", "-2")
    )
    methods = ("HEAD", "GET", "POST", "PUT") if call.method == "HEAD" else (call.method,)
    return signature in {
        hmac.new(key.encode(), f"{method}\n{expires}\n/v1/{place.id}".encode(), digest).hexdigest()
        for key in filter(None, keys)
        for method in methods
    }


def _headers(call: Call, kind: str, id: str) -> dict[str, str]:
    return dict((table(call, kind).get(id) or {}).get("headers", {}))

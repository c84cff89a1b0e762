"""Checks the EC2 signatures of CloudFormation's clients: version 2 for os-collect-config, 4 for boto."""

import base64
import hashlib
import hmac
import re
import time
from collections.abc import Mapping, Sequence
from urllib.parse import quote, urlsplit

import iso8601
from starlette.requests import Request

from setpoint.api.errors import Refused
from setpoint.engine.guests.signals import SignalTarget

_HEAT_SIGNATURE_SECONDS = 15 * 60
"""Keystone's default `auth_ttl`. The URL of an alarm has no time, and so never expires."""
_VERSION_4 = re.compile(
    r"AWS4-HMAC-SHA256 +Credential=(?P<key>\w+)/(?P<scope>[^, ]+), *"
    r"SignedHeaders=(?P<headers>[^, ]+), *Signature=(?P<signature>\w+)"
)


def denied(status: int = 403) -> Refused:
    """One error for a wrong, a revoked and another resource's credential, so that it reveals nothing."""
    return Refused(status, "The credential is not valid for this.")


def route_path(request: Request) -> str:
    """The decoded path, without the prefix of the signal URL."""
    return str(request.scope["path"]).removeprefix(request.scope["root_path"])


def equal(given: object, expected: str) -> bool:
    return isinstance(given, str) and hmac.compare_digest(_bytes(given), _bytes(expected))


def access_key(request: Request, parameters: Mapping[str, str]) -> str:
    header = _VERSION_4.fullmatch(request.headers.get("authorization", ""))
    return header["key"] if header else parameters.get("AWSAccessKeyId", "")


def is_signed(request: Request, body: bytes, parameters: Mapping[str, str], guest: SignalTarget) -> bool:
    given = guest.callback
    is_ours = _matches(request, body, parameters, given.token, [given.url])
    return is_ours or is_signed_by_heats_key(request, body, parameters, guest)


def is_signed_by_heats_key(
    request: Request, body: bytes, parameters: Mapping[str, str], guest: SignalTarget
) -> bool:
    """Whether the key that Heat issued has signed it. As in Keystone, a signature with a time expires."""
    heats = guest.instance.heat_callback
    if signed_at := parameters.get("Timestamp") or request.headers.get("x-amz-date"):
        try:
            if time.time() > iso8601.parse_date(signed_at).timestamp() + _HEAT_SIGNATURE_SECONDS:
                return False
        except iso8601.ParseError:
            return False
    return bool(heats.secret_key) and _matches(request, body, parameters, heats.secret_key, heats.urls)


def _matches(
    request: Request, body: bytes, parameters: Mapping[str, str], secret: str, urls: Sequence[str]
) -> bool:
    """Check the signature against the request's address, and the guest's URLs, which a proxy may rewrite."""
    addresses = {(request.headers.get("host", ""), request.scope["path"])}
    addresses |= {(own.netloc, own.path + route_path(request)) for own in map(urlsplit, urls)}
    if header := _VERSION_4.fullmatch(request.headers.get("authorization", "")):
        return any(
            equal(header["signature"], _version_4(request, body, header, secret, *each)) for each in addresses
        )
    signed = {name: value for name, value in parameters.items() if name != "Signature"}
    digest = "sha1" if signed.get("SignatureMethod") == "HmacSHA1" else "sha256"
    texts = ("\n".join([request.method, host, path, _canonical(signed)]) for host, path in addresses)
    expected = (
        base64.b64encode(hmac.digest(secret.encode(), _bytes(text), digest)).decode() for text in texts
    )
    return any(equal(parameters.get("Signature"), each) for each in expected)


def _version_4(
    request: Request, body: bytes, header: re.Match[str], secret: str, host: str, path: str
) -> str:
    values = {**request.headers, "host": host}
    lines = "".join(f"{name}:{values.get(name, '').strip()}\n" for name in header["headers"].split(";"))
    parts = [request.method, quote(path), _canonical(request.query_params), lines, header["headers"]]
    canonical = "\n".join([*parts, hashlib.sha256(body).hexdigest()])
    date, digest = request.headers.get("x-amz-date", ""), hashlib.sha256(_bytes(canonical)).hexdigest()
    key = f"AWS4{secret}".encode()
    for part in (
        *header["scope"].split("/")[:4],
        "\n".join(["AWS4-HMAC-SHA256", date, header["scope"], digest]),
    ):
        key = hmac.digest(key, _bytes(part), "sha256")
    return key.hex()


def _canonical(parameters: Mapping[str, str]) -> str:
    return "&".join(
        f"{quote(_bytes(name), safe='')}={quote(_bytes(value), safe='')}"
        for name, value in sorted(parameters.items())
    )


def _bytes(text: str) -> bytes:
    return text.encode(errors="replace")

"""Checks the EC2 signatures of CloudFormation's clients: version 2 for os-collect-config, 4 for boto."""

import base64
import hashlib
import hmac
import re
from collections.abc import Mapping
from urllib.parse import quote, urlsplit

from starlette.requests import Request

from setpoint.api.errors import Refused
from setpoint.model.callbacks import GuestCredentials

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


def is_signed(request: Request, body: bytes, parameters: Mapping[str, str], given: GuestCredentials) -> bool:
    """Check the signature against the request's address, and the signal URL, which a proxy may rewrite."""
    own = urlsplit(given.url)
    addresses = {
        (request.headers.get("host", ""), request.scope["path"]),
        (own.netloc, own.path + route_path(request)),
    }
    if header := _VERSION_4.fullmatch(request.headers.get("authorization", "")):
        return any(
            equal(header["signature"], _version_4(request, body, header, given.token, *each))
            for each in addresses
        )
    signed = {name: value for name, value in parameters.items() if name != "Signature"}
    digest = "sha1" if signed.get("SignatureMethod") == "HmacSHA1" else "sha256"
    texts = ("\n".join([request.method, host, path, _canonical(signed)]) for host, path in addresses)
    expected = (
        base64.b64encode(hmac.digest(given.token.encode(), _bytes(text), digest)).decode() for text in texts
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

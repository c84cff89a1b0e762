"""Checks the EC2 signatures of CloudFormation's clients: version 2 for os-collect-config, 4 for boto."""

import base64
import hashlib
import hmac
import re
from collections.abc import Mapping
from urllib.parse import quote, urlsplit

from setpoint.api.callbacks.wire import Request
from setpoint.model.callbacks import Pass

_VERSION_4 = re.compile(
    r"AWS4-HMAC-SHA256 +Credential=(?P<key>\w+)/(?P<scope>[^, ]+), *"
    r"SignedHeaders=(?P<headers>[^, ]+), *Signature=(?P<signature>\w+)"
)


def equal(given: object, expected: str) -> bool:
    return isinstance(given, str) and hmac.compare_digest(_bytes(given), _bytes(expected))


def access_key(request: Request, parameters: Mapping[str, str]) -> str:
    header = _VERSION_4.fullmatch(request.headers.get("authorization", ""))
    return header["key"] if header else parameters.get("AWSAccessKeyId", "")


def is_signed(request: Request, parameters: Mapping[str, str], given: Pass) -> bool:
    """For the request's address or, since a proxy may change that, the one that the guest has."""
    own = urlsplit(given.url)
    addresses = {
        (request.headers.get("host", ""), request.prefix + request.path),
        (own.netloc, own.path + request.path),
    }
    if header := _VERSION_4.fullmatch(request.headers.get("authorization", "")):
        return any(
            equal(header["signature"], _version_4(request, header, given.token, *each)) for each in addresses
        )
    signed = {name: value for name, value in parameters.items() if name != "Signature"}
    digest = "sha1" if signed.get("SignatureMethod") == "HmacSHA1" else "sha256"
    texts = ("\n".join([request.method, host, path, _canonical(signed)]) for host, path in addresses)
    expected = (
        base64.b64encode(hmac.digest(given.token.encode(), _bytes(text), digest)).decode() for text in texts
    )
    return any(equal(parameters.get("Signature"), each) for each in expected)


def _version_4(request: Request, header: re.Match[str], secret: str, host: str, path: str) -> str:
    values = {**request.headers, "host": host}
    lines = "".join(f"{name}:{values.get(name, '').strip()}\n" for name in header["headers"].split(";"))
    parts = [request.method, quote(path), _canonical(request.parameters), lines, header["headers"]]
    canonical = "\n".join([*parts, hashlib.sha256(request.body).hexdigest()])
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

"""The values that Heat gave out for a resource, worked out from its records as Heat does when asked."""

import base64
import hmac
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from urllib.parse import quote, urlencode, urlsplit

from setpoint.model.callbacks import HeatCredentials
from setpoint.model.heat import HeatRow, HeatStack
from setpoint.model.values import Json


@dataclass(frozen=True)
class Issuer:
    """What those values depend on, besides a resource's own records."""

    signal_url: str = ""
    """The root of Heat's CloudFormation API as signed URLs have it, without `/v1`."""
    metadata_url: str = ""
    auth_url: str = ""
    region: str = ""
    domain_id: str = ""
    users: Mapping[str, Json] | None = field(default=None, repr=False)
    """The users of Heat's stack domain. None if Heat has no such domain."""

    def credentials(self, row: HeatRow) -> HeatCredentials | None:
        """None if it has none, or if its user has been deleted or disabled, other than by a suspension."""
        data = row.records.data
        if self.users is not None and (user_id := data.get("user_id")):
            user = self.users.get(user_id)
            if user is None or not (user["enabled"] or row.verb == "SUSPEND"):
                return None
        user_id = data.get("user_id", "") if "password" in data else ""
        # An AWS::IAM::AccessKey has its key as its id.
        access_key = (data.get("access_key") or row.physical_id or "") if "secret_key" in data else ""
        urls = sorted({self.signal_url, self.metadata_url} - {""})
        only_signals = (
            bool(user_id or "access_key" in data) and "os-collect-config" not in row.records.metadata
        )
        return (
            HeatCredentials(user_id, access_key, data.get("secret_key", ""), urls, only_signals)
            if user_id or access_key
            else None
        )

    def attributes(self, stack: HeatStack, row: HeatRow, siblings: Sequence[HeatRow]) -> dict[str, Json]:
        """By name, for every type that has such an attribute. A type takes those that are its own."""
        data, metadata, given = row.records.data, row.records.metadata, row.properties or {}
        found: dict[str, Json] = {
            **{name: data.get(name) for name in ("value", "private_key", "token", "endpoint")},
            **dict.fromkeys(["alarm_url", "AlarmUrl"], self._alarm_url(stack, row)),
            "signal_url": data.get("heat_signal_url"),
            "SecretAccessKey": data.get("secret_key"),
            "removed_rsrc_list": list(filter(None, data.get("name_blacklist", "").split(","))),
            "os_collect_config": metadata.get("os-collect-config"),
            "curl_cli": _curl(data),
            "signal": self._how_to_signal(stack, row),
        }
        for key, name in (("handle", "data"), ("Handle", "Data")):
            for handle in siblings if isinstance(given.get(key), str) else ():
                if given[key] in (handle.physical_id, handle.records.data.get("ec2_signed_url")):
                    said = handle.records.metadata.items()
                    found[name] = json.dumps(
                        {sender: each.get("data", each.get("Data")) for sender, each in said}
                    )
        return {name: value for name, value in found.items() if value is not None}

    def _alarm_url(self, stack: HeatStack, row: HeatRow) -> str | None:
        data = row.records.data
        if not (data.get("access_key") and data.get("secret_key") and self.signal_url):
            return None
        arn = f"arn:openstack:heat::{stack.project_id}:stacks/{quote(stack.name, '')}/{stack.id}"
        root, path = f"{self.signal_url}/v1/signal", f"/{arn}/resources/{row.name}"
        query = {
            "SignatureMethod": "HmacSHA256",
            "SignatureVersion": "2",
            "AWSAccessKeyId": data["access_key"],
        }
        address = urlsplit(root)
        signed = "\n".join(
            ["POST", address.netloc.lower(), address.path + path, urlencode(sorted(query.items()))]
        )
        digest = hmac.digest(data["secret_key"].encode(), signed.encode(), "sha256")
        query["Signature"] = base64.b64encode(digest).decode()
        return f"{root.lower()}{quote(path)}?{urlencode(query)}"

    def _how_to_signal(self, stack: HeatStack, row: HeatRow) -> str | None:
        data = row.records.data
        if url := data.get("ec2_signed_url") or data.get("swift_signal_url"):
            return json.dumps({"alarm_url": url})
        if not (data.get("heat_signal_url") and data.get("password")):
            return None
        login = {
            "auth_url": self.auth_url,
            "username": row.physical_name,
            "user_id": data.get("user_id"),
            "password": data["password"],
            "project_id": stack.user_project_id,
            "domain_id": self.domain_id,
            "region_name": self.region,
        }
        return json.dumps(login | {"alarm_url": data["heat_signal_url"]})


def _curl(data: Mapping[str, str]) -> str | None:
    if "endpoint" not in data:
        return None
    if "token" not in data:
        return f"curl -i -X PUT '{data['endpoint']}'"
    headers = (f"X-Auth-Token: {data['token']}", "Content-Type: application/json", "Accept: application/json")
    return " ".join(["curl -i -X POST", *(f"-H '{each}'" for each in headers), data["endpoint"]])

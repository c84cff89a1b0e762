"""How guests call back: the credentials that they are given, and the signals that they send."""

import hashlib
import hmac
import json
import re
import time
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, Protocol, TypeAlias
from urllib.parse import quote, urlencode

from setpoint.model.cloud import Cloud
from setpoint.model.problems import InvalidInput, SetpointError
from setpoint.model.values import Json

Purpose: TypeAlias = Literal["signal", "waitcondition", "metadata"]

TOKEN_PREFIX = "setpoint-guest."
LOGIN_PATH = "/guests/v3"
QUEUES_PATH = "/guests/messaging"
CREDENTIAL = re.compile(
    rf"(?:(?<=[Ss]ignature=)|(?<=temp_url_sig=)|(?<={re.escape(TOKEN_PREFIX)}\w{{32}}\.))[0-9a-f]{{64}}"
    r"|(?<=[?&]Signature=)(?:[A-Za-z0-9]|%2[BF]){43}%3D"  # As Heat signs.
)
"""Finds the secret part of a signed URL or a token in any text."""
_URL = re.compile(
    r"https?://(?:[A-Za-z0-9_.-]+|\[[0-9A-Fa-f:.]+\])(?::(?P<port>[0-9]{1,5}))?(?:/[A-Za-z0-9_.~/-]*)?"
)


def check_signal_url(url: str, name: str) -> str:
    """The URL without a final slash. It goes into guests' scripts, so only plain characters are allowed."""
    if not (found := _URL.fullmatch(url)) or not 0 < int(found["port"] or 1) < 2**16:
        raise InvalidInput(f"{name} must be a plain http(s) URL, such as http://192.0.2.10:8005.")
    return url.rstrip("/")


@dataclass(frozen=True)
class CallbackConfig:
    """How guests can call back, as set by the front door that runs the operation."""

    signal_url: str = ""
    """Where guests reach the callback app. Empty if none is running."""
    serving: bool = False
    """True in the service, which acts for a tenant. False where users act for themselves."""
    trusted_urls: Sequence[str] = ()
    """For a service, the auth URLs of the other clouds that a tenant may make it log in to."""
    advice: str = "Set a signal URL that guests can reach."
    """The advice to show when a `signal_url` is needed and there is none."""
    listens_briefly: bool = False
    """True if a command answers at `signal_url`, and so nothing does between operations."""


@dataclass(frozen=True, repr=False)
class GuestCredentials:
    """One instance's credentials. Tokens and signatures derive from `secret`, and do not reveal it."""

    key: str
    """The instance's id, which is no secret."""
    secret: str
    url: str
    project_id: str
    region: str
    stack_name: str
    stack_id: str
    resource: str

    @property
    def token(self) -> str:
        """The guest's token, which is also its password and its EC2 secret key."""
        return f"{TOKEN_PREFIX}{self.key}.{self._sign('token')}"

    @property
    def stack_path(self) -> str:
        return f"{self.stack_name}/{self.stack_id}"

    @property
    def endpoint(self) -> str:
        """Where Heat's API takes this resource's signals."""
        return f"{self.url}/v1/{self.project_id}/stacks/{quote(self._resource_path)}/signal"

    @property
    def stack_arn(self) -> str:
        return f"arn:openstack:heat::{self.project_id}:stacks/{self.stack_path}"

    @property
    def arn(self) -> str:
        return f"{self.stack_arn}/resources/{self.resource}"

    @property
    def login(self) -> dict[str, Json]:
        """What a Keystone client needs to get the token."""
        return {
            "auth_url": self.url + LOGIN_PATH,
            "user_id": self.key,
            "password": self.token,
            "project_id": self.project_id,
            "region_name": self.region or None,
        }

    def signed_url(self, purpose: Purpose, round_id: str = "") -> str:
        query = {"AWSAccessKeyId": self.key, **({"Round": round_id} if round_id else {})}
        query["Signature"] = self.signature(purpose, round_id)
        return f"{self.url}/v1/{purpose}/{quote(self.arn)}?{urlencode(query)}"

    def signature(self, purpose: str, round_id: str) -> str:
        return self._sign("url", purpose, round_id)

    @property
    def _resource_path(self) -> str:
        return f"{self.stack_path}/resources/{self.resource}"

    def _sign(self, *words: str) -> str:
        return hmac.new(self.secret.encode(), json.dumps(words).encode(), hashlib.sha256).hexdigest()


@dataclass(frozen=True, repr=False)
class HeatCredentials:
    """The credentials that Heat issued for a resource that was taken over."""

    user_id: str = ""
    """The Keystone user whose tokens stand for the resource, if it was given a password."""
    access_key: str = ""
    secret_key: str = ""
    urls: Sequence[str] = ()
    """The addresses of Heat's CloudFormation API, without `/v1`, which signatures cover."""
    only_signals: bool = False
    """Whether it may read no metadata, as those of a handle, a policy or a deployment may not."""


@dataclass(slots=True, kw_only=True)
class Signal:
    """A message sent to an instance. It is stored until a step discards it, or the instance is removed."""

    id: str = field(default_factory=lambda: uuid.uuid4().hex)
    instance_id: str
    topic: str = ""
    """Tells apart the things for which one instance waits."""
    body: Json = None
    created_at: float = field(default_factory=time.time)


@dataclass(frozen=True)
class Adjustment:
    """What a scaling policy asks of the group that has this id."""

    group: str
    kind: Literal["exact", "change", "percent"]
    amount: float
    least_step: int | None = None
    cooldown: float | None = None
    written_kind: str = ""
    """The kind as the policy's type spells it."""


@dataclass(frozen=True)
class SignalResult:
    """What a type makes of a signal. With nothing in it, the signal is acknowledged and has no effect."""

    note: str = ""
    """For the event. It must not quote the sender, who may repeat a secret."""
    topic: str | None = None
    """Keep `body` under this topic."""
    body: Json = None
    adjustment: Adjustment | None = None
    acts: bool = False
    """Give `body` to the type's `act`, in an operation of its own."""


class GuestFacts(Protocol):
    """What is looked up for an instance when its metadata is read."""

    def deployments(self) -> Sequence[Mapping[str, Json]]:
        """The configs that are deployed to it."""

    def signals(self) -> Sequence[Signal]: ...


class PolledCopy(Protocol):
    """A copy of a server's metadata, outside Setpoint, that its guest polls."""

    async def write(self, cloud: Cloud, metadata: Json, /) -> None: ...


class SignalRefused(SetpointError):
    """The resource takes no such signal, or not now."""


class GaveUp(SetpointError):
    """A wait for signals has ended without them. The message says why."""

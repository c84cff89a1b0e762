"""What the rest of the product may ask of a cloud. `cloud/` implements it over HTTP."""

from collections.abc import Awaitable, Callable, Mapping
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Protocol, TypeAlias

from setpoint.model.problems import SetpointError
from setpoint.model.removals import Removal
from setpoint.model.values import Json

if TYPE_CHECKING:
    import asyncio

Query: TypeAlias = Mapping[str, str | int | list[str]]
SANDBOX_URL = "sandbox"
"""The auth URL that is recorded for the sandbox, whose real port changes with each run."""
_PRIVILEGED_WORDS = ("admin", "advsvc", "global", "service")


class CloudError(SetpointError):
    """A request failed. The text has the cloud's own message and request id.

    `kind` is the cloud's name for the error, such as Neutron's `IpAddressAlreadyAllocated`.
    """

    service = ""
    """The type of the service that failed, where one reading spans several."""

    def __init__(self, message: str, status: int = 0, kind: str = "", request_id: str = "") -> None:
        super().__init__(f"{message} (request id {request_id})" if request_id else message)
        self.message, self.status, self.kind, self.request_id = message, status, kind, request_id

    @property
    def is_outage(self) -> bool:
        """Whether the cloud is down or overloaded, so that the same request may succeed later."""
        return False


class NotFound(CloudError):
    """A 404 that proves absence: the service's own, to a login that may read."""


class OwnedByAnother(CloudError):
    """The object belongs to another user, not to the project, so this login cannot see or change it."""


class Conflict(CloudError):
    """The cloud answered 409."""


class NoAnswer(CloudError):
    """A timeout, a dropped connection or a 5xx: the request may or may not have taken effect."""

    @property
    def is_outage(self) -> bool:
        return not self.status or self.status >= 500  # Not a page that came in place of the answer.


class Unavailable(CloudError):
    """No connection, no token or a rate limit: the request was certainly not carried out."""

    @property
    def is_outage(self) -> bool:
        return True


class UnresolvedName(SetpointError):
    """No cloud object, or more than one, has this name."""

    def __init__(self, message: str, suggestion: str | None = None) -> None:
        super().__init__(message)
        self.suggestion = suggestion


@dataclass(frozen=True)
class LoginSource:
    """The cloud of clouds.yaml that a login's settings came from, and what the OS_* variables did to it."""

    cloud_name: str = ""
    overridden_by: tuple[str, ...] = ()
    outranked: tuple[str, ...] = ()
    """Variables that give another name, but have no effect because the cloud gives an id."""

    def place(self, auth_url: str, region: str, project: str) -> str:
        cloud = self.cloud_name or auth_url
        if "OS_AUTH_URL" in self.overridden_by:
            cloud += f" at {auth_url}"
        parts = {"Cloud": cloud, "region": region, "project": project}
        return ", ".join(f"{noun} {name}" for noun, name in parts.items() if name)

    def warnings(self) -> list[str]:
        cloud, verb = self.cloud_name, "override" if len(self.overridden_by) > 1 else "overrides"
        overridden = f"{', '.join(self.overridden_by)} {verb} the settings of cloud {cloud}."
        ignored = [f"{name} has no effect, because cloud {cloud} gives an id." for name in self.outranked]
        return [overridden, *ignored] if self.overridden_by else ignored


@dataclass(frozen=True)
class Login:
    """Where, and as whom, requests are made."""

    auth_url: str
    region: str
    project_id: str
    project_name: str
    user_id: str
    roles: frozenset[str] = frozenset()
    catalog_id: str = ""
    """The id of Keystone's own entry in the catalog, which is the same under every address of the cloud."""
    other_regions: tuple[str, ...] = ()
    """If the settings name no region, the other regions that they could mean."""
    source: LoginSource = field(default=LoginSource(), compare=False)
    user_name: str = field(default="", compare=False)
    is_visiting: bool = False
    """The token is an administrator's, of another project than `project_id`. It must create nothing."""

    @property
    def is_privileged(self) -> bool:
        """Whether the login may see other projects' objects. A guess, since clouds name such roles freely."""
        return any(word in role.lower() for role in self.roles for word in _PRIVILEGED_WORDS)


@dataclass(frozen=True)
class Answer:
    status: int
    headers: Mapping[str, str]
    """Looked up without regard to case."""
    content: bytes


class Service(Protocol):
    """One API of the cloud. Paths are relative to its versioned root: `/servers`, `/networks`.

    `version` is the microversion of that one request. A request that was refused for the moment (a rate
    limit, an expired token) is always sent again. One that got no answer is sent again unless it is a POST or
    says `repeatable=False`; those raise `NoAnswer`. The cloud's `patience` decides for how long.
    """

    @property
    def root(self) -> str:
        """The URL to which paths are relative."""

    async def get(self, path: str, query: Query | None = None, *, version: str | None = None) -> Json: ...

    async def get_or_none(self, path: str, query: Query | None = None, *, version: str | None = None) -> Json:
        """None if it is certainly absent. A 404 that proves nothing is a `CloudError`."""

    async def listing(
        self, path: str, key: str, query: Query | None = None, *, version: str | None = None, most: int = 0
    ) -> list[Json]:
        """The items under `key`, from every page, or only until there are `most`. Fewer than that are all."""

    async def post(
        self, path: str, body: Json = None, *, version: str | None = None, changes: bool = True
    ) -> Json:
        """`changes=False` marks a POST that only asks for something, such as a console URL."""

    async def put(
        self, path: str, body: Json = None, *, version: str | None = None, repeatable: bool = True
    ) -> Json: ...

    async def patch(self, path: str, body: Json, *, version: str | None = None) -> Json: ...

    async def delete(self, path: str, query: Query | None = None, *, version: str | None = None) -> None:
        """Delete the object. One that is already gone counts as deleted."""

    async def exchange(
        self,
        method: str,
        path: str,
        query: Query | None = None,
        *,
        headers: Mapping[str, str] | None = None,
        body: Json = None,
    ) -> Answer:
        """A raw request, for APIs that use headers or no JSON. A `body` of bytes is sent as it is."""

    async def supports(self, version: str) -> bool:
        """Whether the service offers this microversion, or Octavia this version of its API."""

    def take_absence(self, path: str) -> bool:
        """Whether a GET of this path has found nothing, since this was last asked."""


class Patience(Protocol):
    """Waits for a cloud that is down or overloaded. To give up, `wait` and `sleep` raise."""

    def repeats(self) -> bool:
        """Whether the calling task's failed request is to be sent again."""

    def notice(self, service: str, error: CloudError, pause: float) -> None:
        """Be told of a failed try, and of the seconds until the next."""

    async def wait(self, future: "asyncio.Future[None]") -> None: ...

    async def sleep(self, seconds: float) -> None: ...


class Cloud(Protocol):
    patience: Patience | None
    """Waits out outages. With None, a request gives up within 30 seconds."""
    before_change: Callable[[], Awaitable[None]] | None
    """Awaited just before each try of each request that changes something. If it raises, nothing is sent."""
    before_removal: Callable[[Removal], Awaitable[None]] | None
    """Likewise, and first, for a request that takes something away. It may send requests of its own."""

    @property
    def login(self) -> Login: ...
    @property
    def compute(self) -> Service: ...
    @property
    def network(self) -> Service: ...
    @property
    def volume(self) -> Service: ...
    @property
    def image(self) -> Service: ...

    def service(self, service_type: str) -> Service:
        """Any other API, by its official service type."""

    def for_region(
        self, region: str | None, login: Json = None, ca_cert: str | None = None, insecure: bool = False
    ) -> AbstractAsyncContextManager["Cloud"]:
        """Another region as the same user, or the cloud that `login`, an entry of clouds.yaml, gives.

        Its changes await this cloud's `before_change`.
        """

    def another(self, region: str) -> AbstractAsyncContextManager["Cloud"]:
        """An independent connection under the same login, for an operation that runs beside this one's."""

    def offers(self, service_type: str) -> bool:
        """Whether the catalog has this service in this region."""

    def lock(self, object_id: str) -> "asyncio.Lock":
        """A lock shared by all users of this connection, for an object that allows one change at a time."""

    async def has_extension(self, alias: str) -> bool:
        """Whether Neutron has this extension. Asked once."""

    async def resolve(self, kind: str, text: str, *, anywhere: bool = False) -> str:
        """The id of the object that has this name or id, or `UnresolvedName`.

        `kind` is one of Heat's custom constraints. An answer that was found is remembered. A name is sought
        among what an ordinary member would see, or with `anywhere` among all that the login sees.
        """

    async def name_of(self, kind: str, text: str) -> str | None:
        """The name of the object that has this id, if it can be seen and has one."""

    async def availability_zones(self) -> list[str]: ...

    async def quota_left(self, names: frozenset[str]) -> Mapping[str, int]:
        """What remains of each of these quotas that is limited, named `compute.cores` or `network.port`."""

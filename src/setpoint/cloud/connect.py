"""Logging in to a cloud: `async with connect("my-cloud") as cloud`."""

from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from setpoint.cloud.pace import RequestPace
from setpoint.model.cloud import Cloud, Login

if TYPE_CHECKING:
    from openstack.config.cloud_region import CloudRegion

    from setpoint.cloud.identity import Identity

DEFAULT_PACE = RequestPace()


@asynccontextmanager
async def connect(
    name: str | None = None,
    *,
    config: Mapping[str, Any] | None = None,
    pace: RequestPace = DEFAULT_PACE,
    known_as: str | None = None,
) -> AsyncIterator[Cloud]:
    """Log in to the cloud of this name in clouds.yaml, or to the one that OS_CLOUD or OS_* give.

    `config` is an entry of clouds.yaml to use instead; the user's files and variables are then ignored.
    `known_as` stands for the auth URL in the login, for a cloud whose address changes between runs.
    Bad settings and refused credentials raise `InvalidInput`, and an unreachable cloud `CloudError`.
    """
    # The OpenStack libraries are slow to import, which commands that need no cloud should not pay.
    from setpoint.cloud.settings import load_settings

    async with log_in(load_settings(name, config), pace, known_as) as cloud:
        yield cloud


def log_in(
    settings: "CloudRegion",
    pace: RequestPace = DEFAULT_PACE,
    known_as: str | None = None,
    *,
    visiting: str | None = None,
) -> AbstractAsyncContextManager[Cloud]:
    """`visiting` is the id of a project whose objects an administrator is to read or delete."""
    from setpoint.cloud.identity import Identity
    from setpoint.cloud.memo import Memo

    return connect_as(Identity(settings, pace, Memo()), known_as, visiting=visiting)


def begin_login(name: str | None, *, may_ask: bool = True, strict: bool = False) -> "Identity":
    """Start a login in the background. Pass the result to `connect_as`."""
    from setpoint.cloud.identity import Identity
    from setpoint.cloud.memo import Memo
    from setpoint.cloud.settings import load_settings

    identity = Identity(load_settings(name, None, may_ask=may_ask, strict=strict), DEFAULT_PACE, Memo())
    identity.begin()
    return identity


@asynccontextmanager
async def connect_as(
    identity: "Identity",
    known_as: str | None = None,
    choose_region: Callable[[Login], str] | None = None,
    *,
    visiting: str | None = None,
) -> AsyncIterator[Cloud]:
    """Finish a login. `choose_region` is called if the settings name no region and the cloud has several."""
    from setpoint.cloud.client import HttpCloud
    from setpoint.cloud.endpoints import Endpoints

    login = await identity.log_in()
    login = replace(login, auth_url=known_as or login.auth_url)
    if choose_region and login.other_regions:
        region = choose_region(login)
        others = tuple(each for each in (login.region, *login.other_regions) if each != region)
        login = replace(login, region=region, other_regions=others)
    endpoints = Endpoints(identity.settings, identity.token.access, login.region)
    if visiting not in (None, login.project_id):
        login = replace(login, project_id=visiting, project_name="", is_visiting=True)
        endpoints.visiting = visiting
    cloud = HttpCloud(login, identity, endpoints, identity.pace, identity.memo)
    try:
        yield cloud
    finally:
        await cloud.close()

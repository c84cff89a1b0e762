"""How an administrator's command reaches the stacks of any project, and what it knows of them."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Literal

from setpoint.cloud.connect import log_in
from setpoint.engine.operations.takeover.changes import is_unchanged
from setpoint.engine.stacks import Stacks
from setpoint.model.callbacks import CallbackConfig
from setpoint.model.cloud import Cloud
from setpoint.model.problems import InvalidInput, Problem, SetpointError, did_you_mean
from setpoint.model.records import RootStack
from setpoint.model.values import Json
from setpoint.service.context import ServiceContext

TrustStatus = Literal["works", "dead", "none", "unknown"]
SinceTakeover = Literal["unchanged", "changed", "stale", "deleted"]


@dataclass(frozen=True)
class StackStanding:
    id: str
    stack_name: str
    project: str
    stack_status: str
    trust: TrustStatus
    since_takeover: SinceTakeover | None


def trust_status(context: ServiceContext, trust: Json) -> TrustStatus:
    """Only a trust's trustee can try it. For another's, `unknown` says that Keystone still has it."""
    tenants = context.tenants
    if not trust or "trust_id" not in trust:
        return "none"
    if trust.get("of_heat") or context.store.site.get("trustee", tenants.own.region) == tenants.own.user_id:
        return "works" if tenants.is_usable(trust) else "dead"
    return "unknown" if tenants.trust_exists(trust) else "dead"


def standings(context: ServiceContext, projects: tuple[str, ...]) -> list[StackStanding]:
    """The region's stacks, and those that were taken over from Heat and have been deleted since."""
    store, region = context.store, context.tenants.own.region
    takeovers = {key: each for key, each in store.site.takeovers().items() if each.region == region}
    found = []
    for root in store.roots(living=True, region=region):
        takeover = takeovers.pop(root.id, None)
        if root.project_id in (projects or [root.project_id]):
            trust = trust_status(context, store.operations.trust(root.id))
            since: SinceTakeover | None = None
            if takeover and takeover.is_stale:
                since = "stale"
            elif takeover and not takeover.is_released:
                since = "unchanged" if is_unchanged(store, root, takeover) else "changed"
            found.append(StackStanding(root.id, root.name, root.project_id, root.state, trust, since))
    return found + [
        StackStanding(each.id, each.name, each.project_id, "DELETE_COMPLETE", "none", "deleted")
        for each in takeovers.values()
        if each.project_id in (projects or [each.project_id]) and not each.is_released
    ]


def find_root(context: ServiceContext, name_or_id: str, project_id: str | None) -> RootStack:
    roots = context.store.roots(living=True, region=context.tenants.own.region, project_id=project_id)
    found = [root for root in roots if name_or_id == root.id] or [
        root for root in roots if name_or_id == root.name
    ]
    if not found:
        hint = did_you_mean(name_or_id, (root.name for root in roots))
        raise InvalidInput(Problem(f"There is no stack {name_or_id!r}.", suggestion=hint))
    if len(found) > 1:
        listed = "; ".join(f"{root.id} in project {root.project_id}" for root in found)
        raise InvalidInput(
            Problem(f"Several stacks are named {name_or_id!r}: {listed}.", None, "Give its id.")
        )
    return found[0]


@asynccontextmanager
async def acting_on(context: ServiceContext, project_id: str, trust: Json) -> AsyncIterator[Cloud]:
    """A login for a stack's objects: its trust if that works, or else an administrator's own."""
    tenants = context.tenants
    if await asyncio.to_thread(trust_status, context, trust) == "works":
        login = log_in(tenants.settings_under(trust))
    elif "admin" in {role.lower() for role in tenants.own.roles}:
        login = log_in(tenants.own_settings(), visiting=project_id)
    else:
        raise SetpointError(
            "It has no trust that works for this login. Give an administrator's with --os-cloud."
        )
    async with login as cloud:
        yield cloud


def stacks_for(
    context: ServiceContext, cloud: Cloud, callback_config: CallbackConfig | None = None
) -> Stacks:
    config = callback_config or context.settings.callback_config
    stacks = Stacks(context.store, cloud, context.catalog, context.pace, callback_config=config)
    stacks.origin = "an administrator's command"
    return stacks


@asynccontextmanager
async def records_of(context: ServiceContext, root: RootStack) -> AsyncIterator[Stacks]:
    """The engine for an edit of a stack's records, which sends no request and so needs no trust."""
    async with log_in(context.tenants.own_settings(), visiting=root.project_id) as cloud:
        yield stacks_for(context, cloud)


def new_trust(context: ServiceContext, root: RootStack) -> Json:
    """A trust from the command's user to the service's, in the stack's project. It blocks.

    It never has the role `admin`, since a tenant's template runs under it.
    """
    tenants = context.tenants
    if not (trustee := context.store.site.get("trustee", tenants.own.region)):
        raise InvalidInput(
            "The service has never run on this state, so its user is not known. Start it first."
        )
    caller = tenants.own_caller(root.project_id)
    if caller is None or not {role.lower() for role in caller.login.roles} - {"admin", "reader"}:
        advice = "Give it the role `member` there, or name a member's login with --os-cloud."
        message = f"This login is no member of project {root.project_id}, which has stack {root.name}."
        raise InvalidInput(Problem(message, suggestion=advice))
    if "trust_id" not in (trust := tenants.delegate(caller, trustee, without=["admin"])):
        raise SetpointError("Keystone gives no trust for this login.")
    return trust

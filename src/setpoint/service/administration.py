"""How an administrator's command reaches the stacks of any project, and what it knows of them."""

import asyncio
import os
import shlex
from collections.abc import AsyncIterator, Container
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from setpoint.cloud.connect import log_in
from setpoint.engine.operations.importing.shared_ownership import is_forced
from setpoint.engine.operations.takeover.changes import is_unchanged
from setpoint.engine.stacks import Stacks
from setpoint.model.callbacks import CallbackConfig
from setpoint.model.cloud import Cloud
from setpoint.model.heat import Takeover
from setpoint.model.problems import InvalidInput, Problem, SetpointError, did_you_mean
from setpoint.model.records import RootStack
from setpoint.model.values import Json
from setpoint.service.context import ServiceContext
from setpoint.service.settings import Settings
from setpoint.store.store import Store

TrustStatus = Literal["works", "dead", "none", "unknown"]
SinceTakeover = Literal[
    "unchanged", "protected", "changed", "stale", "deleted", "gone", "imported", "forced", "released"
]


@dataclass(frozen=True)
class StackStanding:
    id: str
    stack_name: str
    project: str
    stack_status: str
    trust: TrustStatus
    since_takeover: SinceTakeover | None

    @property
    def needs_release(self) -> bool:
        """Whether Heat may still have the stack, and must not be left to act on it."""
        return self.since_takeover not in (None, "unchanged", "released")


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
    found, in_heat = [], store.site.get("heat stacks", region) or {}
    for root in store.roots(living=True, region=region):
        takeover = takeovers.pop(root.id, None)
        if root.project_id in (projects or [root.project_id]):
            trust = trust_status(context, store.operations.trust(root.id))
            since = _since_takeover(store, root, takeover, in_heat)
            found.append(StackStanding(root.id, root.name, root.project_id, root.state, trust, since))
    return found + [
        StackStanding(each.id, each.name, each.project_id, "DELETE_COMPLETE", "none", "deleted")
        for each in takeovers.values()
        if each.project_id in (projects or [each.project_id]) and not each.is_released
    ]


def _since_takeover(
    store: Store, root: RootStack, takeover: Takeover | None, in_heat: Container[str]
) -> SinceTakeover | None:
    """`in_heat` has the ids of Heat's stacks at the last takeover."""
    whole = store.read_stack(root).root
    if takeover is None:
        return "forced" if is_forced(whole, None) else "imported" if whole.imported_from else None
    if takeover.is_released:
        return "released"
    if takeover.is_stale:
        return "stale"
    if root.id not in in_heat:
        return "gone"
    if takeover.is_forced:
        return "forced"
    if not is_unchanged(store, root, takeover):
        return "changed"
    return "protected" if whole.protected else "unchanged"


def command_for(settings: Settings, *words: str) -> str:
    """A command for the user to run next on the service's state, which needs no configuration file."""
    state = (
        str(settings.location) if isinstance(settings.location, Path) else "URL"
    )  # It may hold a password.
    option = [] if settings.state == os.getenv("SETPOINT_STATE") else ["--state", state]
    key = f"SETPOINT_KEY_FILE={shlex.quote(settings.key_file)} " if settings.key_file else ""
    return key + shlex.join(["setpoint", *words, *option])


def find_deleted(context: ServiceContext, name_or_id: str, project_id: str | None) -> Takeover | None:
    """The record of a stack that was taken over and deleted, unless a living stack has that name."""
    store, region = context.store, context.tenants.own.region
    if any(
        name_or_id in (each.id, each.name)
        for each in store.roots(living=True, region=region, project_id=project_id)
    ):
        return None
    found = [
        each
        for each in store.site.takeovers().values()
        if each.is_called(name_or_id)
        and (each.region, each.project_id) == (region, project_id or each.project_id)
        and not store.roots(id=each.id, living=True)
    ]
    if len(found) > 1:
        message = f"Several deleted stacks were named {name_or_id!r}: {', '.join(each.id for each in found)}."
        raise InvalidInput(Problem(message, suggestion="Give an id."))
    return next(iter(found), None)


def find_root(context: ServiceContext, name_or_id: str, project_id: str | None) -> RootStack:
    roots = context.store.roots(living=True, region=context.tenants.own.region, project_id=project_id)
    found = [root for root in roots if name_or_id == root.id] or [
        root for root in roots if name_or_id == root.name
    ]
    if not found:
        hint = did_you_mean(name_or_id, (root.name for root in roots))
        message = f"There is no stack {name_or_id!r} in the state {context.store.name}."
        raise InvalidInput(Problem(message, suggestion=hint))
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

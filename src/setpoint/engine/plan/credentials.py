"""Who needs the callback app, and the credentials with which they reach it."""

import secrets
from collections.abc import Iterator
from dataclasses import asdict
from typing import cast

from setpoint.engine.plan.desired import Wanted
from setpoint.engine.plan.policies import is_retained
from setpoint.engine.plan.scope import Scope
from setpoint.engine.runtime.context import Setting
from setpoint.model.callbacks import Pass
from setpoint.model.capabilities import Callbacks, GuestMetadata
from setpoint.model.plans import Action, Plan
from setpoint.model.problems import Problem
from setpoint.model.records import Instance
from setpoint.model.values import Json, Properties


def credentials_for(scope: Scope, wanted: Wanted, instance: Instance) -> dict[str, str]:
    """They are made once, and keep the first URL that they are given, since guests have it."""
    url = scope.observer.setting.venue.signal_url
    if instance.credentials:
        return instance.credentials | {"url": instance.credentials["url"] or url}
    if not Callbacks.of(wanted.type).has_pass and not Callbacks.of(wanted.type).calls_back(wanted.properties):
        return {}
    stack = scope.identity
    place = stack.project_id, stack.region, stack.name, cast(str, stack.id), instance.name
    return asdict(Pass(instance.id, secrets.token_hex(32), url, *place))


def unreachable(setting: Setting, wanted: Wanted) -> Problem | None:
    """Why it cannot be made or changed here."""
    if setting.venue.signal_url or wanted.external_id is not None:
        return None
    why = Callbacks.of(wanted.type).calls_back(wanted.properties)
    return wanted.definition.problem(f"{wanted.path} {why}.", (), setting.venue.advice) if why else None


def undeletable(setting: Setting, path: str, instance: Instance) -> Problem | None:
    if setting.venue.signal_url or is_retained(instance):
        return None
    if not Callbacks.of(setting.type_of(instance)).calls_back_when_deleted(instance):
        return None
    return Problem(f"{path} waits for a guest's signal when it is deleted.", None, setting.venue.advice)


def check_deletions(setting: Setting, plan: Plan) -> Iterator[Problem]:
    doomed = {change.resource for change in plan.changes if change.action in (Action.DELETE, Action.REPLACE)}
    for path, instance in setting.tree.walk(setting.tree.root.id) if doomed else ():
        if path in doomed and (problem := undeletable(setting, path, instance)):
            yield problem


def moved_url_warnings(setting: Setting) -> list[str]:
    url, tree = setting.venue.signal_url, setting.tree
    others = {each.credentials.get("url") for _, each in tree.walk(tree.root.id)} - {None, "", url}
    return [
        f"What this stack has made so far calls back at {other}, not at {url}."
        for other in sorted(map(str, others) if url else ())
    ]


def declared_fields(
    scope: Scope, wanted: Wanted, instance: Instance, properties: Properties
) -> dict[str, Json]:
    """What an instance records of its template, however it comes into the stack."""
    definition = wanted.definition
    return {
        "type_name": definition.type_name,
        "deletion_policy": definition.deletion_policy,
        "external": wanted.external_id is not None,
        "properties": properties,
        "secret_keys": sorted(wanted.secret_keys),
        "masked": wanted.masked,
        "secrets": wanted.secrets,
        "metadata": wanted.metadata,
        "hooks": sorted(definition.hooks),
        "credentials": credentials_for(scope, wanted, instance),
        "guest": GuestMetadata.of(wanted.type).guest(properties),
    }

"""Which resources need the callback app, and the credentials with which their guests reach it."""

import secrets
from collections.abc import Iterator
from dataclasses import asdict
from typing import cast

from setpoint.engine.plan.desired import DesiredState
from setpoint.engine.plan.policies import is_retained
from setpoint.engine.plan.scope import Scope
from setpoint.engine.runtime.context import EngineContext
from setpoint.model.callbacks import GuestCredentials
from setpoint.model.capabilities import Callbacks, GuestMetadata
from setpoint.model.plans import Action, Plan
from setpoint.model.problems import Problem
from setpoint.model.records import ResourceInstance
from setpoint.model.values import Json, Properties


def credentials_for(scope: Scope, desired: DesiredState, instance: ResourceInstance) -> dict[str, str]:
    """An instance's guest credentials. They are made once and keep their first URL, since guests have it."""
    url = scope.observer.engine.callback_config.signal_url
    if instance.credentials:
        return instance.credentials | {"url": instance.credentials["url"] or url}
    if not Callbacks.of(desired.type).has_credentials and not Callbacks.of(desired.type).calls_back(
        desired.properties
    ):
        return {}
    stack = scope.identity
    place = stack.project_id, stack.region, stack.name, cast(str, stack.id), instance.name
    return asdict(GuestCredentials(instance.id, secrets.token_hex(32), url, *place))


def missing_signal_url(engine: EngineContext, desired: DesiredState) -> Problem | None:
    """The problem, if the resource needs callbacks and no signal URL is configured."""
    if engine.callback_config.signal_url or desired.external_id is not None:
        return None
    why = Callbacks.of(desired.type).calls_back(desired.properties)
    return (
        desired.definition.problem(f"{desired.path} {why}.", (), engine.callback_config.advice)
        if why
        else None
    )


def missing_signal_url_to_delete(
    engine: EngineContext, path: str, instance: ResourceInstance
) -> Problem | None:
    if engine.callback_config.signal_url or is_retained(instance):
        return None
    if not Callbacks.of(engine.type_of(instance)).calls_back_when_deleted(instance):
        return None
    return Problem(
        f"{path} waits for a guest's signal when it is deleted.", None, engine.callback_config.advice
    )


def check_deletions(engine: EngineContext, plan: Plan) -> Iterator[Problem]:
    to_delete = {
        change.resource for change in plan.changes if change.action in (Action.DELETE, Action.REPLACE)
    }
    for path, instance in engine.tree.walk(engine.tree.root.id) if to_delete else ():
        if path in to_delete and (problem := missing_signal_url_to_delete(engine, path, instance)):
            yield problem


def moved_url_warnings(engine: EngineContext) -> list[str]:
    url, tree = engine.callback_config.signal_url, engine.tree
    others = {each.credentials.get("url") for _, each in tree.walk(tree.root.id)} - {None, "", url}
    return [
        f"What this stack has made so far calls back at {other}, not at {url}."
        for other in sorted(map(str, others) if url else ())
    ]


def declared_fields(
    scope: Scope, desired: DesiredState, instance: ResourceInstance, properties: Properties
) -> dict[str, Json]:
    """What an instance records of its template, however it comes into the stack."""
    definition = desired.definition
    return {
        "type_name": definition.type_name,
        "deletion_policy": definition.deletion_policy,
        "external": desired.external_id is not None,
        "properties": properties,
        "secret_keys": sorted(desired.secret_keys),
        "masked": desired.masked,
        "secrets": desired.secrets,
        "metadata": desired.metadata,
        "hooks": sorted(definition.hooks),
        "credentials": credentials_for(scope, desired, instance),
        "guest": GuestMetadata.of(desired.type).guest(properties),
    }

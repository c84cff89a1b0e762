"""Whether the cloud offers what a decision needs: the service, its API version, and Neutron's extensions."""

from collections.abc import Iterator, Mapping

from setpoint.engine.plan.decision import Decision
from setpoint.engine.plan.pins import PropertyPath
from setpoint.model.bundle import Bundle
from setpoint.model.capabilities import Forecast
from setpoint.model.cloud import SANDBOX_URL, Cloud
from setpoint.model.plans import Action
from setpoint.model.problems import InvalidInput, Problem
from setpoint.model.requirements import ApiVersion, Extension, Requirement
from setpoint.model.resource_type import Objection
from setpoint.model.schema import Property, Schema
from setpoint.model.values import Properties, Value
from setpoint.template.environment import read_environment

MESSAGING = "message"
"""The official type of Zaqar's service."""


def require_messaging(cloud: Cloud, bundle: Bundle) -> None:
    """Refuse event sinks to which nothing could be posted."""
    if (sinks := read_environment(bundle, dict).event_sinks) and not cloud.offers(MESSAGING):
        message = f"event_sinks need the messaging service, Zaqar, which {_called(cloud)} does not have."
        raise InvalidInput(Problem(message, sinks[0].position))


async def unmet(cloud: Cloud, decision: Decision) -> Objection | None:
    """The first thing that the decision needs and the cloud lacks."""
    kind = decision.desired.type
    if kind.service and not cloud.offers(kind.service):
        return Objection(
            f"{kind.name} needs the {kind.service} service, which {_called(cloud)} does not have."
        )
    for each in requirements(decision):
        if not await each.feature.is_offered(cloud):
            message = f"{each.purpose} needs {each.feature}, which {_called(cloud)} lacks. {each.advice}"
            return Objection(message.rstrip(), each.path)
    return None


def _called(cloud: Cloud) -> str:
    return "the sandbox" if cloud.login.auth_url == SANDBOX_URL else "this cloud"


def requirements(decision: Decision) -> Iterator[Requirement]:
    """Those of the type, of the values that would be sent, and of the change as a whole."""
    kind, subject = decision.desired.type, decision.subject
    if kind.extension:
        yield Requirement(Extension(kind.extension), kind.name)
    if kind.min_version:
        yield Requirement(ApiVersion(kind.service, kind.min_version), kind.name)
    if decision.action in (None, Action.IMPORT):
        return
    old = subject.seen if subject and subject.instance.kind == kind.name else None
    changed: Properties = decision.properties
    if subject and decision.keeps:
        action, changed = Action.UPDATE, {key: changed.get(key) for key in sorted(subject.effects)}
        for key in changed:
            if key in kind.properties and (feature := kind.properties[key].update_requires):
                yield Requirement(feature, f"Changing {key}", (key,), "Have the resource replaced instead.")
    else:
        action = Action.REPLACE if old else Action.CREATE
    yield from _of_map(kind.properties, decision.properties, (), only=changed)
    yield from Forecast.of(kind).requirements(action, old, changed)


def _of_map(
    schema: Schema, values: Properties, path: PropertyPath, only: Properties
) -> Iterator[Requirement]:
    for key, item in schema.items():
        if key in only and not (item.no_effect and (not item.no_effect_if or item.no_effect_if(values))):
            yield from _of_value(item, values.get(key), (*path, key))


def _of_value(schema: Property, value: Value, path: PropertyPath) -> Iterator[Requirement]:
    name = next(step for step in reversed(path) if isinstance(step, str))
    if isinstance(schema.requires, Mapping):
        if isinstance(value, str) and value in schema.requires:
            yield Requirement(schema.requires[value], f"The {name} {value}", path)
    elif schema.requires and not schema.asks_nothing(value):
        yield Requirement(schema.requires, f"The property {name}", path)
    if schema.properties and isinstance(value, dict):
        yield from _of_map(schema.properties, value, path, only=value)
    if schema.items and isinstance(value, list):
        for index, item in enumerate(value):
            yield from _of_value(schema.items, item, (*path, index))

"""Resources."""

from collections.abc import Sequence
from dataclasses import replace

from setpoint.api.call import Call, segment
from setpoint.api.discretion import Discretion
from setpoint.engine.state.containers import declared_type
from setpoint.engine.state.redaction import shown_id
from setpoint.engine.views.survey import Entry, Survey
from setpoint.model.problems import SetpointError
from setpoint.model.values import Json, Secret, Unknown, Value, reveal, timestamp


def state_of(entry: Entry) -> str:
    return entry.instance.state if entry.instance else "INIT_COMPLETE"


def resource_summary(call: Call, survey: Survey, entry: Entry, discretion: Discretion) -> dict[str, Json]:
    instance, stack_url = entry.instance, call.stack_url(survey.root, survey.record)
    links = [
        {"href": f"{stack_url}/resources/{segment(entry.name)}", "rel": "self"},
        {"href": stack_url, "rel": "stack"},
    ]
    if inner := survey.inner(instance):
        links.append({"href": call.stack_url(survey.root, inner.record), "rel": "nested"})
    created_at = (instance or survey.record).created_at
    return {
        "resource_name": entry.name,
        "logical_resource_id": entry.name,
        "resource_type": entry.type_name,
        "physical_resource_id": (instance and shown_id(instance)) or "",
        "resource_status": state_of(entry),
        "resource_status_reason": discretion.value(instance.reason) if instance else "",
        "creation_time": timestamp(created_at),
        "updated_time": timestamp((instance and instance.updated_at) or created_at),
        "required_by": survey.required_by.get(entry.name, []),
        "links": links,
    } | ({"parent_resource": survey.holder.name} if survey.holder else {})


def resource_details(
    call: Call, survey: Survey, entry: Entry, discretion: Discretion, extra: Sequence[str] = ()
) -> dict[str, Json]:
    declared = survey.definition and survey.definition.resources.get(entry.name)
    return resource_summary(call, survey, entry, discretion) | {
        "description": declared.source.description if declared else "",
        "attributes": _attributes(survey, entry, discretion, extra),
    }


def _attributes(
    survey: Survey, entry: Entry, discretion: Discretion, extra: Sequence[str]
) -> dict[str, Json]:
    """The object itself where the type can show it, and otherwise each attribute."""
    if not (scope := survey.scope) or not entry.definition:
        return {}

    def read(name: str) -> Json:
        try:
            return discretion.value(known_part(scope.attribute(entry.name, name)))
        except SetpointError:
            return None

    if isinstance(shown := read("show"), dict):
        return shown | {name: read(name) for name in extra if name not in shown}
    inner = survey.inner(entry.instance) if entry.definition.type is None else None
    names = (
        inner.definition.outputs if inner and inner.definition else declared_type(entry.definition).attributes
    )
    return {name: read(name) for name in (*names, *extra)}


def known_part(value: Value) -> Value:
    """With null for all that is not known."""
    if isinstance(value, Secret):
        inside = known_part(reveal(value))
        return None if inside is None else replace(value, value=inside)
    if isinstance(value, dict):
        return {key: known_part(item) for key, item in value.items()}
    if isinstance(value, list):
        return [known_part(item) for item in value]
    return None if isinstance(value, Unknown) else value

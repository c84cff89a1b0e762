"""Resources, with their status, links and attributes."""

from collections.abc import Sequence
from dataclasses import replace

from setpoint.api.call import Call, segment
from setpoint.api.discretion import Discretion
from setpoint.engine.state.containers import declared_type
from setpoint.engine.state.redaction import shown_id
from setpoint.engine.views.stack_view import Entry, StackView
from setpoint.model.problems import SetpointError
from setpoint.model.values import Json, Secret, Unknown, Value, reveal, timestamp


def state_of(entry: Entry) -> str:
    return entry.instance.state if entry.instance else "INIT_COMPLETE"


def resource_summary(
    call: Call, stack_view: StackView, entry: Entry, discretion: Discretion
) -> dict[str, Json]:
    instance, stack_url = entry.instance, call.stack_url(stack_view.root, stack_view.record)
    links = [
        {"href": f"{stack_url}/resources/{segment(entry.name)}", "rel": "self"},
        {"href": stack_url, "rel": "stack"},
    ]
    if inner := stack_view.inner(instance):
        links.append({"href": call.stack_url(stack_view.root, inner.record), "rel": "nested"})
    created_at = (instance or stack_view.record).created_at
    return {
        "resource_name": entry.name,
        "logical_resource_id": entry.name,
        "resource_type": entry.type_name,
        "physical_resource_id": (instance and shown_id(instance)) or "",
        "resource_status": state_of(entry),
        "resource_status_reason": discretion.value(instance.reason) if instance else "",
        "creation_time": timestamp(created_at),
        "updated_time": timestamp((instance and instance.updated_at) or created_at),
        "required_by": stack_view.required_by.get(entry.name, []),
        "links": links,
    } | ({"parent_resource": stack_view.holder.name} if stack_view.holder else {})


def resource_details(
    call: Call, stack_view: StackView, entry: Entry, discretion: Discretion, extra: Sequence[str] = ()
) -> dict[str, Json]:
    declared = stack_view.definition and stack_view.definition.resources.get(entry.name)
    return resource_summary(call, stack_view, entry, discretion) | {
        "description": declared.source.description if declared else "",
        "attributes": _attributes(stack_view, entry, discretion, extra),
    }


def _attributes(
    stack_view: StackView, entry: Entry, discretion: Discretion, extra: Sequence[str]
) -> dict[str, Json]:
    """The object itself where the type can show it, and otherwise each attribute."""
    if not (scope := stack_view.scope) or not entry.definition:
        return {}

    def read(name: str) -> Json:
        try:
            return discretion.value(known_part(scope.attribute(entry.name, name)))
        except SetpointError:
            return None

    if isinstance(shown := read("show"), dict):
        return shown | {name: read(name) for name in extra if name not in shown}
    inner = stack_view.inner(entry.instance) if entry.definition.type is None else None
    names = (
        inner.definition.outputs if inner and inner.definition else declared_type(entry.definition).attributes
    )
    return {name: read(name) for name in (*names, *extra)}


def known_part(value: Value) -> Value:
    """The value with None in place of each `Unknown`."""
    if isinstance(value, Secret):
        inside = known_part(reveal(value))
        return None if inside is None else replace(value, value=inside)
    if isinstance(value, dict):
        return {key: known_part(item) for key, item in value.items()}
    if isinstance(value, list):
        return [known_part(item) for item in value]
    return None if isinstance(value, Unknown) else value

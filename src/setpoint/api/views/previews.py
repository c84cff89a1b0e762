"""The previews of a create and of an update."""

from collections.abc import Iterator, Mapping
from typing import cast

from setpoint.api.call import Call, segment
from setpoint.api.views.resources import known_part, state_of
from setpoint.api.views.stacks import declared_details, output_heading
from setpoint.engine.plan.desired import evaluate
from setpoint.engine.plan.scope import Scope
from setpoint.engine.preflight.previews import Preview, PreviewAction
from setpoint.engine.state.containers import declared_type, is_container
from setpoint.engine.state.names import join
from setpoint.engine.state.redaction import shown_id
from setpoint.engine.views.stack_view import Entry, StackView, required_by
from setpoint.model.operations import StackOptions
from setpoint.model.problems import SetpointError
from setpoint.model.records import Verb
from setpoint.model.values import Json, displayable, timestamp
from setpoint.template.stack import Stack

_NO_ID = "None"


def stack_preview(
    call: Call, preview: Preview, options: StackOptions, adopted: Mapping[str, Json]
) -> dict[str, Json]:
    root = preview.scope.observer.engine.tree.root
    shown = declared_details(cast(Stack, preview.scope.definition), options)
    shown["parameters"] = {name: text.replace(root.id, _NO_ID) for name, text in shown["parameters"].items()}
    url = f"{call.base_url}/v1/{root.project_id}/stacks/{segment(root.name)}/{_NO_ID}"
    return shown | {
        "id": _NO_ID,
        "stack_name": root.name,
        "links": [{"href": url, "rel": "self"}],
        "creation_time": timestamp(root.created_at),
        "stack_owner": options.owner,
        **dict.fromkeys(("updated_time", "deletion_time", "parent", "stack_user_project_id")),
        "outputs": [_output(preview.scope, name) for name in preview.scope.definition.outputs],
        "resources": _to_be_made(preview.scope, root.name, adopted),
    }


def _output(scope: Scope, name: str) -> dict[str, Json]:
    try:
        value = displayable(known_part(scope.output(name)))
    except SetpointError:
        value = None
    return output_heading(name, scope.definition.outputs[name]) | {"output_value": value}


def _to_be_made(scope: Scope, stack_name: str, adopted: Mapping[str, Json]) -> list[Json]:
    """The previewed resources. A nested stack is a list of its own, and an adopted resource has its id."""
    needing, shown = required_by(scope), []
    for name, definition in scope.definition.resources.items():
        if inner := scope.outcomes[name].inner:
            shown.append(cast(Json, _to_be_made(inner, f"{stack_name}-{name}", adopted)))
            continue
        identity = _identity(scope.identity.project_id, stack_name, _NO_ID)
        view = _resource(Entry(name, None, definition), identity, scope.path, needing)
        if given := adopted.get(join(scope.path, name)):
            physical_id = scope.observer.engine.redactor.scrub(given["id"] or "")
            view |= {"resource_action": Verb.ADOPT, "physical_resource_id": physical_id}
        shown.append(view | {"properties": displayable(known_part(evaluate(scope, name).marked))})
    return shown


def update_preview(preview: Preview, stored: StackView, *, nested: bool) -> dict[str, list[Json]]:
    changes: dict[str, list[Json]] = {action: [] for action in PreviewAction}
    actions = preview.actions()

    def declared(scope: Scope, stack_name: str) -> Iterator[tuple[PreviewAction, Json]]:
        identity = _identity(scope.identity.project_id, stack_name, scope.stack_id or _NO_ID)
        needing = required_by(scope)
        for name, definition in scope.definition.resources.items():
            instance = next(iter(stored.tree.instances(scope.stack_id, name)), None)
            entry = Entry(name, instance, definition)
            view = _resource(entry, identity, scope.path, needing) | {"resource_type": definition.type_name}
            yield actions[join(scope.path, name)], view
            if nested and (inner := scope.outcomes[name].inner):
                known = isinstance(inner.identity.name, str)
                yield from declared(inner, inner.identity.name if known else f"{stack_name}-{name}")

    for action, view in declared(preview.scope, stored.record.name):
        changes[action].append(view)
    for stack_view in stored.descend(-1 if nested else 0):
        identity = _identity(stack_view.root.project_id, stack_view.record.name, stack_view.record.id)
        for name, entry in stack_view.entries.items():
            if (
                entry.instance
                and actions.get(join(stack_view.path, name), PreviewAction.ADDED) is PreviewAction.ADDED
            ):
                changes[PreviewAction.DELETED].append(
                    _resource(entry, identity, stack_view.path, stack_view.required_by)
                )
    return changes


def _identity(project_id: str, stack_name: str, stack_id: str) -> dict[str, str]:
    return {"tenant": project_id, "stack_name": stack_name, "stack_id": stack_id, "path": ""}


def _resource(
    entry: Entry, stack: dict[str, str], path: str, needing: dict[str, list[str]]
) -> dict[str, Json]:
    instance, (action, _, status) = entry.instance, state_of(entry).partition("_")
    placing: dict[str, Json] = {"parent_resource": path.rpartition("/")[2]} if path else {}
    if (
        instance
        and instance.physical_id
        and entry.definition
        and is_container(declared_type(entry.definition))
    ):
        placing["nested_stack_id"] = _identity(stack["tenant"], instance.physical_name, instance.physical_id)
    return {
        "resource_name": entry.name,
        "resource_type": entry.type_name,
        "resource_action": action,
        "resource_status": status,
        "resource_status_reason": instance.reason if instance else "",
        "physical_resource_id": (instance and shown_id(instance)) or "",
        "creation_time": instance and timestamp(instance.created_at),
        "updated_time": instance and timestamp(instance.updated_at),
        "resource_identity": stack | {"path": f"/resources/{entry.name}"},
        "stack_identity": stack,
        "stack_name": stack["stack_name"],
        "required_by": needing.get(entry.name, []),
        "description": "",
        "metadata": {},
        "attributes": dict.fromkeys(declared_type(entry.definition).attributes if entry.definition else ()),
    } | placing

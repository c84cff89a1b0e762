"""The data of an export or an abandon, which an adopt reads back."""

from collections.abc import Iterator

from setpoint.api.errors import bad_request
from setpoint.api.fields import Fields
from setpoint.api.submission import files_of
from setpoint.api.views.stacks import environment_view, template_view
from setpoint.engine.state.names import join
from setpoint.engine.views.stack_view import StackView
from setpoint.model.records import ResourceInstance
from setpoint.model.values import Json


def export_view(stack_view: StackView) -> dict[str, Json]:
    """The whole stack, secrets included, as in Heat: adopting needs them."""
    files = files_of(stack_view.bundle) if stack_view.bundle else {}
    return _stack(stack_view) | {"files": files}


def _stack(stack_view: StackView) -> dict[str, Json]:
    record = stack_view.record
    return {
        "id": record.id,
        "name": record.name,
        "action": record.verb,
        "status": record.status,
        "project_id": stack_view.root.project_id,
        "stack_user_project_id": stack_view.root.stack_user_project_id,
        "tags": [] if stack_view.parent else stack_view.root.tags,
        "template": template_view(stack_view),
        "environment": environment_view(stack_view, with_secrets_shown=True),
        "resources": {each.name: _resource(stack_view, each) for each in stack_view.tree.current(record.id)},
    }


def _resource(stack_view: StackView, instance: ResourceInstance) -> dict[str, Json]:
    inner = stack_view.inner(instance)
    return {
        "name": instance.name,
        "type": instance.type_name,
        "resource_id": instance.physical_id,
        "action": instance.verb,
        "status": instance.status,
        "metadata": instance.metadata or {},
        "resource_data": instance.data,
        "parts": instance.parts,
    } | (_stack(inner) if inner else {})


def adopted_resources(data: Fields, path: str = "") -> Iterator[tuple[str, Json]]:
    """Each exported resource's path, with its `id`, `data` and `parts`, as `admit_create` takes them."""
    resources = Fields(data.get("resources", dict) or {})
    for name in resources.values:
        resource = Fields(resources.get(name, dict) or {})
        parts = resource.get("parts", dict) or {}
        if not all(isinstance(part, str | None) for part in parts.values()):
            raise bad_request("Each of a resource's parts must be an id.")
        # A deployment's last run ("round") holds the old stack's credentials, which are no longer valid.
        kept = {
            key: each for key, each in (resource.get("resource_data", dict) or {}).items() if key != "round"
        }
        yield join(path, name), {"id": resource.text("resource_id", 1024), "data": kept, "parts": parts}
        yield from adopted_resources(resource, join(path, name))

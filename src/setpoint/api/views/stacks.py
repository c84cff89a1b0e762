"""Stacks, with their parameters, outputs, templates and environments."""

import json
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from setpoint.api.call import Call
from setpoint.api.discretion import MEMBERS, Discretion, about_stack
from setpoint.api.environments import masked, merged_environment
from setpoint.api.wording import describe
from setpoint.engine.operations.admission import latest_options
from setpoint.engine.state.heat_reasons import stack_reason
from setpoint.engine.state.own_templates import own_template
from setpoint.engine.state.redaction import with_secrets
from setpoint.engine.views.stack_view import StackView
from setpoint.model.groups import Expansion
from setpoint.model.operations import StackOptions
from setpoint.model.problems import InvalidInput, SetpointError
from setpoint.model.records import NestedStack, Progress, RootStack, Status, Verb
from setpoint.model.values import MASK, Json, Value, displayable, has_secret, is_known, reveal, timestamp
from setpoint.template.library import Library
from setpoint.template.parsing import parse
from setpoint.template.source import plain
from setpoint.template.stack import Stack

NO_DESCRIPTION = "No description"


class Listed(NamedTuple):
    root: RootStack
    record: RootStack | NestedStack


def updated_at(record: Progress) -> float | None:
    return None if record.verb in (Verb.CREATE, Verb.ADOPT) else record.updated_at


def stack_summary(
    call: Call, root: RootStack, record: RootStack | NestedStack, path: str = ""
) -> dict[str, Json]:
    return {
        "id": record.id,
        "links": [{"href": call.stack_url(root, record), "rel": "self"}],
        "stack_name": record.name,
        "description": "",
        "stack_status": record.state,
        "stack_status_reason": stack_reason(record, path),
        "creation_time": timestamp(record.created_at),
        "updated_time": timestamp(updated_at(record)),
        "deletion_time": timestamp(root.deleted_at),
        "stack_owner": root.owner or None,
        "parent": record.parent_id if isinstance(record, NestedStack) else None,
        "stack_user_project_id": root.stack_user_project_id,
        "tags": (root.tags if isinstance(record, RootStack) else _own_tags(record)) or None,
    }


def _own_tags(record: NestedStack) -> list[str]:
    return list(own.options.tags) if (own := own_template(record)) and own.whole else []


def stack_details(call: Call, stack_view: StackView, *, with_outputs: bool) -> dict[str, Json]:
    shown = stack_summary(call, stack_view.root, stack_view.record, stack_view.path)
    shown |= declared_details(stack_view.declaration, options_of(stack_view))
    discretion = about_stack(call, stack_view.engine)
    shown["stack_status_reason"] = discretion.value(shown["stack_status_reason"])
    shown["parameters"] = {
        name: text if name.startswith(("OS::", "AWS::")) else discretion.value(text)
        for name, text in shown["parameters"].items()
    }
    if with_outputs and not stack_view.root.deleted_at:
        shown["outputs"] = [output_view(stack_view, name, discretion) for name in output_names(stack_view)]
    return shown


def options_of(stack_view: StackView) -> StackOptions:
    """As in Heat, a nested stack has its root's timeout, but neither its tags nor its rollback."""
    if stack_view.own and stack_view.own.whole:
        return stack_view.own.options
    options = latest_options(stack_view.engine)
    return replace(options, tags=(), rollback=False) if stack_view.parent else options


def declared_details(definition: Stack | None, options: StackOptions) -> dict[str, Json]:
    description = (definition and definition.description) or NO_DESCRIPTION
    return {
        "description": description,
        "template_description": description,
        "parameters": _parameters(definition) if definition else {},
        "disable_rollback": not options.rollback,
        "timeout_mins": options.timeout_minutes and int(options.timeout_minutes),
        "tags": list(options.tags),
        "notification_topics": [],
        "capabilities": [],
    }


def _parameters(definition: Stack) -> dict[str, str]:
    scope, declared = definition.scope, definition.scope.template.parameters

    def as_text(name: str, value: Value) -> str:
        kind = declared[name].rule.kind if name in declared else "string"
        if has_secret(value):
            return MASK
        if not is_known(value):
            return "None"
        return (
            json.dumps(value)
            if kind == "map"
            else ",".join(map(str, value))
            if kind == "list"
            else str(value)
        )

    return {
        name: as_text(name, scope.parameter(name)) for name in (*scope.template.pseudo_parameters, *declared)
    }


def output_names(stack_view: StackView) -> Mapping[str, str | None]:
    return stack_view.definition.outputs if stack_view.definition else {}


def output_heading(name: str, description: str | None) -> dict[str, Json]:
    return {"output_key": name, "description": description or "No description given"}


def output_view(stack_view: StackView, name: str, discretion: Discretion) -> dict[str, Json]:
    assert stack_view.scope and stack_view.definition and stack_view.bundle, "It has outputs."
    shown = output_heading(name, stack_view.definition.scope.template.outputs[name].description)
    try:
        if is_known(value := stack_view.scope.output(name)):
            return shown | {"output_value": discretion.value(value)}
        error = "It must be read from the cloud, to which the service cannot log in."
    except InvalidInput as invalid:
        error = describe(invalid.problems, stack_view.bundle)
    except SetpointError as failure:
        if stack_view.root.status is Status.IN_PROGRESS:
            return shown | {"output_value": None}
        error = str(failure)
    return shown | {"output_value": None, "output_error": stack_view.engine.redactor.scrub(error)}


def template_view(
    stack_view: StackView, discretion: Discretion = MEMBERS, *, with_secrets_shown: bool = True
) -> Json:
    """The stack's template. A group has none, so one is made up from its members."""
    if not stack_view.definition:
        return {"heat_template_version": "2015-04-30"}
    if (made_up := group_template(stack_view, discretion)) is None:
        return _as_written(stack_view, discretion)
    members = (reveal if with_secrets_shown else displayable)(made_up["resources"])
    return made_up | {"resources": {name: discretion.value(each) for name, each in members.items()}}


def group_template(stack_view: StackView, discretion: Discretion = MEMBERS) -> Value:
    """The template that a group's members make up, with its secrets marked.

    None for any other stack, and for a group's stack that is just as it was given by itself.
    """
    expansion, own = stack_view.outcome and stack_view.outcome.expansion, stack_view.own
    if not expansion or (own and own.whole):
        return None
    members = as_resources(expansion)
    if own is None:
        return {"heat_template_version": "2015-04-30", "resources": members}
    written = _as_written(stack_view, discretion)
    written.pop("outputs", None)
    lasting = members.keys() & written.get("resources", {}).keys() & set(own.members)
    return written | {"resources": members | {name: written["resources"][name] for name in lasting}}


def as_resources(expansion: Expansion) -> dict[str, Value]:
    """A group's members as a template would have them."""
    return {
        each.name: {"type": each.type_name, "properties": dict(each.properties)}
        | ({"metadata": each.metadata} if each.metadata else {})
        | ({"depends_on": list(each.depends_on)} if each.depends_on else {})
        for each in (*expansion.members, *expansion.out_of_service)
    }


def _as_written(stack_view: StackView, discretion: Discretion) -> Json:
    assert stack_view.declaration and stack_view.bundle
    url, holder = stack_view.declaration.scope.template.url, stack_view.holder
    if url not in stack_view.bundle.files and holder:  # It is written out in its parent's property.
        return template_data(url, discretion.value(with_secrets(holder).get("template")), discretion)
    return template_data(url, discretion.files(stack_view.bundle, [url])[url], discretion)


def template_data(url: str, text: str, discretion: Discretion) -> Json:
    try:
        data = plain(parse(url, text).data)
    except InvalidInput:  # It parsed before its secrets were masked.
        return {"heat_template_version": "2015-04-30", "description": MASK}
    return data | {key: discretion.value(data[key]) for key in data if key != "heat_template_version"}


def environment_view(
    stack_view: StackView, discretion: Discretion = MEMBERS, *, with_secrets_shown: bool = False
) -> dict[str, Json]:
    if stack_view.bundle is None:
        return {
            "parameters": {},
            "parameter_defaults": {},
            "resource_registry": {"resources": {}},
            "event_sinks": [],
        }
    library = Library(stack_view.bundle, stack_view.engine.catalog)
    environment = merged_environment(library)
    if stack_view.holder and not stack_view.own:
        declared = stack_view.definition.parameters if stack_view.definition else {}
        given = {name: value for name, value in with_secrets(stack_view.holder).items() if name in declared}
        environment["parameters"] = reveal(given) if with_secrets_shown else displayable(given)
    return (
        environment if with_secrets_shown else discretion.environment(masked(environment, library), library)
    )

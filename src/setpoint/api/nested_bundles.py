"""The body of an update of a nested stack, as a `Bundle`.

A client reads the stack's template or parameters, changes a part and sends the rest back. A secret that it
was shown masked then stands for the secret, and never for the mask.
"""

import json
from dataclasses import replace

from setpoint.api.call import Call
from setpoint.api.errors import bad_request, not_supported
from setpoint.api.submission import read_bundle
from setpoint.api.views.stacks import as_resources, group_template
from setpoint.api.wording import explained
from setpoint.engine.operations.admission import latest_bundle
from setpoint.engine.state.redaction import with_secrets
from setpoint.engine.views.stack_view import StackView
from setpoint.model.bundle import TEMPLATE, Bundle
from setpoint.model.groups import GroupType
from setpoint.model.values import MASK, Json, Secret, Value, displayable, has_secret, leaves, reveal, same
from setpoint.template.library import Library
from setpoint.template.parsing import parse
from setpoint.template.source import plain
from setpoint.template.stack import Stack
from setpoint.template.standalone import standalone

_PREFIX = "masked_value_"
"""Begins the name of each hidden parameter that stands for a secret in a group's template."""
_PARAMETER_TYPES = {str: "string", bool: "boolean", int: "number", float: "number"}


async def read_nested_bundle(call: Call, stack_view: StackView, *, patch: bool) -> Bundle:
    if (stack := stack_view.declaration) is None:
        root = stack_view.root
        raise not_supported(f"No template declares this stack now. Update its root, {root.name} ({root.id}).")
    existing = _existing(stack_view, stack, group_template(stack_view))
    bundle = await read_bundle(call, call.body, existing if patch else None)
    with explained(call, bundle):
        library = Library(replace(bundle, hidden=existing.hidden), stack_view.engine.catalog)
        _refuse_own_sinks(library, stack_view)
        bundle = _with_secret_parameters(library, stack)
        members = _as_the_group_declares(stack_view)
        return _with_secret_members(bundle, members) if has_secret(members) else bundle


def _refuse_own_sinks(library: Library, stack_view: StackView) -> None:
    if sinks := set(library.environment.event_sinks):
        root = latest_bundle(stack_view.engine)
        if not (root and sinks <= set(Library(root, library.catalog).environment.event_sinks)):
            raise not_supported("A nested stack has the event_sinks of its root, and cannot be given others.")


def _existing(stack_view: StackView, stack: Stack, members: Value) -> Bundle:
    if members is not None:
        bundle = standalone(stack)
        files = {**bundle.files, TEMPLATE: json.dumps(displayable(members), default=str)}
        return replace(bundle, template=TEMPLATE, files=files)
    if stack.scope.template.url in stack.scope.library.bundle.files:
        return standalone(stack)
    assert stack_view.holder
    return standalone(stack, reveal(with_secrets(stack_view.holder)["template"]))


def _with_secret_parameters(library: Library, before: Stack) -> Bundle:
    bundle, given = library.bundle, library.environment.parameters
    restored = {}
    for name in library.template(bundle.template).parameters.keys() & before.parameters.keys():
        if not has_secret(secret := before.parameters[name]):
            continue
        if name in given:
            sent = reveal(given[name].value)
            restored[name] = reveal(secret if sent == MASK else _unmasked(sent, secret, f"parameter {name}"))
        elif name.startswith(_PREFIX):
            restored[name] = reveal(secret)
    return replace(
        bundle, parameters={**bundle.parameters, **restored}, hidden=sorted({*bundle.hidden, *restored})
    )


def _as_the_group_declares(stack_view: StackView) -> Value:
    """A group's members without what they were given by themselves. Only these are ever shown masked."""
    holder, group_state = stack_view.holder, stack_view.outcome and stack_view.outcome.group_state
    if not (holder and group_state and isinstance(kind := stack_view.engine.type_of(holder), GroupType)):
        return {}
    expansion = kind.expand(with_secrets(holder), group_state)
    return as_resources(expansion) if expansion else {}


def _with_secret_members(bundle: Bundle, before: Value) -> Bundle:
    """Give the members their secrets back, through hidden parameters, so that the template has none."""
    data = plain(parse(bundle.template, bundle.files[bundle.template]).data)
    declared, values = data.get("parameters") or {}, dict[str, Json]()
    if not isinstance(declared, dict):
        return bundle  # Validation refuses it.

    def parameterised(value: Value) -> Json:
        if isinstance(value, dict):
            return {key: parameterised(item) for key, item in value.items()}
        if isinstance(value, list):
            return [parameterised(item) for item in value]
        if not isinstance(value, Secret) or (content := reveal(value)) is None:
            return reveal(value)
        if (name := next((key for key, each in values.items() if same(each, content)), None)) is None:
            free = (f"{_PREFIX}{number}" for number in range(len(declared) + 1))
            values[name := next(each for each in free if each not in declared)] = content
            declared[name] = {"type": _PARAMETER_TYPES.get(type(content), "json"), "hidden": True}
        return {"get_param": name}

    resources = parameterised(_unmasked(data.get("resources"), before, "resources"))
    if not values:
        return bundle
    text = json.dumps(data | {"parameters": declared, "resources": resources}, default=str)
    return replace(
        bundle, files={**bundle.files, bundle.template: text}, parameters={**bundle.parameters, **values}
    )


def _unmasked(sent: Json, before: Value, place: str) -> Value:
    """What was sent, with each secret that it has as it was shown. Any other mask is refused."""
    if same(sent, displayable(before)):
        return before
    if isinstance(sent, dict):
        inside = before if isinstance(before, dict) else {}
        return {key: _unmasked(item, inside.get(key), f"{place}.{key}") for key, item in sent.items()}
    if isinstance(sent, list) and isinstance(before, list) and len(sent) == len(before):
        return [_unmasked(*pair, place) for pair in zip(sent, before, strict=True)]
    if any(isinstance(leaf, str) and MASK in leaf for leaf in leaves(sent)):
        raise bad_request(f"{place} has {MASK} where no secret was shown so. Send the value itself.")
    return sent

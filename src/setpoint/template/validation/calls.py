"""What can be told of function calls without evaluating them: their form, and what they refer to."""

from collections.abc import Sequence

from setpoint.model.problems import did_you_mean
from setpoint.model.resource_type import ResourceType
from setpoint.model.values import Unknown, reveal
from setpoint.template.expressions import PLACEHOLDERS, Call, choice, evaluate, live_calls, outermost
from setpoint.template.functions.references import reads_attribute, resource_named
from setpoint.template.resource import Resource
from setpoint.template.stack import Stack
from setpoint.template.validation.report import Notes
from setpoint.template.values import Refusal, kind_name, opened, quoted


def check_forms(calls: Sequence[Call], stack: Stack, notes: Notes) -> None:
    """What Heat checks as it reads, even in a resource that is switched off."""
    scope = stack.scope
    for call, _ in live_calls(calls, scope):
        if call.fault:
            notes.add(call.error(call.fault, scope).problems)
        elif call.function.branches:
            check_forms(outermost(call.args[0]), stack, notes)
            with notes.catching():
                try:
                    choice(call, scope)
                except Refusal as refusal:
                    raise call.error(refusal, scope) from None


def check_calls(
    calls: Sequence[Call],
    stack: Stack,
    notes: Notes,
    *,
    certain: bool = True,
    in_output: bool = False,
    only_references: bool = False,
) -> None:
    """Check each live call. `only_references` is for a resource that ignores its properties' values."""
    for call, reached in live_calls(calls, stack.scope, certain):
        if call.fault or not (resource_named(call) or (call.function.check and not only_references)):
            continue
        # Heat accepts an output with `get_resource` of nothing, and fails only when it is shown.
        tolerated = in_output and not call.function.check and not reads_attribute(call)
        with notes.catching(warning=tolerated or not reached):
            try:
                if call.function.check:
                    call.function.check(call.args)
                elif (resource := _referred_to(call, stack)) and not only_references:
                    _check_get_attr(call, resource, notes)
            except Refusal as refusal:
                raise call.error(refusal, stack.scope) from None


def _referred_to(call: Call, stack: Stack) -> Resource | None:
    scope = stack.scope
    (written,) = resource_named(call)
    name, secret = opened(evaluate(written, scope, PLACEHOLDERS))
    if isinstance(name, Unknown):
        if any(resource_named(inner) for inner, _ in live_calls(outermost(written), scope)):
            raise Refusal("the name of a resource cannot come from another resource")
        return None
    try:
        scope.require_resource(name)
    except Refusal as refusal:
        raise call.error(refusal, scope, secret) from None
    return stack.resources.get(name)


def _check_get_attr(call: Call, resource: Resource, notes: Notes) -> None:
    if not reads_attribute(call) or len(call.args) < 2 or call.args[1] is None:
        return
    name = evaluate(call.args[1], resource.scope, PLACEHOLDERS)
    if not isinstance(reveal(name), str | Unknown):
        raise Refusal(f"the attribute's name must be text, not {kind_name(name)}")
    try:
        if isinstance(name, str):
            check_attribute(resource, name)
    except Refusal as refusal:
        if not _is_looked_up_late(resource.type):
            raise
        notes.add(call.error(refusal, resource.scope).problems, warning=True)


def _is_looked_up_late(kind: ResourceType | None) -> bool:
    """Heat looks for an attribute only when it needs the value, unless the type has a fixed list of them."""
    return kind is None or type(kind).knows_attribute is not ResourceType.knows_attribute


def check_attribute(resource: Resource, name: str) -> None:
    if resource.type is not None:
        if not resource.type.knows_attribute(name):
            known = resource.type.attributes
            hint = did_you_mean(name, known) or f"There are: {', '.join([*known, 'show'])}."
            message = f"{resource.type.name} has no attribute {quoted(name)}"
            raise Refusal(message, suggestion=hint, code=("no attribute", name))
    elif not name.startswith("resource.") and name not in ("show", "OS::stack_id"):
        outputs = resource.template.outputs
        if name not in outputs:
            raise Refusal(
                f"the nested template has no output {quoted(name)}", "", did_you_mean(name, outputs)
            )

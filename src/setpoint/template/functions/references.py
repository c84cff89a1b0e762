"""Functions that look something up: a parameter, a resource, a file, the parent."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from setpoint.model.groups import Facts
from setpoint.model.problems import InvalidInput, did_you_mean
from setpoint.model.values import Secret, Unknown, Value, reveal, select
from setpoint.template.expressions import Call, Expression, Function, Scope, evaluate, on_values
from setpoint.template.functions.arguments import as_text, list_of
from setpoint.template.values import Refusal, conceal, derive, measure, scrub


def _looking_up(look: Callable[[Value, Scope, Facts], Value]) -> Callable[[Call, Scope, Facts], Value]:
    """Like `on_values`, for a function whose result brings its own secrets and unknowns."""

    def run(call: Call, scope: Scope, facts: Facts) -> Value:
        given = args = evaluate(call.args, scope, facts) if call.inner else call.args
        secret = unknown = False
        if call.inner:
            found = measure(given)
            args, secret, unknown = reveal(given), found.secret, found.unknown
        try:
            if unknown:
                return conceal(derive(call.name, [args, _selected_from(args, look, scope)]), secret)
            return conceal(look(args, scope, facts), secret)
        except Refusal as refusal:
            raise call.error(refusal, scope, secret) from None
        except InvalidInput as error:
            if all(problem.position for problem in error.problems):
                raise
            place = partial(replace, position=call.position, parents=scope.parents)
            placed = (p if p.position else place(p, message=scrub(p.message, given)) for p in error.problems)
            raise InvalidInput(*placed) from None

    return run


def _selected_from(args: Value, look: object, scope: Scope) -> Value:
    """The parameter that an unknown path leads into: if it changes, so does the result."""
    named = look is _get_param and isinstance(args, list) and isinstance(args[0], str)
    return scope.parameter(args[0]) if named else None


def _get_param(args: Value, scope: Scope, facts: Facts) -> Value:
    if not args or not isinstance(args, str | list):
        raise Refusal("the argument must be a parameter's name, or [name, key or index, ...]")
    if isinstance(args, str):
        return scope.parameter(args)
    return _follow(scope.parameter(as_text(args[0], "the parameter's name")), args[1:])


def _follow(value: Value, path: list[Value]) -> Value:
    """Unlike `get_attr`, this takes an index as text too, and gives '' where the path leads nowhere."""
    for depth, key in enumerate(path):
        if isinstance(value, Secret):
            return conceal(_follow(value.value, path[depth:]))
        if isinstance(value, Unknown):
            return derive("get_param", [value, path[depth:]])
        if not isinstance(value, dict | list | str) or not isinstance(key, str | int):
            return ""
        try:
            value = value[key] if isinstance(value, dict) else value[int(key)]
        except (LookupError, ValueError):
            return ""
    return value


def _get_resource(args: Value, scope: Scope, facts: Facts) -> Value:
    scope.require_resource(args)
    return facts.reference(args)


def _check_resource_name(args: Expression) -> None:
    if isinstance(args, list | dict):
        raise Refusal("the argument must be the name of one resource")


def _get_attr(args: Value, scope: Scope, facts: Facts, *, passes_path: bool = True) -> Value:
    if not args:
        raise Refusal("the resource's name is missing")
    scope.require_resource(args[0])
    if len(args) == 1 or args[1] is None:
        return facts.attributes(args[0])
    name, path = as_text(args[1], "the attribute's name"), args[2:]
    return (
        facts.attribute(args[0], name, path) if passes_path else select(facts.attribute(args[0], name), path)
    )


def _facade(keys: tuple[str, str, str]) -> Function:
    def shape(args: Expression) -> None:
        if args not in keys:
            raise Refusal(
                f"the argument must be one of {', '.join(keys)}", suggestion=did_you_mean(args, keys)
            )

    fields = dict(zip(keys, ("metadata", "deletion_policy", "update_policy"), strict=True))
    return Function(lambda call, scope, facts: scope.facade(fields[call.args]), shape)


def _ref_parameter(args: Value, scope: Scope, facts: Facts) -> Value:
    return scope.parameter(as_text(args, "the name"))


_WITH_PATH = list_of("[resource, attribute, key or index, ...]", 2, math.inf)

GET_PARAM = Function(_looking_up(_get_param))
REF_PARAMETER = Function(_looking_up(_ref_parameter))
GET_RESOURCE = Function(_looking_up(_get_resource), _check_resource_name)
GET_ATTR_THEN_SELECT = Function(_looking_up(partial(_get_attr, passes_path=False)), _WITH_PATH)
GET_ATTR = Function(_looking_up(_get_attr), _WITH_PATH)
GET_ATTR_OR_ALL = Function(
    _looking_up(_get_attr), list_of("[resource] or [resource, attribute, key or index, ...]", 1, math.inf)
)
CFN_GET_ATT = Function(_looking_up(_get_attr), list_of("[resource, attribute]", 2))
GET_FILE = Function(on_values(lambda args, scope: scope.file(as_text(args, "the name")), scoped=True))
GET_AZS = Function(lambda call, scope, facts: facts.availability_zones())
FACADE = _facade(("metadata", "deletion_policy", "update_policy"))
CFN_FACADE = _facade(("Metadata", "DeletionPolicy", "UpdatePolicy"))

_ATTRIBUTE_READERS = {f.evaluate for f in (GET_ATTR_THEN_SELECT, GET_ATTR, GET_ATTR_OR_ALL, CFN_GET_ATT)}


def reads_attribute(call: Call) -> bool:
    return call.function.evaluate in _ATTRIBUTE_READERS and not call.fault


def resource_named(call: Call) -> list[Expression]:
    """The expression for the resource that a call refers to, in a list; or an empty list."""
    if call.function is GET_RESOURCE and not call.fault:
        return [call.args]
    return [call.args[0]] if reads_attribute(call) else []

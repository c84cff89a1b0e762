"""Giving parameters their values: from the user, from a parent template, or by default."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from setpoint.model.definitions import NameCheck
from setpoint.model.problems import Position, Problem, did_you_mean
from setpoint.model.schema import Custom
from setpoint.model.values import MASK, Secret, Unknown, Value, has_secret, is_known, reveal
from setpoint.template.custom_constraints import CLOUD_SIDE
from setpoint.template.limits import LimitExceeded
from setpoint.template.parameters import Parameter
from setpoint.template.properties import REFUSED, Checker, Fault
from setpoint.template.values import (
    Refusal,
    conceal,
    concealed_like,
    derive,
    from_json,
    kind_name,
    opened,
    shown_name,
    to_boolean,
    to_number,
)


@dataclass(frozen=True, slots=True)
class Setting:
    """A value given for a parameter, and where, if that is in a file."""

    value: Value
    position: Position | None = None


@dataclass
class Bound:
    values: dict[str, Value] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)
    name_checks: list[NameCheck] = field(default_factory=list)


def bind(
    declared: Mapping[str, Parameter],
    given: Mapping[str, Setting],
    defaults: Mapping[str, Setting],
    parents: tuple[Position, ...],
) -> Bound:
    """A parameter without a sound value becomes `Unknown`, so that validation can go on."""
    bound = Bound()
    for name, parameter in declared.items():
        choices = (
            given.get(name),
            defaults.get(name),
            Setting(parameter.default, parameter.default_position),
        )
        setting = next((choice for choice in choices if choice and choice.value is not None), None)
        bound.values[name] = REFUSED
        if parameter.rule.kind == "any" or (parameter.bad_default and setting is choices[2]):
            continue  # the declaration is at fault, and that is reported
        if setting is None:
            how = "as a property" if parents else "as a parameter or in an environment"
            message, hint = f"The parameter '{name}' has no value", f"Give it {how}, or declare a default."
            bound.problems.append(
                Problem(message, parameter.position, hint, parents, code=("no value", name))
            )
            continue
        checker, at = Checker("parameter"), setting.position or parameter.position
        bound.values[name] = _accept(checker, parameter, setting.value)
        for finding in checker.result.findings:
            problem = Problem(finding.message, at, finding.suggestion, parents)
            if finding.fault is Fault.LIMIT:
                raise LimitExceeded(problem)
            bound.problems.append(problem)
        for found in checker.result.names:
            problem = Problem(f"The parameter '{name}'", at, parents=parents)
            bound.name_checks.append(NameCheck(found.kind, found.text, problem, found.secret))
    return bound


def unknown_parameter(
    name: str, setting: Setting, declared: Mapping[str, Parameter], template: str, after: str = ""
) -> Problem:
    """The problem for an undeclared parameter. `after` is the parameter that was given just before it."""
    hint = did_you_mean(name, declared)
    # A comma or a semicolon in a value, or a missing name, turns part of the value into a name.
    follows_hidden = (
        after in declared and declared[after].hidden and (not setting.position or setting.value is None)
    )
    is_bare = setting.value in (None, "", "=") and any(each.hidden for each in declared.values())
    if hint is None and (follows_hidden or is_bare):
        name, hint = MASK, "It is not shown, since it may be part of a hidden value. Quote such a value."
    if hint is None and setting.position:
        hint = "A value for a nested template goes under parameter_defaults."
    return Problem(
        f"The template has no parameter '{shown_name(name)}'", setting.position or Position(template), hint
    )


def _accept(checker: Checker, parameter: Parameter, given: Value) -> Value:
    value, secret = opened(given)
    secret, path = secret or parameter.hidden, (parameter.name,)
    try:
        value = _convert(parameter.rule.kind, value)
    except Refusal as refusal:
        checker.refuse(Fault.TYPE, refusal, path, secret or has_secret(value))
        return REFUSED
    if not checker.constrain(parameter.rule, value, path, secret) or checker.result.findings:
        return REFUSED
    for constraint in parameter.rule.constraints:
        if isinstance(constraint, Custom) and constraint.name in CLOUD_SIDE:
            checker.note_names(constraint.name, value, path, secret)
    return conceal(value) if parameter.hidden else concealed_like(given, value, secret)


def _convert(kind: str, value: Value) -> Value:
    if isinstance(value, Unknown):
        # Text is split or parsed on its way in, so what comes out is no longer the same value.
        return derive(kind, value, "list" if kind == "list" else "any") if kind in ("list", "map") else value
    if kind == "string":
        return parameter_text(value)
    if kind == "number":
        return to_number(value)
    if kind == "boolean":
        return to_boolean(value)
    if kind == "map":
        return from_json(value) if isinstance(value, str) and value else value
    if isinstance(value, list):
        return [parameter_text(item) for item in value]
    if not isinstance(value, str):
        raise Refusal(f"must be a list or comma-separated text, not {kind_name(value)}")
    return value.split(",") if value else []


def parameter_text(value: Value) -> Value:
    if isinstance(value, str | Unknown):
        return value
    if isinstance(value, Secret) or has_secret(value):
        return conceal(parameter_text(reveal(value)))
    return str(value) if is_known(value) else derive("text", value, "string")

"""The properties of a resource that is a nested template, on their way to becoming its parameters."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from setpoint.model.problems import did_you_mean
from setpoint.model.schema import Property
from setpoint.model.values import Unknown, Value, has_secret, is_known, reveal
from setpoint.template.binding import Setting, parameter_text
from setpoint.template.parameters import Parameter
from setpoint.template.properties import REFUSED, Checked, Checker, Fault, Finding
from setpoint.template.values import (
    conceal,
    concealed_like,
    derive,
    opened,
)

_ANYTHING = Property("any")


def check_nested(
    declared: Mapping[str, Parameter], given: Mapping[str, Value], defaults: Mapping[str, Setting]
) -> Checked:
    """The properties of a nested template, which Heat checks as properties before they become parameters."""
    checker = Checker("property")
    result = checker.result
    for name, value in given.items():
        if name in declared:
            result.values[name] = _nested_value(checker, declared[name], value)
        else:
            message = f"Unknown property '{name}': the nested template has no such parameter"
            result.findings.append(Finding(Fault.NAME, message, (name,), did_you_mean(name, declared), True))
    for name, parameter in declared.items():
        default = defaults[name].value if name in defaults else parameter.default
        if name not in given and default is None and parameter.rule.kind != "any":
            checker.missing(name, ())
            result.values[name] = REFUSED
    return result


def _nested_value(checker: Checker, parameter: Parameter, given: Value) -> Value:
    value, secret = opened(given)
    secret, kind, path = secret or parameter.hidden, parameter.rule.kind, (parameter.name,)
    rule = parameter.rule
    if kind == "list" and isinstance(value, str):
        value = value.split(",") if value else []
    elif (kind == "map" and isinstance(value, str | list)) or (
        kind in ("list", "map") and isinstance(value, Unknown)
    ):
        rule = _ANYTHING
    value = checker.value(replace(rule, secret=secret) if secret else rule, value, path, False)
    if kind == "list" and isinstance(reveal(value), list):
        items, wrapped = opened(value)
        value = conceal(list(_through_commas(items)), wrapped)
    return (
        conceal(value)
        if parameter.hidden
        else concealed_like(given, reveal(value) if secret else value, secret)
    )


def _through_commas(items: list[Value]) -> Iterator[Value]:
    """Heat hands a list down as comma-separated text, and maps in it as `.member.N.KEY=VALUE`."""
    if reveal(items) in ([""], [None]):
        return
    for index, wrapped in enumerate(items):
        item, secret = opened(wrapped)
        if isinstance(item, dict):
            secret |= has_secret(item)
            pairs = [[f".member.{index}.{key}=", value] for key, value in reveal(item).items()]
            texts = [f"{p[0]}{p[1]}" if is_known(p) else derive("member", p, "string") for p in pairs]
        else:
            secret |= has_secret(item)
            texts = ["" if item is None else parameter_text(reveal(item))]
        for text in texts:
            yield from (
                conceal(piece, secret) for piece in (text.split(",") if isinstance(text, str) else [text])
            )

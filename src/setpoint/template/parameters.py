"""A template's parameters, as they are declared."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from setpoint.model.problems import Position, Problem, did_you_mean
from setpoint.model.schema import (
    AllowedPattern,
    AllowedValues,
    Constraint,
    Custom,
    Kind,
    Length,
    Modulo,
    Property,
    Range,
)
from setpoint.model.values import Json
from setpoint.template import bounded
from setpoint.template.constraints import check_constraint
from setpoint.template.dialects import LATEST, Dialect
from setpoint.template.limits import LimitExceeded
from setpoint.template.reading import Reader
from setpoint.template.source import Map, Seq, plain
from setpoint.template.values import Refusal, TooMuch, kind_name, quoted, to_number

KINDS: dict[str, Kind] = {
    "string": "string",
    "number": "number",
    "comma_delimited_list": "list",
    "json": "map",
    "boolean": "boolean",
}
_APPLIES_TO = {
    "range": ("number",),
    "modulo": ("number",),
    "length": ("string", "list", "map"),
    "allowed_pattern": ("string",),
    "allowed_values": ("string", "number", "boolean", "list"),
    "custom_constraint": ("string", "number", "boolean", "list"),
}


@dataclass(frozen=True)
class Parameter:
    """A declared parameter. `rule.kind` is `map` for json, and `any` if the declaration is broken."""

    name: str
    position: Position
    rule: Property
    default: Json = None
    default_position: Position | None = None
    hidden: bool = False
    immutable: bool = False
    bad_default: Problem | None = None
    """Heat refuses a default that breaks a constraint, even when it is not used."""


def is_hidden(declaration: Json) -> bool:
    if not isinstance(declaration, dict):
        return False
    return bool(declaration.get("hidden")) or str(declaration.get("NoEcho")).lower() == "true"


def read_parameter(section: Map, name: str, dialect: Dialect, reader: Reader) -> Parameter:
    position, spell = section.key_at(name), dialect.spell
    node = reader.entry(section, name, "parameter")
    if node is None:
        return Parameter(name, position, Property("any"))
    later = LATEST.parameter_keys if dialect.hot else ()
    reader.only(node, [spell(key) for key in dialect.parameter_keys], "parameter key", later)
    if not isinstance(node.get("tags", []), list):
        reader.report(f"The tags of the parameter '{name}' must be a list", node.at("tags"))
    kinds = {spell(written): kind for written, kind in KINDS.items()}
    written = node.get(spell("type"))
    if not isinstance(written, str) or written not in kinds:
        hint = did_you_mean(spell(str(written).lower()), kinds) or f"There are: {', '.join(kinds)}."
        if spell("type") in node:
            message = f"Unknown parameter type {quoted(written)}"
            reader.report(message, node.at(spell("type")), hint, code=("parameter type", name))
        else:
            reader.report(
                f"The parameter '{name}' has no type", position, hint, code=("parameter type", name)
            )
        return Parameter(name, position, Property("any"), hidden=is_hidden(node))
    constraints = []
    declared = _hot_constraints(node, dialect, reader) if dialect.hot else _cfn_constraints(node)
    for key, argument, description, at in declared:
        try:
            if kinds[written] not in _APPLIES_TO[key]:
                raise Refusal(f"it does not apply to a parameter of type {written}")
            constraints.append(_constraint(key, plain(argument), description))
        except Refusal as refusal:
            message, suggestion = refusal.wording(False)
            reader.report(f"Bad {key} constraint on '{name}': {message}", at, suggestion)
            if isinstance(refusal, TooMuch):
                raise LimitExceeded(reader.problems[-1]) from None
    rule = Property(kinds[written], constraints=tuple(constraints))
    default, hidden = plain(node.get(spell("default"))), is_hidden(node)
    default_at = None if default is None else node.at(spell("default"))
    parameter = Parameter(name, position, rule, default, default_at, hidden, bool(node.get("immutable")))
    return replace(parameter, bad_default=default_problem(parameter, default, default_at))


def default_problem(parameter: Parameter, default: Json, at: Position | None) -> Problem | None:
    try:
        _check_default(parameter.rule, default)
    except Refusal as refusal:
        message, suggestion = refusal.wording(parameter.hidden)
        problem = Problem(f"The default of '{parameter.name}' {message}", at, suggestion)
        if isinstance(refusal, TooMuch):
            raise LimitExceeded(problem) from None
        return problem
    return None


def _check_default(rule: Property, default: Json) -> None:
    if default is None:
        return
    if rule.kind == "list":
        if not isinstance(default, str | list):
            raise Refusal(f"must be a list or comma-separated text, not {kind_name(default)}")
        default = default.split(",") if isinstance(default, str) else [str(item) for item in default]
    for constraint in rule.constraints:
        if not isinstance(constraint, Custom):
            check_constraint(constraint, default, rule.kind)


def _hot_constraints(
    node: Map, dialect: Dialect, reader: Reader
) -> Iterator[tuple[str, Json, Json, Position]]:
    items = node.get("constraints")
    if items is None:
        return
    if not isinstance(items, Seq):
        reader.report("'constraints' must be a list", node.at("constraints"), "Start each one with '- '.")
        return
    for index, item in enumerate(items):
        if not isinstance(item, Map):
            reader.report(f"A constraint must be a map, not {kind_name(item)}", items.at(index))
            continue
        before = len(reader.problems)
        reader.only(item, [*_APPLIES_TO, "description"], "constraint")
        keys = [key for key in dialect.constraints if key in item]
        if keys:
            yield keys[0], item[keys[0]], item.get("description"), item.key_at(keys[0])
        elif "modulo" in item:
            reader.report("modulo needs heat_template_version 2017-02-24 or later", item.key_at("modulo"))
        elif len(reader.problems) == before:
            hint = "A description belongs in the same item as its constraint, without a '-' of its own."
            reader.report("This item has no constraint", items.at(index), hint)
        for ignored in keys[1:]:
            message = f"'{ignored}' has no effect, because '{keys[0]}' is in the same item"
            reader.report(message, item.key_at(ignored), "Give each constraint its own '-'.", warning=True)


def _cfn_constraints(node: Map) -> Iterator[tuple[str, Json, Json, Position]]:
    description = node.get("ConstraintDescription")
    for key, low, high in (("range", "MinValue", "MaxValue"), ("length", "MinLength", "MaxLength")):
        if low in node or high in node:
            bounds = {"min": node.get(low), "max": node.get(high)}
            yield key, bounds, description, node.key_at(low if low in node else high)
    for key, written in (("allowed_values", "AllowedValues"), ("allowed_pattern", "AllowedPattern")):
        if written in node:
            yield key, node[written], description, node.key_at(written)


def _constraint(key: str, argument: Json, description: Json) -> Constraint:
    if key == "allowed_values":
        if not isinstance(argument, list):
            raise Refusal("it must be a list")
        return AllowedValues(argument, description)
    if key in ("allowed_pattern", "custom_constraint"):
        if not isinstance(argument, str):
            raise Refusal(f"it must be text, not {kind_name(argument)}", suggestion="Put it in quotes.")
        if key == "custom_constraint":
            return Custom(argument, description)
        bounded.check_pattern(argument)
        return AllowedPattern(argument, description)
    if key == "modulo":
        return _modulo(*_numbers(argument, "step", "offset"), description)
    low, high = _numbers(argument, "min", "max")
    if low is None and high is None:
        raise Refusal("it needs a minimum, a maximum or both")
    if key == "range":
        return Range(low, high, description)
    if isinstance(low, float) or isinstance(high, float):
        raise Refusal("a length is a whole number")
    return Length(low, high, description)


def _numbers(argument: Json, first: str, second: str) -> tuple[float | None, float | None]:
    if not isinstance(argument, dict) or argument.keys() - {first, second}:
        raise Refusal(f"it must be a map of {first} and {second}")
    try:
        one, two = (
            None if argument.get(key) is None else to_number(argument[key]) for key in (first, second)
        )
    except Refusal as refusal:
        raise Refusal(f"{first} and {second} must be numbers", refusal.detail) from None
    return one, two


def _modulo(step: float | None, offset: float | None, description: Json) -> Modulo:
    if step is None or offset is None or step % 1 or offset % 1:
        raise Refusal("it needs a step and an offset, both whole numbers")
    if abs(offset) >= abs(step) or int(step) * int(offset) < 0:
        raise Refusal("the offset must be nearer to zero than the step, and on the same side")
    return Modulo(int(step), int(offset), description)


def check_groups(data: Map, names: set[str], reader: Reader) -> None:
    groups = data.get("parameter_groups")
    if not groups:
        return
    if not isinstance(groups, Seq):
        reader.report("'parameter_groups' must be a list", data.at("parameter_groups"))
        return
    grouped = set()
    for index, group in enumerate(groups):
        members = group.get("parameters") if isinstance(group, Map) else None
        if not isinstance(members, Seq):
            reader.report("A parameter group needs a list under 'parameters'", groups.at(index))
            continue
        for place, name in enumerate(members):
            if not isinstance(name, str) or name not in names:
                message = f"The group lists {quoted(name)}, which is not a parameter"
                reader.report(message, members.at(place), did_you_mean(name, names))
            elif name in grouped:
                reader.report(f"The parameter '{name}' is already in a group", members.at(place))
            else:
                grouped.add(name)

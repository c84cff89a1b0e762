"""Functions of lists and maps. Most keep the known parts of partly unknown arguments."""

import contextlib
import re
from collections.abc import Hashable

from setpoint.model.problems import did_you_mean
from setpoint.model.values import Value
from setpoint.template import bounded
from setpoint.template.expressions import Call, Expression, Function, Scope, decided, on_values
from setpoint.template.functions.arguments import allow_keys, as_list, as_map, as_text, list_of, require_keys
from setpoint.template.values import Refusal, from_json, kind_name, quoted


def _hashable(value: Value) -> Hashable:
    """Equal for equal values, so that membership tests take constant time."""
    if isinstance(value, dict):
        return frozenset((key, _hashable(item)) for key, item in value.items())
    return tuple(map(_hashable, value)) if isinstance(value, list) else value


def _all(args: Value, what: str) -> list[Value]:
    if args is None:
        raise Refusal(f"the argument must be a list of {what}")
    return as_list(args, "the argument")


def _merge(args: Value) -> Value:
    maps = [] if args == "" else _all(args, "maps")  # '' is what get_param gives for a missing key
    return {key: value for item in maps for key, value in as_map(item, "each item").items()}


def _concat(args: Value) -> list[Value]:
    return [value for item in _all(args, "lists") for value in as_list(item, "each item")]


def _concat_unique(args: Value) -> Value:
    unique: dict[Hashable, Value] = {}
    for value in _concat(args):
        unique.setdefault(_hashable(value), value)
    return list(unique.values())


def _map_replace(args: Value) -> Value:
    list_of("[map, {keys: map, values: map}]", 2)(decided(args))
    source, changes = as_map(args[0], "the first argument"), as_map(args[1], "the second argument")
    allow_keys(changes, "keys", "values")
    keys, values = as_map(changes.get("keys"), "keys"), as_map(changes.get("values"), "values")
    result = {}
    for old, value in source.items():
        new = decided(keys.get(old))
        if new is None:
            new = old
        elif isinstance(new, dict | list):
            raise Refusal(f"a new key cannot be {kind_name(new)}")
        elif new in result or (new in source and new != old):
            raise Refusal("a new key is already in the map", quoted(new))
        replaceable = values and not isinstance(decided(value), dict | list)
        result[new] = values.get(value, value) if replaceable else value
    return result


def _filter(args: Value) -> Value:
    unwanted, items = args
    if not items:
        return items
    as_list(items, "the second argument")
    dropped = {_hashable(value) for value in as_list(unwanted or None, "the first argument")}
    return [item for item in items if _hashable(item) not in dropped]


def _contains(args: Value) -> bool:
    value, items = args
    if isinstance(items, str):
        return as_text(value, "what is sought in text") in items
    if not isinstance(items, list):
        raise Refusal(f"the second argument must be a list, not {kind_name(items)}")
    return value in items


def _select(args: Value) -> Value:
    index, items = map(decided, args)
    if isinstance(items, str) and items:
        try:
            items = from_json(items)
        except Refusal as refusal:
            raise Refusal(f"text to select from {refusal.message}", refusal.detail) from None
    if items is None or args[1] == "":
        return ""
    if isinstance(items, dict):
        return items.get(as_text(index, "the key"), "")
    try:
        return as_list(items, "the second argument")[int(index)]
    except IndexError:
        return ""
    except (ValueError, TypeError, OverflowError):
        raise Refusal("the index must be a whole number", quoted(index)) from None


def _find_in_map(args: Value, scope: Scope) -> Value:
    found = scope.mappings
    for key in args:
        if isinstance(found, list) and isinstance(key, int):
            with contextlib.suppress(IndexError):
                found = found[key]
                continue
        if not isinstance(found, dict) or not isinstance(key, str) or key not in found:
            close = did_you_mean(key, found) if isinstance(found, dict) else None
            raise Refusal("Mappings has no such entry", quoted(key), close)
        found = found[key]
    return found


def _members_shape(args: Expression) -> None:
    list_of("[key field, value field, list]", 3)(args)
    if not all(isinstance(name, str) for name in args[:2]):
        raise Refusal("the names of the fields must be written as text")


def _members_to_map(args: Value) -> Value:
    key_field, value_field, lines = args
    members: dict[int, dict[str, str]] = {}
    for line in () if lines == "" else _all(lines, "texts"):
        name, equals, value = as_text(line, "each item").partition("=")
        if not equals:
            raise Refusal("each item must have the form .member.N.FIELD=VALUE", quoted(line))
        if match := re.match(r"\.member\.([0-9]{1,18})\.(.*)", name):
            members.setdefault(int(match[1]), {})[match[2]] = value
    ordered = (fields for _, fields in sorted(members.items()))
    return {m[key_field]: m[value_field] for m in ordered if key_field in m and value_field in m}


def _yaql_shape(args: Expression) -> None:
    require_keys(args, "expression")
    allow_keys(args, "expression", "data")


def _check_yaql(args: Expression) -> None:
    if not isinstance(args["expression"], Call):
        bounded.check_yaql(as_text(args["expression"], "the expression"))


def _yaql(args: Value, scope: Scope) -> Value:
    expression = as_text(args["expression"], "the expression")
    if re.search(r"\b(now|localtz|random)\b", expression):
        scope.is_repeatable = False
    return bounded.run_yaql(expression, args.get("data", {}))


MAP_MERGE = Function(on_values(_merge, "map", partial=True, verbatim=True))
MAP_REPLACE = Function(on_values(_map_replace, "map", partial=True))
CONCAT = Function(on_values(_concat, "list", partial=True, verbatim=True))
CONCAT_UNIQUE = Function(on_values(_concat_unique, "list"))
FILTER = Function(on_values(_filter, fixed=True), list_of("[values to drop, list]", 2))
CONTAINS = Function(on_values(_contains, fixed=True), list_of("[value, list]", 2))
SELECT = Function(on_values(_select, partial=True, fixed=True), list_of("[index, list] or [key, map]", 2))
FIND_IN_MAP = Function(on_values(_find_in_map, fixed=True, scoped=True), list_of("[map, key, key]", 3))
MEMBER_LIST_TO_MAP = Function(on_values(_members_to_map, "map"), _members_shape)
YAQL = Function(on_values(_yaql, fixed=True, scoped=True), _yaql_shape, _check_yaql)

"""Reads a site's policy files.

oslo.policy takes a rule that it cannot parse as a denial, and one with no value as a permission. Here each
of them is an error, with its line.
"""

import logging
from collections.abc import Iterator, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

from oslo_policy.policy import Check, NotCheck, RuleCheck, Rules

from setpoint.model.problems import InvalidInput, Position, Problem, did_you_mean
from setpoint.model.resource_type import TypeCatalog
from setpoint.model.values import Json, leaves
from setpoint.resources.heat_names import RETIRED, WORKING
from setpoint.service.policy import Policy, credentials
from setpoint.service.site_files import read_text, refuse_errors
from setpoint.template.parsing import parse
from setpoint.template.source import Map, plain

_TYPES = "resource_types:"
_NOT_SERVED = ("cloudformation:", "cloudwatch:")
_EXAMPLE = 'Write it like "role:member and not role:trainee", as "@" for everybody, or as "!" for nobody.'


def read_policy(
    files: Sequence[Path], defaults: Mapping[str, str], catalog: TypeCatalog
) -> tuple[Policy, list[Problem]]:
    """The policy, and the warnings about it. A later file's rule replaces an earlier one's."""
    logging.getLogger("oslo_policy._parser").disabled = True  # It would print a traceback for each error.
    rules: dict[str, Json] = dict(defaults)
    places: dict[str, Position] = {}
    warnings: list[Problem] = []
    for file in files:
        parsed = parse(url := file.absolute().as_uri(), text := read_text(file))
        if not isinstance(data := Map(url) if parsed.data is None else parsed.data, Map):
            raise InvalidInput(
                Problem("A policy file is a map from the names of rules to rules", Position(url))
            )
        lines = text.splitlines()
        rules |= {
            name: None if _is_tagged(lines, data.value_at(name)) else plain(data[name]) for name in data
        }
        places |= {name: data.key_at(name) for name in data}
        warnings += [each for each in parsed.warnings if each.code == ("repeated key",)]
    refuse_errors(each for name, at in places.items() for each in _faults(name, rules, at))
    needs = {name: set(_references(rules[name])) for name in rules} if places else {}
    _refuse_circles(needs, places)
    used = {*defaults, "default"}.union(*needs.values())
    warnings += [
        Problem(f"Nothing uses the rule '{name}'", at, did_you_mean(name, defaults), warning=True)
        for name, at in places.items()
        if name not in used and not name.startswith(_NOT_SERVED) and not _names_types(name, catalog)
    ]
    return Policy(rules), warnings


def _is_tagged(lines: Sequence[str], at: Position) -> bool:
    """Whether a value begins with a `!` that has no quotes. YAML drops that, and the rest may allow all."""
    return "".join(lines[at.line - 1 : at.line]).startswith("!", at.column - 1)


def _faults(name: str, rules: Mapping[str, Json], at: Position) -> Iterator[Problem]:
    rule = rules[name]
    if not _is_well_formed(rule):
        yield Problem(f"The rule '{name}' cannot be understood", at, _EXAMPLE)
        return
    for check in _checks(rule):
        if isinstance(check, RuleCheck) and check.match not in rules:
            message = f"The rule '{name}' refers to '{check.match}', which is not defined"
            yield Problem(message, at, did_you_mean(check.match, rules))
        elif isinstance(check, Check) and check.kind in ("http", "https"):
            yield Problem(f"The rule '{name}' asks a web server, which is not supported", at)
        elif isinstance(check, Check) and not isinstance(check, RuleCheck) and not _runs(check):
            yield Problem(f"In the rule '{name}', '{check}' cannot be understood", at, _EXAMPLE)


def _is_well_formed(rule: Json) -> bool:
    """Whether it is text, or the older list of lists, in which nothing but `!` was parsed as a denial."""
    rows = [row if isinstance(row, list) else [row] for row in (rule if isinstance(rule, list) else [rule])]
    if not all(isinstance(item, str) for row in rows for item in row):
        return False
    words = [word.strip("()") for text in leaves(rule) for word in text.split()]
    denials = [check for check in _checks(rule) if str(check) == "!"]
    is_one_denial = len(denials) == len(list(_checks(rule))) == 1
    return list(filter(None, words)) == ["!"] if is_one_denial else len(denials) == words.count("!")


def _checks(rule: Json) -> Iterator[object]:
    """The single checks that a rule is made of."""
    parts: list[object] = [Rules.from_dict({"": rule})[""]]
    for part in parts:
        if isinstance(part, NotCheck):
            parts.append(part.rule)
        elif inner := getattr(part, "rules", None):
            parts += inner
        else:
            yield part


def _references(rule: Json) -> Iterator[str]:
    return (check.match for check in _checks(rule) if isinstance(check, RuleCheck))


def _runs(check: Check) -> bool:
    try:
        Policy({"": [[str(check)]]}).allows("", {"project_id": ""}, credentials())
    except (ValueError, TypeError, SyntaxError):
        return False
    return True


def _refuse_circles(needs: Mapping[str, set[str]], places: Mapping[str, Position]) -> None:
    try:
        TopologicalSorter(needs).prepare()
    except CycleError as error:
        name = next(name for name in error.args[1] if name in places)
        raise InvalidInput(Problem(f"The rule '{name}' depends on itself", places[name])) from None


def _names_types(rule: str, catalog: TypeCatalog) -> bool:
    if not rule.startswith(_TYPES):
        return False
    name = rule.removeprefix(_TYPES)
    families = {f"{each.rpartition('::')[0]}::*" for each in WORKING}
    return name in families or name in WORKING or name in RETIRED or catalog.get(name) is not None

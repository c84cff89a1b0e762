"""The checks of one resource.

Heat leaves some checks until it creates the resource: those of values inside nested stacks, and of
constraints on a property that refers to another resource. To give Heat's verdict, these are warnings here.
"""

from collections.abc import Iterator
from dataclasses import replace

from setpoint.model.capabilities import FinalSnapshot, Naming
from setpoint.model.definitions import NameCheck
from setpoint.model.groups import GroupType
from setpoint.model.problems import InvalidInput, Problem
from setpoint.model.values import Unknown, Value, is_known, reveal, select
from setpoint.template.expressions import OMITTED, PLACEHOLDERS, Call, evaluate_item, outermost
from setpoint.template.limits import LimitExceeded
from setpoint.template.properties import MISSING, REFUSED, Checked, Fault, Finding, dotted
from setpoint.template.resource import Resource
from setpoint.template.retired import retired_code, way_out
from setpoint.template.stack import Stack
from setpoint.template.validation.calls import check_calls
from setpoint.template.validation.facades import check_facade
from setpoint.template.validation.graph import missing_dependencies
from setpoint.template.validation.report import Notes
from setpoint.template.values import scrub


def check_resource(
    resource: Resource, stack: Stack, notes: Notes, certain: bool, offline: bool
) -> Checked | None:
    """The properties as far as they are known, unless there is nothing more to look into."""
    source, kind = resource.source, resource.type
    _check_heading(resource, notes)
    if resource.external_id is not None:
        if source.depends_on:
            message = "A resource with an external_id cannot have depends_on"
            notes.add(resource.scope.error(message, resource.at("depends_on")).problems)
        return None
    notes.add(missing_dependencies(source, stack), warning=not certain)
    check_calls(outermost(source.external_id), stack, notes, certain=certain)
    deletion_policy = resource.deletion_policy
    if kind and kind.accepts_anything:
        check_calls(source.calls, stack, notes, certain=certain, only_references=True)
        notes.add((resource.problem(each.message) for each in kind.unsupported({}, {})), warning=True)
        return None
    check_calls(source.calls, stack, notes, certain=certain)
    if deletion_policy == "Snapshot" and not isinstance(kind, FinalSnapshot):
        message = f"{resource.type_name} cannot have the deletion policy Snapshot"
        notes.add(resource.scope.error(message, resource.at("deletion_policy")).problems, warning=not certain)
    with notes.catching(warning=True):
        resource.metadata(PLACEHOLDERS)
    at_root = certain and not resource.scope.parents
    policy = resource.check_update_policy(_evaluate(resource, "update_policy", notes, certain))
    notes.add((resource.placed(finding, "update_policy") for finding in policy.findings), warning=not certain)
    # Heat evaluates a group's properties at any depth, to find its member.
    given = _evaluate(resource, "properties", notes, at_root or (certain and isinstance(kind, GroupType)))
    # A name must be right even where an `if` leaves the property out.
    written = source.properties if isinstance(source.properties, dict) else {}
    for key in written.keys() - given.keys():
        names = (f for f in resource.check({key: None}).findings if f.fault is Fault.NAME)
        notes.add((resource.placed(finding, "properties") for finding in names), warning=not certain)
    checked = resource.check(given)
    for finding in checked.findings:
        refused = certain and _refused_at_once(finding, given, at_root, kind is not None)
        if finding.fault is Fault.FORMAT and offline and not _is_written_out(resource, finding):
            refused = False
        notes.add([resource.placed(finding, "properties")], warning=not refused)
    for field, result in (("properties", checked), ("update_policy", policy)):
        notes.add((resource.placed(finding, field) for finding in result.ignored), warning=True)
    if kind is None:
        check_facade(resource, notes)
    elif not checked.findings:
        for objection in kind.unsupported(reveal(checked.values), reveal(policy.values)):
            notes.add(
                [resource.problem(scrub(objection.message, checked.values), objection.path)], warning=True
            )
    _note_names(resource, checked, notes, certain)
    return checked


def _refused_at_once(finding: Finding, given: dict[str, Value], at_root: bool, built_in: bool) -> bool:
    if finding.fault in (Fault.NAME, Fault.RULE):
        return True
    if finding.fault is Fault.TYPE:
        return at_root or built_in
    return at_root and is_known(given.get(str(finding.path[0])))


def names_without_values(nested: Stack, given: Checked) -> Iterator[Problem]:
    """Deep in the tree a parameter without a value is a warning, unless it is to name a cloud object.

    Heat reads such a property, a server's image for one, as it validates the resource.
    """
    missing = [finding.code[1] for finding in given.findings if finding.code[:1] == (MISSING,)]
    for resource in nested.resources.values() if missing else ():
        written = resource.source.properties
        if not (resource.type and resource.certain and isinstance(written, dict)):
            continue
        naming = [written.get(key) for key, rule in resource.type.properties.items() if rule.refers_to]
        for call in naming:
            if isinstance(call, Call) and call.name in ("get_param", "Ref") and call.args in missing:
                message = f"The parameter '{call.args}' has no value"
                hint = "Give it as a property or under parameter_defaults, or declare a default."
                yield Problem(
                    message, call.position, hint, nested.scope.parents, code=("no value", str(call.args))
                )


def _is_written_out(resource: Resource, finding: Finding) -> bool:
    return isinstance(select(resource.source.properties, finding.path), str | int)


def _evaluate(resource: Resource, field: str, notes: Notes, strict: bool) -> dict[str, Value]:
    """Like `Resource.evaluated`, but a failure in one property does not hide one in the next."""
    try:
        return resource.evaluated(field, PLACEHOLDERS)
    except LimitExceeded:
        raise
    except InvalidInput as error:
        notes.add(error.problems, warning=not strict)
    written = getattr(resource.source, field)
    values = dict.fromkeys(written if isinstance(written, dict) else resource.keys(field), REFUSED)
    for key, expression in written.items() if isinstance(written, dict) else ():
        with notes.catching(warning=not strict):
            if evaluate_item(expression, resource.scope, PLACEHOLDERS) is OMITTED:
                del values[key]
            else:
                values[key] = resource.scope.value(expression, PLACEHOLDERS, resource.source.position)
    return values


def _check_heading(resource: Resource, notes: Notes) -> None:
    name, kind, template = resource.name, resource.type, resource.scope.template
    if "/" in name:
        notes.add([resource.problem("The name of a resource cannot contain '/'")])
    if name in template.parameters or name in template.pseudo_parameters:
        notes.add([resource.problem(f"'{name}' is the name of a parameter too", (), "Rename one of them.")])
    if kind and kind.status == "retired":
        message = f"{kind.name} is retired: as in Heat, it is accepted and does nothing"
        (problem,) = resource.scope.error(message, resource.at("type")).problems
        code = retired_code(resource.type_name, kind)
        notes.add([replace(problem, suggestion=way_out(kind), code=code)], warning=True)


def _note_names(resource: Resource, checked: Checked, notes: Notes, certain: bool) -> None:
    if resource.type and (provides := Naming.of(resource.type).provides):
        name = reveal(checked.values.get("name"))
        if name and isinstance(name, str | Unknown):
            notes.provided.add((provides, name if isinstance(name, str) else None))
    for found in checked.names if certain else ():
        if found.secret or (found.kind, found.text) not in notes.name_checks:
            problem = resource.problem(f"The property '{dotted(found.path)}'", found.path)
            notes.ask([NameCheck(found.kind, found.text, problem, found.secret)])

"""What a validation tells of a template: the form from which Horizon builds its launch page."""

from setpoint.api.views.schemas import PARAMETER_TYPES, cfn_constraints
from setpoint.api.views.stacks import NO_DESCRIPTION
from setpoint.model.groups import GroupType
from setpoint.model.problems import InvalidInput
from setpoint.model.values import Json, Value, is_known, reveal
from setpoint.template import limits
from setpoint.template.documents import template_document
from setpoint.template.expressions import PLACEHOLDERS
from setpoint.template.limits import LimitExceeded
from setpoint.template.resource import Resource
from setpoint.template.source import plain
from setpoint.template.stack import Stack


def template_interface(stack: Stack, given: dict[str, Value], *, nested: bool) -> dict[str, Json]:
    """`given` has the values of the parameters that the user or the parent has set."""
    template, library = stack.scope.template, stack.scope.library
    text, spell = library.bundle.files.get(template.url, ""), template.dialect.spell
    written = template_document(template.url, text).data if template.parameters else {}
    parameters = {}
    for name, parameter in template.parameters.items():
        node, constraints = written[spell("parameters")][name], parameter.rule.constraints
        default = library.environment.defaults[name].value if name in library.environment.defaults else None
        optional = {
            "Default": parameter.default if default is None else default,
            "Value": (reveal(given[name]) or None) if name in given and is_known(given[name]) else None,
            "Tags": plain(node.get("tags")) or None,
            "ConstraintDescription": " ".join(
                str(each.description) for each in constraints if each.description
            )
            or None,
        }
        parameters[name] = {
            "Type": PARAMETER_TYPES[parameter.rule.kind],
            "Description": plain(node.get(spell("description"))) or "",
            "Label": plain(node.get(spell("label"))) or name,
            "NoEcho": str(parameter.hidden).lower(),
            **cfn_constraints(constraints),
            **{key: value for key, value in optional.items() if value is not None},
        }
    shown = {"Description": template.description or NO_DESCRIPTION, "Parameters": parameters}
    if groups := written.get("parameter_groups"):
        shown["ParameterGroups"] = plain(groups)
    inner = {name: _inner(stack, each) for name, each in stack.resources.items()} if nested else {}
    if found := {name: interface for name, interface in inner.items() if interface}:
        shown["NestedParameters"] = found
    return shown


def _inner(stack: Stack, resource: Resource) -> dict[str, Json] | None:
    if resource.type is not None and not isinstance(resource.type, GroupType):
        return None
    limits.check_time()
    try:
        values = resource.check(resource.evaluated("properties", PLACEHOLDERS)).values
    except LimitExceeded:
        raise
    except InvalidInput:
        values = {}
    if resource.type is None:
        inner = stack.build_nested(resource.name, values, PLACEHOLDERS, stack.scope.identity)
    else:
        member = resource.type.sample(values)[0] if values else None
        inner, values = stack.build_group(resource.name, [member] if member else [], stack.scope.identity), {}
    return {"Type": resource.type_name} | template_interface(inner, values, nested=True)

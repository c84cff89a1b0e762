"""The template language: validation, resource types, versions and functions."""

import asyncio
from typing import cast

from setpoint.api import policy
from setpoint.api.call import Call
from setpoint.api.dispatch import Routes
from setpoint.api.environments import merged_environment
from setpoint.api.errors import Refused, bad_request, not_found, not_supported
from setpoint.api.submission import read_bundle
from setpoint.api.views.schemas import description_of, generated_template, support_status, type_view
from setpoint.api.views.site_types import site_types
from setpoint.api.views.validation import template_interface
from setpoint.api.wording import explained
from setpoint.model.definitions import StackIdentity
from setpoint.model.problems import InvalidInput, Problem
from setpoint.model.resource_type import ResourceType, TypeCatalog
from setpoint.model.values import Json, Unknown
from setpoint.resources.heat_names import RETIRED, WORKING
from setpoint.resources.unserved import REASONS
from setpoint.template import bounded, limits
from setpoint.template.dialects import DIALECTS
from setpoint.template.functions.descriptions import DESCRIPTIONS
from setpoint.template.library import Library
from setpoint.template.stack import Stack
from setpoint.template.validation import validate
from setpoint.template.values import Refusal

route = Routes()

_SERVICE_UNAVAILABLE = "99001"
"""The one error that Heat lets a validation ignore."""
_STATUSES = ("UNKNOWN", "SUPPORTED", "DEPRECATED", "UNSUPPORTED", "HIDDEN")
# Heat's tests compare these very words.
_FUNCTIONS = DESCRIPTIONS | {"get_file": "A function for including a file inline."}
_VERSIONS = {f"{key}.{name}": each for key, named in sorted(DIALECTS.items()) for name, each in named.items()}


@route("POST", "/validate", "stacks:validate_template")
def validate_template(call: Call) -> Json:
    nested, ignored = call.query.flag("show_nested"), set(call.query.tags("ignore_errors"))
    if ignored - {_SERVICE_UNAVAILABLE}:
        raise bad_request(f"ignore_errors takes only {_SERVICE_UNAVAILABLE}.")
    bundle, login = asyncio.run(read_bundle(call, call.body)), call.caller.login
    identity = StackIdentity(
        Unknown("", "stack name"), Unknown("", "stack id"), login.project_id, login.region
    )
    with explained(call, bundle), limits.timed():
        errors = validate(bundle, call.catalog, identity).errors
        if errors := [each for each in errors if not _is_tolerated(each, bool(ignored))]:
            raise InvalidInput(*errors)
        library = Library(bundle, call.catalog)
        environment = merged_environment(library)
        stack = Stack.root(library, identity)
        interface = template_interface(stack, environment["parameters"], nested=nested)
    # Heat enters a template that is named as a type in the registry.
    named = (each.type_name for each in stack.resources.values() if each.type_name in bundle.files)
    environment["resource_registry"] |= {name: name for name in named}
    return interface | {"Environment": environment}


def _is_tolerated(problem: Problem, ignores_types: bool) -> bool:
    """A client validates before it has asked for the parameters, so Heat leaves values for the create."""
    kind = problem.code[0] if problem.code else ""
    return (
        kind in ("no value", "missing property", "property value", "property type", "property rule")
        or kind == "not an integer"
        or (kind == "property name" and bool(problem.parents))
        or (kind == "unavailable type" and ignores_types)
    )


@route("GET", "/resource_types", "stacks:list_resource_types")
def types(call: Call) -> Json:
    status, pattern = call.query.text("support_status"), call.query.text("name")
    if status not in (None, *_STATUSES):
        raise Refused(400, f"support_status must be one of {', '.join(_STATUSES)}.", "Invalid")
    if "version" in call.query:
        raise not_supported("Types cannot be filtered by version, which stands for a release of Heat.")
    kinds = (kind for name in call.catalog.names() if (kind := call.catalog.get(name)))
    every = {kind.name: kind for kind in kinds} | site_types(call.service.context.site.environments)
    offered = [
        kind
        for kind in every.values()
        if support_status(kind) != "HIDDEN" and status in (None, support_status(kind))
    ]
    try:
        with limits.timed():
            offered = [
                kind for kind in offered if not pattern or bounded.matches(f"(?:{pattern}).*", kind.name)
            ]
    except Refusal as refusal:
        raise bad_request(f"name: {refusal.wording(False)[0]}") from None
    if call.query.flag("with_description"):
        return {
            "resource_types": [{"resource_type": k.name, "description": description_of(k)} for k in offered]
        }
    return {"resource_types": [kind.name for kind in offered]}


def _named_type(call: Call, among: TypeCatalog) -> ResourceType:
    policy.enforce_type(call.caller, name := call.path["type_name"])
    site = call.service.context.site.environments
    if kind := site_types(site).get(name):
        return kind
    if target := site.target(name, call.service.context.catalog):
        policy.enforce_type(call.caller, name := target)
    if name in RETIRED:
        raise not_supported(f"The resource type {name} is retired.")
    if name in REASONS:
        raise not_supported(f"The resource type {name} cannot be made. {REASONS[name]}")
    if name not in WORKING and name not in call.service.context.catalog.names():
        raise not_found("Resource Type", name)
    if (kind := among.get(name)) is None:
        raise Refused(400, f"The resource type {name} is not available here.", "ResourceTypeUnavailable")
    return kind


@route("GET", "/resource_types/{type_name}", "stacks:resource_schema")
def schema(call: Call) -> Json:
    kind = _named_type(call, call.catalog)
    return type_view(kind) | (
        {"description": description_of(kind)} if call.query.flag("with_description") else {}
    )


@route("GET", "/resource_types/{type_name}/template", "stacks:generate_template")
def template(call: Call) -> Json:
    if (form := (call.query.text("template_type") or "cfn").lower()) not in ("cfn", "hot"):
        raise bad_request("template_type must be cfn or hot.")
    # As in Heat, this needs no service.
    return generated_template(_named_type(call, call.service.context.catalog), hot=form == "hot")


@route("GET", "/template_versions", "stacks:list_template_versions")
def versions(call: Call) -> Json:
    return {
        "template_versions": [
            {
                "version": name,
                "type": "hot" if dialect.hot else "cfn",
                "aliases": [other for other, same in _VERSIONS.items() if same is dialect and other != name],
            }
            for name, dialect in _VERSIONS.items()
            if name.endswith(dialect.version)
        ]
    }


@route("GET", "/template_versions/{version}/functions", "stacks:list_template_functions")
def functions(call: Call) -> Json:
    if (dialect := _VERSIONS.get(call.path["version"])) is None:
        raise Refused(404, f"There is no template version {call.path['version']}.", "NotFound")
    offered = {
        **dialect.functions,
        **(dialect.condition_functions if call.query.flag("with_condition_func") else {}),
    }
    # A function that a version has dropped is still known to it, and refuses whatever it is given.
    names = (
        name for name, function in offered.items() if cast(object, function.check) is not function.evaluate
    )
    return {"template_functions": [{"functions": name, "description": _FUNCTIONS[name]} for name in names]}

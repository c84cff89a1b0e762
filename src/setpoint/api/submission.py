"""The body of a create, an update or a validation, as a `Bundle`. No local file is ever read."""

import json
from collections.abc import Mapping
from dataclasses import replace

from setpoint.api import policy
from setpoint.api.call import Call
from setpoint.api.containers import container_files
from setpoint.api.environments import merged_environment, overlaid
from setpoint.api.errors import bad_request, over_limit
from setpoint.api.fetching import Fetcher
from setpoint.api.fields import Fields
from setpoint.api.wording import explained
from setpoint.model.bundle import ENVIRONMENT, GLOBAL_ENVIRONMENT, TEMPLATE, Bundle
from setpoint.model.operations import StackOptions
from setpoint.model.problems import InvalidInput
from setpoint.model.values import Json
from setpoint.template import limits
from setpoint.template.library import Library, readable_documents
from setpoint.template.parsing import parse
from setpoint.template.source import plain

_NO_INPUT = ("existing", "stack_name")
_MAY_BE_EMPTY = ("parameters", "environment", "environment_files", "files", "files_container")


def files_of(bundle: Bundle) -> dict[str, str]:
    unnamed = (TEMPLATE, ENVIRONMENT, GLOBAL_ENVIRONMENT)
    return {name: text for name, text in bundle.files.items() if name not in unnamed}


def read_map(body: Fields, name: str) -> dict[str, Json]:
    """A field that is a map, or the JSON or YAML text of one."""
    value = body.values.get(name)
    try:
        value = plain(parse(name, value).data) if isinstance(value, str) else value
    except InvalidInput as error:
        line = f", line {at.line}" if (at := error.problems[0].position) else ""
        raise bad_request(f"{name}{line}: {error}") from None
    return Fields({name: value}).get(name, dict) or {}


def read_options(call: Call, before: StackOptions | None = None, *, patch: bool = False) -> StackOptions:
    """The request's options. An update keeps an unnamed timeout and rollback; only a PATCH keeps tags."""
    body, usual = call.body, before or StackOptions()
    if before is None and "converge" in body:
        raise bad_request("converge applies only to an update.")
    return StackOptions(
        owner=call.caller.user_name,
        tags=usual.tags if patch and "tags" not in body else body.tags("tags"),
        timeout_minutes=body.number("timeout_mins") or usual.timeout_minutes,
        rollback=not body.flag("disable_rollback", not usual.rollback),
        converge=body.flag("converge"),
    )


def enforce_patch(call: Call) -> None:
    """A PATCH that gives nothing, and so only repeats the last update, has a rule of its own."""
    if call.request.method == "PATCH":
        given = {name: value for name, value in call.body.values.items() if name not in _NO_INPUT}
        changes = any(name not in _MAY_BE_EMPTY or value for name, value in given.items())
        policy.enforce(call.caller, "stacks:update_patch" if changes else "stacks:update_no_change")


async def read_bundle(call: Call, body: Fields, existing: Bundle | None = None) -> Bundle:
    """The bundle that the body gives. With `existing`, the body is laid over that, as in a PATCH."""
    fetcher = Fetcher(call.service.settings.fetch_allowed)
    given = {name: _text(each, "Each file") for name, each in (body.get("files", dict) or {}).items()}
    if container := body.text("files_container", 256):
        given |= await container_files(call, container, given)
    files = {**(existing.files if existing else {}), **given}
    files.pop(GLOBAL_ENVIRONMENT, None)
    if "template" in body:
        name, files[TEMPLATE] = TEMPLATE, _text(body.values["template"], "template")
    elif url := body.text("template_url", 8192):
        name, files[TEMPLATE] = TEMPLATE, await fetcher.text(url)
    elif existing:
        name = existing.template
    else:
        raise bad_request("The request has neither a template nor a template_url.")
    if len(files) > limits.current().files:
        raise over_limit(f"The stack is over the limit of {limits.current().files:,} files.")

    # A client that lists its environment files has put them in `environment` too, merged in its own way.
    if GLOBAL_ENVIRONMENT in (listed := body.texts("environment_files")):
        raise bad_request(f"No environment file may be named {GLOBAL_ENVIRONMENT}.")
    environment = {} if listed else read_map(body, "environment")
    if parameters := body.get("parameters", dict):
        environment = environment | {
            "parameters": (Fields(environment).get("parameters", dict) or {}) | parameters
        }
    bundle = Bundle(name, files | {ENVIRONMENT: json.dumps(environment)}, [ENVIRONMENT, *listed])
    bundle = await _completed(bundle, fetcher)
    if existing:
        bundle = _patched(call, existing, bundle, body.texts("clear_parameters"))
    context = call.service.context
    # A site's template may name others that are fetched, and those may use more of the site's types.
    with limits.timed():
        while (wider := context.site.environments.under(bundle, context.catalog)) is not bundle:
            bundle = await _completed(wider, fetcher)
    return bundle


def _text(value: Json, what: str) -> str:
    if not isinstance(value, str | dict):
        raise bad_request(f"{what} must be text or a map.")
    return value if isinstance(value, str) else json.dumps(value)


async def _completed(bundle: Bundle, fetcher: Fetcher) -> Bundle:
    """The bundle plus the nested templates that may be fetched. Validation reports any still missing."""
    while True:
        links = (link for document in readable_documents(bundle).values() for link in document.links)
        found: dict[str, str] = {}
        for link in (each for each in links if each.url not in bundle.files and each.url not in found):
            if link.written in bundle.files:  # Heat takes a name as it is written, even beside a URL.
                found[link.url] = bundle.files[link.written]
            elif link.is_template and fetcher.allows(link.url):
                found[link.url] = await fetcher.text(link.url)
        if not found:
            return bundle
        bundle = replace(bundle, files={**bundle.files, **found})
        most = limits.current()
        if len(bundle.files) > most.files or sum(map(len, bundle.files.values())) > most.bundle_bytes:
            raise over_limit(
                f"The stack is over the limit of {most.files:,} files or {limits.size(most.bundle_bytes)}."
            )


def _patched(call: Call, existing: Bundle, given: Bundle, cleared: list[str]) -> Bundle:
    catalog = call.service.context.catalog
    library, old = Library(given, catalog), merged_environment(Library(existing, catalog))
    with explained(call, given):
        problems = (*library.environment.problems, *library.environment.misspelt)
        if errors := [problem for problem in problems if not problem.warning]:
            raise InvalidInput(*errors)
        declared = library.template(given.template).parameters
    old["parameters"] = _only(old["parameters"], old["parameters"].keys() - set(cleared))
    environment = overlaid(old, merged_environment(library))
    environment["parameters"] = _only(environment["parameters"], set(declared))
    files = {**given.files, ENVIRONMENT: json.dumps(environment)}
    return Bundle(given.template, files, [ENVIRONMENT], hidden=existing.hidden)


def _only(values: Mapping[str, Json], names: set[str]) -> dict[str, Json]:
    return {name: value for name, value in values.items() if name in names}

"""A nested stack's input as a bundle that needs no parent, for updating that stack by itself."""

import json

from setpoint.model.bundle import ENVIRONMENT, TEMPLATE, Bundle
from setpoint.model.values import Json, has_secret, reveal
from setpoint.template.library import Library
from setpoint.template.source import plain
from setpoint.template.stack import Stack


def standalone(stack: Stack, template: str | None = None) -> Bundle:
    """The stack's template, with the files, parameters and environment that reach it.

    `template` is the text of a stack that has no file: a group's, or one that is written in a property.
    """
    library, url = stack.scope.library, stack.scope.template.url
    given = {name: stack.parameters[name] for name in stack.given}
    environment = {"parameters": reveal(given), **inherited(stack)}
    files = {**library.bundle.files, ENVIRONMENT: json.dumps(environment, default=str)}
    hidden = {*_secret_defaults(library), *(name for name, value in given.items() if has_secret(value))}
    return Bundle(
        url, files if template is None else files | {url: template}, [ENVIRONMENT], {}, sorted(hidden)
    )


def inherited(stack: Stack) -> dict[str, Json]:
    """The sections of the environment that hold in this stack, whatever its parameters are."""
    defaults = stack.scope.library.environment.defaults
    return {
        "parameter_defaults": {name: setting.value for name, setting in defaults.items()},
        "resource_registry": plain(stack.registry.entries),
    }


def rebased(bundle: Bundle, group: Stack) -> Bundle:
    """A group's own bundle, with the files and the environment that its parent gives it laid over it."""
    library = group.scope.library
    own, above = Library(bundle, library.catalog), inherited(group)
    environment = {
        "parameters": {name: reveal(each.value) for name, each in own.environment.parameters.items()},
        "parameter_defaults": {name: each.value for name, each in own.environment.defaults.items()}
        | above["parameter_defaults"],
        "resource_registry": plain(own.registry.entries) | above["resource_registry"],
    }
    texts = {TEMPLATE: bundle.files[bundle.template], ENVIRONMENT: json.dumps(environment, default=str)}
    hidden = sorted({*bundle.hidden, *_secret_defaults(library)})
    return Bundle(TEMPLATE, {**bundle.files, **library.bundle.files, **texts}, [ENVIRONMENT], {}, hidden)


def _secret_defaults(library: Library) -> set[str]:
    """The template that declares one of these hidden may be out of the nested stack's reach."""
    return library.environment.defaults.keys() & {*library.secrecy.parameters, *library.bundle.hidden}

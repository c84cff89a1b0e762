"""A bundle's environments as the one map that Heat keeps."""

from collections.abc import Mapping

from setpoint.model.values import MASK, Json, reveal
from setpoint.template.library import Library
from setpoint.template.source import plain


def merged_environment(library: Library) -> dict[str, Json]:
    environment = library.environment
    return {
        "parameters": {name: reveal(given.value) for name, given in environment.parameters.items()},
        "parameter_defaults": {name: given.value for name, given in environment.defaults.items()},
        "resource_registry": {**environment.types, "resources": plain(environment.resources)},
        "event_sinks": [sink.written() for sink in environment.event_sinks],
    }


def masked(environment: Mapping[str, Json], library: Library) -> dict[str, Json]:
    """The environment with the value masked of every name that one of the templates declares hidden."""
    templates = (each for each in library.templates.values() if not isinstance(each, Exception))
    hidden = {name for each in templates for name, parameter in each.parameters.items() if parameter.hidden}
    hidden.update(library.bundle.hidden)
    return {**environment} | {
        section: {name: MASK if name in hidden else value for name, value in environment[section].items()}
        for section in ("parameters", "parameter_defaults")
    }


def overlaid(old: Mapping[str, Json], new: Mapping[str, Json]) -> dict[str, Json]:
    """The new environment over the old. A registry merges at every depth, but a value is replaced whole."""
    defaults = {name: value for name, value in new["parameter_defaults"].items() if value is not None}
    return {
        "parameters": old["parameters"] | new["parameters"],
        "parameter_defaults": old["parameter_defaults"] | defaults,
        "resource_registry": _deeply(old["resource_registry"], new["resource_registry"]),
        "event_sinks": old["event_sinks"]
        + [each for each in new["event_sinks"] if each not in old["event_sinks"]],
    }


def _deeply(old: Json, new: Json) -> Json:
    if isinstance(old, dict) and isinstance(new, dict):
        return old | {key: _deeply(old.get(key), value) for key, value in new.items()}
    return new

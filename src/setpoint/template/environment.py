"""Several environment files and the user's own parameters, merged into one."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from difflib import SequenceMatcher

from setpoint.model.bundle import Bundle
from setpoint.model.characters import as_it_looks
from setpoint.model.problems import InvalidInput, Problem, closest, did_you_mean
from setpoint.model.values import Json
from setpoint.template.binding import Setting, unknown_parameter
from setpoint.template.documents import NOT_READ, environment_document
from setpoint.template.event_sinks import EventSink, SinkReader
from setpoint.template.parameters import Parameter
from setpoint.template.reading import Reader
from setpoint.template.source import Map, plain
from setpoint.template.values import Refusal, conceal, from_json, kind_name, quoted, shown_name, to_number

_SECTIONS = (
    "parameters",
    "parameter_defaults",
    "parameter_merge_strategies",
    "resource_registry",
    "encrypted_param_names",
    "event_sinks",
)
_TYPO_SIMILARITY = 0.75
_STRATEGIES = ("overwrite", "merge", "deep_merge")
_RESOURCE_SETTINGS = {
    "hooks": [f"{when}-{action}" for when in ("pre", "post") for action in ("create", "update", "delete")],
    "restricted_actions": ["update", "replace"],
}


@dataclass
class Environment:
    parameters: dict[str, Setting] = field(default_factory=dict)
    defaults: dict[str, Setting] = field(default_factory=dict)
    types: dict[str, str] = field(default_factory=dict)
    resources: Mapping[str, Json] = field(default_factory=dict)
    event_sinks: list[EventSink] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    misspelt: list[Problem] = field(default_factory=list)
    """Errors in new input. A stack that is stored with them can still be read."""
    complete: bool = True
    """False if a file could not be read, so that what seems to be missing may not be."""


def read_environment(bundle: Bundle, declared: Callable[[], Mapping[str, Parameter]]) -> Environment:
    """Merge the bundle's environments. The types of the `declared` parameters decide how values merge."""
    merger = _Merger(declared, bool(bundle.parameters))
    environment = merger.environment
    for url in bundle.environments:
        try:
            if url not in bundle.files:
                raise InvalidInput(f"The environment '{url}' {NOT_READ}")
            merger.add(environment_document(url, bundle.files[url]).data)
        except InvalidInput as error:
            merger.problems += error.problems
            environment.complete = False
    environment.parameters.update({name: Setting(value) for name, value in bundle.parameters.items()})
    for name in environment.parameters.keys() & set(bundle.hidden):
        given = environment.parameters[name]
        environment.parameters[name] = replace(given, value=conceal(given.value, given.value is not None))
    environment.problems, environment.event_sinks = merger.problems, merger.sinks.sinks
    environment.misspelt += merger.sinks.problems
    return environment


class _Merger(Reader):
    def __init__(self, declared: Callable[[], Mapping[str, Parameter]], has_parameters: bool) -> None:
        super().__init__()
        self.environment, self.sinks = Environment(), SinkReader()
        self._declared, self._has_parameters = declared, has_parameters
        self._strategies: dict[str, str] = {}

    def add(self, data: Map) -> None:
        self.only(data, _SECTIONS, "environment section")
        for key, value in data.items():
            if value is None and key in _SECTIONS:
                self.report(f"The section '{key}' is empty", data.key_at(key), "Remove it, or write {}.")
        self.sinks.add(data)
        strategies = self.section(data, "parameter_merge_strategies")
        for name, strategy in strategies.items():
            if strategy not in _STRATEGIES:
                message = f"The unknown merge strategy {quoted(strategy)} is ignored"
                self.report(message, strategies.at(name), did_you_mean(strategy, _STRATEGIES), warning=True)
        self._add_values(self.environment.parameters, self.section(data, "parameters"), strategies, True)
        self._add_values(
            self.environment.defaults, self.section(data, "parameter_defaults"), strategies, False
        )
        self._add_registry(self.section(data, "resource_registry"))

    def _add_values(self, merged: dict[str, Setting], section: Map, strategies: Map, direct: bool) -> None:
        """Heat takes the first values as they are, but drops later ones that no template declares."""
        first = not merged and not (direct and self._has_parameters)
        for name, value in section.items():
            setting, parameter = Setting(plain(value), section.at(name)), self._declared().get(name)
            if parameter is None:
                self._note_undeclared(name, section, direct, first)
                if not first:
                    continue
            strategy = (
                "overwrite"
                if parameter is None or value is None
                else self._strategy(name, section, strategies)
            )
            if parameter is None:
                merged[name] = replace(setting, position=section.key_at(name))
            elif first or (strategy == "overwrite" and value is not None):
                merged[name] = setting
            elif value is not None:
                old = merged[name].value if name in merged else None
                try:
                    merged[name] = replace(setting, value=_merge(parameter, old, setting.value, strategy))
                except Refusal as refusal:
                    message = refusal.wording(parameter.hidden)[0]
                    self.report(f"To be merged, the parameter '{name}' {message}", setting.position)

    def _note_undeclared(self, name: str, section: Map, direct: bool, first: bool) -> None:
        declared, at = self._declared(), section.key_at(name)
        close = closest(as_it_looks(name), list(declared))
        message = f"No template has a parameter '{shown_name(name)}'"
        if direct and close:
            unknown = unknown_parameter(name, Setting(section[name], at), declared, section.file)
            self.environment.misspelt.append(unknown)
        elif direct and not first:
            shown = message if section[name] is not None else "No template has a parameter of this name"
            self.report(f"{shown}, so this is ignored", at, did_you_mean(name, ()), warning=True)
        # Defaults are often shared among stacks, so only one that is very close is likely to be a typo.
        elif (
            close
            and close not in section
            and SequenceMatcher(None, as_it_looks(name).lower(), close.lower()).ratio() >= _TYPO_SIMILARITY
        ):
            hint = did_you_mean(name, [close])
            self.report(f"{message}, so this default is ignored", at, hint, warning=True)

    def _strategy(self, name: str, section: Map, strategies: Map) -> str:
        fallback = strategies.get("default") if strategies.get("default") in _STRATEGIES else "overwrite"
        strategy = strategies.get(name, self._strategies.get(name, fallback))
        strategy = str(strategy if strategy in _STRATEGIES else fallback)
        if self._strategies.setdefault(name, strategy) != strategy:
            message = (
                f"An earlier environment gave '{name}' the strategy {self._strategies[name]}, not {strategy}"
            )
            self.report(message, section.key_at(name), "Name the strategy in the first file that sets it.")
        return self._strategies[name]

    def _add_registry(self, section: Map) -> None:
        for name, value in section.items():
            if name == "resources":
                if value is not None:
                    self.environment.resources = self._resources(self.section(section, name), top=True)
            elif isinstance(value, str):
                self.environment.types[name] = value
            elif value is not None:
                message = f"'{name}' must map to a type or a template, not to {kind_name(value)}"
                self.report(message, section.at(name), warning=isinstance(value, dict))

    def _resources(self, node: Map, top: bool = False) -> dict[str, Json]:
        """Entries for single resources, with whatever is unusable left out."""
        kept: dict[str, Json] = {}
        for key, value in node.items():
            if key in _RESOURCE_SETTINGS and not top and value is not None:
                allowed = _RESOURCE_SETTINGS[key]
                items = value if isinstance(value, list) else [value]
                kept[key] = [item for item in items if item in allowed]
                if len(kept[key]) < len(items):
                    self.report(f"'{key}' takes only {', '.join(allowed)}", node.at(key))
            elif isinstance(value, Map):
                kept[key] = self._resources(value)
            elif isinstance(value, str) and not top:
                kept[key] = value
            elif value is not None:
                self.report(f"The registry entry '{key}' cannot be {kind_name(value)}", node.at(key))
        return kept


def _merge(parameter: Parameter, old: Json, new: Json, strategy: str) -> Json:
    kind = parameter.rule.kind
    if kind == "map":
        old, new = (from_json(value) if value and isinstance(value, str) else value for value in (old, new))
        if old and not (isinstance(old, dict) and isinstance(new, dict)):
            raise Refusal("must be a map in each environment")
        return _merge_maps(old, new, strategy == "deep_merge") if old else new
    if isinstance(old, str) and isinstance(new, str) and old and kind in ("number", "list"):
        return f"{old},{new}" if kind == "list" else old + new  # as in Heat, "1" and "2" make 12
    if kind == "number":
        return to_number(old or 0) + to_number(new)
    if kind == "list" and isinstance(new, str | list) and isinstance(old or "", str | list):
        return [item for v in (old, new) if v for item in (v.split(",") if isinstance(v, str) else v)]
    if kind == "string" and isinstance(new, str) and isinstance(old or "", str):
        return (old or "") + new
    raise Refusal(
        "cannot be a boolean" if kind == "boolean" else "must be of its own type in each environment"
    )


def _merge_maps(old: dict[str, Json], new: dict[str, Json], deep: bool) -> dict[str, Json]:
    merged = dict(old)
    for key, value in new.items():
        before = merged.get(key)
        if deep and isinstance(before, dict) and isinstance(value, dict):
            merged[key] = _merge_maps(before, value, deep) if before else value
        elif deep and isinstance(value, str | list) and type(before) is type(value):
            merged[key] = before + value  # type: ignore[operator]
        elif value is not None:
            merged[key] = value
    return merged

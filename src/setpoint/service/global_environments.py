"""A site's global environments, whose registry lies under that of every stack.

As in Heat, a stack gets its own copy of the mappings that it uses and of their templates. It thus needs
nothing from the site's folder later on. Also as in Heat, no other section reaches a stack.
"""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from setpoint.model.bundle import GLOBAL_ENVIRONMENT, Bundle
from setpoint.model.problems import InvalidInput, Problem
from setpoint.model.resource_type import TypeCatalog
from setpoint.model.values import Json, leaves
from setpoint.service.site_files import files_in, path_of, read_text, refuse_errors
from setpoint.template import limits
from setpoint.template.compiled import compile_template
from setpoint.template.documents import TEMPLATE_SUFFIXES, environment_document
from setpoint.template.environment import read_environment
from setpoint.template.library import readable_documents
from setpoint.template.registry import DEFAULT_ALIASES, Registry, covers, mapped
from setpoint.template.source import Map, plain
from setpoint.template.values import Refusal

_WORD = re.compile(r"[\w.-]+(?:::[\w.-]+)*")
_WITHOUT_EFFECT = ("parameters", "parameter_defaults", "event_sinks")
_CHOOSING = {"if", "get_param", "get_attr", "map_merge", "map_replace", "repeat", "yaql", "Fn::If", "Ref"}
"""The functions that can stand for all of a resource's properties."""


@dataclass
class GlobalEnvironments:
    types: dict[str, str] = field(default_factory=dict)
    templates: dict[str, str] = field(default_factory=dict)
    """The local templates that `types` names, by URL. No other local file ever reaches a tenant."""
    removed: list[str] = field(default_factory=list)
    """The names and wildcards that are mapped to null, which takes those types away."""
    defaults: dict[str, Json] = field(default_factory=dict)
    """`parameter_defaults`, which show only in the schemas of the site's own types."""
    warnings: list[Problem] = field(default_factory=list)

    @classmethod
    def read(cls, folder: Path) -> "GlobalEnvironments":
        site = cls()
        for file in files_in(folder) if folder.exists() else ():
            site._add(file.as_uri(), read_text(file))
        return site

    def removes(self, name: str) -> bool:
        return any(_matches(pattern, name) for pattern in self.removed)

    def under(self, bundle: Bundle, catalog: TypeCatalog) -> Bundle:
        """The bundle, with the mappings that its own environments leave open, and their templates."""
        while self.types:
            documents = readable_documents(bundle).values()
            named = {link.url for each in documents for link in each.links if link.is_template}
            files = {url: self.templates[url] for url in named & self.templates.keys() - bundle.files.keys()}
            given = [*(each.data for each in documents), dict(bundle.parameters)]
            words = _words(given)
            if _may_assemble_a_type(bundle):
                words |= self._names(catalog)
            if entries := self._entries(words, read_environment(bundle, dict).types, catalog):
                earlier = environment_document(GLOBAL_ENVIRONMENT, _copied(bundle)).data
                registry = {**earlier.get("resource_registry", {}), **entries}
                files[GLOBAL_ENVIRONMENT] = json.dumps({"resource_registry": registry}, sort_keys=True)
                others = [each for each in bundle.environments if each != GLOBAL_ENVIRONMENT]
                bundle = replace(bundle, environments=[*others, GLOBAL_ENVIRONMENT])
            if not files:
                break
            bundle = replace(bundle, files={**bundle.files, **files})
        return bundle

    def target(self, name: str, catalog: TypeCatalog) -> str | None:
        """The type or the template that the site makes of a name. None if it makes no difference."""
        limits.check_time()
        if not any(_matches(key, name) for key in self.types):
            return None
        found = _resolved(Registry(catalog, self.types, {}), name)
        return None if found == _resolved(Registry(catalog, {}, {}), name) else found

    def _names(self, catalog: TypeCatalog) -> set[str]:
        """The built-in types and the site's, also by the names that wildcards give them."""
        entries = [*DEFAULT_ALIASES.items(), *self.types.items()]
        names = {*catalog.names(), *(key for key, _ in entries if not key.endswith("*"))}
        for key, value in entries:
            if key.endswith("*") and value.endswith("*"):
                names |= {mapped(value, key, name) for name in names if _matches(value, name)}
        return names

    def _entries(self, words: set[str], own: Mapping[str, str], catalog: TypeCatalog) -> dict[str, str]:
        wildcards = {key: value for key, value in own.items() if key.endswith("*")}
        names = {word for word in words if word in self.types or ("::" in word and _WORD.fullmatch(word))}
        for name in list(names):
            limits.check_time()
            names |= {mapped(*each, name) for each in wildcards.items() if covers(*each, name)}
        # Heat stores a wildcard that it used under the name that was sought, where it leads nowhere.
        left_open = (name for name in names if own.get(name, "*").endswith("*"))
        targets = {name: self.target(name, catalog) for name in left_open}
        return {name: target for name, target in targets.items() if target}

    def _add(self, url: str, text: str) -> None:
        data = environment_document(url, text).data
        refuse_errors(read_environment(Bundle("", {url: text}, [url]), dict).problems)
        for name in filter(data.get, _WITHOUT_EFFECT):
            message = f"As in Heat, no stack gets the {name} of a global environment"
            self.warnings.append(Problem(message, data.key_at(name), warning=True))
        self.defaults |= plain(data.get("parameter_defaults") or {})
        registry = data.get("resource_registry") or Map(url)
        for name, value in registry.items():
            if name == "resources" and value:
                message = "A global environment cannot have entries for single resources"
                hint = "Move them to the stacks' own environments."
                raise InvalidInput(Problem(message, registry.key_at(name), hint))
            if value is None:
                self.types = {key: each for key, each in self.types.items() if not _matches(name, key)}
                self.removed.append(name)
            elif isinstance(value, str) and name != "base_url":
                self._map(registry, name, value)

    def _map(self, registry: Map, name: str, value: str) -> None:
        if value.startswith("file:") and value.endswith(TEMPLATE_SUFFIXES):
            try:
                text = read_text(path_of(value))
                refuse_errors(compile_template(value, text).problems)
            except InvalidInput as error:  # Heat starts too, and its own default.yaml may name such a file.
                at = error.problems[0].position
                why = f"{path_of(value)}:{at.line}: {error.problems[0].message}" if at else error
                self.warnings.append(Problem(f"{name} is not mapped. {why}", registry.at(name), warning=True))
                self.types.pop(name, None)
                self.removed.append(name)  # Or a built-in type would take the place of the site's.
                return
            self.templates[value] = text
        self.types[name] = value


def _matches(pattern: str, name: str) -> bool:
    return name.startswith(pattern[:-1]) if pattern.endswith("*") else name == pattern


def _words(values: Json) -> set[str]:
    """All that may name a type. A group can take its members' type from a parameter, or from a list."""
    texts = {leaf for leaf in leaves(values) if isinstance(leaf, str)}
    return texts | {word for text in texts if "::" in text or "," in text for word in _WORD.findall(text)}


def _may_assemble_a_type(bundle: Bundle) -> bool:
    """Whether a function gives the type of some group's members, so that any mapping may be needed."""
    for url, document in readable_documents(bundle).items():
        resources = document.data.get("resources") or document.data.get("Resources")
        if isinstance(resources, dict) and any(
            _has_open_members(each, is_root=url == bundle.template) for each in resources.values()
        ):
            return True
    return False


def _has_open_members(definition: Json, *, is_root: bool) -> bool:
    """It goes by the names of the properties, since the registry may give a group's type any name."""

    def is_open(value: Json) -> bool:  # The root's parameters are written out, but a parent may assemble one.
        return isinstance(value, dict) and not (is_root and value.keys() == {"get_param"})

    limits.check_time()
    given = isinstance(definition, dict) and (definition.get("properties") or definition.get("Properties"))
    if not isinstance(given, dict):
        return False
    if len(given) == 1 and given.keys() <= _CHOOSING:
        return is_open(given)
    member = given.get("resource_def") or given.get("resource")
    if isinstance(member, dict) and "type" in member:
        return is_open(member["type"]) or _has_open_members(member, is_root=is_root)
    chain, inner = given.get("resources"), given.get("template")
    is_file = isinstance(inner, dict) and inner.keys() == {"get_file"}
    steps = chain if isinstance(chain, list) else [chain]
    return any(map(is_open, [member, *steps])) or bool(inner and not is_file)


def _copied(bundle: Bundle) -> str:
    return bundle.files[GLOBAL_ENVIRONMENT] if GLOBAL_ENVIRONMENT in bundle.environments else "{}"


def _resolved(registry: Registry, name: str) -> str | None:
    try:
        return registry.find(name)
    except Refusal:  # The chain of mappings is too long.
        return None

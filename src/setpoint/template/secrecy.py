"""Which of the values that are written in a bundle are secret, told without evaluating anything.

A value is secret if it is given to a hidden parameter or to a secret property, whether directly or through
groups and nested templates.
"""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING

from setpoint.model.capabilities import CustomSyntax
from setpoint.model.groups import GroupType
from setpoint.model.problems import InvalidInput, Position
from setpoint.model.resource_type import ResourceType
from setpoint.model.schema import Property
from setpoint.model.values import MASK, Json, Secret, Value, has_secret, leaves, reveal, same, secret_texts
from setpoint.template import limits
from setpoint.template.documents import template_document
from setpoint.template.masked_text import masked_text
from setpoint.template.parameters import is_hidden
from setpoint.template.registry import Registry
from setpoint.template.source import Map, Seq, plain
from setpoint.template.values import Refusal

if TYPE_CHECKING:
    from setpoint.template.library import Library

Place = tuple[Map | Seq, str | int]
"""A collection of a document, and a key or index in it."""

_LOOKUPS = ("get_param", "get_attr", "get_resource", "get_file", "Ref", "Fn::GetAtt")
_HARMLESS = {"type", "Type", "hidden", "NoEcho", "description", "Description", "label", "immutable", "tags"}
"""In the declaration of a hidden parameter. Any other key may be a misspelt `default`."""
_RULES = {"constraints", "MinLength", "MaxLength", "MinValue", "MaxValue", "AllowedPattern"}
_STACKS = {
    "OS::Heat::Stack": ("template", "parameters"),
    "OS::Heat::Stack::Here": ("template", "parameters"),
    "AWS::CloudFormation::Stack": ("TemplateURL", "Parameters"),
}


class Secrecy:
    def __init__(self, library: "Library") -> None:
        self._library = library
        self._taken: dict[tuple[int, int], tuple[Map, frozenset[str]]] = {}
        self._texts: dict[str, Value] = {}
        self._depth = 0

    def marked(
        self, registry: Registry, resource: str, type_name: Value, properties: Value, url: str
    ) -> Value:
        """Properties, evaluated or as written in `url`, with all that the resource takes as secret marked."""
        if not isinstance(type_name := reveal(type_name), str) or not isinstance(properties, dict):
            return properties
        try:
            target = registry.resolve(type_name, resource)
        except Refusal:
            return properties
        inside, kind = registry.child(resource, target), target.type
        if kind is None:
            document = self._library.documents.get(target.name)
            return self._given_to(document.data, inside, properties) if document else properties
        marked = _by_schema(kind, properties)
        if isinstance(kind, GroupType):
            return self._members(inside, marked, url)
        return self._stack(inside, marked, *_STACKS[kind.name], url) if kind.name in _STACKS else marked

    def _members(self, registry: Registry, group: dict[str, Value], url: str) -> Value:
        for key, member in group.items():
            if isinstance(member, dict) and "type" in member and "properties" in member:
                given = self.marked(registry, "0", member["type"], member["properties"], url)
                group[key] = member | {"properties": given}
        chained = reveal(group.get("resources"))
        for index, type_name in enumerate(chained) if isinstance(chained, list) else ():
            if given := group.get("resource_properties"):
                group["resource_properties"] = self.marked(registry, str(index), type_name, given, url)
        return group

    def _stack(self, registry: Registry, stack: dict[str, Value], key: str, values: str, url: str) -> Value:
        named, files = reveal(stack.get(key)), self._library.bundle.files
        if isinstance(named, dict):
            named = named.get("get_file")
        if not isinstance(named, str):
            return stack
        text = files.get(named, named)
        url = next((name for name, content in files.items() if content == text), f"{url}#")
        try:
            data = template_document(url, text).data
        except InvalidInput:
            return stack
        if isinstance(stack.get(values), dict):
            stack[values] = self._given_to(data, registry, stack[values])
        if stack[key] == text:
            if text not in self._texts:
                places = list(self._in_template(data, registry))
                sources = self._texts_at(places)
                self._texts[text] = (
                    Secret(text, masked_text(text, _starts(places), sources), sources) if places else text
                )
            stack[key] = self._texts[text]
        return stack

    def _texts_at(self, places: list[Place]) -> tuple[str, ...]:
        values = (_at(*place) for place in places)
        # Of a template that is written inside another, only its own secrets count.
        marked = [(isinstance(each, str) and self._texts.get(each)) or Secret(each) for each in values]
        return tuple(secret_texts(marked))

    def _given_to(self, template: Map, registry: Registry, values: Mapping[str, Value]) -> Value:
        names = self._secret_parameters(template, registry)
        return {name: _secret(value) if name in names else value for name, value in values.items()}

    def _secret_parameters(self, template: Map, registry: Registry) -> frozenset[str]:
        """The hidden ones, and those that are passed on to something secret."""
        key = (id(template), id(registry))
        if key not in self._taken:
            names = {name for name, each in _section(template, "parameters").items() if is_hidden(each)}
            self._taken[key] = template, frozenset(names)  # It may include itself.
            for node, step in self._in_resources(template, registry):
                if isinstance(value := _at(node, step), dict) and len(value) == 1:
                    names.update(
                        each for name in ("get_param", "Ref") if isinstance(each := value.get(name), str)
                    )
            self._taken[key] = template, frozenset(names)
        return self._taken[key][1]

    def _in_resources(self, template: Map, registry: Registry) -> list[Place]:
        if self._depth > limits.current().stack_depth:
            return []
        places: list[Place] = []
        self._depth += 1
        try:
            for name, resource in _section(template, "resources").items():
                if isinstance(resource, Map) and (written := _section(resource, "properties")):
                    type_name = resource.get("type", resource.get("Type"))
                    places += _marks(written, self.marked(registry, name, type_name, written, template.file))
        finally:
            self._depth -= 1
        return places

    def _in_template(self, template: Map, registry: Registry) -> Iterator[Place]:
        declared = _section(template, "parameters")
        for name in sorted(self._secret_parameters(template, registry) & declared.keys()):
            if isinstance(declaration := declared[name], Map):
                yield from ((declaration, key) for key in declaration if key not in _HARMLESS | _RULES)
        yield from (each for each in self._in_resources(template, registry) if not is_lookup(_at(*each)))

    @cached_property
    def _templates(self) -> list[Map]:
        library = self._library
        return [
            each.data for url, each in library.documents.items() if url not in library.bundle.environments
        ]

    @cached_property
    def parameters(self) -> frozenset[str]:
        """The names of the secret parameters of all templates."""
        registry = self._library.registry
        return frozenset().union(*(self._secret_parameters(each, registry) for each in self._templates))

    @cached_property
    def places(self) -> list[Place]:
        """The places of the secret values in the templates and environments."""
        library = self._library
        found = [place for each in self._templates for place in self._in_template(each, library.registry)]
        for url in library.bundle.environments:
            for key in ("parameters", "parameter_defaults") if url in library.documents else ():
                section = _section(library.documents[url].data, key)
                found += [(section, name) for name in section if self.withholds(name)]
        return found

    def withholds(self, name: str) -> bool:
        """Whether an environment's value may be secret. One that no template declares may be misspelt."""
        return name in self.parameters or name not in self._library.parameters

    @cached_property
    def files(self) -> frozenset[str]:
        """The files that `get_file` gives to something secret."""
        registry = self._library.registry
        given = (_at(*place) for each in self._templates for place in self._in_resources(each, registry))
        return frozenset(
            url for each in given if is_lookup(each) and isinstance(url := each.get("get_file"), str)
        )

    @cached_property
    def texts(self) -> tuple[str, ...]:
        """All the secrets, wherever they are given."""
        bundle = self._library.bundle
        certain = (
            (node, step)
            for node, step in self.places
            if node.file not in bundle.environments or step in self.parameters
        )
        given = [value for name, value in bundle.parameters.items() if name in self.parameters]
        read = [bundle.files.get(url) for url in self.files]
        return (*self._texts_at(list(certain)), *secret_texts(Secret([given, read])))

    @cached_property
    def _used(self) -> frozenset[str]:
        """The files in use. Any other may be an earlier request's environment, with unknown secrets."""
        documents = self._library.documents
        return frozenset({*documents, *(link.url for each in documents.values() for link in each.links)})

    def masked_file(self, url: str) -> str:
        if url in self.files or url not in self._used:
            return MASK
        places = [place for place in self.places if place[0].file == url]
        return masked_text(self._library.bundle.files[url], _starts(places), self.texts)


def is_lookup(value: Json) -> bool:
    return isinstance(value, dict) and len(value) == 1 and next(iter(value)) in _LOOKUPS


def _section(node: Map, name: str) -> Map:
    found = node.get(name, node.get(name.title()))
    return found if isinstance(found, Map) else Map(node.file)


def _at(node: Json, step: str | int) -> Json:
    return node[step]


def _starts(places: list[Place]) -> set[Position]:
    return {
        node.value_at(str(step)) if isinstance(node, Map) else node.at(int(step)) for node, step in places
    }


def _marks(written: Json, marked: Value) -> Iterator[Place]:
    if not isinstance(written, Map | Seq) or written is marked:
        return
    for step in written if isinstance(written, Map) else range(len(written)):
        if isinstance(marked[step], Secret):
            yield written, step
        else:
            yield from _marks(_at(written, step), marked[step])


def _secret(value: Value) -> Value:
    """The value as one whole secret, even if some of it is marked already. An empty one is left as it is."""
    return Secret(reveal(value)) if any(leaf not in (None, "") for leaf in leaves(value)) else value


def _by_schema(kind: ResourceType, properties: Mapping[str, Value]) -> dict[str, Value]:
    marked = {key: marked_by(kind.properties.get(key), value) for key, value in properties.items()}
    if type(CustomSyntax.of(kind)).translate is not CustomSyntax.translate:
        with suppress(TypeError, LookupError, AttributeError):  # They have not been checked.
            for key, value in CustomSyntax.of(kind).translate(plain(reveal(marked))).items():
                if has_secret(value) and not has_secret(marked[key]) and same(reveal(value), marked[key]):
                    marked[key] = value
    return marked


def marked_by(schema: Property | None, value: Value) -> Value:
    """Mark what a type declares secret, such as a password written as plain text."""
    if schema is None or value is None:
        return value
    if schema.secret:
        return Secret(reveal(value))
    if schema.properties and isinstance(value, dict):
        return {key: marked_by(schema.properties.get(key), item) for key, item in value.items()}
    if schema.items and isinstance(value, list):
        return [marked_by(schema.items, item) for item in value]
    return value

"""What all the stacks of one tree share: the files, compiled once each, and the merged environment."""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

from setpoint.model.bundle import Bundle
from setpoint.model.problems import InvalidInput, Problem
from setpoint.model.resource_type import TypeCatalog
from setpoint.model.values import Value, as_text_to_hash
from setpoint.model.version import VERSION
from setpoint.template.compiled import Template, compile_template
from setpoint.template.documents import NOT_READ, Document, environment_document, template_document
from setpoint.template.environment import read_environment
from setpoint.template.limits import LimitExceeded
from setpoint.template.parameters import Parameter
from setpoint.template.registry import Registry
from setpoint.template.secrecy import Secrecy


@dataclass(frozen=True)
class Placement:
    """Where a bundle's own template stands, if it was given to a nested stack."""

    depth: int = 0
    facade: Mapping[str, Value] | None = None
    """The fields of the parent resource, for `resource_facade`."""


class Library:
    def __init__(self, bundle: Bundle, catalog: TypeCatalog, placement: Placement | None = None) -> None:
        self.bundle, self.catalog, self.placement = bundle, catalog, placement or Placement()
        self._templates: dict[str, Template] = {}
        self._digests: dict[tuple[str, ...], str] = {}
        self.environment = read_environment(bundle, lambda: self.parameters)
        self.registry = Registry(catalog, self.environment.types, self.environment.resources)

    def template(self, url: str, text: str | None = None) -> Template:
        """The compiled template. `text` is given for a template that is written inside another."""
        if text is not None and url not in self.bundle.files:
            return compile_template(url, text)
        if url not in self._templates:
            if url not in self.bundle.files:
                raise InvalidInput(f"The template '{url}' {NOT_READ}")
            self._templates[url] = compile_template(url, self.bundle.files[url])
        return self._templates[url]

    def digest(self, urls: tuple[str, ...]) -> str:
        """A digest of these files, and of all else that decides what they mean in a nested stack."""
        if urls not in self._digests:
            texts = [self._setting, [(url, self.bundle.files.get(url)) for url in urls]]
            self._digests[urls] = hashlib.sha256(as_text_to_hash(texts).encode()).hexdigest()[:32]
        return self._digests[urls]

    @cached_property
    def _setting(self) -> Value:
        defaults = {name: each.value for name, each in self.environment.defaults.items()}
        return [VERSION, defaults, self.registry.entries, self.bundle.hidden]

    @cached_property
    def secrecy(self) -> Secrecy:
        return Secrecy(self)

    @cached_property
    def documents(self) -> dict[str, Document]:
        return readable_documents(self.bundle)

    @cached_property
    def templates(self) -> dict[str, Template | InvalidInput]:
        """Every template that is named anywhere, whether or not a resource uses it."""
        found: dict[str, Template | InvalidInput] = {}
        for url in self.documents:
            if url not in self.bundle.environments:
                try:
                    found[url] = self.template(url)
                except LimitExceeded:
                    raise
                except InvalidInput as error:
                    found[url] = error
        return found

    def syntax_problems(self) -> Iterator[Problem]:
        """The problems of the templates that are named somewhere and do not parse."""
        named = (link.url for each in self.documents.values() for link in each.links if link.is_template)
        for url in dict.fromkeys(named):
            if url in self.bundle.files and url not in self.documents:
                try:
                    template_document(url, self.bundle.files[url])
                except InvalidInput as error:
                    yield from error.problems

    @cached_property
    def parameters(self) -> dict[str, Parameter]:
        """The parameters of all templates. Where names clash, the root's wins."""
        templates = [template for template in self.templates.values() if isinstance(template, Template)]
        return {name: parameter for t in reversed(templates) for name, parameter in t.parameters.items()}


def readable_documents(bundle: Bundle) -> dict[str, Document]:
    """The templates and environments that parse, the root first."""
    found: dict[str, Document] = {}
    queue = [bundle.template, *bundle.environments]
    seen = set(queue)
    for url in queue:
        read = environment_document if url in bundle.environments else template_document
        try:
            found[url] = read(url, bundle.files[url])
        except (KeyError, InvalidInput):
            continue
        for link in found[url].links:
            if link.is_template and link.url not in seen:
                seen.add(link.url)
                queue.append(link.url)
    return found

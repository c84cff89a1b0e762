"""Templates and environments as data, with the files that they name made absolute."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache, wraps
from typing import TypeVar
from urllib.parse import urljoin

from setpoint.model.problems import InvalidInput, Position, Problem
from setpoint.model.values import Json
from setpoint.template import limits
from setpoint.template.builder import Parsed
from setpoint.template.parsing import parse
from setpoint.template.source import Map

T = TypeVar("T")

TEMPLATE_SUFFIXES = (".yaml", ".template")
NOT_READ = "is not among the stack's files"


@dataclass(frozen=True, slots=True)
class Link:
    """A reference to another file. `written` is the name as the user gave it."""

    url: str
    written: str
    position: Position | None
    is_template: bool


@dataclass(frozen=True)
class Document:
    """Shared by all who read the same text, so it is never changed."""

    data: Map
    links: tuple[Link, ...]
    parsed: Parsed


def remembered(read: Callable[[str, str], T]) -> Callable[[str, str], T]:
    """Read each text once under the same limits, even if it is refused."""

    held = 0

    @lru_cache(maxsize=256)
    def outcome(url: str, text: str, most: limits.Limits) -> T | InvalidInput:
        nonlocal held
        if (held := held + len(text)) > most.bundle_bytes:  # Or large files would fill a service's memory.
            outcome.cache_clear()
            held = len(text)
        try:
            return read(url, text)
        except InvalidInput as error:
            if not all(problem.position for problem in error.problems):
                raise  # the time ran out, which is no fault of this text
            return type(error)(*error.problems)

    @wraps(read)
    def recall(url: str, text: str) -> T:
        found = outcome(url, text, limits.current())
        if isinstance(found, InvalidInput):
            raise type(found)(*found.problems)
        return found

    return recall


@remembered
def template_document(url: str, text: str) -> Document:
    parsed = parse(url, text)
    data = _top_map(url, parsed, "A template")
    links: list[Link] = []
    _link_template(data, links, set())
    return Document(data, tuple(links), parsed)


@remembered
def environment_document(url: str, text: str) -> Document:
    parsed = parse(url, text)
    data = _top_map(url, parsed, "An environment")
    links: list[Link] = []
    if isinstance(registry := data.get("resource_registry"), Map):
        _link_registry(registry, url, links, set())
    return Document(data, tuple(links), parsed)


def _top_map(url: str, parsed: Parsed, what: str) -> Map:
    if parsed.data is None:
        return Map(url)
    if not isinstance(parsed.data, Map):
        found = "a list" if isinstance(parsed.data, list) else "a single value"
        raise InvalidInput(Problem(f"{what} is a map of sections, but this file is {found}", Position(url)))
    return parsed.data


def _absolute(base: str, name: str, at: Position) -> str:
    """A file that came in a request under a mere name has no place, so it names others as they were sent."""
    try:
        return urljoin(base, name) if ":/" in base else name
    except ValueError:
        raise InvalidInput(Problem("This is neither a path nor a URL", at)) from None


def _link(node: Map, key: str, base: str, links: list[Link]) -> None:
    written, at = node[key], node.at(key)
    node[key] = _absolute(base, written, at)
    links.append(Link(node[key], written, at, key != "get_file" and written.endswith(TEMPLATE_SUFFIXES)))


def _link_template(node: Json, links: list[Link], seen: set[int]) -> None:
    """Collect a template's links. As the OpenStack client does, look everywhere, even in properties."""
    if id(node) in seen:
        return
    seen.add(id(node))
    if isinstance(node, Map) and (given := _included_template(node)) and id(given[0]) not in seen:
        holder, naming = given
        if naming == "get_file":
            seen.add(id(holder))
        _link(holder, naming, node.file, links)
        links[-1] = replace(links[-1], is_template=True)
    for key, value in node.items() if isinstance(node, Map) else enumerate(node):
        if isinstance(value, dict | list):
            _link_template(value, links, seen)
        elif isinstance(value, str) and isinstance(key, str) and _names_file(key, value):
            _link(node, key, node.file, links)


def _included_template(resource: Map) -> tuple[Map, str] | None:
    """The map and the key that name the template of a resource which is a stack."""
    kind, properties = (
        resource.get("type", resource.get("Type")),
        resource.get("properties", resource.get("Properties")),
    )
    if not isinstance(properties, Map):
        return None
    holder, key = (
        (properties.get("template"), "get_file") if kind == "OS::Heat::Stack" else (properties, "TemplateURL")
    )
    is_stack = kind in ("OS::Heat::Stack", "AWS::CloudFormation::Stack")
    return (
        (holder, key) if is_stack and isinstance(holder, Map) and isinstance(holder.get(key), str) else None
    )


def _names_file(key: str, value: str) -> bool:
    if key == "Type":
        return value.startswith(("http://", "https://")) and value.endswith(TEMPLATE_SUFFIXES)
    return key == "get_file" or (key == "type" and value.endswith(TEMPLATE_SUFFIXES))


def _link_registry(node: Map, base: str, links: list[Link], seen: set[int]) -> None:
    if id(node) in seen:
        return
    seen.add(id(node))
    if isinstance(node.get("base_url"), str):
        base = _absolute(node.file, node["base_url"].removesuffix("/") + "/", node.at("base_url"))
    for key, value in node.items():
        if isinstance(value, Map):
            _link_registry(value, base, links, seen)
        elif isinstance(value, str) and key not in ("base_url", "hooks", "restricted_actions"):
            names_type = "::" in value and "://" not in value
            if not names_type:
                _link(node, key, base, links)

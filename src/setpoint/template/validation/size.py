"""Limits that can be told before the work of validating is done."""

from dataclasses import dataclass
from functools import partial

from setpoint.model.bundle import Bundle
from setpoint.model.definitions import StackIdentity
from setpoint.model.groups import GroupState, GroupType
from setpoint.model.inclusions import StackType
from setpoint.model.problems import InvalidInput
from setpoint.model.values import Properties
from setpoint.template import limits
from setpoint.template.expressions import PLACEHOLDERS
from setpoint.template.library import Library
from setpoint.template.limits import LimitExceeded
from setpoint.template.registry import Registry, Target
from setpoint.template.resource import Resource
from setpoint.template.stack import Stack
from setpoint.template.tally import Tally, placed, weight
from setpoint.template.values import Refusal


@dataclass(frozen=True, slots=True)
class Size:
    resources: int = 0
    weight: int = 0

    def __add__(self, other: "Size") -> "Size":
        return Size(self.resources + other.resources, self.weight + other.weight)

    def check(self, tally: Tally, last: Resource) -> None:
        most = limits.current()
        if self.resources > most.resources or self.weight > most.stack_bytes:
            with placed(last):
                tally.check_count(self.resources)
                tally.check_weight(self.weight)


def check_bundle_size(bundle: Bundle) -> None:
    """Check a bundle that came whole, as in a request. A collected one is checked file by file."""
    limits.check_file_count(len(bundle.files))
    for url, text in bundle.files.items():
        limits.check_file_size(url, len(text))
    limits.check_total_size(sum(map(len, bundle.files.values())))


class Counter:
    """Counts resources without validating them. What cannot be read counts as none, and is reported later."""

    def __init__(self, library: Library, tally: Tally, identity: StackIdentity) -> None:
        self._library, self._tally, self._identity = library, tally, identity
        self._written: dict[tuple[str, Registry], tuple[int, bool]] = {}
        self._total = 0

    def check_templates(self, root: Stack) -> None:
        """Templates that include one another multiply. This counts the resources that have no condition."""
        total = 0
        for resource in root.resources.values():
            total += 1 + self._as_written(resource.name, resource.target, resource.registry, 1)[0]
            Size(total).check(self._tally, resource)

    def is_fixed(self, resource: Resource) -> bool:
        """Whether it has the same number of resources inside it, whatever its properties are."""
        return self._as_written(resource.name, resource.target, resource.registry, 1)[1]

    def expanded(self, stack: Stack, group: Resource, properties: Properties) -> int:
        """The resources inside a group whose members may differ in size, each member counted by itself."""
        self._total = 0
        self._expand(stack, group, properties)
        return self._total

    def _expand(self, stack: Stack, resource: Resource, properties: Properties | None = None) -> None:
        limits.check_time()
        try:
            with placed(resource):
                inner = self._inner(stack, resource, properties or resource.properties(PLACEHOLDERS))
        except LimitExceeded:
            raise
        except InvalidInput:
            return
        if inner is None:
            return
        self._add(len(inner.resources), resource)
        for each in inner.resources.values():
            count, fixed = self._as_written(each.name, each.target, each.registry, 1)
            if fixed:
                self._add(count, resource)
            else:
                self._expand(inner, each)

    def _inner(self, stack: Stack, resource: Resource, properties: Properties) -> Stack | None:
        """The stack inside the resource. None if it is unknown, or has been counted without being built."""
        kind, name = resource.type, resource.name
        if isinstance(kind, StackType):
            inclusion = kind.inclusion(properties)
            return stack.build_included(name, inclusion, self._identity) if inclusion else None
        if not isinstance(kind, GroupType):
            return stack.build_nested(name, properties, PLACEHOLDERS, self._identity)
        member, count = kind.sample(properties)
        for typical in stack.build_group(name, [member], self._identity).resources.values() if member else ():
            inside, fixed = self._as_written(typical.name, typical.target, typical.registry, 1)
            if fixed:
                self._add(count * (1 + inside), resource)
                return None
        found = kind.expand(properties, GroupState(path=name, reserve=partial(self._reserve, resource)))
        return stack.build_group(name, found.members, self._identity) if found else None

    def _reserve(self, group: Resource, count: int, each: object = None) -> None:
        Size(self._total + count, count * weight(each)).check(self._tally, group)

    def _add(self, count: int, last: Resource) -> None:
        self._total += count
        Size(self._total).check(self._tally, last)

    def _as_written(self, name: str, target: Target, outer: Registry, depth: int) -> tuple[int, bool]:
        """The resources inside it that are sure to be there, and whether those are all."""
        if not target.is_template:
            return 0, not isinstance(target.type, GroupType | StackType)
        if depth > limits.current().stack_depth:
            return 0, True
        registry = outer.child(name, target)
        key = (target.name, registry)
        if key not in self._written:
            self._written[key] = 0, False  # a template that includes itself is refused for its depth
            self._written[key] = self._template(target.name, registry, depth)
        return self._written[key]

    def _template(self, url: str, registry: Registry, depth: int) -> tuple[int, bool]:
        limits.check_time()
        try:
            sources = self._library.template(url).resources
            sizes = [
                self._as_written(name, registry.resolve(source.type, name), registry, depth + 1)
                for name, source in sources.items()
                if source.condition is None
            ]
        except LimitExceeded:
            raise
        except (InvalidInput, Refusal):
            return 0, True
        fixed = len(sizes) == len(sources) and all(fixed for _, fixed in sizes)
        return len(sizes) + sum(count for count, _ in sizes), fixed

"""Limits that can be told before the work of validating is done."""

from setpoint.model.bundle import Bundle
from setpoint.model.problems import InvalidInput
from setpoint.template import limits
from setpoint.template.library import Library
from setpoint.template.limits import LimitExceeded
from setpoint.template.registry import Registry, Target
from setpoint.template.resource import Resource
from setpoint.template.stack import Stack
from setpoint.template.values import Refusal


def check_bundle_size(bundle: Bundle) -> None:
    """For a bundle that came whole, as in a request. One that is collected is checked file by file."""
    most = limits.current()
    if len(bundle.files) > most.files:
        raise LimitExceeded(f"The stack is over the limit of {most.files:,} files")
    total = 0
    for url, text in bundle.files.items():
        total += len(text)
        if len(text) > most.file_bytes:
            raise LimitExceeded(f"'{url}' is over the limit of {limits.size(most.file_bytes)} a file")
    if total > most.bundle_bytes:
        raise LimitExceeded(f"Together the files are over the limit of {limits.size(most.bundle_bytes)}")


def check_count(resources: int, last: Resource) -> None:
    if resources > (most := limits.current().resources):
        raise LimitExceeded(last.problem(f"With this, the stack is over the limit of {most:,} resources"))


def check_tree_size(root: Stack) -> None:
    """Templates that include one another multiply. This counts the resources that have no condition."""
    counter, total = _Counter(root.scope.library), 0
    for resource in root.resources.values():
        total += 1 + counter.inside(resource.name, resource.target, resource.registry, 1)
        check_count(total, resource)


class _Counter:
    def __init__(self, library: Library) -> None:
        self._library = library
        self._sizes: dict[tuple[str, Registry], int] = {}

    def inside(self, name: str, target: Target, outer: Registry, depth: int) -> int:
        if not target.is_template or depth > limits.current().stack_depth:
            return 0
        registry = outer.child(name, target)
        key = (target.name, registry)
        if key not in self._sizes:
            self._sizes[key] = 0  # a template that includes itself is refused for its depth
            self._sizes[key] = self._size(target.name, registry, depth)
        return self._sizes[key]

    def _size(self, url: str, registry: Registry, depth: int) -> int:
        limits.check_time()
        try:
            return sum(
                1 + self.inside(name, registry.resolve(source.type, name), registry, depth + 1)
                for name, source in self._library.template(url).resources.items()
                if source.condition is None
            )
        except LimitExceeded:
            raise
        except (InvalidInput, Refusal):
            return 0  # reported with the resource

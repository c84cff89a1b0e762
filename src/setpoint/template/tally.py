"""Counts a stack's resources and the size of its values, as its nested stacks and groups are expanded."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Literal, Protocol, TypeAlias

from setpoint.model.definitions import ResourceDefinition
from setpoint.model.values import Secret, Value
from setpoint.template import limits
from setpoint.template.limits import LimitExceeded

_VALUE_BYTES = 32
_Part: TypeAlias = Literal["properties", "members", "outputs"]

_outer: ContextVar[tuple["Tally", str] | None] = ContextVar("outer", default=None)


def weight(value: Value) -> int:
    """The characters of its texts and keys, and 32 bytes for each value. Shared parts count each time."""
    total, level = 0, [value]
    while level:
        below: list[Value] = []
        total += _VALUE_BYTES * len(level)
        for item in level:
            if item is None:
                continue
            while type(item) is Secret:
                item = item.value
            if isinstance(item, str):
                total += len(item)
            elif isinstance(item, dict):
                total += sum([len(key) for key in item if isinstance(key, str)])
                below += item.values()
            elif isinstance(item, list):
                below += item
        level = below
    return total


class Held(Protocol):
    """What a stack has already. It may keep that much under any limit, so that it can always shrink."""

    @property
    def resources(self) -> int: ...
    @property
    def weight(self) -> int: ...
    @property
    def counts(self) -> Mapping[str, int]:
        """The number of resources directly in each of its stacks, by path."""


class NoRoom(LimitExceeded):
    """The stack would have too many resources."""


@contextmanager
def placed(resource: ResourceDefinition) -> Iterator[None]:
    """Point a limit that is reached in the block at this resource."""
    try:
        yield
    except LimitExceeded as error:
        problems = (each if each.position else resource.problem(each.message) for each in error.problems)
        raise type(error)(*problems) from None


class Tally:
    """The running totals of one tree. They are kept by path, so a part expanded twice counts once."""

    def __init__(self, held: Held | None = None, *, in_place: bool = False) -> None:
        """With `in_place`, each stored stack counts as it is until it is expanded."""
        self._held, self._to_seed, self._outer = held, in_place, _outer.get()
        self._counts: dict[str, int] = {}
        self._children: defaultdict[str, set[str]] = defaultdict(set)
        self._unexpanded: set[str] = set()
        self._total = 0
        self._full = False
        self._weights: dict[tuple[_Part, str], int] = {}
        self._weight: defaultdict[_Part, int] = defaultdict(int)

    @property
    def may_shrink(self) -> bool:
        """Whether a stored stack is yet to be expanded, and so may still make room."""
        return bool(self._unexpanded)

    def check_count(self, resources: int) -> None:
        if resources > limits.current().resources and resources > self._held_resources():
            raise self._no_room()
        self._tell_outer(resources)

    def _held_resources(self) -> int:
        return self._held.resources if self._held else 0

    def _tell_outer(self, resources: int) -> None:
        if self._outer:
            outer, key = self._outer
            outer._include(key, resources - self._held_resources())

    def _no_room(self) -> NoRoom:
        return NoRoom(f"With this, the stack is over the limit of {limits.current().resources:,} resources")

    def check_weight(self, total: int) -> None:
        most = limits.current().stack_bytes
        if total > most and not (self._held and total <= self._held.weight):
            raise LimitExceeded(f"With this, the stack's values are over the limit of {limits.size(most)}")

    def weigh(self, part: _Part, path: str, size: int) -> None:
        total = self._weight[part] + size - self._weights.get((part, path), 0)
        self.check_weight(total)
        self._weight[part], self._weights[part, path] = total, size

    def weight_of(self, part: _Part, path: str) -> int:
        return self._weights.get((part, path), 0)

    def expect(self, path: str, count: int, each: Value = None) -> None:
        """Before a group's members are made: refuse this many, each with these values, if they cannot fit."""
        self._seed()
        if (growth := count - sum(self._counts.get(at, 0) for at in self._subtree(path))) > 0:
            self.check_count(self._total + growth)
        if each is not None:
            self.weigh("members", path, count * weight(each))

    def check_not_full(self, path: str) -> None:
        """Before a nested template is built: once one stack did not fit, no new one is tried."""
        if self._full and path not in self._counts:
            raise self._no_room()

    def count(self, path: str, count: int, is_stack: Callable[[str], bool]) -> None:
        """A stack has been expanded to this many resources. `is_stack` tells by name which are stacks too."""
        self._seed()
        self._unexpanded.discard(path)
        for child in [each for each in self._children[path] if not is_stack(each.rpartition("/")[2])]:
            self._children[path].remove(child)
            for gone in list(self._subtree(child)):
                self._set(gone, 0)
                self._unexpanded.discard(gone)
        growth = count - self._counts.get(path, 0)
        # The root has been validated, and what is beneath it may yet shrink.
        if path and (growth > 0 or not self.may_shrink):
            try:
                self.check_count(self._total + growth)
            except NoRoom:
                self._full = True
                raise
        elif growth > 0:
            self._tell_outer(self._total + growth)
        self._set(path, count)
        self._link(path)

    @contextmanager
    def including(self, name: str) -> Iterator[None]:
        """What another root stack gains in the block counts as this one's, for a stack in another region."""
        token = _outer.set((self, f"/{name}"))
        try:
            yield
        finally:
            _outer.reset(token)

    def _include(self, key: str, count: int) -> None:
        if (growth := count - self._counts.get(key, 0)) > 0:
            self.check_count(self._total + growth)
            self._set(key, count)

    def _seed(self) -> None:
        if self._to_seed and self._held:
            self._to_seed = False
            self._unexpanded = set(self._held.counts)
            for path, count in self._held.counts.items():
                self._set(path, count)
                self._link(path)

    def _set(self, path: str, count: int) -> None:
        growth = count - self._counts.get(path, 0)
        self._counts[path], self._total, self._full = count, self._total + growth, self._full and growth >= 0

    def _link(self, path: str) -> None:
        if path:
            self._children[path.rpartition("/")[0]].add(path)

    def _subtree(self, path: str) -> Iterator[str]:
        yield path
        for child in self._children.get(path, ()):
            yield from self._subtree(child)

"""The size of a stack as it is stored, for the limits on its growth."""

from collections import Counter
from functools import cached_property

from setpoint.engine.state.tree import Tree
from setpoint.template.tally import weight


class StoredSize:
    """Implements `Held`. Each figure is worked out once, when it is first needed."""

    def __init__(self, tree: Tree) -> None:
        self._tree = tree

    @cached_property
    def counts(self) -> Counter[str]:
        stacks = self._tree.stacks_within(self._tree.root.id, "")
        return Counter({path: len(resources) for path, resources in stacks if resources})

    @cached_property
    def resources(self) -> int:
        return self.counts.total()

    @cached_property
    def weight(self) -> int:
        current = self._tree.walk(self._tree.root.id, current=True)
        return sum(weight([path, each.properties, each.metadata]) for path, each in current)

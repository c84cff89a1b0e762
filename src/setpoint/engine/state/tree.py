"""The stored records of one root stack, indexed."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, TypeAlias

from setpoint.engine.state.names import join
from setpoint.model.problems import InvalidInput, Problem, did_you_mean
from setpoint.model.records import NestedStack, ResourceInstance

if TYPE_CHECKING:
    from setpoint.store.store import StoredStack

Resources: TypeAlias = Mapping[str, Sequence[ResourceInstance]]
"""The instances of each resource of one stack, by name."""


class Tree:
    def __init__(self, stored_stack: "StoredStack") -> None:
        self.root = stored_stack.root
        self.operation = stored_stack.operation
        self.nested = {stack.id: stack for stack in stored_stack.nested}
        self.unconfirmed_creates = {
            unconfirmed.id: unconfirmed for unconfirmed in stored_stack.unconfirmed_creates
        }
        self.leaving: set[str] = set()
        """The ids of the instances that the running operation is known to be deleting, now or at its end."""
        self.size = 0
        """The number of instances, at all depths."""
        self._resources: dict[str, dict[str, list[ResourceInstance]]] = {}
        self._holders: dict[str, dict[str, ResourceInstance]] = {}
        for instance in sorted(stored_stack.instances, key=lambda instance: instance.created_at):
            self.add(instance)
        self.as_read: StoredStack | None = stored_stack
        """What was read from the store, until a record is changed. A plan hands it on to its operation."""

    def show(self, pending: Mapping[tuple[str, str], str]) -> None:
        """Show the queued operations' statuses in a read-only tree. See `Operations.pending_statuses`."""
        for (root_id, target), state in pending.items():
            if root_id == self.root.id and not target:
                self.root.show(state)
            elif root_id == self.root.id:
                for instance in self.at(target)[:1]:
                    instance.show(state)
                    self.nested.get(instance.physical_id or "", instance).show(state)

    def add(self, instance: ResourceInstance) -> None:
        self.size, self.as_read = self.size + 1, None
        self._resources.setdefault(instance.stack_id, {}).setdefault(instance.name, []).append(instance)
        if instance.physical_id:
            self._holders.setdefault(instance.physical_id, {})[instance.id] = instance

    def remove(self, instance: ResourceInstance) -> None:
        self.size, self.as_read = self.size - self.has(instance), None
        resources = self._resources[instance.stack_id]
        resources[instance.name] = [other for other in resources[instance.name] if other is not instance]
        if not resources[instance.name]:
            del resources[instance.name]
        self._holders.get(instance.physical_id or "", {}).pop(instance.id, None)

    def set_physical_id(self, instance: ResourceInstance, physical_id: str | None) -> None:
        self._holders.get(instance.physical_id or "", {}).pop(instance.id, None)
        instance.physical_id, self.as_read = physical_id, None
        if physical_id:
            self._holders.setdefault(physical_id, {})[instance.id] = instance

    def resources(self, stack_id: str | None) -> Resources:
        return self._resources.get(stack_id or "", {})

    def instances(self, stack_id: str | None, name: str) -> list[ResourceInstance]:
        """A resource's instances, the current one first."""
        instances = list(self.resources(stack_id).get(name, ()))
        return sorted(instances, key=lambda instance: -instance.rank) if len(instances) > 1 else instances

    def members(self, stack_id: str | None) -> list[ResourceInstance]:
        return [instance for instances in self.resources(stack_id).values() for instance in instances]

    def current(self, stack_id: str | None) -> list[ResourceInstance]:
        return [self.instances(stack_id, name)[0] for name in self.resources(stack_id)]

    def by_kind(self) -> dict[str, list[ResourceInstance]]:
        """Every instance, by the name of its type."""
        found = defaultdict[str, list[ResourceInstance]](list)
        for resources in self._resources.values():
            for instances in resources.values():
                for instance in instances:
                    found[instance.kind].append(instance)
        return found

    def holders(self, physical_id: str | None) -> list[ResourceInstance]:
        return list(self._holders.get(physical_id or "", {}).values())

    def inner_stack(self, instance: ResourceInstance) -> str | None:
        """The id of the nested stack that this instance is, if it is one."""
        return instance.physical_id if instance.physical_id in self.nested else None

    def walk(
        self, stack_id: str | None, path: str = "", *, current: bool = False
    ) -> Iterator[tuple[str, ResourceInstance]]:
        """Every instance in this stack and beneath it with its path, or only each resource's current one."""
        resources, prefix = self.resources(stack_id), f"{path}/" if path else ""
        for name in list(resources):
            instances = resources.get(name, ())
            if len(instances) > 1:
                instances = self.instances(stack_id, name)[: 1 if current else None]
            for instance in tuple(instances):
                yield prefix + name, instance
                if instance.physical_id in self.nested:
                    yield from self.walk(instance.physical_id, prefix + name, current=current)

    def inside(self, *holders: ResourceInstance) -> list[ResourceInstance]:
        """Every instance beneath those of these that are nested stacks, at all depths."""
        return [each for holder in holders for _, each in self.walk(self.inner_stack(holder))]

    def stacks_within(self, stack_id: str | None, path: str) -> Iterator[tuple[str, Resources]]:
        """The path and the resources of this stack, and of each current one beneath it."""
        yield path, (resources := self.resources(stack_id))
        for name, instances in resources.items():
            current = instances[0] if len(instances) == 1 else self.instances(stack_id, name)[0]
            if current.physical_id in self.nested:
                yield from self.stacks_within(current.physical_id, join(path, name))

    def at(self, path: str) -> list[ResourceInstance]:
        """The instances of the resource at this path, the current one first; empty if there is none."""
        stack_id: str | None = self.root.id
        instances: list[ResourceInstance] = []
        for name in path.split("/"):
            if not (instances := self.instances(stack_id, name)):
                break
            stack_id = self.inner_stack(instances[0])
        return instances

    def paths(self) -> dict[str, tuple[str, ResourceInstance]]:
        """Every instance with its path, by its id."""
        return {instance.id: (path, instance) for path, instance in self.walk(self.root.id)}

    def has(self, instance: ResourceInstance) -> bool:
        return any(each is instance for each in self.resources(instance.stack_id).get(instance.name, ()))

    def holders_above(self, instance: ResourceInstance) -> Iterator[ResourceInstance]:
        """The instances of the nested stacks around it, the innermost first."""
        while instance.stack_id in self.nested and (holders := self.holders(instance.stack_id)):
            yield (instance := holders[0])

    def path_of(self, instance: ResourceInstance) -> str:
        return "/".join(each.name for each in reversed([instance, *self.holders_above(instance)]))

    def outdate(self, changed: ResourceInstance | NestedStack) -> list[NestedStack]:
        """Take `last_applied` from each stack that this record is a part of. Returns those that had one."""
        self.as_read = None
        if isinstance(changed, NestedStack):
            stack_id = changed.parent_id
        else:
            stack_id = self.inner_stack(changed) or changed.stack_id
        outdated = []
        while stack := self.nested.get(stack_id):
            if stack.last_applied:
                stack.last_applied = None
                outdated.append(stack)
            stack_id = stack.parent_id
        return outdated

    def require(self, path: str) -> list[ResourceInstance]:
        if instances := self.at(path):
            return instances
        suggestion = did_you_mean(path, (known for known, _ in self.walk(self.root.id)))
        raise InvalidInput(
            Problem(f"Stack {self.root.name} has no resource {path!r}.", suggestion=suggestion)
        )

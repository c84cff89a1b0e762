"""Skips a nested stack or group that is known to match its definition.

An operation that has converged a nested stack records that as its `LastApplied`. The record holds for as
long as three things do: the stack is given the same values, its files and environment are the same, and
nothing in it has been written since. `Tree.outdate` sees to the last. A stack gets no record if anything
else could change it, such as a live attribute, a guest or a hook.
"""

import hashlib
from collections.abc import Iterator
from functools import cached_property, partial

from setpoint.engine.plan.balancers import set_by_groups
from setpoint.engine.plan.candidates import OperationOptions
from setpoint.engine.plan.own_names import OwnNames
from setpoint.engine.plan.scope import Scope
from setpoint.engine.refresh.observer import Observer
from setpoint.engine.state.containers import declared_type
from setpoint.engine.state.names import join
from setpoint.engine.state.transitions import is_ready
from setpoint.model.capabilities import Callbacks, ChangeRules
from setpoint.model.definitions import ResourceDefinition
from setpoint.model.groups import BalancedType, GroupType, ScalableType
from setpoint.model.records import LastApplied, ResourceInstance
from setpoint.model.resource_type import REMOTE_TEMPLATE, ResourceType
from setpoint.model.usage import SMALL
from setpoint.model.values import Json, Value, as_text_to_hash
from setpoint.template.tally import placed, weight


def inputs_digest(scope: Scope, name: str) -> str | None:
    """A digest of all that a nested stack or group is given. None for a resource that is never skipped."""
    resource = scope.definition.resources[name]
    if not (_follows_from_inputs(resource) and resource.certain):
        return None
    given = [scope.path, name, resource.inputs(scope), set_by_groups(scope, name)]
    return hashlib.sha256(as_text_to_hash(given).encode()).hexdigest()[:32]


def _follows_from_inputs(resource: ResourceDefinition) -> bool:
    """A group that scales or balances also follows its siblings, as do the types that include a template."""
    kind = resource.type
    return kind is None or (isinstance(kind, GroupType) and not isinstance(kind, ScalableType | BalancedType))


class Unchanged:
    """Tells which nested stacks one plan or one operation may skip."""

    def __init__(self, observer: Observer, options: OperationOptions) -> None:
        self._tree, self._tally, self._options = observer.engine.tree, observer.tally, options

    def skip(self, scope: Scope, name: str, inputs: str | None, own: OwnNames) -> ResourceInstance | None:
        """The resource's instance, if it can be skipped. It then counts towards the limits as it is."""
        if inputs is None or not self._options.skips_unchanged:
            return None
        holder, applied = scope.last_applied(name)
        if not (holder and applied and applied.inputs == inputs) or holder.id in self._singled_out:
            return None
        if any(own.is_made_here(kind, text) for kind, text in applied.names):
            return None
        stacks = dict(self._tree.stacks_within(holder.physical_id, path := join(scope.path, name)))
        if sum(map(len, stacks.values())) != applied.size:
            return None
        with placed(scope.definition.resources[name]):
            self._tally.weigh("properties", path, applied.weight)
            for at, members in stacks.items():
                self._tally.count(at, len(members), members.__contains__)
        return holder

    @cached_property
    def _singled_out(self) -> set[str]:
        """The ids of the instances that are missing or to be replaced, and of the stacks around them."""
        options, found = self._options, set[str]()
        if ids := {*options.missing, *options.replace, *options.displaced}:
            for _, instance in self._tree.walk(self._tree.root.id):
                if instance.id in ids:
                    found |= {each.id for each in (instance, *self._tree.holders_above(instance))}
        return found


def last_applied(resource: ResourceDefinition, inner: Scope, inputs: str) -> LastApplied | None:
    """The record of a stack that has just converged, or None if the next operation has to look again."""
    observer, definition = inner.observer, inner.definition
    tree, tally = observer.engine.tree, observer.tally
    stored, stack = tree.resources(inner.stack_id), tree.nested[inner.stack_id or ""]
    if inner.reads_cloud or stack.own or stack.good_own or stored.keys() != definition.resources.keys():
        return None
    files, names = set[str](), set[tuple[str, str]]()
    size, total = len(stored), tally.weight_of("properties", inner.path)
    for name, [instance, *others] in stored.items():
        if others or not _stays_as_it_is(instance, declared_type(definition.resources[name])):
            return None
        if (nested := tree.nested.get(instance.physical_id or "")) is None:
            names.update(_names_in(instance))
            total += tally.weight_of("properties", join(inner.path, name))
        elif applied := nested.last_applied:
            files.update(applied.files)
            names.update(applied.names)
            size, total = size + applied.size, total + applied.weight
        else:
            return None
    outputs = dict(_outputs(inner))
    if not stored or not definition.is_repeatable:
        return None
    sources = resource.sources_digest(read := tuple(sorted(files | definition.files_read)))
    return LastApplied(inputs, sources, read, tuple(sorted(names)), size, total, outputs)


def _stays_as_it_is(instance: ResourceInstance, kind: ResourceType) -> bool:
    """Whether the same template would leave it alone. A plug-in's rules may change at any time."""
    if not is_ready(instance) or instance.unhealthy or instance.attempts or instance.refusal:
        return False
    if instance.credentials or instance.guest or instance.hooks or Callbacks.of(kind).url_attributes:
        return False
    if REMOTE_TEMPLATE in instance.properties:  # The files that it takes along are not among `files_read`.
        return False
    rules, properties = ChangeRules.of(kind), instance.properties
    return type(kind).__module__.startswith("setpoint.") and not (
        rules.always_updated(properties)
        or rules.always_replaced(properties)
        or rules.requires_replacement(instance, properties, instance.metadata)
    )


def _names_in(instance: ResourceInstance) -> Iterator[tuple[str, str]]:
    for kind, texts in instance.pins.items():
        yield from ((kind, text) for text, found in texts.items() if text != found)


def _outputs(inner: Scope) -> Iterator[tuple[str, Json]]:
    """The outputs that are worth storing: those that are small, hold no secret and need no request."""
    for name in inner.definition.outputs:
        for value in inner.observer.without_cloud(partial(inner.definition.output, name, inner)):
            if _is_json(value) and weight(value) <= SMALL:
                yield name, value


def _is_json(value: Value) -> bool:
    if isinstance(value, dict):
        return all(isinstance(key, str) and _is_json(item) for key, item in value.items())
    if isinstance(value, list):
        return all(map(_is_json, value))
    return value is None or isinstance(value, str | int | float)

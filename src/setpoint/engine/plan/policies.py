"""Deletion policies. A safer policy applies at once, even in the update that adds it."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from setpoint.engine.plan.declarations import inner_definition
from setpoint.engine.plan.graph import NothingKnown
from setpoint.engine.runtime.context import EngineContext
from setpoint.engine.state import transitions
from setpoint.engine.state.containers import declared_type, is_container
from setpoint.engine.state.redaction import with_secrets
from setpoint.model.bundle import Bundle
from setpoint.model.definitions import DeletionPolicy, ResourceDefinition, StackDefinition
from setpoint.model.groups import GroupType, Member
from setpoint.model.problems import InvalidInput, first_few
from setpoint.model.records import ResourceInstance
from setpoint.model.resource_type import ResourceType
from setpoint.model.values import Properties

_SPELLINGS = ("deletion_policy", "DeletionPolicy")


def is_retained(instance: ResourceInstance) -> bool:
    """Whether it stays in the cloud when it leaves the stack."""
    return instance.external or instance.deletion_policy == "Retain"


def safer_policy(instance: ResourceInstance, resource: ResourceDefinition) -> DeletionPolicy:
    """The safer of the instance's stored deletion policy and the one that the template now gives."""
    declared = resource.deletion_policy
    if declared == "Retain":
        return declared
    applies = declared == "Snapshot" and instance.kind == declared_type(resource).name
    return declared if applies and instance.deletion_policy == "Delete" else instance.deletion_policy


def weakening(instance: ResourceInstance, resource: ResourceDefinition) -> str | None:
    """The change in words, if the template gives a less safe policy than the instance has."""
    stored, declared = instance.deletion_policy, resource.deletion_policy
    is_weaker = stored not in ("Delete", declared) and declared != "Retain" and resource.external_id is None
    return f"from {stored} to {declared}" if is_weaker else None


def weakening_warnings(weakened: Mapping[str, str]) -> Iterator[str]:
    for words in sorted(set(weakened.values())):
        paths = first_few(sorted(path for path, each in weakened.items() if each == words), 50)
        yield f"The deletion policy changes {words} for {paths}."


def with_safer_policy(instance: ResourceInstance, resource: ResourceDefinition) -> ResourceInstance:
    policy = safer_policy(instance, resource)
    return instance if policy == instance.deletion_policy else replace(instance, deletion_policy=policy)


def apply_policies(
    engine: EngineContext, bundle: Bundle, definition: StackDefinition, stack_id: str | None = None
) -> list[ResourceInstance]:
    """Give every stored instance its safer policy before any other work, and return those that changed.

    This reaches the instances that the update never visits: those whose condition turns false, those in a
    nested stack or a group's member that leaves, and those that come after a failure.
    """
    if not any(word in text for text in bundle.files.values() for word in _SPELLINGS):
        return []
    declared = _declared(engine, definition, [stack_id or engine.tree.root.id])
    return [instance for instance, policy in declared if transitions.set_policy(instance, policy)]


def _declared(
    engine: EngineContext, definition: StackDefinition, stack_ids: Sequence[str]
) -> Iterator[tuple[ResourceInstance, DeletionPolicy]]:
    """The safer policy of each instance in these stored stacks, which all share this definition."""
    for name, resource in {**definition.switched_off, **definition.resources}.items():
        instances = [each for stack_id in stack_ids for each in engine.tree.instances(stack_id, name)]
        with suppress(InvalidInput):  # It is reported when the resource is planned.
            yield from _of_resource(engine, definition, resource, instances)


def _of_resource(
    engine: EngineContext,
    definition: StackDefinition,
    resource: ResourceDefinition,
    instances: Sequence[ResourceInstance],
) -> Iterator[tuple[ResourceInstance, DeletionPolicy]]:
    yield from ((instance, safer_policy(instance, resource)) for instance in instances)
    stacks = [inner for each in instances if (inner := engine.tree.inner_stack(each))]
    if not stacks or not is_container(declared_type(resource)):
        return
    properties = _properties(resource, instances[0])
    if not isinstance(resource.type, GroupType):
        if inner_stack := inner_definition(definition, resource, properties):
            yield from _declared(engine, inner_stack, stacks)
        return
    # Members of one type share a template, so one of them stands for all.
    alike: dict[str, list[ResourceInstance]] = defaultdict(list)
    for member in (each for stack_id in stacks for each in engine.tree.members(stack_id)):
        alike[member.type_name].append(member)
    sample = resource.type.sample(properties)[0]
    for type_name, members in alike.items():
        typical = sample or Member(members[0].name, type_name, with_secrets(members[0]))
        if group := inner_definition(definition, resource, properties, typical):
            yield from _of_resource(engine, group, group.resources[typical.name], members)


def _properties(resource: ResourceDefinition, stored: ResourceInstance) -> Properties:
    """A resource's properties. If its condition is false and they cannot be evaluated, its stored ones."""
    try:
        return resource.properties(NothingKnown(""))
    except InvalidInput:
        if stored.kind != declared_type(resource).name:
            raise
        return with_secrets(stored)


def loss_on_delete(instance: ResourceInstance, resource_type: ResourceType) -> str | None:
    """The data that deleting the instance loses, given its policy. Its cascade is not counted."""
    copied = instance.deletion_policy == "Snapshot" and instance.made
    return None if copied or is_retained(instance) else resource_type.loses_data(instance)

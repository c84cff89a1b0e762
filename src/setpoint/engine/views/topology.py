"""A stack's resources and the edges between them, for drawing."""

from dataclasses import dataclass, replace

from setpoint.engine.plan.graph import NothingKnown, dependencies
from setpoint.engine.state.names import join
from setpoint.engine.state.tree import Tree
from setpoint.model.definitions import StackDefinition, StackIdentity
from setpoint.model.groups import GroupState, GroupType
from setpoint.model.inclusions import StackType
from setpoint.model.values import Unknown


@dataclass(frozen=True)
class Node:
    path: str
    type_name: str
    needs: tuple[str, ...]
    """The paths of the siblings that come before it."""
    members: tuple["Node", ...] = ()


def of_stack(tree: Tree, stack_id: str | None, path: str = "") -> tuple[Node, ...]:
    names = {instance.id: instance.name for instance in tree.members(stack_id)}
    nodes = []
    for name in tree.resources(stack_id):
        instance, here = tree.instances(stack_id, name)[0], join(path, name)
        needs = sorted({join(path, names[needed]) for needed in instance.requires if needed in names})
        nodes.append(
            Node(here, instance.type_name, tuple(needs), of_stack(tree, tree.inner_stack(instance), here))
        )
    return tuple(nodes)


def of_template(definition: StackDefinition, identity: StackIdentity, path: str = "") -> tuple[Node, ...]:
    facts, nodes = NothingKnown(path), []
    for name, before in dependencies(definition, path).items():
        resource, here, inner = definition.resources[name], join(path, name), None
        inner_identity = replace(identity, name=Unknown(here, "stack name"), id=Unknown(here))
        if resource.type is None:
            inner = definition.nested(name, resource.properties(facts), facts, inner_identity)
        elif isinstance(resource.type, StackType):
            inclusion = resource.type.inclusion(resource.properties(facts))
            inner = definition.included(name, inclusion, inner_identity) if inclusion else None
        elif isinstance(resource.type, GroupType):
            expansion = resource.type.expand(resource.properties(facts), GroupState(path=name))
            inner = definition.group(name, expansion.members, inner_identity) if expansion else None
        members = of_template(inner, inner_identity, here) if inner else ()
        nodes.append(
            Node(here, resource.type_name, tuple(sorted(join(path, each) for each in before)), members)
        )
    return tuple(nodes)

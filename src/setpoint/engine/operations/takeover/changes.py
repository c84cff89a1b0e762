"""Tells whether a stack has changed since its takeover: in Heat, or here, which closes the way back."""

from collections.abc import Iterable

from setpoint.engine.operations.importing.shared_ownership import digest_of
from setpoint.engine.state.tree import Tree
from setpoint.model.heat import HeatStack, Takeover
from setpoint.model.operations import StackSnapshot
from setpoint.model.records import RootStack, Verb
from setpoint.model.values import Json
from setpoint.store.store import Store


def heat_digest(source: HeatStack) -> str:
    return digest_of(
        [
            [stack.id, stack.template_id, stack.state, stack.updated_at, stack.trust]
            + [[row.id, row.physical_id, row.state, row.updated_at, row.records.data] for row in stack.rows]
            + [[snapshot.id, snapshot.status] for snapshot in stack.snapshots]
            for _, stack in source.walk()
        ]
    )


def own_digest(tree: Tree, snapshots: Iterable[StackSnapshot], trust: Json) -> str:
    """A digest of all that Heat's records would be wrong about, which a check or a wait's signal is not."""
    instances = {}
    for path, each in tree.walk(tree.root.id):
        verb = each.verb if each.verb in (Verb.SUSPEND, Verb.DELETE) else None
        instances[each.id] = [
            path,
            each.physical_id,
            each.properties,
            each.attempts,
            each.data,
            each.restored_by,
            verb,
        ]
    return digest_of([tree.root.revision_id, instances, sorted(each.id for each in snapshots), trust])


def is_unchanged(store: Store, root: RootStack, takeover: Takeover) -> bool:
    """Whether Heat's records of the stack are still true, so that Heat could be given it back."""
    with store.one_moment():
        tree, trust = Tree(store.read_stack(root)), store.operations.trust(root.id)
        digest = own_digest(tree, store.listings.snapshots(root.id), trust)
        return digest == takeover.own_digest and not store.operations.ids(root.key)

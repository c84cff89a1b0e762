"""What a rollback may undo: what its own command made, and nothing that cannot be taken back."""

from collections.abc import Iterable, Iterator, Mapping

from setpoint.engine.plan.candidates import Candidate, OperationOptions
from setpoint.engine.plan.policies import loss_on_delete
from setpoint.engine.refresh.links import StoredLinks
from setpoint.engine.runtime.context import EngineContext
from setpoint.engine.state.protection import protection_of
from setpoint.model.capabilities import ChangeRules, FinalSnapshot
from setpoint.model.links import TAKEN_OVER
from setpoint.model.records import ResourceInstance
from setpoint.model.resource_type import Effect, ResourceType
from setpoint.model.values import Value, leaves


def kept_by_rollback(
    engine: EngineContext, options: OperationOptions, unwanted: Iterable[ResourceInstance]
) -> set[str]:
    """The ids of the instances, among `unwanted` and all inside them, that a rollback keeps.

    It keeps what is protected or an earlier command made, the nested stacks that hold that, and all that
    those or the retained instances need.
    """
    tree, kept = engine.tree, set[str]()
    by_id = {instance.id: instance for instance in unwanted}
    needing = []
    for instance in by_id.values():
        if inner := tree.inner_stack(instance):
            kept |= (inside := kept_by_rollback(engine, options, tree.members(inner)))
            needing += [instance] if inside or protection_of(tree, instance) is not None else []
        elif (
            protection_of(tree, instance) is not None
            or (not options.made(instance) and _is_worth_keeping(instance, engine.type_of(instance)))
            or _alone_holds_older_link(engine, instance)
        ):
            needing.append(instance)
        elif instance.deletion_policy == "Retain" and not instance.external:
            needing += (by_id[id_] for id_ in instance.requires if id_ in by_id)
        else:
            needing += _under_snapshot(engine, instance, by_id)
    while needing:
        if (instance := needing.pop()).id not in kept:
            kept.add(instance.id)
            for needed in (by_id[id_] for id_ in instance.requires if id_ in by_id):
                needing.append(needed)
                kept |= {each.id for each in tree.inside(needed)}
    return kept


def _under_snapshot(
    engine: EngineContext, instance: ResourceInstance, by_id: Mapping[str, ResourceInstance]
) -> Iterator[ResourceInstance]:
    """The volumes that a server's final snapshot rests on, if it has no disk of its own. They cannot go."""
    if (
        instance.deletion_policy == "Snapshot"
        and instance.made
        and not engine.type_of(instance).loses_data(instance)
    ):
        given = set(map(str, leaves(instance.properties)))
        needed = (by_id[id_] for id_ in instance.requires if id_ in by_id)
        yield from (
            each
            for each in needed
            if each.physical_id in given and isinstance(engine.type_of(each), FinalSnapshot)
        )


def _alone_holds_older_link(engine: EngineContext, instance: ResourceInstance) -> bool:
    """Whether it took over a link that nothing else declares now, so that deleting it would remove that."""
    if not instance.data.get(TAKEN_OVER):
        return False
    links = StoredLinks(engine, instance)
    return any(not links.holder(link, lambda each: each.hold.declared) for link in links.held())


def _is_worth_keeping(instance: ResourceInstance, kind: ResourceType) -> bool:
    in_the_cloud = (
        bool(instance.physical_id or instance.unanswered) and not kind.local and not instance.external
    )
    return in_the_cloud or bool(loss_on_delete(instance, kind))


def irreversible(
    candidate: Candidate, kind: ResourceType, options: OperationOptions, *, protected: bool
) -> Iterator[tuple[str, Value]]:
    """The properties that a rollback leaves as they are, each with the value that it has."""
    instance, ours = candidate.instance, options.made(candidate.instance)
    may_replace = not protected and (ours or not _is_worth_keeping(instance, kind))
    may_wipe = not protected and (ours or kind.local or instance.rebuilt_by == options.operation_id)
    # An update that was cut short may have taken effect.
    live = (
        kind.live_properties(candidate.seen) if instance.attempts and candidate.seen is not instance else {}
    )
    actual = {**instance.properties, **live}

    def loses_a_part(key: str) -> bool:
        """Such as a database, which may be older than this command."""
        rules = ChangeRules.of(kind)
        return any(
            rules.actual_loss(candidate.seen, key, each, candidate.properties)
            for each in (actual, *instance.attempts)
        )

    for key, effect in candidate.effects.items():
        if key in live and kind.effect(key, actual, candidate.properties) is Effect.REFUSE:
            yield key, live[key]
        elif (
            effect is Effect.REFUSE
            or (effect is Effect.REPLACE and not may_replace)
            or (effect is Effect.REBUILD and not may_wipe)
            or (not ours and loses_a_part(key))
        ):
            yield key, actual.get(key)

"""Completes the changes of a plan that delete something with what the cloud says will go with them."""

import asyncio
from collections.abc import Callable, Collection, Container, Sequence
from dataclasses import replace
from functools import cache

from setpoint.engine.plan.decision import Decision, stand_in
from setpoint.engine.plan.ownership import advice_on_others_object
from setpoint.engine.plan.policies import loss_on_delete
from setpoint.engine.preflight.dependants import bare_links
from setpoint.engine.preflight.duplicates import find_duplicates
from setpoint.engine.preflight.losses import Intent, Verdict, judge, read_cascade
from setpoint.engine.preflight.unconfirmed import has_changed_since_read, identify_unconfirmed
from setpoint.engine.refresh.observer import Observer
from setpoint.engine.refresh.prefetch import WORTH_A_LISTING, Prefetch
from setpoint.engine.refresh.reading import ReadingContext
from setpoint.engine.runtime.context import EngineContext
from setpoint.engine.state.containers import is_container
from setpoint.model.capabilities import Cascading, Linking
from setpoint.model.cloud import OwnedByAnother
from setpoint.model.plans import Action, Change, unknown_subtrees
from setpoint.model.problems import SetpointError
from setpoint.model.records import ResourceInstance
from setpoint.model.removals import Link
from setpoint.model.values import is_known, leaves


async def listing_first(engine: EngineContext, changes: Sequence[Change]) -> EngineContext:
    """A context in which the objects that these changes delete have been listed by kind."""
    deleted = {change.instance_id for change in changes if change.action is not Action.RETAIN} - {""}
    if len(deleted) < WORTH_A_LISTING:
        return engine
    instances = (each for _, each in engine.tree.walk(engine.tree.root.id) if each.id in deleted)
    read = [each for each in instances if each.made and isinstance(engine.type_of(each), Cascading)]
    prefetch = Prefetch(engine, read)
    for kind in set(map(engine.type_of, read)):
        await prefetch.wait_for(kind)
    return prefetch.engine


async def with_losses(
    engine: EngineContext,
    changes: Sequence[Change],
    decisions: Sequence[Decision] = (),
    *,
    destroys: bool = False,
    destroyed_first: Collection[str] = (),
) -> tuple[list[Change], list[str]]:
    """Add the cascades to the changes. Also returns a blocker for each deletion that must not happen."""
    if not any(change.instance_id for change in changes):
        return list(changes), []
    await identify_unconfirmed(engine)
    stored = engine.tree.paths()
    duplicates = {duplicate.instance.physical_id or "" for duplicate in (await find_duplicates(engine))[0]}
    retained = {change.instance_id for change in changes if change.action is Action.RETAIN}
    deleted = {change.instance_id for change in changes} - retained

    @cache
    def used_ids() -> set[str]:
        updated = {each.subject.instance.id for each in decisions if each.subject}
        staying = [each for _, each in stored.values() if each.id not in deleted and each.id not in updated]
        values = [*(each.properties for each in staying), *(each.properties for each in decisions)]
        return {leaf for leaf in leaves(values) if isinstance(leaf, str)}

    @cache
    def new_links() -> set[Link]:
        new = (each for each in decisions if each.action is Action.CREATE and is_known(each.properties))
        states = (
            (
                each,
                replace(stand_in(each.desired, ""), physical_id=None, made=False, properties=each.properties),
            )
            for each in new
        )
        return {link for each, state in states for link in Linking.of(each.desired.type).links(state)}

    changing = {change.resource for change in changes}
    unknown = unknown_subtrees(changes)

    def stays(other: ResourceInstance) -> bool:
        path = engine.tree.path_of(other)
        return other.id in retained or not (path in changing or path.startswith(unknown))

    intent = Intent(
        lambda each: each.id in deleted, lambda each: each.id in used_ids(), destroys, destroyed_first
    )
    deleted_objects = {each.physical_id: path for path, each in stored.values() if each.id in deleted}
    blockers: list[str] = []

    async def complete(change: Change) -> Change:
        if change.instance_id not in stored or is_container(engine.type_of(stored[change.instance_id][1])):
            return change
        instance = stored[change.instance_id][1]
        if change.action is Action.RETAIN:
            ends = (end for link in Linking.of(engine.type_of(instance)).links(instance) for end in link[1:])
            cut = next((deleted_objects[end] for end in ends if end in deleted_objects), None)
            reason = f"{change.reason}, but ends when {cut} is deleted"
            return replace(change, reason=reason) if cut else change
        if change.instance_id in retained:
            return change
        if (
            change.action is Action.DELETE
            and (links := bare_links(engine, instance))
            and new_links() >= set(links)
        ):
            return replace(change, disruption=None)  # A new resource takes them over, so nothing is removed.
        try:
            change, verdict = await _read(engine, change, instance, intent, duplicates)
            # A link that only leaves may be taken over, and what goes first takes its users with it.
            is_link = bool(bare_links(engine, instance))
            stands = instance.made and change.action is not Action.CREATE and not change.delete_first
            certain = (
                stands and (change.action is Action.REPLACE or not is_link) and (retained or not destroys)
            )
            users = await _lasting_users(engine, instance, stays, only_links=is_link) if certain else ()
        except SetpointError as error:
            blockers.append(f"{change.resource}: {_why_unread(engine, change.resource, error)}")
            return change
        if verdict.objection:
            blockers.append(f"{change.resource}: {verdict.objection}")
        elif verdict.pinned:
            blockers.append(
                f"{change.resource}: Its snapshot will rest on {', '.join(verdict.pinned)}, which then "
                "cannot be deleted. Retain that, or update the stack without Snapshot here first."
            )
        elif users:
            blockers.append(
                f"{change.resource}: It cannot be deleted while it is used by {', '.join(users)}, "
                "which stays. Move that off it, or give this resource the deletion policy Retain."
            )
        return _described(change, verdict)

    completed = await asyncio.gather(*map(complete, changes))
    # A stack that changed meanwhile is planned again before it is applied, and the gate still checks.
    return completed, [] if blockers and has_changed_since_read(engine) else sorted(blockers)


def _why_unread(engine: EngineContext, path: str, error: SetpointError) -> str:
    why = engine.redactor.scrub(str(error))
    if isinstance(error, OwnedByAnother):
        return advice_on_others_object(engine.tree.root, path, why)
    return f"What would be deleted with it cannot be read: {why}"


async def _read(
    engine: EngineContext,
    change: Change,
    instance: ResourceInstance,
    intent: Intent,
    duplicates: Container[str],
) -> tuple[Change, Verdict]:
    kind = engine.type_of(instance)
    if not instance.made and not kind.local and change.action is Action.DELETE:
        # Its creation was not seen to end, so what is stored does not tell whether it has been in use.
        observation = await Observer(engine).read(instance)
        if not observation.error:
            instance = observation.instance or replace(instance, physical_id=None, unanswered={})
            change = replace(change, loses=loss_on_delete(instance, kind) if observation.instance else None)
    cascade = await read_cascade(engine, instance)
    return change, judge(
        engine,
        instance,
        [each for each in cascade if each.id not in duplicates],
        intent,
        snapshot=change.snapshot,
    )


async def _lasting_users(
    engine: EngineContext,
    instance: ResourceInstance,
    stays: Callable[[ResourceInstance], bool],
    *,
    only_links: bool,
) -> list[str]:
    """The paths of the resources that use the instance and stay unchanged, and so prevent its deletion."""
    usages = await Cascading.of(engine.type_of(instance)).usages(ReadingContext(engine, instance)) or ()
    users = (next((each for id_ in usage.ids for each in engine.tree.holders(id_)), None) for usage in usages)
    lasting = (
        each for each in users if each and stays(each) and (not only_links or bare_links(engine, each))
    )
    return sorted(set(map(engine.tree.path_of, lasting)))


def _described(change: Change, verdict: Verdict) -> Change:
    losses = [change.loses, *(f"the data of {each}" for each in verdict.lost)]
    if change.action is not Action.DELETE:
        stranded = (each for each in verdict.left_behind if each.own and each.holds_data)
        losses += [f"the use of {each}, since the new one starts on a fresh one" for each in stranded]
    notes = [f"it spares {each}, which {why}" for each, why in verdict.spared.items()]
    return replace(
        change,
        reason="; ".join([change.reason, *notes]),
        loses=" and ".join(filter(None, losses)) or None,
        cascade=tuple(verdict.deleted),
        left_behind=tuple(verdict.left_behind),
    )

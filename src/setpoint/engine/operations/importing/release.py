"""Makes Heat abandon a stack that came from it, with its nested stacks. Heat is never sent a delete."""

import asyncio
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from setpoint.engine.operations.importing import heat
from setpoint.engine.operations.importing.shared_ownership import (
    find_change,
    held_by_heat,
    how_to_read_again,
    is_forced,
)
from setpoint.engine.runtime.context import EngineContext
from setpoint.engine.runtime.removal_check import checked_by
from setpoint.model.capabilities import Callbacks
from setpoint.model.cloud import CloudError, NotFound
from setpoint.model.polling import poll_interval
from setpoint.model.problems import InvalidInput, Problem, SetpointError
from setpoint.model.removals import Removal
from setpoint.model.values import Json, leaves

_PATIENCE_SECONDS = 600
_NO_ANSWER = "Heat does not answer at the catalog's address"
_NO_ABANDON = (
    "Ask the operator for enable_stack_abandon, or retain every resource in Heat and delete the stack there, "
    "as docs/guides/newcomer/moving-from-heat.md describes."
)


@dataclass(frozen=True)
class Release:
    stacks: Sequence[Json]
    """What Heat still has of the stack: the root, nested and separate stacks, as it lists them."""
    cut_off: Sequence[tuple[str, str]] = ()
    """The path of each guest and alarm that will stop working, and why."""
    warnings: Sequence[str] = ()
    heat_keeps: bool = False
    """Heat cannot be asked to let go, so it may still have the stack afterwards."""
    ends_trust: bool = False
    """Heat deletes the trust that the stack was taken over with."""
    stack_users: Sequence[Json] = ()
    """Heat's projects in its stack domain, each with its users. Heat leaves them behind."""
    has_guests: bool = False
    """Whether a guest may log in as one of those users, once the service is in Heat's place again."""
    is_deleted: bool = False
    """The stack was deleted here, and only Heat's records of it are left."""


def _kept(warning: str) -> Release:
    return Release((), warnings=[warning], heat_keeps=True)


async def plan_release(engine: EngineContext, *, force: bool) -> Release:
    root, cloud = engine.tree.root, engine.cloud
    takeover = held_by_heat(engine)
    if not (root.imported_from or takeover):
        return Release(())
    answering = await heat.who_answers(cloud, engine.store.keyring.state_id)
    if takeover and answering is not heat.Orchestrator.HEAT:
        if force:
            return _kept(f"{_NO_ANSWER}, so it keeps the stack.")
        raise SetpointError(f"{_NO_ANSWER}. To go by the records here all the same, add --force.")
    if answering is heat.Orchestrator.THIS_STATE or not cloud.offers(heat.SERVICE):
        return _kept("The cloud's orchestration service is no longer Heat, which keeps the stack.")
    try:
        own = await heat.look_up(cloud, root.id, "id")
        stacks = await _left(engine)
    except CloudError as error:
        if force:
            return _kept(f"Heat cannot be reached, so it keeps the stack: {error}")
        raise SetpointError(
            f"Heat cannot be reached: {error}. If it is gone for good, add --force."
        ) from None
    if own and answering is heat.Orchestrator.NOTHING:  # This state's own service would drop the stack.
        raise SetpointError(
            "The orchestration service gave no /build_info, so it may not be Heat. Try again."
        )
    objections = [each for row in stacks for each in await _objections(engine, row)]
    accepted = []
    # An abandon that was cut short has changed the stack too.
    if own and not own.listed["stack_status"].startswith("DELETE") and (reason := await find_change(engine)):
        reason += " What it made meanwhile would belong to no stack."
        if is_forced(root, takeover):
            accepted.append(reason)
        else:
            objections.append(f"{reason} {how_to_read_again(engine)} first.")
    if objections and not force:
        raise InvalidInput(
            *(Problem(each, suggestion="To go on all the same, add --force.") for each in objections)
        )
    cut_off = list(_cut_off(engine)) if stacks else ()
    return Release(
        stacks,
        cut_off,
        [*objections, *accepted],
        ends_trust=bool(takeover and own and not root.deleted_at),
        stack_users=[each for each in takeover.leftovers if "stack_users" in each] if takeover else (),
        has_guests=any(
            each.credentials and not Callbacks.of(engine.type_of(each)).acts_later
            for _, each in engine.tree.walk(root.id)
        ),
    )


async def _objections(engine: EngineContext, row: Json) -> list[str]:
    stack = heat.Stack(engine.cloud.service(heat.SERVICE), row["stack_name"], row["id"])
    if row["parent"]:
        return []
    if await stack.export() is None:
        raise InvalidInput(Problem("This Heat does not let you abandon a stack.", suggestion=_NO_ABANDON))
    if snapshots := (await stack.part("snapshots"))["snapshots"]:
        names = ", ".join(each["name"] or each["id"] for each in snapshots)
        return [f"Heat would delete the snapshots of {stack.name}, with their images and backups: {names}."]
    return []


def _cut_off(engine: EngineContext) -> Iterator[tuple[str, str]]:
    instances = list(engine.tree.walk(engine.tree.root.id, current=True))
    urls: dict[str, str] = {}
    for path, instance in (each for each in instances if each[1].inherited):
        callbacks = Callbacks.of(engine.type_of(instance))
        if callbacks.acts_later:
            urls |= {url: path for url in instance.inherited.values() if isinstance(url, str)}
            yield path, "its URLs lead to Heat, so the alarms that call them will have no effect"
        elif instance.credentials and instance.properties.get("signal_transport") != "NO_SIGNAL":
            yield path, "its guest calls Heat, and will get no answer"
    for path, instance in instances if urls else ():
        texts = [each for each in leaves(instance.properties) if isinstance(each, str)]
        for policy in sorted({urls[url] for url in urls for text in texts if url in text}):
            if not engine.tree.inner_stack(instance):
                yield path, f"it calls Heat's URL of {policy}"


async def carry_out_release(
    engine: EngineContext, confirm: Callable[[Release], None], *, force: bool
) -> Release:
    """Heat's side of a release. The caller records it."""
    confirm(release := await plan_release(engine, force=force))
    if release.stacks:
        if await plan_release(engine, force=force) != release:
            raise SetpointError("Heat has changed the stack meanwhile, so it still has it. Try again.")
        await _abandon_in_heat(engine)
    return release


async def _abandon_in_heat(engine: EngineContext) -> None:
    """Abandon from the outside in, since Heat leaves nested stacks behind. It may be repeated."""
    api, began = engine.cloud.service(heat.SERVICE), time.monotonic()
    asked: set[str] = set()
    while left := await _left(engine):
        ids = {each["id"] for each in left}
        for row in (each for each in left if each["parent"] not in ids):
            if row["stack_status"] == "DELETE_FAILED" and row["id"] in asked:
                raise SetpointError(
                    f"Heat failed to abandon {row['stack_name']}: {row['stack_status_reason']}"
                )
            if row["stack_status"] != "DELETE_IN_PROGRESS" and row["id"] not in asked:
                asked.add(row["id"])
                began = time.monotonic()
                with checked_by(_only_abandon):
                    try:
                        await api.delete(f"{heat.Stack(api, row['stack_name'], row['id']).path}/abandon")
                    except NotFound:
                        continue
        if (waited := time.monotonic() - began) > _PATIENCE_SECONDS:
            raise SetpointError("Heat has not finished abandoning the stack. Run this again.")
        await asyncio.sleep(poll_interval(waited, 0.05, 2))


async def _left(engine: EngineContext) -> list[Json]:
    """The stacks in Heat that are this one or beneath it, even where their parents have gone."""
    root = engine.tree.root
    takeover = held_by_heat(engine)
    nested = takeover.stacks if takeover else (root.imported_from or {})["stacks"]
    listed = await heat.list_stacks(engine.cloud, show_nested="True")
    ours = {root.id, *nested}
    while more := {each["id"] for each in listed if each["parent"] in ours} - ours:
        ours |= more
    return [each for each in listed if each["id"] in ours]


async def _only_abandon(removal: Removal) -> None:
    if (removal.service, removal.path[-1], len(removal.path)) != (heat.SERVICE, "abandon", 4):
        raise SetpointError(f"Refused to {removal}, since a release only abandons.")

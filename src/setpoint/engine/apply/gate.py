"""The gate: the check on every request that deletes, rebuilds, revokes, detaches or releases something.

It asks three things: whether the plan that was approved allows it, whether the deletion policy does, and
whether the object is the resource's to take away. The transport calls it, so no type can go round it.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import NoReturn

from setpoint.engine.apply.approval import authorise, is_approved, is_own_work
from setpoint.engine.apply.run import Run
from setpoint.engine.apply.writing import WritingContext
from setpoint.engine.plan.ownership import co_holders, holders
from setpoint.engine.plan.policies import is_retained, loss_on_delete
from setpoint.engine.preflight.losses import Intent, Verdict, judge, read_cascade
from setpoint.engine.refresh.links import StoredLinks
from setpoint.engine.refresh.reading import ReadingContext
from setpoint.engine.state import transitions
from setpoint.model.capabilities import Cascading, Handover
from setpoint.model.cloud import NotFound
from setpoint.model.plans import Action
from setpoint.model.records import ResourceInstance, Verb
from setpoint.model.removals import Cascaded, Removal
from setpoint.model.steps import Blocked, Busy, Failed
from setpoint.model.values import leaves

_HOLD_DATA = frozenset(
    {"servers", "os-keypairs", "volumes", "snapshots", "backups", "images", "floatingips"}
    | {"secrets", "containers", "queues", "shares", "zones", "projects", "domains"}
)
"""Collections whose objects hold data. A step deletes from them only what its resource is known to own."""
_COPIES = frozenset({"images", "backups"})


class Step(Enum):
    CHANGE = auto()
    """A step that creates, updates or otherwise keeps the object."""
    RELEASE = auto()
    DELETE = auto()
    CLEAR_UP = auto()
    """The deletion of the secondary objects of one that is believed absent."""


@dataclass
class Gate:
    """The check for one step of one instance."""

    run: Run
    path: str
    instance: ResourceInstance
    step: Step
    context: WritingContext
    first: bool = True
    """Whether the step runs before the whole stack has succeeded."""
    snapshot_taken: bool = False

    def __post_init__(self) -> None:
        self._engine, self._type = self.run.engine, self.run.engine.type_of(self.instance)

    async def check(self, removal: Removal) -> None:
        if self.instance.external:
            raise Failed(f"Refused to {removal}, since the resource is external.")
        if self.step is Step.CLEAR_UP and self._touches_itself(removal):
            _withhold(removal)
        if removal.verb == "rebuild":
            self._check_rebuild(removal)
        elif removal.verb == "unlink":
            await self._check_presence(removal)
            self._check_unlink(removal)
        else:
            await self._check_presence(removal)
            await (
                self._check_own_deletion(removal)
                if self._is_itself(removal)
                else self._check_other_deletion(removal)
            )
            await self._check_presence(removal)  # The checks read the object too.

    async def _check_presence(self, removal: Removal) -> None:
        """Reread an object that gave a 404. If that was false, the step must repeat: it relied on it."""
        service, path = self._engine.cloud.service(removal.service), f"/{'/'.join(removal.path)}"
        if not service.take_absence(path):
            return
        if await service.get_or_none(path) is None:
            _withhold(removal)
        raise Busy(f"The cloud said that {removal.path[-1]} does not exist, and then that it does.")

    def _own_ids(self) -> set[str]:
        """The ids by which requests name this object: its own, those of a link's ends, or a URL's end."""
        physical_id = self.instance.physical_id or ""
        if "://" in physical_id:
            return {physical_id.rstrip("/").rpartition("/")[2]}
        return {physical_id, *re.split(r":(?:\w+=)?", physical_id)} - {""}

    def _is_itself(self, removal: Removal) -> bool:
        return removal.path[0 if removal.service == "object-store" else -1] in self._own_ids()

    def _touches_itself(self, removal: Removal) -> bool:
        return not self._own_ids().isdisjoint(
            [*removal.path, *(end for link in removal.links for end in link)]
        )

    def _check_rebuild(self, removal: Removal) -> None:
        run, instance = self.run, self.instance
        if not self._is_itself(removal) or self.step is not Step.CHANGE:
            raise Failed(f"Refused to {removal}, since that is not part of changing {self.path}.")
        loses, why = self._type.loses_data(instance) or "its contents", "it has to be rebuilt"
        if removal.partial:
            loses, why = "a part of its contents", "the new properties leave that out"
        authorise(run, self.path, instance, Action.UPDATE, loses, why)
        transitions.rebuild(instance, run.operation)
        run.journal.put(instance)

    def _check_unlink(self, removal: Removal) -> None:
        """Check the removal of a link. An update needs no approval: it removes only what it declared."""
        is_the_link = len(self._own_ids()) > 1 and self._touches_itself(removal)
        if self.step is Step.DELETE or (self.step is Step.RELEASE and is_the_link):
            self._check_policy_and_approval()
        for link in removal.links if self.step is Step.DELETE else ():
            if other := StoredLinks(self._engine, self.instance).declared_elsewhere(link):
                raise Failed(f"Refused to {removal}, since {other} still declares that {link[0]}.")

    def _check_policy_and_approval(self, seen: ResourceInstance | None = None) -> None:
        run, instance = self.run, self.instance
        if is_retained(instance) and (instance.made or not run.options.made(instance)):
            raise Failed("It is retained, so it is not deleted to make way for another.")
        if instance.deletion_policy == "Snapshot" and instance.made and not self.snapshot_taken:
            raise Failed("It is not deleted before its snapshot is taken.")
        loses = loss_on_delete(seen or instance, self._type) if seen or instance.made else None
        first = self.first and not (Handover.of(self._type).restorable and self.step is Step.RELEASE)
        authorise(run, self.path, instance, Action.DELETE, loses, "it is no longer wanted", first=first)

    async def _check_own_deletion(self, removal: Removal) -> None:
        run, engine, instance = self.run, self._engine, self.instance
        if self.step is Step.CHANGE:
            raise Failed("Refused to delete it in a step that is to keep it.")
        looking, seen = ReadingContext(engine, instance), None
        # An earlier command did not see its creation end, and it may have been in use since.
        unsure = not instance.made and not run.options.made(instance)
        # The plan of an update has read it, but for the API not in this process.
        if unsure or run.operation.verb is Verb.UPDATE:
            observed = await self._type.read(looking, frozenset())
            seen = replace(instance, observed=dict(observed)) if unsure and observed is not None else None
        self._check_policy_and_approval(seen)
        for stack, holder in co_holders(engine, instance):
            if stack:
                raise Failed(f"It is also {holder.name} of stack {stack}. Only one of them may manage it.")
            # What a lost create is taken to have made, by its name, may be another resource's by now.
            in_service = holder.made and not holder.released and holder.id not in run.tree.leaving
            if in_service and not instance.made:
                _withhold(removal)

        verdict = self._judge(await read_cascade(engine, instance))
        if verdict.objection:
            raise Blocked(verdict.objection)
        unnamed = [each for each in verdict.lost if not self._may_lose(each)]
        for each in unnamed:
            if not each.can_spare:
                raise Failed(
                    f"Stopped short of deleting {each} with it, which the approved plan did not name. "
                    "The next plan will show it."
                )
        if spared := [*verdict.spared, *unnamed]:
            await Cascading.of(self._type).spare(self.context, [each.id for each in spared])
        # No plan names what a rollback leaves of the command's own work.
        if is_own_work(run, instance) and (
            left := [each for each in verdict.left_behind if each.own and not each.given]
        ):
            run.recorder.note(self.path, instance, note := f"It leaves behind {', '.join(map(str, left))}")
            run.warnings.append(f"{self.path}: {note}.")

    def _judge(self, cascade: Sequence[Cascaded]) -> Verdict:
        intent = Intent(self._is_deleted, self._is_used, self.run.operation.verb is Verb.DELETE)
        return judge(self._engine, self.instance, cascade, intent, snapshot=self.snapshot_taken)

    def _may_lose(self, each: Cascaded) -> bool:
        if is_own_work(self.run, self.instance):
            return not each.given
        return self.run.operation.approval.allows_cascade(self.path, each.id, first=self.first)

    def _is_deleted(self, other: ResourceInstance) -> bool:
        run = self.run
        loses = loss_on_delete(other, self._engine.type_of(other))
        path = run.tree.path_of(other)
        return other.id in run.tree.leaving and is_approved(
            run, path, other, Action.DELETE, loses, first=self.first
        )

    def _is_used(self, cascaded: Cascaded) -> bool:
        """Whether a resource that stays uses the object. For one made for this instance, see `release`."""
        if not cascaded.given:
            return False
        tree, object_id = self.run.tree, cascaded.id
        staying = (each for _, each in tree.walk(tree.root.id) if each.id not in tree.leaving)
        return any(each is not self.instance and object_id in leaves(each.properties) for each in staying)

    async def _check_other_deletion(self, removal: Removal) -> None:
        """Check the deletion of a secondary object, such as a port, or of an entry, such as a rule."""
        engine, instance, target = self._engine, self.instance, removal.path[-1]
        holds_data = len(removal.path) == 2 and removal.path[0] in _HOLD_DATA
        is_part = target in {*instance.parts.values(), *self.context.found}
        if self.step is Step.DELETE and not (is_part and removal.path[0] in _COPIES):
            self._check_policy_and_approval()
        for stack, holder in holders(engine, target):
            same_service = engine.type_of(holder).service == removal.service
            if same_service and holder.id != instance.id and (stack or not self._is_deleted(holder)):
                _withhold(removal)
        if (holds_data or not self.run.operation.converge) and engine.store.was_retained(target):
            _withhold(removal)
        if holds_data and not is_part and removal.service != "object-store":
            own = [each for each in await read_cascade(engine, instance) if each.id == target and each.own]
            if deferred := [each for each in own if each.deferred]:
                # It goes only if it would have gone with the object.
                if self.step is not Step.DELETE or not any(
                    map(self._may_lose, self._judge(deferred).deleted)
                ):
                    _withhold(removal)
            elif all(each.holds_data for each in own):
                raise Failed(f"Refused to {removal}, since {self.path} did not make it.")


def _withhold(removal: Removal) -> NoReturn:
    """Do not send the request, and tell the step that the object is gone, so that it leaves it alone."""
    raise NotFound(f"The request to {removal} was not sent", 404)


async def check_discard(removal: Removal) -> None:
    """The check for deleting the copies that a stack's snapshot is made of."""
    if removal.verb != "delete" or removal.path[0] not in _COPIES:
        raise Failed(f"Refused to {removal}, since that is not part of deleting a snapshot.")

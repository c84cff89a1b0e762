"""Turns what a service is asked into an order, or refuses it. Nothing here takes the claim or stores."""

import uuid
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass

from setpoint.engine.names import check_stack_name
from setpoint.engine.operations.checkpoints import missing_copies, restoring, unrestorable
from setpoint.engine.planning.candidates import Carried
from setpoint.engine.planning.edited import require_current, require_restorable, require_way_back
from setpoint.engine.planning.ownership import holders
from setpoint.engine.planning.proposals import Proposal, Request, propose_destroy, propose_template
from setpoint.engine.reading import Setting
from setpoint.model.bundle import Bundle
from setpoint.model.orders import Checkpoint, Deed, InProgress, NotNow, Order, StackExists
from setpoint.model.records import RootStack, Status, Verb
from setpoint.model.values import Json

ACTION_VERBS = {Deed.SUSPEND: Verb.SUSPEND, Deed.RESUME: Verb.RESUME, Deed.CHECK: Verb.CHECK}


@dataclass(frozen=True)
class Terms:
    """How a change is to be made, and what is noted about the stack."""

    owner: str = ""
    tags: Sequence[str] = ()
    timeout_minutes: float | None = None
    rollback: bool = False
    converge: bool = False

    def note_on(self, root: RootStack) -> None:
        root.owner, root.tags = root.owner or self.owner, list(self.tags)
        root.timeout_minutes, root.rollback = self.timeout_minutes, self.rollback

    @classmethod
    def of(cls, root: RootStack) -> "Terms":
        return cls(root.owner, root.tags, root.timeout_minutes, root.rollback)


class Desk:
    """Takes orders for one root stack, whose status already shows the orders that wait."""

    def __init__(self, setting: Setting) -> None:
        self.setting, self._root = setting, setting.tree.root

    async def create(self, bundle: Bundle, terms: Terms, adopted: Mapping[str, Json] | None = None) -> Order:
        """`adopted` has, by path, the `id` and `data` of what is to be taken over instead of made."""
        check_stack_name(self._root.name)
        if self._root.verb is not Verb.INIT:
            raise StackExists(f"There is a stack named {self._root.name} already.")
        self.check_free(adopted or {})
        verb = Verb.CREATE if adopted is None else Verb.ADOPT
        order = await self._change(verb, bundle, terms, Carried(adopted=adopted))
        terms.note_on(self._root)
        self._root.revision_id = order.details["revision_id"]
        return order

    def check_free(self, adopted: Mapping[str, Json]) -> None:
        """The objects are not read yet, so they are compared by id alone."""
        for path, given in adopted.items():
            for stack, holder in holders(self.setting, given["id"]) if given["id"] else ():
                if not holder.external and not self.setting.type_of(holder).local:
                    raise NotNow(
                        f"The object for {path} is already managed, as {holder.name} of stack {stack}."
                    )

    def _check_not_refused(self, proposal: Proposal) -> None:
        if proposal.refusals:
            raise NotNow(self.setting.redactor.scrub(" ".join(proposal.refusals)))

    async def update(self, bundle: Bundle, terms: Terms, *, stored_template: bool = False) -> Order:
        if self._root.verb in (Verb.SUSPEND, Verb.DELETE):
            doing = "is suspended" if self._root.verb is Verb.SUSPEND else "is being deleted"
            raise NotNow(f"Stack {self._root.name} cannot be updated while it {doing}.")
        if stored_template and not self._change_to_come():
            require_current(self._root, self._root.revision_id)
        return await self._change(Verb.UPDATE, bundle, terms, Carried())

    async def restore(self, checkpoint: Checkpoint) -> Order:
        self._require_idle()
        if checkpoint.status != Status.COMPLETE:
            raise NotNow("Only a snapshot that is complete can be restored.")
        if any(each.deed is Deed.DISCARD and each.details["id"] == checkpoint.id for each in self._waiting()):
            raise NotNow("The snapshot is being deleted.")
        require_restorable(self._root, checkpoint.id)
        if why := await missing_copies(self.setting, checkpoint):
            raise NotNow(why)
        carried = Carried(restored=restoring(checkpoint))
        return await self._change(Verb.RESTORE, Bundle(**checkpoint.bundle), Terms.of(self._root), carried)

    async def _change(self, verb: Verb, bundle: Bundle, terms: Terms, carried: Carried) -> Order:
        request = Request(
            self._root.name,
            bundle,
            converge=terms.converge,
            rollback=terms.rollback,
            restored=carried.restored,
        )
        proposal = await propose_template(self.setting, request, bundle, with_quotas=False)
        self._check_not_refused(proposal)
        if verb is Verb.RESTORE and (why := unrestorable(self.setting, proposal.plan, carried.restored)):
            raise NotNow(why)
        self._root.description = proposal.description
        details = {
            "verb": verb,
            "bundle": asdict(bundle),
            "revision_id": uuid.uuid4().hex,
            "vouched_names": proposal.vouched_names,
            "acts_later": proposal.acts_later,
            "terms": asdict(terms),
            "carried": asdict(carried),
        }
        return self._order(Deed.CHANGE, verb, details=details)

    def latest_bundle(self) -> Bundle | None:
        """What the stack was last given, even if that order has not begun."""
        if last := self._change_to_come():
            return Bundle(**last.details["bundle"])
        return self.setting.store.revision(self._root.revision_id) if self._root.revision_id else None

    def latest_terms(self) -> Terms:
        last = self._change_to_come()
        return Terms(**last.details["terms"]) if last else Terms.of(self._root)

    def _change_to_come(self) -> Order | None:
        """The last that had not begun when the stack was read."""
        if self._root.status is Status.COMPLETE:
            return None
        begun = self.setting.tree.operation
        changes = [order for order in self._waiting() if order.deed is Deed.CHANGE]
        return changes[-1] if changes and not (begun and begun.id == changes[-1].id) else None

    async def delete(self, target: str = "") -> Order:
        """`target` is the path of a nested stack, which the next update of the root makes again."""
        if target or self._root.verb is Verb.DELETE:
            self._require_idle()
        self._check_not_refused(await propose_destroy(self.setting, Request(self._root.name, None), target))
        return self._order(Deed.DELETE, Verb.DELETE, target)

    def abandon(self) -> Order:
        self._require_idle()
        return self._order(Deed.ABANDON, Verb.DELETE)

    def act(self, deed: Deed, target: str = "") -> Order:
        """Suspend, resume or check the root, or the nested stack at `target`."""
        self._require_idle()
        if self._root.verb is Verb.DELETE:
            raise NotNow(f"Stack {self._root.name} is being deleted.")
        return self._order(deed, ACTION_VERBS[deed], target)

    def cancel(self, *, rollback: bool) -> Order:
        root = self._root
        if root.status is not Status.IN_PROGRESS or root.verb not in (
            Verb.UPDATE,
            *([Verb.CREATE] * (not rollback)),
        ):
            raise NotNow(f"Stack {root.name} is {root.state}, so there is no update to cancel.")
        if rollback:
            require_way_back(root)
        order = self._order(Deed.CANCEL, Verb.ROLLBACK, details={"rollback": rollback})
        if not rollback:
            order.shown = f"{root.verb}_{Status.FAILED}"
        return order

    def mark(self, path: str, *, unhealthy: bool, reason: str) -> Order:
        self.setting.tree.require(path)
        return self._order(Deed.MARK, None, path, {"unhealthy": unhealthy, "reason": reason})

    def checkpoint(self, name: str | None) -> Order:
        """The checkpoint's id is in the order's `details`."""
        self._require_idle()
        if self._root.verb is Verb.DELETE or self._root.revision_id is None:
            raise NotNow(f"Stack {self._root.name} has nothing of which to take a snapshot.")
        return self._order(Deed.CHECKPOINT, Verb.SNAPSHOT, details={"id": str(uuid.uuid4()), "name": name})

    def checkpoints(self) -> Iterator[Checkpoint]:
        """Oldest first, with those that are ordered and not begun. They are read a few at a time."""
        ordered = {
            order.details["id"]: Checkpoint(**order.details, created_at=order.created_at)
            for order in self._waiting()
            if order.deed is Deed.CHECKPOINT
        }
        for stored in self.setting.store.listings.checkpoints(self._root.id):
            ordered.pop(stored.id, None)
            yield stored
        yield from ordered.values()

    def discard(self, checkpoint: Checkpoint) -> Order:
        if checkpoint.status == Status.IN_PROGRESS:
            raise NotNow("A snapshot cannot be deleted while it is being taken.")
        return self._order(Deed.DISCARD, None, details={"id": checkpoint.id})

    def _waiting(self) -> list[Order]:
        return [
            each for each in self.setting.store.orders.of(self._root.key) if each.root_id == self._root.id
        ]

    def _require_idle(self) -> None:
        if self._root.status is Status.IN_PROGRESS:
            raise InProgress(
                f"Stack {self._root.name} already has an action ({self._root.verb}) in progress."
            )

    def _order(
        self, deed: Deed, verb: Verb | None, target: str = "", details: dict[str, Json] | None = None
    ) -> Order:
        return Order(
            root_id=self._root.id,
            stack_key=self._root.key,
            deed=deed,
            target=target,
            shown=verb and f"{verb}_{Status.IN_PROGRESS}",
            details=details or {},
            signal_url=self.setting.venue.signal_url,
        )

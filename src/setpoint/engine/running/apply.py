"""Carries out the decision about one resource."""

import uuid
from collections.abc import Awaitable, Callable, Sequence
from typing import cast

from setpoint.engine.containers import is_container
from setpoint.engine.planning.candidates import Candidate
from setpoint.engine.planning.decision import Decision, is_spared, protected
from setpoint.engine.planning.passes import credentials_for, unreachable
from setpoint.engine.planning.scope import Scope
from setpoint.engine.running.hooks import Hooks
from setpoint.engine.running.lifecycle import Lifecycle, new_instance
from setpoint.engine.running.run import Run
from setpoint.engine.running.sweep import dispose
from setpoint.model.plans import Action
from setpoint.model.records import Instance, NestedStack, Status, Verb
from setpoint.model.steps import Blocked, Failed, NeedsReplacement
from setpoint.model.values import same


class Applier:
    """`instance` is the one being worked on, and so the one that a failure belongs to."""

    def __init__(self, run: Run, scope: Scope, decision: Decision, requires: Sequence[str]) -> None:
        self._run, self._scope, self._decision, self._requires = run, scope, decision, sorted(requires)
        self._wanted, self._path = decision.wanted, decision.wanted.path
        self.instance: Instance | None = None

    async def apply(self) -> Instance:
        """The instance that is now in service. A nested stack's is left in progress, for its members."""
        decision, subject = self._decision, self._decision.subject
        if decision.unreadable or decision.restricted:
            reason = decision.restricted or _sentence(decision.reason)
            if subject and decision.restricted:
                # Heat's clients look for these very words.
                refusal = f"{decision.forbidden} is restricted for resource."
                self._run.recorder.note(self._path, subject.instance, refusal)
            elif subject:
                self._begin(
                    subject.instance, Verb.UPDATE if subject.instance.made else Verb.CREATE, "Reading it"
                )
            raise Failed(reason)
        if decision.action and (problem := unreachable(self._run.setting, self._wanted)):
            raise Failed(f"{problem.message} {problem.suggestion}")
        unplanned_import = decision.action is Action.IMPORT and self._run.operation.unattended
        if unplanned_import and not all(map(is_spared, decision.leftovers)):
            # Heat refuses this, and no plan has warned that the managed object would be let go.
            raise Failed("It is managed, so it cannot be given the external_id of another object.")
        await self._clear_debris()
        if decision.action is Action.IMPORT:
            return await self._import()
        if self._run.operation.verb is Verb.ADOPT and not (
            subject and decision.keeps and subject.instance.made
        ):
            return await self._adopt()
        if subject and decision.keeps:
            return await self._keep(subject)
        return await self._make_anew(subject)

    def _begin(self, instance: Instance, verb: Verb, reason: str) -> Lifecycle:
        self.instance = instance
        if verb is Verb.UPDATE:
            Hooks(self._run, self._path, instance).updating()
        life = Lifecycle(self._run, self._path, instance)
        life.mark(verb, Status.IN_PROGRESS, reason)
        return life

    async def _clear_debris(self) -> None:
        decision = self._decision
        for instance in (*decision.leftovers, *([decision.subject.instance] if decision.subject else [])):
            if not decision.keeps or instance in decision.leftovers:
                self._protect(instance)
        for instance in decision.gone:
            await self._dispose(instance, gone=True)
        for instance in decision.leftovers:
            if not instance.made and not self._run.tree.inner_stack(instance):
                await self._dispose(instance)

    def _protect(self, instance: Instance) -> None:
        if (policy := protected(instance, self._wanted).deletion_policy) != instance.deletion_policy:
            instance.deletion_policy = policy
            self._run.journal.put(instance)

    async def _dispose(self, instance: Instance, *, gone: bool = False) -> None:
        working_on, self.instance = self.instance, instance
        await dispose(self._run, self._path, instance, gone=gone)
        self.instance = working_on

    async def _keep(self, kept: Candidate) -> Instance:
        decision, instance = self._decision, kept.instance
        if decision.action is None or is_container(self._wanted.type):
            if decision.action and instance.verb is not Verb.INIT:
                self._begin(
                    instance, Verb.UPDATE if instance.made else Verb.CREATE, _sentence(decision.reason)
                )
            self._bring_up_to_date(instance)
            if instance.verb is Verb.INIT:
                await Hooks(self._run, self._path, instance).before_create()
            return instance
        if decision.loses:
            self._run.authorise(self._path, instance, Action.UPDATE, decision.loses, decision.reason)

        verb, was_being_deleted = Verb.UPDATE if instance.made else Verb.CREATE, instance.verb is Verb.DELETE
        life = self._begin(instance, verb, _sentence(decision.reason))
        life.take_sighting(kept.seen)
        instance.requires = sorted({*instance.requires, *self._requires})
        instance.external, instance.credentials = False, credentials_for(self._scope, self._wanted, instance)
        if instance.released:
            for other in decision.leftovers:
                await self._release(other)
        self._make_current(instance)
        try:
            await self._insist(lambda: life.recover(decision, kept, was_being_deleted=was_being_deleted))
        except NeedsReplacement as refusal:
            asked = {key: decision.properties.get(key) for key in kept.effects}
            instance.refusal = {"properties": asked, "reason": self._run.setting.redactor.scrub(str(refusal))}
            life.mark(Verb.UPDATE, Status.COMPLETE, f"Needs replacement: {instance.refusal['reason']}")
            raise
        self._bring_up_to_date(instance)
        await life.publish()
        life.mark(verb, Status.COMPLETE, "Recovered" if decision.action is Action.RECOVER else "Updated")
        return instance

    async def _make_anew(self, old: Candidate | None) -> Instance:
        decision = self._decision
        if old:
            if not is_spared(old.instance) and not self._run.tree.inner_stack(old.instance):
                self._run.authorise(self._path, old.instance, Action.REPLACE, decision.loses, decision.reason)
            previous = Lifecycle(self._run, self._path, old.instance)
            if old.instance.physical_id is None:
                previous.take_sighting(old.seen)
            # Committed together with the successor's row, so the old one is never left in progress.
            previous.mark(Verb.UPDATE, Status.COMPLETE, f"Needs replacement: {decision.reason}")
        instance = decision.unborn or self._add_instance()
        instance.operation_id = self._run.operation.id
        self._bring_up_to_date(instance)
        await Hooks(self._run, self._path, instance).before_create()
        life = self._begin(instance, Verb.CREATE, "Creating its replacement" if old else "Creating")
        if is_container(self._wanted.type):
            return instance
        for predecessor in (*([old.instance] if old else []), *decision.leftovers):
            await self._release(predecessor)
        if old and decision.delete_first:
            await self._dispose(old.instance)
        await self._insist(life.create)
        await life.publish()
        life.mark(Verb.CREATE, Status.COMPLETE, "Created")
        return instance

    async def _insist(self, step: Callable[[], Awaitable[None]]) -> None:
        """A resource that is on its way out may be this one under its old name, and hold what it needs."""
        try:
            await step()
        except Blocked:
            declared, members = self._scope.definition.resources, self._run.tree.members(self._scope.stack_id)
            leaving = [each for each in members if each.name not in declared and not is_spared(each)]
            if not any(each.kind == self._wanted.type.name for each in leaving):
                raise
            for instance in leaving:
                await self._release(instance)
            await step()

    async def _release(self, other: Instance) -> None:
        still_there = other in self._run.tree.instances(other.stack_id, other.name)
        if still_there and other.kind == self._wanted.type.name and other.physical_id and not other.external:
            await Lifecycle(self._run, self._path, other).release(self._decision.properties)

    async def _import(self) -> Instance:
        subject = self._decision.subject
        instance = subject.instance if subject else self._add_instance()
        instance.external = True
        self._run.tree.set_physical_id(instance, self._wanted.external_id)
        self._bring_up_to_date(instance)
        life = self._begin(instance, Verb.CHECK, "Reading it")
        sighting = await self._run.observer.read(instance)
        if sighting.instance is None:
            raise Failed(sighting.error or "There is nothing with this external_id.")
        instance.observed, instance.made, instance.released = sighting.instance.observed, True, False
        life.mark(Verb.CHECK, Status.COMPLETE, "External: it is only read")
        return instance

    async def _adopt(self) -> Instance:
        decision = self._decision
        instance = decision.subject.instance if decision.subject else decision.unborn or self._add_instance()
        self._bring_up_to_date(instance)
        life = self._begin(instance, Verb.ADOPT, "Adopting")
        if not is_container(self._wanted.type):
            await life.adopt((self._run.wishes.carried.adopted or {}).get(self._path) or {})
            life.mark(Verb.ADOPT, Status.COMPLETE, "Adopted")
        return instance

    def _add_instance(self) -> Instance:
        run, identity = self._run, self._scope.identity
        instance = new_instance(self._wanted, cast(str, identity.id), identity.name, run.tree.root)
        if is_container(self._wanted.type):
            instance.physical_id = str(uuid.uuid4())
            run.tree.nested[instance.physical_id] = NestedStack(
                id=instance.physical_id,
                parent_id=instance.stack_id,
                name=instance.physical_name,
                created_at=instance.created_at,
            )
            run.journal.put(run.tree.nested[instance.physical_id])
        run.tree.add(instance)
        run.journal.put(instance)
        return instance

    def _make_current(self, instance: Instance) -> None:
        others = [
            each.rank
            for each in self._run.tree.instances(instance.stack_id, instance.name)
            if each is not instance
        ]
        if others and instance.rank <= max(others):
            instance.rank = max(others) + 1
            self._run.journal.put(instance)

    def _bring_up_to_date(self, instance: Instance) -> None:
        """Record all that the template says of it. An unchanged instance is not written."""
        decision, wanted = self._decision, self._wanted
        self._make_current(instance)
        values = {
            "type_name": wanted.definition.type_name,
            "deletion_policy": wanted.definition.deletion_policy,
            "external": wanted.external_id is not None,
            "requires": self._requires,
            "properties": decision.properties,
            "secret_keys": sorted(wanted.secret_keys),
            "pins": decision.pins,
            "metadata": wanted.metadata,
            "restored": wanted.restored,
            "hooks": sorted(wanted.definition.hooks),
            "credentials": credentials_for(self._scope, wanted, instance),
            "guest": wanted.type.guest(decision.properties),
        }
        if not all(same(getattr(instance, name), value) for name, value in values.items()):
            for name, value in values.items():
                setattr(instance, name, value)
            instance.revision_id = self._run.operation.revision_id
            self._run.journal.put(instance)


def _sentence(reason: str) -> str:
    return reason[:1].upper() + reason[1:] if reason.startswith(("it ", "its ", "the ", "an ")) else reason

"""Carries out the decision about one resource."""

from collections.abc import Sequence
from functools import partial

from setpoint.engine.apply.approval import authorise, require_unprotected
from setpoint.engine.apply.cleanup import deletable
from setpoint.engine.apply.deletion import dispose, mark_leaving
from setpoint.engine.apply.growth import reserve_resource
from setpoint.engine.apply.hooks import Hooks
from setpoint.engine.apply.lifecycle import Lifecycle, add_instance
from setpoint.engine.apply.obstacles import Obstacles, displace_dependants, require_quota
from setpoint.engine.apply.run import Run
from setpoint.engine.plan.candidates import Candidate
from setpoint.engine.plan.credentials import credentials_for, declared_fields, missing_signal_url
from setpoint.engine.plan.decision import Decision
from setpoint.engine.plan.ownership import check_unmanaged
from setpoint.engine.plan.policies import is_retained, safer_policy
from setpoint.engine.plan.scope import Scope
from setpoint.engine.preflight.quota import takes_from_old
from setpoint.engine.preflight.requirements import requirements, unmet
from setpoint.engine.state import transitions
from setpoint.engine.state.containers import is_container
from setpoint.model.capabilities import Handover
from setpoint.model.plans import Action
from setpoint.model.records import ResourceInstance, Status, Verb
from setpoint.model.steps import Failed, NeedsReplacement


class Applier:
    """Applies one decision. `instance` is the one being worked on, to which a failure is attributed."""

    def __init__(self, run: Run, scope: Scope, decision: Decision, requires: Sequence[str]) -> None:
        self._run, self._scope, self._decision, self._requires = run, scope, decision, list(requires)
        self._desired, self._path = decision.desired, decision.desired.path
        self.instance: ResourceInstance | None = None
        self._continues = False

    async def apply(self) -> ResourceInstance:
        """Returns the resource's current instance. A nested stack's stays in progress, for its members."""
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
        if decision.action and (problem := missing_signal_url(self._run.engine, self._desired)):
            raise Failed(f"{problem.message} {problem.suggestion}")
        unplanned_import = decision.action is Action.IMPORT and self._run.operation.unattended
        if unplanned_import and not all(map(is_retained, decision.leftovers)):
            # Heat refuses this, and no plan has warned that the managed object would be deleted.
            raise Failed("It is managed, so it cannot be given the external_id of another object.")
        await self._check_requirements()
        reserve_resource(self._run, decision)
        await self._delete_stale_instances()
        if decision.action is Action.IMPORT:
            return await self._import()
        if self._run.operation.verb is Verb.ADOPT and not (
            subject and decision.keeps and subject.instance.made
        ):
            return await self._adopt()
        if subject and decision.keeps:
            return await self._keep(subject)
        return await self._make_anew(subject)

    async def _check_requirements(self) -> None:
        """The plan did not know every value, and an old object must not go for one that cannot be made."""
        run, decision = self._run, self._decision
        kind, is_new = (
            decision.desired.type.name,
            decision.action in (Action.CREATE, Action.REPLACE, Action.IMPORT),
        )
        if is_new and kind in run.operation.forbidden_types and not run.options.rolling_back:
            raise Failed(f"You are not authorized to use the type {kind} here.")
        if decision.action and any(requirements(decision)):
            check, waiting = (
                partial(unmet, run.engine.cloud, decision),
                partial(run.recorder.waiting, self._path),
            )
            if objection := await run.retrier.run(check, waiting):
                raise Failed(objection.message)

    def _begin(self, instance: ResourceInstance, verb: Verb, reason: str) -> Lifecycle:
        self.instance = instance
        if verb is Verb.UPDATE:
            Hooks(self._run, self._path, instance).updating()
        life = Lifecycle(
            self._run, self._path, instance, Obstacles(self._run, self._decision, instance).remove_one
        )
        self._continues = not life.begin(verb, reason)
        return life

    async def _delete_stale_instances(self) -> None:
        decision = self._decision
        for instance in (*decision.leftovers, *([decision.subject.instance] if decision.subject else [])):
            if not decision.keeps or instance in decision.leftovers:
                self._adopt_policy(instance)
        for instance in decision.gone:
            await self._confirm_absence(instance)
            await self._dispose(instance, gone=True)
        for instance in decision.leftovers:
            kind = self._run.engine.type_of(instance)
            unused = self._run.options.made(instance) or not kind.loses_data(instance)
            if not instance.made and unused and not self._run.tree.inner_stack(instance):
                await self._dispose(instance)

    def _adopt_policy(self, instance: ResourceInstance) -> None:
        if transitions.set_policy(instance, safer_policy(instance, self._desired.definition)):
            self._run.journal.put(instance)

    async def _confirm_absence(self, instance: ResourceInstance) -> None:
        """Read a vanished object with data again: one false 404 must not replace it with an empty one."""
        run = self._run
        expected = not instance.made or instance.verb is Verb.DELETE or instance.released
        if expected or not (loses := run.engine.type_of(instance).loses_data(instance)):
            return
        observation = await run.observer.read(instance)
        if observation.instance or observation.error:
            raise Failed(
                f"The cloud said that it is gone, and then: {observation.error or 'that it exists.'}"
            )
        made_again = self._decision.action is Action.CREATE and not run.options.rolling_back
        if made_again and not run.options.made(instance):
            why = f"it no longer exists, and a new one would lack {loses}"
            authorise(run, self._path, instance, Action.CREATE, None, why)

    async def _dispose(self, instance: ResourceInstance, *, gone: bool = False) -> None:
        working_on, self.instance = self.instance, instance
        await dispose(self._run, self._path, instance, first=True, gone=gone)
        self.instance = working_on

    async def _keep(self, kept: Candidate) -> ResourceInstance:
        decision, instance = self._decision, kept.instance
        if kept.not_undone:
            keys = ", ".join(sorted(kept.not_undone))
            self._run.warnings.append(f"{self._path} keeps its {keys}, which a rollback cannot undo.")
        if decision.action is None or is_container(self._desired.type):
            if decision.action and instance.verb is not Verb.INIT:
                self._begin(
                    instance, Verb.UPDATE if instance.made else Verb.CREATE, _sentence(decision.reason)
                )
            self._bring_up_to_date(instance)
            if instance.verb is Verb.INIT:
                await Hooks(self._run, self._path, instance).before_create()
            return instance
        if decision.adopts:
            check_unmanaged(self._run.engine, instance)
        if decision.loses:
            authorise(self._run, self._path, instance, Action.UPDATE, decision.loses, decision.reason)

        verb, was_being_deleted = Verb.UPDATE if instance.made else Verb.CREATE, instance.verb is Verb.DELETE
        life = self._begin(instance, verb, _sentence(decision.reason))
        life.record_observation(kept.seen)
        instance.requires = sorted({*instance.requires, *self._requires})
        credentials = credentials_for(self._scope, self._desired, instance)
        transitions.declare(instance, {"external": False, "credentials": credentials})
        if instance.released:
            for other in decision.leftovers:
                await self._release(other, instance)
        self._make_current(instance)
        try:
            await life.recover(decision, kept, was_being_deleted=was_being_deleted)
        except NeedsReplacement as refusal:
            asked = {key: decision.properties.get(key) for key in kept.effects}
            transitions.refuse_update(instance, asked, why := self._run.engine.redactor.scrub(str(refusal)))
            life.mark(Verb.UPDATE, Status.COMPLETE, f"Needs replacement: {why}")
            raise
        self._bring_up_to_date(instance)
        await life.publish()
        recovered = decision.action is Action.RECOVER and not self._continues
        life.mark(verb, Status.COMPLETE, "Recovered" if recovered else f"{verb.title()}d")
        return instance

    async def _make_anew(self, old: Candidate | None) -> ResourceInstance:
        run, decision = self._run, self._decision
        if old:
            self._check_replacement(old.instance)
            previous = Lifecycle(run, self._path, old.instance)
            if old.instance.physical_id is None:
                previous.record_observation(old.seen)
            # Committed together with the successor's row, so the old one is never left in progress.
            if not (run.woken and decision.pending_row):
                previous.mark(Verb.UPDATE, Status.COMPLETE, f"Needs replacement: {decision.reason}")
        predecessors = [*([old.instance] if old else []), *decision.leftovers]
        mark_leaving(run, deletable(run, [each for each in predecessors if run.tree.has(each)]))
        instance = decision.pending_row or self._add_instance()
        instance.data.update(run.options.saved_secret(self._desired, decision.properties))
        transitions.begin_create(instance, run.operation)
        self._bring_up_to_date(instance)
        await Hooks(run, self._path, instance).before_create()
        life = self._begin(instance, Verb.CREATE, "Creating its replacement" if old else "Creating")
        if is_container(self._desired.type):
            return instance
        if old:
            await self._make_way(old.instance, instance)
        for predecessor in predecessors:
            await self._release(predecessor, instance)
        if old and self._deletes_first(old.instance):
            await self._dispose(old.instance)
        await life.create()
        await life.publish()
        life.mark(Verb.CREATE, Status.COMPLETE, "Created")
        return instance

    def _deletes_first(self, old: ResourceInstance) -> bool:
        """Whether `old` is deleted first. A restorable one is released instead, and keeps its row."""
        return self._decision.delete_first and not (old.made and Handover.of(self._desired.type).restorable)

    def _check_replacement(self, old: ResourceInstance) -> None:
        run, decision = self._run, self._decision
        if decision.objection:
            raise Failed(decision.objection)
        require_unprotected(run, old, "replaced", decision.loses)
        if not is_retained(old) and not run.tree.inner_stack(old):
            first = self._deletes_first(old)
            authorise(run, self._path, old, Action.REPLACE, decision.loses, decision.reason, first=first)

    async def _make_way(self, old: ResourceInstance, successor: ResourceInstance) -> None:
        """Check the quota and delete the dependants, before the old instance gives anything up."""
        run, decision = self._run, self._decision
        waiting = partial(run.recorder.waiting, self._path)
        releases = type(Handover.of(self._desired.type)).release is not Handover.release
        if takes_from_old(decision) and (decision.delete_first or releases):
            obstacles = Obstacles(run, decision, successor)
            await run.retrier.run(
                partial(require_quota, run, decision), waiting, make_room=obstacles.remove_one
            )
        if self._deletes_first(old):
            await run.retrier.run(partial(displace_dependants, run, old), waiting)

    async def _release(self, other: ResourceInstance, taker: ResourceInstance) -> None:
        alike = other.kind == self._desired.type.name
        if self._run.tree.has(other) and alike and other.physical_id and not other.external:
            life = Lifecycle(
                self._run, self._path, other, Obstacles(self._run, self._decision, taker).remove_one
            )
            await life.release(self._decision.properties, taker)

    async def _import(self) -> ResourceInstance:
        subject = self._decision.subject
        instance = subject.instance if subject else self._add_instance()
        require_unprotected(self._run, instance, "managed no more")
        self._run.tree.set_physical_id(instance, self._desired.external_id)
        self._bring_up_to_date(instance)
        life = self._begin(instance, Verb.CHECK, "Reading it")
        observation = await self._run.observer.read(instance)
        if observation.instance is None:
            raise Failed(observation.error or "There is nothing with this external_id.")
        transitions.reclaim(instance)
        transitions.enter_service(instance, observation.instance.observed)
        life.mark(Verb.CHECK, Status.COMPLETE, "External: it is only read")
        return instance

    async def _adopt(self) -> ResourceInstance:
        decision = self._decision
        instance = (
            decision.subject.instance if decision.subject else decision.pending_row or self._add_instance()
        )
        self._bring_up_to_date(instance)
        life = self._begin(instance, Verb.ADOPT, "Adopting")
        if not is_container(self._desired.type):
            await life.adopt((self._run.options.adopted or {}).get(self._path) or {})
            life.mark(Verb.ADOPT, Status.COMPLETE, "Adopted")
        return instance

    def _add_instance(self) -> ResourceInstance:
        run = self._run
        instance = add_instance(run.tree, self._desired, self._scope.identity)
        if inner := run.tree.inner_stack(instance):
            run.journal.put(run.tree.nested[inner])
        run.journal.put(instance)
        return instance

    def _make_current(self, instance: ResourceInstance) -> None:
        if transitions.promote(instance, self._run.tree.instances(instance.stack_id, instance.name)):
            self._run.journal.put(instance)

    def _bring_up_to_date(self, instance: ResourceInstance) -> None:
        """Record all that the template says of it. An unchanged instance is not written."""
        decision, desired, operation = self._decision, self._desired, self._run.operation
        self._make_current(instance)
        fields = declared_fields(self._scope, desired, instance, decision.properties)
        fields |= {"requires": self._requires, "pins": decision.pins, "restored": desired.restored}
        if operation.verb in (Verb.ROLLBACK, Verb.RESTORE):  # Nobody has asked for a policy to be taken away.
            fields["deletion_policy"] = safer_policy(instance, desired.definition)
        if self._path in operation.restored:
            fields["restored_by"] = operation.origin_id
        if transitions.declare(instance, fields):
            instance.revision_id = self._run.operation.revision_id
            self._run.journal.put(instance)


def _sentence(reason: str) -> str:
    return reason[:1].upper() + reason[1:] if reason.startswith(("it ", "its ", "the ", "an ")) else reason

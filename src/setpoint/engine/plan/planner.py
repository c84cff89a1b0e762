"""The plan for a whole stack: a pure function of what is declared, stored and observed."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from graphlib import TopologicalSorter

from setpoint.engine.plan.candidates import OperationOptions
from setpoint.engine.plan.changes import change_for, contents_removal, may_lose_data, removal
from setpoint.engine.plan.credentials import missing_signal_url
from setpoint.engine.plan.decision import Decision, decide
from setpoint.engine.plan.desired import DesiredState, evaluate
from setpoint.engine.plan.graph import Edges, check_among_siblings
from setpoint.engine.plan.names import Names
from setpoint.engine.plan.own_names import OwnNames
from setpoint.engine.plan.ownership import check_unmanaged
from setpoint.engine.plan.pins import PropertyPath
from setpoint.engine.plan.policies import is_retained, weakening, with_safer_policy
from setpoint.engine.plan.rollouts import exceeds_timeout, plan_rollout
from setpoint.engine.plan.scope import Outcome, Scope
from setpoint.engine.plan.selection import Selection
from setpoint.engine.plan.unchanged import Unchanged, inputs_digest
from setpoint.engine.refresh.observer import Observer
from setpoint.engine.state.containers import declared_type, is_container
from setpoint.engine.state.names import join
from setpoint.engine.state.own_templates import nested_stack, own_template
from setpoint.model.capabilities import Callbacks, Forecast, Naming
from setpoint.model.cloud import UnresolvedName
from setpoint.model.groups import BalancedType, ScalableType
from setpoint.model.plans import Action, Change, Roll
from setpoint.model.problems import InvalidInput, Problem, SetpointError
from setpoint.model.records import ResourceInstance, RootStack, Verb
from setpoint.model.resource_type import REFERENCE
from setpoint.model.values import Unknown, Value, is_known, same
from setpoint.template.limits import LimitExceeded


@dataclass
class Draft:
    changes: list[Change] = field(default_factory=list)
    blockers: list[str] = field(default_factory=list)
    restrictions: list[str] = field(default_factory=list)
    """Blockers for which Heat's API accepts the request, and then fails the operation."""
    decisions: list[Decision] = field(default_factory=list)
    """The decisions that change something. They are checked against the cloud and its quotas."""
    validated_names: set[str] = field(default_factory=set)
    tidies: bool = False
    """Whether there are rows to drop, of objects that no longer exist, or own templates that end."""
    rolls: list[Roll] = field(default_factory=list)
    acts_later: bool = False
    """Whether a later signal can change the cloud, as that of a scaling policy does."""
    reverted: list[str] = field(default_factory=list)
    """The paths of the nested stacks that lose the template which they were given by themselves."""
    weakened: dict[str, str] = field(default_factory=dict)
    """By path, each change to a less safe deletion policy, in words."""
    edges: dict[str, Edges] = field(default_factory=dict)
    """By the path of each stack, the dependencies among its resources."""
    held: dict[str, list[str]] = field(default_factory=dict)
    """By the path of each stack, the resources that the selection leaves out."""
    skipped: set[str] = field(default_factory=set)
    """The paths of the nested stacks that are known to be unchanged. They have no `edges`."""
    scope: Scope | None = None
    """The stack as it will be."""

    def add(self, other: "Draft") -> None:
        self.changes += other.changes
        self.blockers += other.blockers
        self.restrictions += other.restrictions
        self.decisions += other.decisions
        self.rolls += other.rolls
        self.reverted += other.reverted
        self.weakened |= other.weakened
        self.validated_names |= other.validated_names
        self.tidies |= other.tidies
        self.acts_later |= other.acts_later
        self.edges |= other.edges
        self.skipped |= other.skipped


def plan_stack(scope: Scope, options: OperationOptions, held: Collection[str] = ()) -> Draft:
    """Plan a stack and all inside it. The resources that are `held` are left as they are."""
    planner = _Planner(scope.observer, options, OwnNames(scope))
    if options.selection:
        planner.selections[scope.path] = options.selection
    planner.stack(scope, held)
    planner.draft.scope = scope
    if problems := list(dict.fromkeys([*planner.problems, *planner.missing_names()])):
        raise InvalidInput(*problems)
    return planner.draft


def changing_members(scope: Scope, options: OperationOptions, own: OwnNames) -> set[str]:
    """The resources of this stack in which something changes, or which cannot be planned yet."""
    planner = _Planner(scope.observer, options, own.copy())
    return planner.changing(
        Scope(scope.observer, scope.definition, scope.identity, scope.path, scope.surge_members)
    )


class _Planner:
    def __init__(self, observer: Observer, options: OperationOptions, own: OwnNames) -> None:
        self.observer, self.engine, self.options, self._own = observer, observer.engine, options, own
        self.draft = Draft()
        self.problems: list[Problem] = []
        self.selections: dict[str, Selection] = {}
        """By path, the stacks that are updated only in part."""
        self._unchanged = Unchanged(observer, options)
        self._troubled: list[str] = []
        self._unresolved: list[tuple[str, str, Problem]] = []
        self._provided: set[tuple[str, str | None]] = set()
        self._validated_before = set(self.engine.tree.root.validated_names)

    def changing(self, scope: Scope) -> set[str]:
        self.stack(scope)
        paths = [*(change.resource for change in self.draft.changes), *self._troubled]
        return {path.removeprefix(f"{scope.path}/").partition("/")[0] for path in paths}

    def stack(self, scope: Scope, held: Collection[str] = ()) -> None:
        self._check_parameter_names(scope)
        self.problems += check_among_siblings(scope.definition, scope.path)
        self.draft.edges[scope.path] = scope.edges
        held = self._left_out(scope) or held
        for name in TopologicalSorter(scope.edges).static_order():
            try:
                if name not in held and not self._skips(scope, name):
                    scope.outcomes[name] = self._resource(scope, name)
                    self._own.note(scope, name)
            except LimitExceeded:
                raise
            except InvalidInput as error:
                self.problems += error.problems
                self._troubled.append(join(scope.path, name))
                scope.outcomes[name] = Outcome()
        if not self.engine.callback_config.signal_url:
            self._check_urls(scope)
        for instance in self.engine.tree.members(scope.stack_id):
            if instance.name not in scope.definition.resources and instance.name not in held:
                path = join(scope.path, instance.name)
                self.draft.changes += removal(self.engine, path, instance, "it is no longer in the template")

    def _skips(self, scope: Scope, name: str) -> bool:
        """Whether it is an unchanged nested stack. With no outcome, dependants take that as it is stored."""
        if not scope.last_applied(name)[1] or (path := join(scope.path, name)) in self.selections:
            return False
        if skips := bool(self._unchanged.skip(scope, name, inputs_digest(scope, name), self._own)):
            self.draft.skipped.add(path)
        return skips

    def _left_out(self, scope: Scope) -> set[str]:
        if (selection := self.selections.get(scope.path)) is None:
            return set()
        held, inner = selection.split(scope.path, scope.edges, self.engine.tree.resources(scope.stack_id))
        for name, each in inner.items():
            if not is_container(declared_type(scope.definition.resources[name])):
                raise InvalidInput(f"{join(scope.path, name)} is not a nested stack or a group.")
            self.selections[join(scope.path, name)] = each
        self.draft.held |= {scope.path: sorted(held)} if held else {}
        return held

    def _check_urls(self, scope: Scope) -> None:
        resources = scope.definition.resources
        if any(each.type and Callbacks.of(each.type).url_attributes for each in resources.values()):
            for output in scope.definition.outputs:
                with suppress(SetpointError):  # An output that fails does not stop an operation.
                    scope.output(output)
        for name in sorted(scope.urls_used):
            message = f"The template uses the signal URL of {join(scope.path, name)}."
            self.problems.append(resources[name].problem(message, (), self.engine.callback_config.advice))

    def _resource(self, scope: Scope, name: str) -> Outcome:
        desired = evaluate(scope, name)
        instances = self.engine.tree.instances(scope.stack_id, name)
        names = Names(self._own, scope, desired, partial(self._miss, desired))
        decision = decide(desired, instances, self.observer, names, self.options)
        if decision.adopts and decision.subject:
            self._check_free(desired, decision.subject.instance)
        self._record(decision)
        outcome = (
            self._container(scope, decision)
            if is_container(desired.type)
            else _foresee(decision, scope.observer.engine.tree.root)
        )
        if desired.definition.certain:
            return outcome
        for instance in instances:
            old = with_safer_policy(instance, desired.definition)
            self.draft.changes += removal(self.engine, desired.path, old, "its condition may turn out false")
        return Outcome(secret_keys=desired.secret_keys)

    def _check_free(self, desired: DesiredState, instance: ResourceInstance) -> None:
        try:
            check_unmanaged(self.engine, instance)
        except InvalidInput as error:
            raise InvalidInput(
                desired.definition.problem(f"{desired.path} needs its external_id: {error}")
            ) from None

    def _record(self, decision: Decision) -> None:
        desired, changes = decision.desired, self.draft.changes
        self.draft.tidies |= bool(decision.gone)
        self.draft.acts_later |= Callbacks.of(desired.type).acts_later
        if decision.subject and (words := weakening(decision.subject.instance, desired.definition)):
            self.draft.weakened[desired.path] = words
        if decision.action:
            if problem := missing_signal_url(self.engine, desired):
                self.problems.append(problem)
            changes.append(change := change_for(decision))
            if decision.restricted and all(difference.known for difference in change.differences):
                self.draft.restrictions.append(f"{desired.path}: {decision.restricted}")
            if decision.objection:
                self.draft.blockers.append(f"{desired.path}: {decision.objection}")
            self.draft.decisions.append(decision)
            if provides := Naming.of(desired.type).provides:
                name = desired.properties.get("name")
                self._provided.add((provides, name if is_known(name) else None))
        if decision.action is Action.REPLACE and decision.subject:
            old = with_safer_policy(decision.subject.instance, desired.definition)
            if is_retained(old):
                changes += removal(self.engine, desired.path, old, "it is being replaced")
            else:
                changes += contents_removal(self.engine, desired.path, old)
        for instance in decision.leftovers:
            reason = "another instance takes its place"
            changes += removal(
                self.engine, desired.path, with_safer_policy(instance, desired.definition), reason
            )

    def _container(self, scope: Scope, decision: Decision) -> Outcome:
        desired = decision.desired
        kept = decision.subject.instance if decision.keeps and decision.subject else None
        trials: dict[Scope, _Planner] = {}

        def changing(inner: Scope) -> set[str]:
            return trials.setdefault(inner, _Planner(self.observer, self.options, self._own)).changing(inner)

        rollout = plan_rollout(scope, desired, kept, self.options, changing)
        outcome = rollout.outcome
        if own := own_template(nested_stack(self.engine.tree, kept)):
            self.draft.tidies |= own != outcome.own
            self.draft.reverted += [] if outcome.own else [desired.path]
        is_one_piece = trials or rollout.roll or isinstance(desired.type, ScalableType | BalancedType)
        if desired.path in self.selections and (is_one_piece or not outcome.inner):
            why = (
                "scales or rolls as a whole"
                if is_one_piece
                else "has members that are known only after apply"
            )
            raise InvalidInput(f"{desired.path} {why}, so a part of it cannot be chosen.")
        if outcome.inner:
            if outcome.inner in trials:
                self._take_over(trials[outcome.inner])
            else:
                self.stack(outcome.inner)
            if rollout.roll:
                self._record_roll(rollout.roll, outcome.inner, kept)
        elif kept and any(contents_removal(self.engine, desired.path, kept)):
            reason = "its members are known only after apply, so any of them may be replaced or deleted"
            loses = "the data of its members" if may_lose_data(self.engine, desired.path, kept) else None
            change = Change(
                desired.path, Action.UPDATE, reason, desired.definition.type_name, loses, subtree=True
            )
            if decision.action:
                change = replace(change, differences=change_for(decision).differences)
                self.draft.changes.remove(change_for(decision))
            self.draft.changes.append(change)
        return outcome

    def _take_over(self, other: "_Planner") -> None:
        self.draft.add(other.draft)
        self.problems += other.problems
        self._troubled += other._troubled
        self._unresolved += other._unresolved
        self._provided |= other._provided

    def _record_roll(self, roll: Roll, members: Scope, group: ResourceInstance | None) -> None:
        self.draft.rolls.append(roll)
        if reason := exceeds_timeout(roll, self.options):
            self.draft.restrictions.append(f"{roll.group}: {reason}")
        if group and roll.surge_members:
            lossy = may_lose_data(self.engine, roll.group, group)
            loses = "what it is given while it serves" if lossy else None
            for name in roll.surge_members:
                reason = f"it is made only to keep {roll.min_in_service} in service during the roll"
                type_name = members.definition.resources[name].type_name
                self.draft.changes.append(
                    Change(join(roll.group, name), Action.DELETE, reason, type_name, loses)
                )

    def _miss(
        self, desired: DesiredState, kind: str, text: str, path: PropertyPath, error: UnresolvedName
    ) -> Value:
        self._unresolved.append((kind, text, desired.definition.problem(str(error), path, error.suggestion)))
        return Unknown(text, "id")

    def _check_parameter_names(self, scope: Scope) -> None:
        for check in scope.definition.name_checks:
            self.draft.validated_names.add(check.digest)
            if check.digest in self._validated_before or self.engine.tree.holders(check.text):
                continue
            found = self.observer.resolve_name(check.kind, check.text)
            if isinstance(found, UnresolvedName):  # It may be meant for an administrator's type.
                found = self.observer.resolve_name(check.kind, check.text, anywhere=True)
            if isinstance(found, UnresolvedName) and not self._own.maker(scope, "", check.kind, check.text):
                message = f"{check.problem.message.rstrip('.')}: {found}"
                problem = replace(
                    check.problem, message=message, suggestion=None if check.secret else found.suggestion
                )
                self._unresolved.append((check.kind, check.text, problem))

    def missing_names(self) -> Iterator[Problem]:
        """A name that the cloud does not know is an error, unless this plan may be making it."""
        for kind, text, problem in self._unresolved:
            if (kind, text) not in self._provided and (kind, None) not in self._provided:
                yield problem


def _foresee(decision: Decision, root: RootStack) -> Outcome:
    """What dependants can count on once the decision has been carried out."""
    desired, subject = decision.desired, decision.subject
    outcome = Outcome(secret_keys=desired.secret_keys)
    if decision.action is Action.IMPORT:
        outcome.instance = subject.instance if subject else None
        outcome.predicted = {} if subject else {REFERENCE: desired.external_id}
    elif subject and decision.keeps:
        outcome.instance = subject.instance if subject.instance.physical_id else subject.seen
        before = subject.instance.properties
        outcome.changing = frozenset(
            k for k in subject.effects if not same(before.get(k), decision.properties.get(k))
        )
        outcome.predicted = Forecast.of(desired.type).predict(decision.properties) if outcome.changing else {}
    elif subject or decision.gone or decision.pending_row or root.verb is Verb.ADOPT:
        # A prediction only matters where it can avoid changing an existing dependant.
        outcome.predicted = Forecast.of(desired.type).predict(decision.properties)
    return outcome

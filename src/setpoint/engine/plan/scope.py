"""One stack's definition joined with what its resources are, or will be: the facts that expressions use."""

import weakref
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import cast

from setpoint.engine.plan.attributes import ObjectOutcome, attribute_of
from setpoint.engine.plan.graph import Edges, dependencies
from setpoint.engine.refresh.observer import Observer
from setpoint.engine.state.containers import NESTED_TEMPLATE, declared_type, is_container
from setpoint.engine.state.names import join
from setpoint.engine.state.own_templates import nested_stack, own_template
from setpoint.engine.state.redaction import issued, shown_id, with_secrets
from setpoint.model.bundle import Bundle
from setpoint.model.capabilities import Callbacks
from setpoint.model.cloud import Cloud
from setpoint.model.definitions import StackDefinition, StackIdentity
from setpoint.model.groups import BalancedType, Expansion, GroupState, GroupType, Member
from setpoint.model.inclusions import Included, StackType
from setpoint.model.operations import OwnTemplate
from setpoint.model.problems import InvalidInput, Problem, SetpointError, did_you_mean
from setpoint.model.records import LastApplied, ResourceInstance, RootStack, Status
from setpoint.model.resource_type import REFERENCE
from setpoint.model.values import (
    Properties,
    Secret,
    Unknown,
    Value,
    reveal,
    select,
)
from setpoint.template.stack import Stack, load
from setpoint.template.standalone import rebased
from setpoint.template.tally import placed, weight


@dataclass(slots=True)
class Outcome(ObjectOutcome):
    """The outcome of any resource. Only a nested stack or a group has these further fields."""

    inner: "Scope | None" = None
    expansion: Expansion | None = None
    group_state: GroupState | None = None
    own: OwnTemplate | None = None
    """What the nested stack was given by itself, if that still holds."""
    own_definition: Stack | None = None


@dataclass(frozen=True)
class _GroupLookups:
    scope: "Scope"
    """A weak reference, so that a large plan is freed as soon as it is dropped."""
    group: str

    def declared(self, kind: str, reference: Value) -> Member | None:
        scope, resources = self.scope, self.scope.definition.resources
        for name in sorted(resources[self.group].depends_on & resources.keys()):
            if declared_type(resources[name]).name == kind and scope.reference(name) == reference:
                return Member(name, kind, resources[name].properties(scope), resources[name].metadata(scope))
        return None

    def ask(self, key: str, fetch: Callable[[Cloud], Awaitable[Value]]) -> Value:
        return self.scope.observer.ask(key, fetch)


class Scope:
    """Implements `Facts`. A resource that has been given no outcome is taken as it is stored."""

    def __init__(
        self,
        observer: Observer,
        definition: StackDefinition,
        identity: StackIdentity,
        path: str = "",
        surge_members: int = 0,
    ) -> None:
        """`surge_members` is how many of its resources are surge members, which the limits do not count."""
        self.surge_members = surge_members
        self.observer, self.definition, self.identity, self.path = observer, definition, identity, path
        self.stack_id: str | None = identity.id if isinstance(identity.id, str) else None
        self.outcomes: dict[str, Outcome] = {}
        self.urls_used: set[str] = set()
        """The resources whose callback URLs expressions have asked for."""
        self.reads_cloud = False
        """Whether an operation has used a value from the cloud for one of its resources."""
        observer.engine.redactor.note(dict(definition.parameters))
        observer.tally.count(path, len(definition.resources) - surge_members, self._is_stack)

    def _is_stack(self, name: str) -> bool:
        resource = self.definition.resources.get(name)
        return resource is not None and is_container(declared_type(resource))

    @cached_property
    def edges(self) -> Edges:
        return dependencies(self.definition, self.path)

    def required_ids(self, name: str) -> set[str]:
        """The ids of the current instances of the resources that come before this one."""
        tree = self.observer.engine.tree
        return {each.id for other in self.edges[name] for each in tree.instances(self.stack_id, other)[:1]}

    @cached_property
    def groups_with_balancers(self) -> dict[str, BalancedType]:
        types = ((name, each.type) for name, each in self.definition.resources.items())
        return {name: each for name, each in types if isinstance(each, BalancedType)}

    def open(
        self,
        name: str,
        instance: ResourceInstance | None,
        properties: Properties,
        *,
        undoing: bool = False,
        as_stored: bool = False,
        adopted: Sequence[str] = (),
    ) -> Outcome:
        """The outcome of a nested stack or group. It has no inner scope if its members are unknown.

        An update takes the place of a nested stack's own template, except for a group's lasting members.
        """
        resource, identity = self.definition.resources[name], self._inner_identity(name, instance)
        own = own_template(nested_stack(self.observer.engine.tree, instance), good=undoing)
        is_update = not (as_stored or undoing)
        if own and own.whole and not is_update:
            return self._open_own(name, instance, own, undoing=undoing)
        if isinstance(resource.type, GroupType):
            group_state = replace(
                self._group_state(name, instance, as_stored), undoing=undoing, adopted=adopted
            )
            try:
                expansion = resource.type.expand(properties, group_state)
            except InvalidInput as error:
                problems = (
                    each if each.position else resource.problem(each.message) for each in error.problems
                )
                raise type(error)(*problems) from None
            if not expansion:
                return Outcome(instance)
            if own and is_update:
                policy = group_state.update_policy
                is_over = resource.type.redefines_members(own.group_properties, reveal(properties), policy)
                own = None if is_over else _for_lasting_members(own, expansion)
            return self.open_group(name, instance, group_state, expansion, own)
        with placed(resource):
            self.observer.tally.check_not_full(join(self.path, name))
        if not isinstance(resource.type, StackType):
            definition = self.definition.nested(name, properties, self, identity)
        elif inclusion := resource.type.inclusion(properties):
            definition = self.definition.included(name, inclusion, identity)
        else:
            return Outcome(instance)
        with placed(resource):
            return Outcome(instance, inner=Scope(self.observer, definition, identity, join(self.path, name)))

    def _open_own(
        self, name: str, instance: ResourceInstance | None, own: OwnTemplate, *, undoing: bool
    ) -> Outcome:
        identity, kind = self._inner_identity(name, instance), self.definition.resources[name].type
        definition = cast(Stack, self.definition).own(name, own.bundle, self, identity)
        inner = Scope(self.observer, definition, identity, join(self.path, name))
        outcome = Outcome(instance, inner=inner, own=own, own_definition=definition)
        if isinstance(kind, GroupType):
            outcome.group_state = replace(self._group_state(name, instance, not undoing), undoing=undoing)
            members = [Member(each.name, each.type_name, {}) for each in definition.resources.values()]
            outcome.expansion = kind.with_members(outcome.group_state, members)
        return outcome

    def open_group(
        self,
        name: str,
        instance: ResourceInstance | None,
        group_state: GroupState,
        expansion: Expansion,
        own: OwnTemplate | None = None,
    ) -> Outcome:
        identity, own_definition = self._inner_identity(name, instance), None
        members = [*expansion.members, *expansion.out_of_service, *expansion.surge_members]
        with placed(self.definition.resources[name]):
            group_state.reserve(
                len(expansion.members), [members[0].properties, members[0].metadata] if members else None
            )
            definition = cast(Stack, self.definition.group(name, members, identity))
            if own:
                bundle = rebased(own.bundle, definition)
                own_definition = cast(Stack, self.definition).own(name, bundle, self, identity)
                self.observer.engine.redactor.note(dict(own_definition.parameters))
                lasting = definition.resources.keys() & own_definition.resources.keys() & set(own.members)
                definition.resources |= {each: own_definition.resources[each] for each in lasting}
            inner = Scope(
                self.observer, definition, identity, join(self.path, name), len(expansion.surge_members)
            )
        outcome = Outcome(instance, inner=inner, expansion=expansion, group_state=group_state)
        return replace(outcome, own=own, own_definition=own_definition)

    def _inner_identity(self, name: str, instance: ResourceInstance | None) -> StackIdentity:
        path = join(self.path, name)
        return StackIdentity(
            instance.physical_name if instance else Unknown(path, "stack name"),
            instance.physical_id if instance else Unknown(path),
            self.identity.project_id,
            self.identity.region,
        )

    def _group_state(self, name: str, instance: ResourceInstance | None, as_stored: bool) -> GroupState:
        members = self.observer.engine.tree.current(instance.physical_id if instance else None)
        out = (Status.FAILED,) if as_stored else (Status.FAILED, Status.IN_PROGRESS)
        return GroupState(
            data=instance.data if instance else {},
            existing={each.name: self._stored_reference(each) for each in members},
            failed=frozenset(each.name for each in members if not each.made or each.status in out),
            path=join(self.path, name),
            update_policy=reveal(self.definition.resources[name].update_policy(self)),
            as_stored=as_stored,
            lookups=_GroupLookups(weakref.proxy(self), name),
            reserve=partial(self.observer.tally.expect, join(self.path, name)),
        )

    def _stored_reference(self, current: ResourceInstance) -> Value:
        if current.reference is not None or current.physical_id is None:
            return current.reference
        return self.observer.engine.type_of(current).reference(current)

    def outcome(self, name: str) -> Outcome:
        if name not in self.definition.resources:
            suggestion = did_you_mean(name, self.definition.resources)
            raise InvalidInput(
                Problem(f"There is no resource {join(self.path, name)!r}.", suggestion=suggestion)
            )
        if name not in self.outcomes:
            resource_type = declared_type(self.definition.resources[name])
            stored = self.observer.engine.tree.instances(self.stack_id, name)
            usable = (each for each in stored if each.kind == resource_type.name)
            instance = next((each for each in usable if each.made or is_container(resource_type)), None)
            if instance is None:
                raise SetpointError(f"{join(self.path, name)} has not been created.")
            if not is_container(resource_type):
                return Outcome(instance, secret_keys=instance.secret_keys)
            outcome = self.open(name, instance, with_secrets(instance), as_stored=True)
            if self.observer.is_waiting:
                return outcome  # It may hold stand-ins.
            self.outcomes[name] = outcome
        return self.outcomes[name]

    def last_applied(self, name: str) -> tuple[ResourceInstance | None, LastApplied | None]:
        """A nested stack's only instance and its record, if that is of these very files and environment."""
        holder, applied = self._recorded(name)
        if applied and applied.sources == self.definition.resources[name].sources_digest(applied.files):
            return holder, applied
        return None, None

    def _recorded(self, name: str) -> tuple[ResourceInstance | None, LastApplied | None]:
        tree = self.observer.engine.tree
        instances = tree.resources(self.stack_id).get(name, ())
        stack = nested_stack(tree, instances[0]) if len(instances) == 1 else None
        return (
            (instances[0], stack.last_applied)
            if stack and not (stack.own or stack.good_own)
            else (None, None)
        )

    def _stored_outputs(self, resource: str) -> Mapping[str, Value]:
        """The outputs of a nested stack that is taken as it is stored, as far as they were recorded.

        They hold although its files have changed, if an update has left it out or has yet to reach it.
        """
        if resource in self.outcomes or resource not in self.definition.resources:
            return {}
        applied = self._recorded(resource)[1] if self.definition.resources[resource].type is None else None
        return applied.outputs if applied else {}

    def reference(self, resource: str) -> Value:
        outcome, resource_type = self.outcome(resource), declared_type(self.definition.resources[resource])
        if outcome.inner and isinstance(resource_type, StackType):
            return resource_type.stack_reference(outcome.inner._as_included())
        if outcome.inner and not outcome.expansion:
            return outcome.inner._as_reference()
        if REFERENCE in outcome.inherited:
            return issued(outcome.inherited[REFERENCE])
        if REFERENCE in Callbacks.of(resource_type).url_attributes and self._lacks_url(resource, outcome):
            return Unknown(join(self.path, resource))
        if REFERENCE in outcome.predicted:
            return outcome.predicted[REFERENCE]
        if outcome.instance is None or outcome.instance.physical_id is None:
            return Unknown(join(self.path, resource))
        reference = resource_type.reference(outcome.instance)
        if isinstance(reference, Secret):
            return issued(reference.value)
        is_id = reference == outcome.instance.physical_id
        return Secret(reference) if is_id and shown_id(outcome.instance) != reference else reference

    def _lacks_url(self, resource: str, outcome: Outcome) -> bool:
        """Whether the resource has no callback URL yet, and gets it from the operation being planned."""
        if outcome.instance and outcome.instance.credentials.get("url"):
            return False
        callback_config = self.observer.engine.callback_config
        if self.observer.awaits_lost_creates and not callback_config.signal_url:
            raise InvalidInput(
                f"The template uses the signal URL of {join(self.path, resource)}. {callback_config.advice}"
            )
        self.urls_used.add(resource)
        return not self.observer.strict

    def _as_included(self) -> Included:
        return Included(self.path.rpartition("/")[2], self.identity, self.definition.outputs, self.output)

    def _as_reference(self) -> Value:
        if "OS::stack_id" in self.definition.outputs:
            return self.output("OS::stack_id")
        return self.identity.arn

    def output(self, name: str) -> Value:
        value = self.definition.output(name, self)
        self.observer.tally.weigh("outputs", join(self.path, name), weight(value))
        return value

    def attribute(self, resource: str, name: str, path: Sequence[Value] = ()) -> Value:
        if name in (outputs := self._stored_outputs(resource)):
            value = outputs[name]
            # It may repeat a secret that the stack has been given since.
            if self.observer.engine.redactor.scrub_data(value, short=False) == value:
                return select(value, path)
        outcome, resource_type = self.outcome(resource), declared_type(self.definition.resources[resource])
        unknown = Unknown(join(self.path, resource), name)
        if not is_container(resource_type):
            if not resource_type.knows_attribute(name):
                raise self._no_attribute(resource, name, list(resource_type.attributes))
            is_url = name in Callbacks.of(resource_type).url_attributes and name not in outcome.inherited
            if is_url and self._lacks_url(resource, outcome):
                return select(unknown, path)
            return select(attribute_of(self.observer, resource_type, outcome, unknown, name), path)
        if outcome.inner is None:
            return select(unknown, path)
        if isinstance(resource_type, GroupType) and outcome.expansion:
            return resource_type.group_attribute(outcome.expansion, outcome.inner, name, path)
        if isinstance(resource_type, StackType):
            return resource_type.stack_attribute(outcome.inner._as_included(), name, path)
        return self._template_attribute(resource, outcome.inner, name, path)

    def _template_attribute(self, resource: str, inner: "Scope", name: str, path: Sequence[Value]) -> Value:
        if name in inner.definition.outputs:
            return select(inner.output(name), path)
        if name.startswith("resource."):
            _, member, *attribute = name.split(".", 2)
            rest = [*attribute, *path]
            return inner.attribute(member, rest[0], rest[1:]) if rest else inner.reference(member)
        if name == "show":
            return None
        raise self._no_attribute(resource, name, list(inner.definition.outputs))

    def _no_attribute(self, resource: str, name: str, known: list[str]) -> InvalidInput:
        message = f"{join(self.path, resource)} has no attribute {name!r}."
        return InvalidInput(Problem(message, suggestion=did_you_mean(name, known)))

    def attributes(self, resource: str) -> Value:
        outcome, resource_type = self.outcome(resource), declared_type(self.definition.resources[resource])
        names = (
            outcome.inner.definition.outputs
            if outcome.inner and resource_type is NESTED_TEMPLATE
            else resource_type.attributes
        )
        return {name: self.attribute(resource, name) for name in names if name != "show"}

    def availability_zones(self) -> Value:
        return self.observer.availability_zones()


def _for_lasting_members(own: OwnTemplate, expansion: Expansion) -> OwnTemplate | None:
    staying = {member.name for member in expansion.members}
    members = [name for name in own.members if name in staying]
    return replace(own, members=members, whole=False) if members else None


def root_identity(root: RootStack) -> StackIdentity:
    return StackIdentity(root.name, root.id, root.project_id, root.region)


def root_scope(observer: Observer, bundle: Bundle) -> Scope:
    identity = root_identity(observer.engine.tree.root)
    return Scope(observer, load(bundle, observer.engine.catalog, identity), identity)


def stored_scopes(observer: Observer, bundle: Bundle, path: str) -> list[Scope]:
    """The stacks as they are stored, from the root's down to the one that has the resource at this path."""
    scopes = [root_scope(observer, bundle)]
    for name in path.split("/")[:-1]:
        if (inner := scopes[-1].outcome(name).inner) is None:
            raise SetpointError(f"{name} cannot be read.")
        scopes.append(inner)
    return scopes


def open_stored(
    observer: Observer, bundle: Bundle, path: str, *, undoing: bool = False
) -> tuple[Scope, Outcome]:
    """The parent of a stored nested stack, and that stack as it is declared now, or for a rollback."""
    parent, holder = stored_scopes(observer, bundle, path)[-1], observer.engine.tree.at(path)[0]
    if holder.name not in parent.definition.resources:
        raise SetpointError(f"{path} is no longer in the template.")
    return parent, parent.open(
        holder.name, holder, with_secrets(holder), undoing=undoing, as_stored=not undoing
    )

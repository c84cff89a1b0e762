"""One stack's definition joined with what its resources are, or will be: the facts that expressions use."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from setpoint.engine.containers import declared_type, is_container
from setpoint.engine.graph import Edges, dependencies
from setpoint.engine.names import join
from setpoint.engine.observer import NOT_READ_YET, Observer
from setpoint.model.bundle import Bundle
from setpoint.model.definitions import StackDefinition, StackIdentity
from setpoint.model.groups import Expansion, GroupType
from setpoint.model.problems import InvalidInput, Problem, SetpointError, did_you_mean
from setpoint.model.records import Instance
from setpoint.model.resource_type import REFERENCE, ResourceType
from setpoint.model.schema import Attribute
from setpoint.model.values import Properties, Secret, Unknown, Value, select
from setpoint.template.stack import load

_ALWAYS_LIVE = Attribute(live=True)
_ANY = Attribute()


@dataclass(slots=True)
class Outcome:
    """A resource as its dependants see it. Only a plan has one that is not there yet, or about to change."""

    instance: Instance | None = None
    changing: frozenset[str] = frozenset()
    predicted: Mapping[str, Value] = field(default_factory=dict)
    secret_keys: Sequence[str] = ()
    inner: "Scope | None" = None
    expansion: Expansion | None = None


class Scope:
    """Implements `Facts`. A resource that has been given no outcome is taken as it is stored."""

    def __init__(
        self, observer: Observer, definition: StackDefinition, identity: StackIdentity, path: str = ""
    ) -> None:
        self.observer, self.definition, self.identity, self.path = observer, definition, identity, path
        self.stack_id: str | None = identity.id if isinstance(identity.id, str) else None
        self.outcomes: dict[str, Outcome] = {}
        observer.setting.redactor.note(dict(definition.parameters))

    @cached_property
    def edges(self) -> Edges:
        return dependencies(self.definition, self.path)

    def open(self, name: str, instance: Instance | None, properties: Properties) -> Outcome:
        """The outcome of a nested template or group. It has no inner scope if its members are unknown."""
        path, tree = join(self.path, name), self.observer.setting.tree
        identity = StackIdentity(
            instance.physical_name if instance else Unknown(path, "stack name"),
            instance.physical_id if instance else Unknown(path),
            self.identity.project_id,
            self.identity.region,
        )
        group, expansion = self.definition.resources[name].type, None
        if isinstance(group, GroupType):
            existing = tree.resources(instance.physical_id if instance else None)
            references = {member: self._stored_reference(instances) for member, instances in existing.items()}
            expansion = group.expand(properties, instance.data if instance else {}, references)
            if expansion is None:
                return Outcome(instance)
            definition = self.definition.group(name, expansion.members, identity)
        else:
            definition = self.definition.nested(name, properties, self, identity)
        return Outcome(instance, inner=Scope(self.observer, definition, identity, path), expansion=expansion)

    def _stored_reference(self, instances: Sequence[Instance]) -> Value:
        current = max(instances, key=lambda instance: instance.rank)
        if current.reference is not None or current.physical_id is None:
            return current.reference
        return self.observer.setting.type_of(current).reference(current)

    def outcome(self, name: str) -> Outcome:
        if name not in self.definition.resources:
            suggestion = did_you_mean(name, self.definition.resources)
            raise InvalidInput(
                Problem(f"There is no resource {join(self.path, name)!r}.", suggestion=suggestion)
            )
        if name not in self.outcomes:
            resource_type = declared_type(self.definition.resources[name])
            stored = self.observer.setting.tree.instances(self.stack_id, name)
            usable = (each for each in stored if each.kind == resource_type.name)
            instance = next((each for each in usable if each.made or is_container(resource_type)), None)
            if instance is None:
                raise SetpointError(f"{join(self.path, name)} has not been created.")
            if not is_container(resource_type):
                return Outcome(instance, secret_keys=instance.secret_keys)
            outcome = self.open(name, instance, with_secrets(instance))
            if self.observer.is_waiting:
                return outcome  # It may hold stand-ins.
            self.outcomes[name] = outcome
        return self.outcomes[name]

    def reference(self, resource: str) -> Value:
        outcome, resource_type = self.outcome(resource), declared_type(self.definition.resources[resource])
        if outcome.inner and not outcome.expansion:
            return outcome.inner._as_reference()
        if REFERENCE in outcome.predicted:
            return outcome.predicted[REFERENCE]
        if outcome.instance is None or outcome.instance.physical_id is None:
            return Unknown(join(self.path, resource))
        return resource_type.reference(outcome.instance)

    def _as_reference(self) -> Value:
        if "OS::stack_id" in self.definition.outputs:
            return self.output("OS::stack_id")
        if self.stack_id is None:
            return Unknown(self.path)
        return f"arn:openstack:heat::{self.identity.project_id}:stacks/{self.identity.name}/{self.stack_id}"

    def output(self, name: str) -> Value:
        return self.definition.output(name, self)

    def attribute(self, resource: str, name: str, path: Sequence[Value] = ()) -> Value:
        outcome, resource_type = self.outcome(resource), declared_type(self.definition.resources[resource])
        unknown = Unknown(join(self.path, resource), name)
        if not is_container(resource_type):
            if not resource_type.knows_attribute(name):
                raise self._no_attribute(resource, name, list(resource_type.attributes))
            return select(self._plain_attribute(resource_type, outcome, unknown, name), path)
        if outcome.inner is None:
            return select(unknown, path)
        if isinstance(resource_type, GroupType) and outcome.expansion:
            return resource_type.group_attribute(outcome.expansion, outcome.inner, name, path)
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

    def _plain_attribute(
        self, resource_type: ResourceType, outcome: Outcome, unknown: Unknown, name: str
    ) -> Value:
        schema = _ALWAYS_LIVE if name == "show" else resource_type.attributes.get(name, _ANY)

        def follows(keys: Sequence[str] | frozenset[str]) -> bool:
            depends_on_all = resource_type.local or name == "show"
            return any(depends_on_all or key == name or key in schema.follows for key in keys)

        instance = outcome.instance
        if name in outcome.predicted:
            value = outcome.predicted[name]
        elif instance is None or not instance.made or follows(outcome.changing):
            value = unknown
        elif schema.live and not resource_type.local and not instance.released:
            value = self._live_attribute(resource_type, instance, unknown, name)
        else:
            value = resource_type.attribute(instance, name)
        if schema.secret or follows(outcome.secret_keys):
            value = Secret(value)
            self.observer.setting.redactor.note(value)
        return value

    def _live_attribute(
        self, resource_type: ResourceType, instance: Instance, unknown: Unknown, name: str
    ) -> Value:
        sighting = self.observer.live(instance, name)
        if sighting is None:
            return NOT_READ_YET
        if sighting.error:
            raise SetpointError(f"Cannot read {unknown.path}: {sighting.error}")
        if sighting.instance is None and self.observer.strict:
            raise SetpointError(f"{unknown.path} no longer exists.")
        # The last value that was seen keeps the dependants of something that has vanished as they are.
        return resource_type.attribute(sighting.instance or instance, name)

    def attributes(self, resource: str) -> Value:
        outcome, resource_type = self.outcome(resource), declared_type(self.definition.resources[resource])
        names = (
            outcome.inner.definition.outputs
            if outcome.inner and not outcome.expansion
            else resource_type.attributes
        )
        return {name: self.attribute(resource, name) for name in names if name != "show"}

    def availability_zones(self) -> Value:
        return self.observer.availability_zones()


def root_scope(observer: Observer, bundle: Bundle) -> Scope:
    root = observer.setting.tree.root
    identity = StackIdentity(root.name, root.id, root.project_id, root.region)
    return Scope(observer, load(bundle, observer.setting.catalog, identity), identity)


def with_secrets(instance: Instance) -> dict[str, Value]:
    """Its stored properties, with the secret ones marked again."""
    return {
        key: Secret(value) if key in instance.secret_keys else value
        for key, value in instance.properties.items()
    }

"""A resource as the template wants it, with its expressions evaluated."""

from dataclasses import asdict, dataclass, field, replace

from setpoint.engine.containers import declared_type
from setpoint.engine.names import join
from setpoint.engine.planning.balancers import INSTANCES, served_by
from setpoint.engine.planning.scope import Scope
from setpoint.model.definitions import ResourceDefinition
from setpoint.model.problems import InvalidInput
from setpoint.model.resource_type import ENCLOSED, ResourceType
from setpoint.model.schema import Property
from setpoint.model.values import Properties, Secret, Value, has_secret, reveal


@dataclass(frozen=True, slots=True)
class Wanted:
    path: str
    definition: ResourceDefinition
    type: ResourceType
    marked: dict[str, Value]
    """The properties with their secrets marked."""
    properties: dict[str, Value]
    secret_keys: list[str]
    metadata: Value
    external_id: Value
    restored: dict[str, list[Value]] = field(default_factory=dict)

    def restoring(self, values: Properties) -> "Wanted":
        """With a checkpoint's values in place of the template's."""
        if not values:
            return self
        restored = {key: [self.properties.get(key), value] for key, value in values.items()}
        return replace(self, properties={**self.properties, **values}, restored=restored)


def evaluate(scope: Scope, name: str) -> Wanted:
    definition = scope.definition.resources[name]
    resource_type = declared_type(definition)
    marked = {
        key: _mark(resource_type.properties.get(key), value)
        for key, value in definition.properties(scope).items()
    }
    for key, schema in resource_type.properties.items():
        if schema.sibling_attribute and isinstance(marked.get(key), list):
            marked[key] = [_of_sibling(scope, item, schema.sibling_attribute) for item in marked[key]]
    if (members := served_by(scope, name)) is not None:
        marked[INSTANCES] = members
    if resource_type.encloses:
        text = reveal(marked[resource_type.encloses])
        # A secret, since the environment's defaults may hold some.
        marked[ENCLOSED] = Secret(asdict(definition.enclosed(text)) if isinstance(text, str) else text)
    scope.observer.setting.redactor.note({key: value for key, value in marked.items() if key != ENCLOSED})
    secret_keys = [key for key, value in marked.items() if has_secret(value)]
    properties = reveal(marked) if secret_keys else marked

    objections = resource_type.unsupported(properties, reveal(definition.update_policy(scope)))
    problems = [definition.problem(objection.message, objection.path) for objection in objections]
    if problems:
        raise InvalidInput(*problems)
    metadata, external_id = reveal(definition.metadata(scope)), reveal(definition.external_id)
    path = join(scope.path, name)
    return Wanted(path, definition, resource_type, marked, properties, secret_keys, metadata, external_id)


def _of_sibling(scope: Scope, item: Value, attribute: str) -> Value:
    named = isinstance(item, str) and item in scope.definition.resources
    return scope.attribute(item, attribute) if named else item


def _mark(schema: Property | None, value: Value) -> Value:
    """Mark what the type itself declares secret, such as a password written as plain text."""
    if schema is None or value is None:
        return value
    if schema.secret:
        return Secret(value)
    if schema.properties and isinstance(value, dict):
        return {key: _mark(schema.properties.get(key), item) for key, item in value.items()}
    if schema.items and isinstance(value, list):
        return [_mark(schema.items, item) for item in value]
    return value

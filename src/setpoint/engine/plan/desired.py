"""The desired state of a resource: its definition with its functions evaluated."""

from dataclasses import asdict, dataclass, field, replace

from setpoint.engine.plan.balancers import set_by_groups
from setpoint.engine.plan.scope import Scope
from setpoint.engine.state.containers import declared_type
from setpoint.engine.state.names import join
from setpoint.model.bundle import Bundle
from setpoint.model.capabilities import CustomSyntax, ImplicitDependencies
from setpoint.model.definitions import ResourceDefinition
from setpoint.model.problems import InvalidInput
from setpoint.model.resource_type import REMOTE_TEMPLATE, ResourceType
from setpoint.model.values import (
    Json,
    Properties,
    Secret,
    Value,
    displayable,
    has_secret,
    reveal,
    secret_texts,
)
from setpoint.template.secrecy import marked_by
from setpoint.template.tally import placed, weight


@dataclass(frozen=True, slots=True)
class DesiredState:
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
    secrets: list[str] = field(default_factory=list)
    """The secret texts inside its properties, metadata and id."""

    @property
    def masked(self) -> dict[str, Json]:
        """The properties of `secret_keys` as they may be shown."""
        return {key: displayable(self.marked[key]) for key in self.secret_keys}

    def restoring(self, values: Properties) -> "DesiredState":
        """A copy with a snapshot's values in place of the template's."""
        if not values:
            return self
        restored = {key: [self.properties.get(key), value] for key, value in values.items()}
        return replace(self, properties={**self.properties, **values}, restored=restored)


def evaluate(scope: Scope, name: str) -> DesiredState:
    definition = scope.definition.resources[name]
    resource_type = declared_type(definition)
    marked = {
        key: marked_by(resource_type.properties.get(key), value)
        for key, value in definition.properties(scope).items()
    }
    for key, attribute in ImplicitDependencies.of(resource_type).sibling_attributes.items():
        if isinstance(marked.get(key), list):
            marked[key] = [_of_sibling(scope, item, attribute) for item in marked[key]]
    marked.update(set_by_groups(scope, name))
    if remote_template_key := CustomSyntax.of(resource_type).remote_template_key:
        text = reveal(marked[remote_template_key])
        # A secret, since the environment's defaults may hold some.
        marked[REMOTE_TEMPLATE] = Secret(
            _as_data(definition.enclosed(text)) if isinstance(text, str) else text, sources=()
        )
    scope.observer.engine.redactor.note_texts(secrets := secret_texts(marked))
    secret_keys = [key for key, value in marked.items() if has_secret(value)]
    properties = reveal(marked) if secret_keys else marked

    objections = resource_type.unsupported(properties, reveal(definition.update_policy(scope)))
    problems = [definition.problem(objection.message, objection.path) for objection in objections]
    if problems:
        raise InvalidInput(*problems)
    others = [definition.metadata(scope), definition.external_id]
    scope.observer.engine.redactor.note_texts(more := secret_texts(others))
    metadata, external_id = reveal(others)
    path, secrets = join(scope.path, name), sorted({*secrets, *more})
    with placed(definition):
        scope.observer.tally.weigh("properties", path, weight([path, properties, metadata]))
    return DesiredState(
        path,
        definition,
        resource_type,
        marked,
        properties,
        secret_keys,
        metadata,
        external_id,
        secrets=secrets,
    )


def _as_data(bundle: Bundle) -> Json:
    return {key: value for key, value in asdict(bundle).items() if key != "hidden"}  # It has no parameters.


def _of_sibling(scope: Scope, item: Value, attribute: str) -> Value:
    named = isinstance(item, str) and item in scope.definition.resources
    return scope.attribute(item, attribute) if named else item

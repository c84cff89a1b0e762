"""The attributes of a resource that is no nested stack: stored, predicted, or read from the cloud."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from setpoint.engine.refresh.observer import NOT_READ_YET, Observer
from setpoint.engine.state.redaction import issued, redactor_of, with_secrets
from setpoint.model.masking import SHORT
from setpoint.model.problems import SetpointError
from setpoint.model.records import ResourceInstance
from setpoint.model.resource_type import ResourceType
from setpoint.model.schema import Attribute
from setpoint.model.values import (
    MASK,
    Secret,
    Unknown,
    Value,
    displayable,
    has_secret,
    reveal,
    secret_texts,
)

_ALWAYS_LIVE = Attribute(live=True)
_ANY = Attribute()


@dataclass(slots=True)
class ObjectOutcome:
    """A resource as its dependants see it. In a plan, it may not exist yet, or be about to change."""

    instance: ResourceInstance | None = None
    changing: frozenset[str] = frozenset()
    predicted: Mapping[str, Value] = field(default_factory=dict)
    secret_keys: Sequence[str] = ()

    @property
    def inherited(self) -> Mapping[str, Value]:
        return self.instance.inherited if self.instance else {}


def attribute_of(
    observer: Observer, resource_type: ResourceType, outcome: ObjectOutcome, unknown: Unknown, name: str
) -> Value:
    """The value with its secrets marked, or `unknown` if only applying will tell it."""
    schema = _ALWAYS_LIVE if name == "show" else resource_type.attributes.get(name, _ANY)

    def follows(keys: Sequence[str] | frozenset[str]) -> bool:
        depends_on_all = resource_type.local or name == "show"
        return any(depends_on_all or key == name or key in schema.follows for key in keys)

    instance = outcome.instance
    if name in outcome.inherited:
        value = outcome.inherited[name]
    elif name in outcome.predicted:
        value = outcome.predicted[name]
    elif instance is None or not instance.made or follows(outcome.changing):
        value = unknown
    elif schema.live and not resource_type.local and not instance.released:
        value = _live_attribute(observer, resource_type, instance, unknown, name)
    else:
        value = resource_type.attribute(instance, name)
    if schema.secret or follows(outcome.secret_keys):
        value = issued(reveal(value)) if schema.secret else _made_from_secrets(value, name, outcome)
        observer.engine.redactor.note(value)
    elif (
        not has_secret(value) and (masked := observer.engine.redactor.scrub_data(value, short=False)) != value
    ):
        value = Secret(value, displayable(masked), ())  # A guest or the cloud has repeated one.
    return value


def _made_from_secrets(value: Value, name: str, outcome: ObjectOutcome) -> Secret:
    """Mark an attribute that follows secret properties. If it contains their secrets, mask only those."""
    if outcome.instance is None or not (name == "show" or isinstance(value, str)):
        return Secret(value)
    stored = with_secrets(outcome.instance)
    sources = tuple(dict.fromkeys(secret_texts(stored)))
    redactor = redactor_of(sources)
    if name == "show" and isinstance(value, dict):
        whole = {key: MASK for key in value if key in stored and displayable(stored[key]) == MASK}
        return Secret(value, redactor.scrub_data(displayable(value)) | whole, ())
    for each in stored.values():
        if isinstance(each, Secret) and each.value == value:
            return each
    if isinstance(value, str) and all(len(each) >= SHORT and each in value for each in sources) and sources:
        return Secret(value, redactor.scrub(value), sources)
    return Secret(value)


def _live_attribute(
    observer: Observer, resource_type: ResourceType, instance: ResourceInstance, unknown: Unknown, name: str
) -> Value:
    observation = observer.live(instance, name)
    if observation is None:
        return NOT_READ_YET
    if observation.error:
        raise SetpointError(f"Cannot read {unknown.path}: {observation.error}")
    if observation.instance is None and observer.strict:
        raise SetpointError(f"{unknown.path} no longer exists.")
    # If the object has vanished, use its last known value, so that its dependants do not change.
    return resource_type.attribute(observation.instance or instance, name)

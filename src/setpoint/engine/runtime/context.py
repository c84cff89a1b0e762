"""What all work on one root stack needs: the cloud, the types, the store and the stack's records."""

from dataclasses import dataclass, field

from setpoint.engine.runtime.pace import Pace
from setpoint.engine.runtime.removal_check import check_removal
from setpoint.engine.state.containers import stored_type
from setpoint.engine.state.redaction import Redactor
from setpoint.engine.state.tree import Tree
from setpoint.model.callbacks import CallbackConfig
from setpoint.model.capabilities import Naming
from setpoint.model.cloud import Cloud
from setpoint.model.records import ResourceInstance
from setpoint.model.resource_type import ResourceType, TypeCatalog
from setpoint.store.store import Store


@dataclass(frozen=True)
class EngineContext:
    cloud: Cloud
    catalog: TypeCatalog
    store: Store
    tree: Tree
    pace: Pace
    redactor: Redactor
    callback_config: CallbackConfig = field(default_factory=CallbackConfig)

    def __post_init__(self) -> None:
        self.cloud.before_removal = check_removal
        self.redactor.note_stored(self.tree, self.catalog)

    def type_of(self, instance: ResourceInstance) -> ResourceType:
        return stored_type(instance, self.catalog)

    def identity(self, instance: ResourceInstance) -> tuple[str, str | None]:
        """A key that is equal for instances of the same cloud object, under either of a type's names."""
        kind = self.type_of(instance)
        naming = Naming.of(kind)
        return naming.alias_of or kind.name, naming.identity(instance)

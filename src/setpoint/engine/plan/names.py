"""What a name in a resource's properties means: the stack's own object if it makes one, else the cloud's."""

from collections.abc import Callable
from dataclasses import dataclass

from setpoint.engine.plan.desired import DesiredState
from setpoint.engine.plan.own_names import OwnNames
from setpoint.engine.plan.pins import Pins, PropertyPath
from setpoint.engine.plan.scope import Scope
from setpoint.model.capabilities import Naming
from setpoint.model.cloud import UnresolvedName
from setpoint.model.values import Unknown, Value


@dataclass(frozen=True)
class Names:
    """Implements `Resolver`. The two callbacks give the value to use in place of the id, or raise."""

    own: OwnNames
    scope: Scope
    desired: DesiredState
    on_miss: Callable[[str, str, PropertyPath, UnresolvedName], Value]
    on_pending: Callable[[Unknown], Value] = lambda reference: reference
    """Called for a name of one of the stack's own objects that is yet to be made."""

    def resolve(self, kind: str, text: Value, path: PropertyPath) -> Value:
        observer = self.scope.observer
        if maker := self.own.maker(self.scope, self.desired.path, kind, text):
            reference = self.own.reference(maker)
            return self.on_pending(reference) if isinstance(reference, Unknown) else reference
        if observer.engine.tree.holders(text):
            return text
        found = observer.resolve_name(kind, text, anywhere=self._anywhere)
        return self.on_miss(kind, text, path, found) if isinstance(found, UnresolvedName) else found

    @property
    def _anywhere(self) -> bool:
        """Whether names may be another project's, as when an administrator makes an object for one."""
        properties = self.desired.properties
        specs = properties.get("value_specs")
        owners = {**properties, **(specs if isinstance(specs, dict) else {})}
        has_owner = bool(owners.get("tenant_id") or owners.get("project_id"))
        return has_owner or Naming.of(self.desired.type).administrative

    def standing(self, pins: Pins) -> Pins:
        """The pins that still hold. The names of the stack's own objects follow replacements instead."""

        def follows(kind: str, text: str, found: str) -> bool:
            return text != found and bool(self.own.maker(self.scope, self.desired.path, kind, text))

        return {
            kind: {text: found for text, found in texts.items() if not follows(kind, text, found)}
            for kind, texts in pins.items()
        }

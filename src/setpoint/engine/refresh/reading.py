"""The context of the steps that only read, such as `read` and `find`."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NoReturn

from setpoint.engine.refresh.links import StoredLinks
from setpoint.engine.runtime.context import EngineContext
from setpoint.model.callbacks import GuestCredentials, Signal
from setpoint.model.links import Links
from setpoint.model.problems import harmless
from setpoint.model.records import ResourceInstance
from setpoint.model.steps import Context, Failed, State
from setpoint.model.values import Json, Properties

_MOST_QUOTED = 1000
"""How much of a guest's text is quoted. Its end is kept, where a script says what went wrong."""


class ReadingContext:
    """Implements `ReadContext` for one instance."""

    def __init__(
        self, engine: EngineContext, instance: ResourceInstance, properties: Properties | None = None
    ) -> None:
        self._engine, self._instance = engine, instance
        self.properties = instance.properties if properties is None else properties
        self.cloud, self.callback_config = engine.cloud, engine.callback_config
        self.kind, self.resource_name, self.stack_id = instance.kind, instance.name, instance.stack_id
        self.physical_name, self.token = instance.physical_name, instance.token

    @property
    def physical_id(self) -> str | None:
        return self._instance.physical_id

    @property
    def id(self) -> str:
        assert self._instance.physical_id is not None, "This step runs before there is an id."
        return self._instance.physical_id

    @property
    def stack_name(self) -> str:
        return self._engine.tree.nested.get(self.stack_id, self._engine.tree.root).name

    @property
    def data(self) -> Mapping[str, Json]:
        return self._instance.data

    @property
    def observed(self) -> Mapping[str, Json]:
        return self._instance.observed

    @property
    def made(self) -> bool:
        return self._instance.made

    @property
    def metadata(self) -> Json:
        return self._instance.metadata

    @property
    def inherited(self) -> Mapping[str, Json]:
        return self._instance.inherited

    @property
    def links(self) -> Links:
        return StoredLinks(self._engine, self._instance)

    @property
    def parts(self) -> Mapping[str, str | None]:
        return dict(self._instance.parts)

    @property
    def callback(self) -> GuestCredentials | None:
        return self._instance.callback

    def signals(self, of: GuestCredentials, topic: str = "") -> Sequence[Signal]:
        return self._engine.store.guests.signals(of.key, topic)

    def quoted(self, text: Json) -> str:
        clean = self._engine.redactor.scrub(str(text).strip())
        return harmless(clean if len(clean) <= _MOST_QUOTED else f"...{clean[-_MOST_QUOTED:]}")

    async def lookup(self, reference_id: str) -> State | None:
        engine = self._engine
        for instance in engine.tree.holders(reference_id):
            return instance
        root = engine.tree.root
        for _, instance in engine.store.holders(reference_id, root):
            return instance
        # A URL that Heat signed names a handle by its key, which is the id of the instance.
        if (signed := engine.store.guests.holder(reference_id)) and signed[0].id == root.id:
            return signed[1]
        config = engine.store.configs.find(root.region, root.project_id, reference_id)
        return engine.catalog.software.as_state(config) if config else None

    if not TYPE_CHECKING:  # Hidden from mypy, which would otherwise accept any attribute.

        def __getattr__(self, name: str) -> NoReturn:
            """A clear failure for a plug-in that was not type-checked."""
            if name in vars(Context) and not name.startswith("_"):
                raise Failed(f"{self.kind} called context.{name} in a step that may only read.")
            raise AttributeError(name)

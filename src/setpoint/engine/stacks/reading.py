"""Finds a project's stacks by name, and reads them."""

import time
import uuid
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial

from setpoint.engine.guests.signals import SignalTarget, listening
from setpoint.engine.operations.queue import live_root
from setpoint.engine.other_clouds import is_other_cloud
from setpoint.engine.preflight.drift import refresh
from setpoint.engine.runtime.context import EngineContext
from setpoint.engine.runtime.pace import Pace
from setpoint.engine.stack_keys import StackLocator
from setpoint.engine.state.redaction import Redactor
from setpoint.engine.state.tree import Tree
from setpoint.engine.views.history import stored_template
from setpoint.engine.views.outputs import Output, read_attributes, read_outputs, read_parameters
from setpoint.model.bundle import Bundle
from setpoint.model.callbacks import CallbackConfig
from setpoint.model.cloud import Cloud
from setpoint.model.drift import Drift
from setpoint.model.problems import InvalidInput, Problem, did_you_mean
from setpoint.model.records import RootStack
from setpoint.model.resource_type import TypeCatalog
from setpoint.model.values import Json
from setpoint.store.store import Store, StoredStack


class StackReader:
    searched = "this project"
    """Where a message says that a stack was sought. A service keeps its state's place from tenants."""

    def __init__(
        self,
        store: Store,
        cloud: Cloud,
        catalog: TypeCatalog,
        pace: Pace,
        callback_config: CallbackConfig | None = None,
    ) -> None:
        self._store, self._cloud, self._catalog, self._pace = store, cloud, catalog, pace
        self._callback_config = callback_config or CallbackConfig()
        self.place = StackLocator(cloud.login)
        self._keys: dict[str, str] = {}

    async def tell_clouds_apart(self) -> None:
        """Exclude the stacks of another cloud with the same project id. With one auth URL, it reads none."""
        login, by_url = self._cloud.login, defaultdict(list)
        for root in self._store.roots(living=True, project_id=login.project_id, region=login.region):
            if root.auth_url != login.auth_url:
                by_url[root.auth_url].append(root)
        others = {url for url, roots in by_url.items() if await is_other_cloud(roots, self.context_for)}
        self.place = StackLocator(login, others)

    def exists(self, name: str) -> bool:
        return live_root(self._store, self._key(name)) is not None

    def require(self, name: str) -> RootStack:
        if root := live_root(self._store, self._key(name)):
            return root
        names = (root.name for root in self._store.roots(living=True) if self.place.holds(root))
        message = f"There is no stack {name!r} in {self.searched}."
        raise InvalidInput(Problem(message, suggestion=did_you_mean(name, names)))

    def root(self, name: str) -> RootStack:
        """The living stack of this name, or else a new one that is not stored."""
        login, key = self._cloud.login, self._key(name)
        return live_root(self._store, key) or RootStack(
            id=str(uuid.uuid4()),
            key=key,
            name=name,
            auth_url=login.auth_url,
            region=login.region,
            project_id=login.project_id,
            project_name=login.project_name,
            created_at=time.time(),
        )

    def stored_bundle(self, name: str, revision: int | None = None) -> Bundle:
        """What the stack was last given, or was given in that revision."""
        return stored_template(self._store, self.require(name), revision)

    def protected(self, name: str) -> list[str]:
        """The stack's protected paths. Empty text stands for the whole stack."""
        return self._store.read_stack(self.require(name)).root.protected

    async def outputs(self, name: str) -> list[Output]:
        return await read_outputs(self.context_for(self.require(name)))

    def parameters(self, name: str) -> dict[str, Json]:
        return read_parameters(self.context_for(self.require(name)))

    async def drift(self, name: str, ignored: Mapping[str, Sequence[str]] | None = None) -> list[Drift]:
        return (await refresh(self.context_for(self.require(name)), ignored)).drift

    async def attributes(self, name: str) -> dict[str, dict[str, Json]]:
        return await read_attributes(self.context_for(self.require(name)))

    def signal_target(self, name: str, path: str) -> SignalTarget:
        """The instance at this path that waits at a hook, or else the current one."""
        tree = self.context_for(self.require(name)).tree
        return SignalTarget(self._store, self._catalog, tree.root, listening(tree.require(path)))

    def context_for(self, root: RootStack, *, to_show: bool = False) -> EngineContext:
        return self._engine(self._store.read_stack(root, to_show=to_show))

    def _engine(self, stored_stack: StoredStack) -> EngineContext:
        return EngineContext(
            self._cloud,
            self._catalog,
            self._store,
            Tree(stored_stack),
            self._pace,
            Redactor(),
            self._callback_config,
        )

    def _key(self, name: str) -> str:
        """The key of the stack with this name. It is cached, so that a name means one stack throughout."""
        if name not in self._keys:
            login = self._cloud.login
            named = partial(self._store.roots, project_id=login.project_id, region=login.region)
            namesakes = named(name=name)
            if not namesakes and "." in name:
                for root in named(name=name.rpartition(".")[0], living=True):
                    if root.long_name == name:
                        return self._keys.setdefault(name, root.key)
            self._keys[name] = self.place.key_for(name, namesakes)
        return self._keys[name]

    def _existing(self, name: str) -> RootStack | None:
        """The living stack of this name, or None if it was destroyed. Raises if there never was one."""
        return (
            live_root(self._store, self._key(name))
            if self._store.roots(key=self._key(name))
            else self.require(name)
        )

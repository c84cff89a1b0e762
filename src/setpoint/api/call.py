"""One authenticated request, and the ways in which a route reaches a stack."""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import cached_property
from typing import TypeVar
from urllib.parse import quote

from starlette.requests import Request

from setpoint.api import policy
from setpoint.api.catalog import CallersCatalog, CheckedCatalog
from setpoint.api.errors import bad_request, not_found
from setpoint.api.fields import Fields, read_json
from setpoint.engine.operations.admission import latest_bundle
from setpoint.engine.refresh.observer import Observer
from setpoint.engine.runtime.context import EngineContext
from setpoint.engine.views.stack_view import StackView
from setpoint.model.cloud import CloudError
from setpoint.model.operations import Operation
from setpoint.model.problems import InvalidInput
from setpoint.model.records import NestedStack, RootStack
from setpoint.model.values import Json
from setpoint.service.policy import Principal
from setpoint.service.service import Service

T = TypeVar("T")


def base_url(request: Request, service: Service) -> str:
    host = request.headers.get("host") or service.settings.listen
    return service.settings.public_url or f"{request.scope['scheme']}://{host}"


def segment(text: str) -> str:
    return quote(text, safe="", errors="replace")


class Call:
    """A request and its caller. Plain methods and properties may block, so use them in `run_in_pool`."""

    def __init__(self, request: Request, service: Service, caller: Principal, content: bytes) -> None:
        self.request, self.service, self.caller, self.content = request, service, caller, content
        self.path: dict[str, str] = request.path_params
        self.query = Fields(request.query_params)
        self.base_url = base_url(request, service)
        self.is_admin = caller.is_admin
        self.reach = None if self.is_admin else caller.login.project_id
        """The project to which every query is held. None for an administrator."""

    @cached_property
    def json(self) -> Json:
        return read_json(self.content)

    @cached_property
    def body(self) -> Fields:
        if not isinstance(self.json, dict):
            raise bad_request("The body must be a JSON object.")
        return Fields(self.json)

    @cached_property
    def catalog(self) -> CheckedCatalog:
        return CheckedCatalog(self.service.context, self.caller)

    def reach_all_if_asked(self, rule: str) -> None:
        """Widen a listing to every project for `global_tenant`, if this rule allows that."""
        if self.query.flag("global_tenant"):
            policy.enforce(self.caller, rule)
            self.reach = None

    def among(self, *names: str) -> list[str]:
        """All the values that the query has under these names."""
        return [value for name in names for value in self.request.query_params.getlist(name) if value]

    def stack_url(self, root: RootStack, record: RootStack | NestedStack) -> str:
        return f"{self.base_url}/v1/{root.project_id}/stacks/{segment(record.name)}/{record.id}"

    def find(self, project_id: str | None, **equal: str) -> tuple[RootStack, RootStack | NestedStack] | None:
        """A stack by its `id` or `name`, with its root. Only an id finds one that has been deleted.

        Its status is the stored one. `view` shows what queued operations promise.
        """
        if any("\0" in value for value in equal.values()):
            return None
        for root in self.service.roots(living="id" not in equal, project_id=project_id, **equal):
            return root, root
        for root_id, nested in self.service.store.queries.nested_stacks(
            self.caller.login, project_id, **equal
        ):
            return self.service.roots(id=root_id)[0], nested
        return None

    def root(self, *, deleted: bool = False) -> RootStack:
        """The root of the stack that the path names."""
        root, record = self.find(self.reach, id=self.path["stack_id"]) or (None, None)
        if (
            not root
            or not record
            or record.name != self.path["stack_name"]
            or (root.deleted_at and not deleted)
        ):
            raise not_found("Stack", self.path["stack_name"])
        return root

    def stack_view(self, observer: Observer) -> StackView:
        """The view of the stack that the path names."""
        if found := StackView(observer, latest_bundle(observer.engine)).find(self.path["stack_id"]):
            return found
        raise not_found("Stack", self.path["stack_name"])

    async def run_in_pool(self, work: Callable[[], T]) -> T:
        return await self.service.run_in_pool(self.caller.login.project_id, work)

    async def view(self, show: Callable[[StackView], T], *, deleted: bool = False) -> T:
        """What `show` makes of the stack. If it needed the cloud, it is run again with a login."""

        def from_the_store() -> tuple[Observer, T]:
            with self.service.store.one_moment():
                engine = self.service.read_stored(self.caller, self.root(deleted=deleted))
                stack_view = self.stack_view(Observer(engine, strict=True))
            return stack_view.observer, show(stack_view)

        async def with_the_cloud(engine: EngineContext) -> T:
            observer = Observer(engine, strict=True)
            return await observer.resolve(lambda: show(self.stack_view(observer)))

        offline, shown = await self.run_in_pool(from_the_store)
        if not offline.is_waiting:
            return shown
        try:
            return await self.service.with_stack(self.caller, offline.engine.tree.root, with_the_cloud)
        except (InvalidInput, CloudError):
            return shown  # There is no login, and what is stored is still worth showing.

    async def submit(self, admit: Callable[[StackView], Operation | Awaitable[Operation]]) -> Operation:
        """Queue the operation that `admit` returns for the stack that the path names."""
        root = await self.run_in_pool(self.root)
        return await self.service.submit(
            self.caller, root, lambda engine: admit(self.stack_view(Observer(engine)))
        )

    def restricted(self, engine: EngineContext) -> EngineContext:
        """The engine with only the types that the caller may use, for work on a template."""
        self.enforce_types(engine)
        return replace(engine, catalog=CallersCatalog(self.service.context, self.caller))

    def enforce_types(self, engine: EngineContext) -> None:
        for kind in {instance.kind for _, instance in engine.tree.walk(engine.tree.root.id)}:
            policy.enforce_type(self.caller, kind)

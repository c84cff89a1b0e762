"""What Placement's modules register themselves in. All of it is for administrators."""

from setpoint.sandbox.core.api import Call, Refusal, Reply, Routes
from setpoint.sandbox.core.store import Row

STALE = "placement.concurrent_update"


class _AdminRoutes(Routes):
    def dispatch(self, call: Call) -> Reply:
        call.require_admin("placement")
        return super().dispatch(call)


route = _AdminRoutes()


def provider(call: Call, id: str) -> Row:
    found = call.cloud.providers.get(id)
    if found is None:
        raise Refusal(404, f"No resource provider with uuid {id} found")
    return found


def with_generation(found: Row, **fields: object) -> Row:
    return {**fields, "resource_provider_generation": found["generation"]}


def change(call: Call, found: Row, generation: int, **changes: object) -> None:
    if generation != found["generation"]:
        raise Refusal(
            409, "Resource provider's generation already changed. Please update the generation.", STALE
        )
    call.cloud.providers.save(found, generation=generation + 1, **changes)

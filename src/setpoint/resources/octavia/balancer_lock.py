"""Octavia locks a balancer during any change to it or to its parts, so changes queue for it."""

from collections.abc import Awaitable, Callable
from typing import TypeVar

from setpoint.model.cloud import Cloud, CloudError, Conflict
from setpoint.model.steps import Busy, Context, Failed, Watch
from setpoint.model.values import Json
from setpoint.resources.rest_requests import segment

T = TypeVar("T")

SERVICE = "load-balancer"
PENDING = frozenset({"PENDING_CREATE", "PENDING_UPDATE", "PENDING_DELETE"})
_LOCKED = ("is immutable", "Invalid state")


async def _status(cloud: Cloud, balancer: str) -> Json:
    answer = await cloud.service(SERVICE).get_or_none(f"/lbaas/loadbalancers/{segment(balancer)}")
    return answer and answer["loadbalancer"]["provisioning_status"]


_STATUS = Watch(_status)


def says_locked(error: CloudError) -> bool:
    return isinstance(error, Conflict) and any(phrase in error.message for phrase in _LOCKED)


async def send_when_unlocked(context: Context, balancer: str | None, send: Callable[[], Awaitable[T]]) -> T:
    """Send a change once the balancer is unlocked. Changes queue, and only the first polls the balancer."""
    if balancer is None:
        return await send()
    async with context.cloud.lock(balancer):
        while True:
            status = await _until(context, balancer, lambda status: status not in PENDING)
            try:
                return await send()
            except Conflict as error:
                if not says_locked(error):
                    raise
                if balancer not in error.message:  # Waiting for the balancer would not end this.
                    raise Busy(f"{error}. If it is in ERROR, update or delete it first") from None
                if status == "ERROR":
                    raise Failed(
                        f"The load balancer {balancer} is in ERROR, so Octavia refuses every change to it. "
                        "Have it failed over, or delete it in Octavia with a cascading delete."
                    ) from None


async def leave_unlocked(context: Context, balancer: str | None) -> None:
    """Wait for the balancer to unlock, a moment after its part is ready, unless another change is queued."""
    if balancer is not None and not (lock := context.cloud.lock(balancer)).locked():
        await _until(context, balancer, lambda status: status not in PENDING or lock.locked())


async def _until(context: Context, balancer: str, ready: Callable[[Json], bool]) -> Json:
    return await context.until(_STATUS, balancer, ready, f"the load balancer {balancer} to be unlocked")


async def balancer_of(cloud: Cloud, collection: str, part_id: str) -> str | None:
    """The balancer of one of the `listeners`, `pools` or `l7policies`. None if that is gone."""
    answer = await cloud.service(SERVICE).get_or_none(f"/lbaas/{collection}/{segment(part_id)}")
    if answer is None:
        return None
    [part] = answer.values()
    if collection == "l7policies":
        return await balancer_of(cloud, "listeners", part["listener_id"])
    return next((str(balancer["id"]) for balancer in part["loadbalancers"]), None)

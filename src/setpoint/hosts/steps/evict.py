"""Moving the servers off a disabled host. Each pass lists them afresh, follows up, and starts more."""

import time
from contextlib import suppress

from setpoint.hosts import moves, nova
from setpoint.hosts.conditions import Kind, Wait
from setpoint.hosts.nova import HOST, TASK, Record
from setpoint.hosts.spec import EvictionSpec, Policy
from setpoint.hosts.status import EvictionStatus, Move, Phase, Reason
from setpoint.hosts.steps.dispatch import Dispatcher
from setpoint.model.cloud import Cloud, CloudError, Conflict, NotFound

_AWAY = (Phase.MOVED, Phase.GONE)
_REASONS_SHOWN = 10


async def evict(spec: EvictionSpec, status: EvictionStatus, cloud: Cloud) -> Wait | None:
    """Make one pass of an eviction.

    Returns None once it is over, and `status.succeeded` then has the result.
    """
    if status.over:
        return None
    try:
        service = await nova.service(cloud, spec.host)
        if service is None:
            message = f"Nova has no compute service on {spec.host}"
            status.conditions.set(Kind.PREFLIGHT, False, "Failed", message)
            status.conditions.set(Kind.EVICTING, False, "Failed", message)
            return None
        status.hypervisor_service_id = service["id"]
        # In this order, a move that ends between the two listings still shows as under way.
        migrations = await moves.under_way(
            cloud, spec.host, {move.id for move in status.moves if move.in_flight}
        )
        if spec.policy is Policy.EVACUATE:  # Any other died with the host.
            migrations = {
                id: each for id, each in migrations.items() if each["migration_type"] == "evacuation"
            }
        if _is_only_waiting(spec, status, migrations):
            return Wait(status.conditions.message(Kind.EVICTING))
        servers = await nova.servers(cloud, spec.host)
        wait = await _Pass(Dispatcher(spec, status, cloud, servers, migrations), service).run()
    except CloudError as error:
        wait = Wait(f"Cannot empty {spec.host}: {error}", "blocker")
    if wait:
        status.conditions.set(Kind.EVICTING, True, "Running", wait.reason)
    return wait


def _is_only_waiting(spec: EvictionSpec, status: EvictionStatus, migrations: dict[str, Record]) -> bool:
    """Whether no move can start, and all are young live migrations. That spares Nova the costly listing."""
    flying = [move for move in status.moves if move.in_flight]
    young = min(2 * spec.pause_seconds, spec.force_seconds, spec.move_seconds)
    is_full = len(flying) >= spec.parallel or not any(move.phase == Phase.QUEUED for move in status.moves)
    return (
        bool(flying)
        and is_full
        and not spec.is_out_of_time
        and all(move.method == Policy.LIVE and move.id in migrations for move in flying)
        and all(time.time() - move.since < young for move in flying)
    )


class _Pass:
    def __init__(self, dispatcher: Dispatcher, service: Record) -> None:
        self.dispatcher, self.service = dispatcher, service
        self.spec, self.status, self.cloud = dispatcher.spec, dispatcher.status, dispatcher.cloud
        self.servers, self.migrations = dispatcher.servers, dispatcher.migrations

    async def run(self) -> Wait | None:
        spec, status, disabled = self.spec, self.status, self.service["status"] == "disabled"
        check = "Hypervisor is disabled" if disabled else f"Hypervisor {spec.host} is not disabled"
        status.conditions.set(Kind.PREFLIGHT, disabled, "Succeeded" if disabled else "Failed", check)
        may_send, known = disabled or spec.partial, {move.id for move in status.moves}
        concerned = spec.destinations if spec.partial else self.servers | self.migrations
        status.moves += [Move(id) for id in concerned if id not in known]
        for move in status.moves:
            if move.phase not in _AWAY or move.id in self.servers or move.id in self.migrations:
                await self._follow(move, may_send=may_send)
        started = await self.dispatcher.start_more() if may_send else False
        left = [move for move in status.moves if move.in_flight or move.phase in (Phase.QUEUED, Phase.STUCK)]
        status.outstanding_instances = [move.id for move in left]
        status.outstanding_ram_mb = sum(
            self.servers[m.id]["flavor"]["ram"] for m in left if m.id in self.servers
        )
        if not may_send and not any(move.in_flight for move in left):
            return Wait(check, "blocker")
        if any(move.phase != Phase.STUCK for move in left):
            unsent = started and not all(move.phase == Phase.MOVING for move in left if move.in_flight)
            idle = started and not any(move.in_flight for move in left)
            return Wait(f"Servers left on {spec.host}: {len(left)}", "store" if unsent or idle else "work")
        return await self._conclude()

    async def _follow(self, move: Move, *, may_send: bool) -> None:
        server = self.servers.get(move.id) or await nova.server(self.cloud, move.id)
        if server is None:
            return move.mark(Phase.GONE, "it was deleted")
        move.name, migration = server["name"], self.migrations.get(move.id)
        if moves.is_left_out(self.spec, server) and move.phase != Phase.MOVING:
            return move.mark(Phase.SKIPPED, "it is left out")
        here = server[HOST] == self.spec.host
        if migration and migration["status"] == "finished" and server["status"] == "VERIFY_RESIZE":
            return await self._confirm(move, migration)
        # Once it has left, what its owner does with it is no concern of ours.
        task = moves.busy_with(self.spec, server) if here else None
        if (migration or (move.in_flight and not here)) and moves.is_moving(server):
            task = server[TASK] or "migrating"
        if task:
            return await self._wait_for(move, task, migration)
        if move.phase == Phase.MOVING and self._is_settling(move, migration, here=here):
            return None
        if not here:
            return self._arrive(move, server)
        if move.phase == Phase.MOVING and move.reason is Reason.UNANSWERED and not move.given_up:
            move.give_up(
                "its evacuation got no answer, and Nova shows none. It is not sent again in this run"
            )
        elif move.phase == Phase.MOVING and not (
            move.method == Policy.STOP and server["status"] == "SHUTOFF"
        ):
            self.dispatcher.fail(move, await moves.why_failed(self.cloud, move.id))
        return await self._consider(move, server, may_send=may_send)

    def _is_settling(self, move: Move, migration: Record | None, *, here: bool) -> bool:
        """Whether to wait a little longer, for a server that is idle again.

        Nova closes the record of a move only after it has cleaned up the source. A record that stays open
        beyond that is stale. A request that got no answer may also still land.
        """
        if migration and move.reason not in (Reason.SETTLING, Reason.UNANSWERED):
            move.reason, move.since = Reason.SETTLING, time.time()
        awaited = migration or (here and move.reason is Reason.UNANSWERED)
        return bool(awaited) and time.time() - move.since < 3 * self.spec.pause_seconds

    async def _consider(self, move: Move, server: Record, *, may_send: bool) -> None:
        """Decide what to do with an idle server that is still on the host."""
        spec, method, up = self.spec, self.dispatcher.method(move), self.service["state"] == "up"
        if moves.stays_off(spec, server) and not (method and up):
            if move.id in self.status.stopped_instances:
                await moves.tag_as_stopped(self.cloud, server)
            move.mark(Phase.STOPPED, "it stays on the host")
        elif move.given_up:
            move.phase = Phase.STUCK
        elif method is None:
            tried = bool(move.attempts or move.exhausted)
            after = f"{move.detail}; " if tried and move.phase != Phase.STUCK else ""
            move.mark(Phase.STUCK, after + moves.why_unmovable(spec, server["status"]))
            move.given_up = tried
        elif up == (method is Policy.EVACUATE):
            remedy = "drain" if method is Policy.EVACUATE else "evacuate"
            move.mark(Phase.STUCK, f"{spec.host} is {self.service['state']}: {remedy} it instead")
        elif spec.is_out_of_time:
            move.give_up("the time limit was reached before its turn")
        elif move.phase == Phase.STARTING and may_send:
            await self.dispatcher.send(move, server, method)
        elif move.phase != Phase.QUEUED or move.reason is Reason.BUSY:
            move.mark(Phase.QUEUED, "")

    async def _confirm(self, move: Move, migration: Record) -> None:
        """Confirm a cold migration off this host. A resize is left for the server's owner to confirm."""
        if migration["migration_type"] != "migration" or migration["source_compute"] != self.spec.host:
            return move.mark(Phase.STUCK, moves.why_unmovable(self.spec, "VERIFY_RESIZE"))
        if self.service["state"] != "up":
            return move.mark(Phase.STUCK, f"its migration cannot be confirmed while {self.spec.host} is down")
        if move.phase != Phase.MOVING or move.reason is not Reason.CONFIRMING:
            move.method, move.since, move.given_up = Policy.COLD, time.time(), False
            move.mark(Phase.MOVING, "confirming", Reason.CONFIRMING)
        try:
            with suppress(Conflict, NotFound):
                await nova.act(self.cloud, move.id, {"confirmResize": None})
        except CloudError as error:
            # Nova answers 400 to a confirmation that is under way already.
            if self.dispatcher.is_overdue(move):
                raise CloudError(f"cannot confirm the migration of {move.label}: {error}") from None
        return None

    async def _wait_for(self, move: Move, task: str, migration: Record | None) -> None:
        spec = self.spec
        if move.given_up:
            move.phase = Phase.STUCK
            return
        if self.service["state"] != "up" and spec.policy is not Policy.EVACUATE:
            move.mark(Phase.STUCK, f"{spec.host} went down while it was {task}")
            return
        if move.phase == Phase.STARTING and task.startswith(
            ("migrating", "resize", "rebuild", "powering-off")
        ):
            move.attempts, move.since = move.attempts + 1, time.time()  # We were killed just after asking.
            move.mark(Phase.MOVING, moves.DESCRIPTIONS[Policy(move.method)])
        elif move.phase != Phase.MOVING:
            move.since = move.since if move.reason is Reason.BUSY else time.time()
            move.mark(Phase.QUEUED, f"it is busy: {task}", Reason.BUSY)
        elif move.reason is Reason.UNANSWERED:
            move.reason = Reason.NONE
        ours = migration if move.phase == Phase.MOVING else None
        slow = move.reason is not Reason.FORCED and time.time() - move.since > spec.force_seconds
        if self.dispatcher.is_overdue(move):
            await self._time_out(move, task, ours)
        elif ours and slow and await moves.force_complete(self.cloud, ours):
            move.mark(Phase.MOVING, "its live migration is forced to complete", Reason.FORCED)

    async def _time_out(self, move: Move, task: str, migration: Record | None) -> None:
        """Abort a live migration, and go on to the next policy if there is one."""
        if not (migration and await moves.abort(self.cloud, migration)):
            return move.give_up(f"the time limit was reached, and it was still {task}")
        move.since = time.time()
        self.dispatcher.fall_back(move, "the time limit was reached, and its live migration was aborted")
        if self.spec.is_out_of_time:
            move.give_up(move.detail)
        return None

    def _arrive(self, move: Move, server: Record) -> None:
        if server["status"] == "ERROR" and move.attempts:
            move.mark(Phase.STUCK, f"it is in ERROR on {server[HOST]}")
        elif server[HOST]:
            move.mark(Phase.MOVED, f"to {server[HOST]}")
            self.status.conditions.set(
                Kind.MIGRATING, False, "Succeeded", f"{move.label} moved {move.detail}"
            )
        else:
            move.mark(Phase.GONE, "it is on no host now")

    async def _conclude(self) -> Wait | None:
        """End the eviction, unless a new listing, which includes soft-deleted servers, finds one more."""
        spec, status = self.spec, self.status
        earlier = {move.id: move for move in status.moves}
        for server_id, name in ({} if spec.partial else await nova.occupants(self.cloud, spec.host)).items():
            if server_id not in earlier or earlier[server_id].phase in _AWAY:
                status.moves = [
                    *(move for move in status.moves if move.id != server_id),
                    Move(server_id, name),
                ]
                return Wait(f"Another server is on {spec.host}")
        if stuck := [move for move in status.moves if move.phase == Phase.STUCK]:
            reasons = "; ".join(f"{move.label}: {move.detail}" for move in stuck[:_REASONS_SHOWN])
            message = f"Servers that cannot leave {spec.host}: {len(stuck)}. {reasons}"
            status.conditions.set(Kind.EVICTING, False, "Failed", message)
        else:
            status.conditions.set(Kind.EVICTING, False, "Succeeded", "Eviction completed successfully")
        return None

"""Moving the servers off a disabled host. Each pass lists them afresh, follows up, and starts more."""

import time
from contextlib import suppress
from dataclasses import dataclass

from msgspec import UNSET

from setpoint.hosts import moves, nova
from setpoint.hosts.conditions import Kind, Wait
from setpoint.hosts.nova import HOST, Record
from setpoint.hosts.spec import EvictionSpec, Policy
from setpoint.hosts.status import EvictionStatus, Move, Phase, Reason
from setpoint.model.cloud import Cloud, CloudError, Conflict, NoAnswer, NotFound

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
        migrations = await nova.unfinished_migrations(cloud, spec.host)
        if spec.policy is Policy.EVACUATE:  # Any other died with the host.
            migrations = {
                id: each for id, each in migrations.items() if each["migration_type"] == "evacuation"
            }
        wait = await _Pass(
            spec, status, cloud, service, migrations, await nova.servers(cloud, spec.host)
        ).run()
    except CloudError as error:
        wait = Wait(f"Cannot empty {spec.host}: {error}", "blocker")
    if wait:
        status.conditions.set(Kind.EVICTING, True, "Running", wait.reason)
    return wait


@dataclass
class _Pass:
    spec: EvictionSpec
    status: EvictionStatus
    cloud: Cloud
    service: Record
    migrations: dict[str, Record]
    servers: dict[str, Record]

    async def run(self) -> Wait | None:
        status, disabled = self.status, self.service["status"] == "disabled"
        check = "Hypervisor is disabled" if disabled else f"Hypervisor {self.spec.host} is not disabled"
        status.conditions.set(Kind.PREFLIGHT, disabled, "Succeeded" if disabled else "Failed", check)
        known = {move.id for move in status.moves}
        status.moves += [Move(id) for id in self.servers | self.migrations if id not in known]
        for move in status.moves:
            if move.phase not in _AWAY or move.id in self.servers or move.id in self.migrations:
                await self._follow(move, may_send=disabled)
        started = await self._start_more() if disabled else False
        left = [move for move in status.moves if move.in_flight or move.phase in (Phase.QUEUED, Phase.STUCK)]
        status.outstanding_instances = [move.id for move in left]
        status.outstanding_ram_mb = sum(
            self.servers[m.id]["flavor"]["ram"] for m in left if m.id in self.servers
        )
        if not disabled and not any(move.in_flight for move in left):
            return Wait(check, "blocker")
        if any(move.phase != Phase.STUCK for move in left):
            return Wait(f"Servers left on {self.spec.host}: {len(left)}", "store" if started else "work")
        return await self._conclude()

    async def _follow(self, move: Move, *, may_send: bool) -> None:
        server = self.servers.get(move.id) or await nova.server(self.cloud, move.id)
        migration = self.migrations.get(move.id)
        if server is None and migration is None:
            return _mark(move, Phase.GONE, "it was deleted")
        if server is None:
            return _mark(move, Phase.STUCK, "it is deleted, but its migration is unfinished")
        move.name = server["name"]
        if moves.is_left_out(self.spec, server) and move.phase != Phase.MOVING:
            return _mark(move, Phase.SKIPPED, "it is left out")
        here = server[HOST] == self.spec.host
        if migration and migration["status"] == "finished" and server["status"] == "VERIFY_RESIZE":
            return await self._confirm(move, migration)
        # Once it has left, what its owner does with it is no concern of ours.
        task = moves.busy_with(self.spec, server) if here else None
        if not here and move.in_flight and server["status"] in ("RESIZE", "VERIFY_RESIZE"):
            task = "migrating"  # Its record was made after the migrations were listed.
        if migration or task:
            return await self._wait_for(move, task or "migrating", migration)
        if not here:
            return self._arrive(move, server)
        if move.phase == Phase.MOVING and not (move.method == Policy.STOP and server["status"] == "SHUTOFF"):
            self._fail(move, await moves.why_failed(self.cloud, move.id))
        return await self._consider(move, server, may_send=may_send)

    async def _consider(self, move: Move, server: Record, *, may_send: bool) -> None:
        """Decide what to do with an idle server that is still on the host."""
        spec, method = self.spec, moves.method_for(self.spec, server)
        if moves.stays_off(spec, server):
            _mark(move, Phase.STOPPED, "it stays on the host")
        elif move.given_up:
            move.phase = Phase.STUCK
        elif method is None:
            after = f"{move.detail}; " if move.attempts and move.phase != Phase.STUCK else ""
            _mark(move, Phase.STUCK, after + moves.why_unmovable(spec, server["status"]))
            move.given_up = move.attempts > 0
        elif (self.service["state"] == "up") == (method is Policy.EVACUATE):
            remedy = "drain" if method is Policy.EVACUATE else "evacuate"
            _mark(move, Phase.STUCK, f"{spec.host} is {self.service['state']}: {remedy} it instead")
        elif self._out_of_time():
            self._give_up(move, "the time limit was reached before its turn")
        elif move.phase == Phase.STARTING and may_send:
            await self._send(move, server, method)
        elif move.phase != Phase.QUEUED or not move.attempts:
            _mark(move, Phase.QUEUED, "")

    async def _send(self, move: Move, server: Record, method: Policy) -> None:
        if move.group and await moves.group_is_moving(self.cloud, server, move.group):
            move.phase = Phase.QUEUED
            return
        move.method, move.since, move.attempts = method, time.time(), move.attempts + 1
        _mark(move, Phase.MOVING, moves.DESCRIPTIONS[method])
        try:
            await moves.send(self.cloud, server, method, self.spec.target)
        except NoAnswer:
            pass  # The next pass shows whether it landed.
        except CloudError as error:
            self._fail(move, moves.why_refused(method, error))

    async def _confirm(self, move: Move, migration: Record) -> None:
        """Confirm a cold migration off this host. A resize is left for the server's owner to confirm."""
        if migration["migration_type"] != "migration" or migration["source_compute"] != self.spec.host:
            return _mark(move, Phase.STUCK, moves.why_unmovable(self.spec, "VERIFY_RESIZE"))
        if self.service["state"] != "up":
            return _mark(
                move, Phase.STUCK, f"its migration cannot be confirmed while {self.spec.host} is down"
            )
        if move.phase != Phase.MOVING or move.reason is not Reason.CONFIRMING:
            move.method, move.since, move.given_up = Policy.COLD, time.time(), False
            _mark(move, Phase.MOVING, "confirming", Reason.CONFIRMING)
        try:
            with suppress(Conflict, NotFound):
                await nova.act(self.cloud, move.id, {"confirmResize": None})
        except CloudError as error:
            # Nova answers 400 to a confirmation that is under way already.
            if self._overdue(move):
                raise CloudError(f"cannot confirm the migration of {move.label}: {error}") from None
        return None

    async def _wait_for(self, move: Move, task: str, migration: Record | None) -> None:
        if move.given_up:
            move.phase = Phase.STUCK
            return
        if self.service["state"] != "up" and self.spec.policy is not Policy.EVACUATE:
            _mark(move, Phase.STUCK, f"{self.spec.host} went down while it was {task}")
            return
        if move.phase == Phase.STARTING and task.startswith(
            ("migrating", "resize", "rebuild", "powering-off")
        ):
            move.attempts, move.since = move.attempts + 1, time.time()  # We were killed just after asking.
            _mark(move, Phase.MOVING, moves.DESCRIPTIONS[Policy(move.method)])
        elif move.phase != Phase.MOVING:
            move.since = move.since if move.reason is Reason.BUSY else time.time()
            _mark(move, Phase.QUEUED, f"it is busy: {task}", Reason.BUSY)
        if self._overdue(move):
            aborted = move.phase == Phase.MOVING and migration and await moves.abort(self.cloud, migration)
            outcome = "its live migration was aborted" if aborted else f"it was still {task}"
            self._give_up(move, f"the time limit was reached, and {outcome}")

    def _arrive(self, move: Move, server: Record) -> None:
        if server["status"] == "ERROR" and move.attempts:
            _mark(move, Phase.STUCK, f"it is in ERROR on {server[HOST]}")
        elif server[HOST]:
            _mark(move, Phase.MOVED, f"to {server[HOST]}")
            self.status.conditions.set(
                Kind.MIGRATING, False, "Succeeded", f"{move.label} moved {move.detail}"
            )
        else:
            _mark(move, Phase.GONE, "it is on no host now")

    def _fail(self, move: Move, cause: str) -> None:
        _mark(move, Phase.QUEUED, f"its {moves.DESCRIPTIONS[Policy(move.method)]} failed: {cause}")
        self.status.conditions.set(Kind.MIGRATING, False, "Failed", f"{move.label}: {move.detail}")
        move.since = time.time()
        if move.attempts >= self.spec.attempts:
            self._give_up(move, move.detail)

    def _give_up(self, move: Move, reason: str) -> None:
        move.given_up = True
        _mark(move, Phase.STUCK, reason)

    def _out_of_time(self) -> bool:
        return self.spec.deadline is not None and time.time() > self.spec.deadline

    def _overdue(self, move: Move) -> bool:
        return self._out_of_time() or time.time() - move.since > self.spec.move_seconds

    async def _start_more(self) -> bool:
        """Mark more moves as starting; their requests follow once that is stored. Failed ones go last."""
        flying = [move for move in self.status.moves if move.in_flight]
        room, groups = self.spec.parallel - len(flying), {move.group for move in flying}
        queue = [move for move in self.status.moves if move.phase == Phase.QUEUED and move.id in self.servers]
        started = 0
        for move in sorted(queue, key=lambda move: move.attempts):
            server = self.servers[move.id]
            method = moves.method_for(self.spec, server)
            if (
                started >= room
                or not method
                or move.id in self.migrations
                or moves.busy_with(self.spec, server)
            ):
                continue
            if move.attempts and time.time() - move.since < self.spec.pause_seconds:
                continue
            if move.group is UNSET:
                move.group = "" if method is Policy.STOP else await moves.group_of(self.cloud, move.id)
            if move.group and (move.group in groups or await self._held_by_group(move, server)):
                groups.add(move.group)
                continue
            move.phase, move.method, move.since, started = Phase.STARTING, method, 0, started + 1
            groups.add(move.group)
            if method is Policy.STOP and move.id not in self.status.stopped_instances:
                self.status.stopped_instances.append(move.id)
        return started > 0

    async def _held_by_group(self, move: Move, server: Record) -> bool:
        if not await moves.group_is_moving(self.cloud, server, move.group or ""):
            return False
        move.since = move.since or time.time()
        if self._overdue(move):
            self._give_up(move, "another member of its server group was moving all the time")
        return True

    async def _conclude(self) -> Wait | None:
        """End the eviction, unless a new listing, which includes soft-deleted servers, finds one more."""
        spec, status = self.spec, self.status
        settled = {move.id for move in status.moves if move.phase not in _AWAY}
        for server_id, name in (await nova.occupants(self.cloud, spec.host)).items():
            if server_id not in settled:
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


def _mark(move: Move, phase: Phase, detail: str, reason: Reason = Reason.NONE) -> None:
    move.phase, move.detail, move.reason = phase, detail, reason

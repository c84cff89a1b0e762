"""The part of an eviction that starts moves: which server goes next, by which method, and to which host."""

import time
from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import dataclass, replace

from msgspec import UNSET, UnsetType

from setpoint.hosts import moves, nova, server_groups
from setpoint.hosts.capacity.forecast import predict
from setpoint.hosts.capacity.scheduler import Scheduler
from setpoint.hosts.capacity.survey import survey
from setpoint.hosts.conditions import Kind
from setpoint.hosts.nova import Record
from setpoint.hosts.spec import EvictionSpec, Policy
from setpoint.hosts.status import EvictionStatus, Move, Phase, Reason
from setpoint.model.cloud import Cloud, CloudError, NoAnswer

_NO_HOST = "No valid host"
_STALE_PAUSES = 24
"""For up to two minutes, Nova's scheduler still counts a group's member on the host that it has left."""


@dataclass
class Dispatcher:
    """Starts the moves of one pass of an eviction, from the servers and migrations listed for that pass."""

    spec: EvictionSpec
    status: EvictionStatus
    cloud: Cloud
    servers: dict[str, Record]
    migrations: dict[str, Record]

    def method(self, move: Move) -> Policy | None:
        """The first of the policies that suits the server's state, and has not been given up."""
        methods = moves.methods_for(self.spec, self.servers[move.id]) if move.id in self.servers else []
        return next((each for each in methods if each not in move.exhausted), None)

    def is_overdue(self, move: Move) -> bool:
        return self.spec.is_out_of_time or time.time() - move.since > self.spec.move_seconds

    async def start_more(self) -> bool:
        """Start more moves. Failed ones go last.

        A live migration is sent at once, as it leaves nothing to clear up. Any other request follows in the
        next pass, once the move is stored as starting.
        """
        flying = [move for move in self.status.moves if move.in_flight]
        ready = sorted(
            (move for move in self.status.moves if self._is_ready(move, bool(flying))),
            key=lambda move: (len(move.exhausted), move.attempts),
        )
        for move in ready:
            if move.destination is UNSET and not move.failed_at:
                move.destination = self.spec.destinations.get(move.id, UNSET)
        room, groups = self.spec.parallel - len(flying), {move.group for move in flying}
        unplanned = [
            move for move in ready if move.destination is UNSET and self.method(move) is not Policy.STOP
        ]
        started = await self._start([move for move in ready if move not in unplanned], room, groups)
        if unplanned and started < room:
            await self._plan(unplanned)
            started += await self._start(
                [m for m in unplanned if m.destination is not UNSET], room - started, groups
            )
            return started > 0 or any(move.exhausted for move in unplanned if move.phase == Phase.QUEUED)
        return started > 0

    def _is_ready(self, move: Move, others_flying: bool) -> bool:
        if move.phase != Phase.QUEUED or not self.method(move) or move.id in self.migrations:
            return False
        if moves.busy_with(self.spec, self.servers[move.id]) or (
            move.reason is Reason.NO_HOST and others_flying
        ):
            return False
        return not move.attempts or time.time() - move.since >= self.spec.pause_seconds

    async def _start(self, ready: Sequence[Move], room: int, groups: set[str | UnsetType]) -> int:
        started = 0
        for move in ready:
            if started >= room or not (method := self.method(move)):
                continue
            if move.group is UNSET and move.id in self.spec.groups:
                move.group = self.spec.groups[move.id]
            elif move.group is UNSET:
                move.group = "" if method is Policy.STOP else await server_groups.id_for(self.cloud, move.id)
            async with self._group_lock(move):
                held = move.group and (move.group in groups or await self._held_by_group(move))
                groups.add(move.group)
                if not held:
                    await self._begin(move, method)
                    started += 1
        return started

    def _group_lock(self, move: Move) -> AbstractAsyncContextManager[object]:
        """Two evictions must not both find a server group idle, and each then move a member."""
        return self.cloud.lock(move.group) if move.group else nullcontext()

    async def _begin(self, move: Move, method: Policy) -> None:
        move.phase, move.method, move.since = Phase.STARTING, method, 0
        if method is Policy.LIVE:
            await self._request(move, self.servers[move.id], method)
        elif method is Policy.STOP:
            move.exhausted = [Policy.LIVE, Policy.COLD]
            self.status.stopped_instances = list(dict.fromkeys([*self.status.stopped_instances, move.id]))

    async def _held_by_group(self, move: Move) -> bool:
        if not await server_groups.is_moving(self.cloud, self.servers[move.id], move.group or ""):
            return False
        move.since = move.since or time.time()
        if self.is_overdue(move):
            move.give_up("another member of its server group was moving all the time")
        return True

    async def _plan(self, unplanned: Sequence[Move]) -> None:
        """Make the forecast again, for the servers that it lacked, or whose destination has failed."""
        spec, all_moves = self.spec, self.status.moves
        if spec.partial:
            for move in unplanned:
                move.give_up("its destination no longer takes servers")
            return
        planned = {
            id: host for id, host in spec.destinations.items() if id not in {each.id for each in unplanned}
        }
        ours = replace(
            spec,
            destinations=planned | {move.id: move.destination for move in all_moves if move.destination},
            failed_at={move.id: move.failed_at for move in all_moves},
            skip_servers=spec.skip_servers | {move.id for move in all_moves if move.given_up},
        )
        specs = [ours, *(each for each in spec.beside if each.host != spec.host)]
        fleet = await survey(self.cloud, [each.host for each in specs])
        specs = [each for each in specs if each.host in fleet.hosts and not fleet.hosts[each.host].enabled]
        outlook = predict(Scheduler(fleet, spec.preferred, spec.target), specs)
        prospects, flying = {each.id: each for each in outlook.servers}, any(m.in_flight for m in all_moves)
        for move in unplanned:
            if (prospect := prospects.get(move.id)) is None:
                continue  # It has left, or its host was enabled. The next pass sees that.
            if prospect.destination:
                # The last try is left to Nova's scheduler, which knows what the forecast cannot check.
                last = move.attempts >= spec.attempts - 1 and (move.attempts or prospect.unchecked)
                move.destination = "" if last else prospect.destination
            elif flying:  # A server that is moving holds resources on two hosts, so the verdict waits.
                move.reason = Reason.NO_HOST
            elif prospect.may_fit and not move.attempts:  # A wrong guess must not leave a server down.
                move.destination = ""
            elif prospect.obstacle:
                move.give_up(prospect.obstacle)
            elif prospect.method in (None, Policy.STOP):
                move.exhausted, move.attempts = [Policy.LIVE, Policy.COLD], 0

    async def send(self, move: Move, server: Record, method: Policy) -> None:
        async with self._group_lock(move):
            if move.group and await server_groups.is_moving(self.cloud, server, move.group):
                move.phase = Phase.QUEUED
            else:
                await self._request(move, server, method)

    async def _request(self, move: Move, server: Record, method: Policy) -> None:
        if move.destination and method is not Policy.STOP and not await self._takes_servers(move.destination):
            move.phase = Phase.QUEUED
            return move.avoid_destination()
        move.method, move.since, move.attempts = method, time.time(), move.attempts + 1
        move.mark(Phase.MOVING, moves.DESCRIPTIONS[method])
        try:
            await moves.send(self.cloud, server, method, self.spec.target or move.destination or None)
        except NoAnswer:  # The next pass shows whether it landed.
            move.reason = Reason.UNANSWERED if method is Policy.EVACUATE else Reason.NONE
        except CloudError as error:
            self.fail(move, moves.why_refused(method, error))
        return None

    async def _takes_servers(self, host: str) -> bool:
        return nova.is_in_service((await nova.services(self.cloud, host=host)).get(host, {}))

    def fail(self, move: Move, cause: str) -> None:
        move.mark(Phase.QUEUED, f"its {moves.DESCRIPTIONS[Policy(move.method)]} failed: {cause}")
        self.status.conditions.set(Kind.MIGRATING, False, "Failed", f"{move.label}: {move.detail}")
        move.since = time.time()
        if not self.spec.partial:
            move.avoid_destination()
        if (
            move.group
            and move.attempts == self.spec.attempts
            and _NO_HOST in cause
            and move.method != Policy.EVACUATE
        ):
            move.since += _STALE_PAUSES * self.spec.pause_seconds
            move.detail += ". It is tried once more, when Nova's view of its server group is up to date"
        elif move.attempts >= self.spec.attempts:
            self.fall_back(move, move.detail)

    def fall_back(self, move: Move, reason: str) -> None:
        """Give up the method that was tried, for the next policy if there is one."""
        move.exhausted = [*move.exhausted, move.method]
        move.avoid_destination()
        server = self.servers.get(move.id)
        if self.method(move) or (server and moves.stays_off(self.spec, server)):
            move.attempts = 0
            move.mark(Phase.QUEUED, reason)
        else:
            move.give_up(reason)

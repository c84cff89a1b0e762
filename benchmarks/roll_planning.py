"""How the time to plan a roll grows with the fleet, on the sandbox.

    python -m benchmarks.roll_planning [HOSTS]

Each host has 20 servers of three sizes, and a tenth of them are in anti-affinity groups. A twentieth of the
hosts may be unavailable. Exits with 1 if ten times the fleet takes more than twelve times as long.
"""

import asyncio
import gc
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from benchmarks.measuring import verdict
from setpoint.cloud.connect import connect
from setpoint.hosts import nova
from setpoint.hosts.hooks import Hook
from setpoint.hosts.roll.plan import plan_roll
from setpoint.hosts.roll.status import RollSpec, RollStatus
from setpoint.hosts.spec import EvictionSpec
from setpoint.sandbox.core.api import as_service
from setpoint.sandbox.core.cloud import new_id
from setpoint.sandbox.nova import boot, scheduler
from setpoint.sandbox.nova.fleet import aggregates, hosts
from setpoint.sandbox.server import Sandbox

ROUNDS = 3
PER_HOST = 20


def populate(sandbox: Sandbox, count: int) -> list[str]:
    """The hosts are in three zones, and about 70% full."""
    with sandbox.edit() as cloud:
        call = as_service(cloud, sandbox.project_id("admin"))
        flavors = [cloud.flavors[id] for id in "123"]
        image, zones = (
            cloud.images.first("name", "cirros")["id"],
            [aggregates.add(cloud, z, z) for z in "abc"],
        )
        names, groups = [f"node{number}" for number in range(count)], {}
        for number, name in enumerate(names):
            aggregates.join(cloud, zones[number % 3], hosts.register(cloud, name, vcpus=32, ram=61440))
            for index in range(PER_HOST):
                if index < 2 and (key := (index, number % 3, number // 15)) not in groups:
                    owner = {"project_id": call.project_id, "user_id": call.user_id}
                    group = {"id": new_id(), "name": "apart", "policy": "anti-affinity", "rules": {}}
                    groups[key] = cloud.server_groups.add(group | owner)["id"]
                server = boot.new_row(call, {"name": f"{name}-{index}"}) | {
                    "flavor": flavors[index % 3],
                    "pinned_zone": zones[number % 3]["name"],
                    "zone": None,
                    "image_id": image,
                    "group_id": groups[key] if index < 2 else None,
                    "root_device_name": "/dev/vda",
                }
                scheduler.place(cloud, cloud.servers.add(server), name, vm_state="active", task_state=None)
    return names


async def measure(sandbox: Sandbox, names: list[str]) -> tuple[float, int, float]:
    """The planner's own processor seconds, its requests, and the moves that it plans for each server."""
    spec = RollSpec(
        Hook("run", "true", Path(), 60), EvictionSpec(""), max_unavailable=max(1, len(names) // 20)
    )
    async with connect(config=sandbox.cloud_config("admin")) as cloud:
        sandbox.requests.clear()
        began = time.thread_time()
        plan = await plan_roll(spec, names, await nova.admin_services(cloud), RollStatus(), cloud)
        seconds = time.thread_time() - began
    if plan.batches.blocked:
        sys.exit(f"These hosts are blocked: {plan.batches.blocked}")
    return seconds, len(sandbox.requests), len(plan.batches.servers) / (PER_HOST * len(names))


def main() -> None:
    largest = int(sys.argv[1]) if len(sys.argv) > 1 else 1000
    with ExitStack() as stack:
        sandboxes = {count: stack.enter_context(Sandbox().in_thread()) for count in (largest // 10, largest)}
        fleets = [(sandbox, populate(sandbox, count)) for count, sandbox in sandboxes.items()]
        gc.freeze()  # A real cloud's contents are not in the planner's heap.
        # The sizes take turns, so that whatever else the machine does weighs on both.
        rounds = [[asyncio.run(measure(*fleet)) for fleet in fleets] for _ in range(ROUNDS)]
    times = [median(each[size][0] for each in rounds) for size in (0, 1)]
    for count, seconds, (_, requests, moves) in zip(sandboxes, times, rounds[0], strict=True):
        print(f"{count:,} hosts: {seconds:.2f} s, {requests:,} requests, {moves:.2f} moves a server")
    sys.exit(not verdict("Ten times the fleet, in time", times[1] / times[0], at_most=12))


if __name__ == "__main__":
    main()

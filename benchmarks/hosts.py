"""How the time and the requests of `setpoint hosts plan` grow with the fleet, on the sandbox.

    python -m benchmarks.hosts [HOSTS]

Exits with 1 if ten times the hosts take more than twelve times the time, or if a plan without traits makes
requests for each host.
"""

import asyncio
import sys
import time
from contextlib import ExitStack
from statistics import median

import yaml

from setpoint.cloud.connect import connect
from setpoint.hosts import file, plan
from setpoint.hosts.changes import changes
from setpoint.sandbox.nova.fleet import aggregates, hosts
from setpoint.sandbox.server import Sandbox

ROUNDS = 5
CASES = ("all new", "no change", "with traits")


def prepare(sandbox: Sandbox, count: int, case: str) -> str:
    """Ten hosts to an aggregate, each aggregate in a zone. Gives the hosts file."""
    names, declared = [f"node{number}" for number in range(count)], {}
    with sandbox.edit() as cloud:
        for number in range(count // 10):
            name, zone, members = f"rack{number}", f"az{number % 3}", names[number * 10 : number * 10 + 10]
            declared[name] = {"availability_zone": zone, "metadata": {}, "hosts": members}
            registered = [hosts.register(cloud, member) for member in members]
            if case != "all new":
                aggregate = aggregates.add(cloud, name, zone)
                for host in registered:
                    aggregates.join(cloud, aggregate, host)
    traits = {"traits": ["CUSTOM_NVME"]} if case == "with traits" else {}
    return yaml.safe_dump(
        {"aggregates": declared, "hosts": {name: {"maintenance": "none"} | traits for name in names}}
    )


async def measure(sandbox: Sandbox, text: str) -> tuple[float, int]:
    """Processor seconds of the client and the sandbox together. Start-up and login would hide the growth."""
    async with connect(config=sandbox.cloud_config("admin")) as cloud:
        sandbox.requests.clear()
        began = time.process_time()
        changes(await plan.plan(file.read("file:///hosts.yaml", text), cloud))
        return time.process_time() - began, len(sandbox.requests)


def main() -> None:
    largest, missed = int(sys.argv[1]) if len(sys.argv) > 1 else 1000, False
    for case in CASES:
        with ExitStack() as stack:
            sandboxes = {
                count: stack.enter_context(Sandbox().in_thread()) for count in (largest // 10, largest)
            }
            fleets = [(sandbox, prepare(sandbox, count, case)) for count, sandbox in sandboxes.items()]
            # The sizes take turns, so that whatever else the machine does weighs on both.
            rounds = [[asyncio.run(measure(*fleet)) for fleet in fleets] for _ in range(ROUNDS)]
        small, large = (median(each[size][0] for each in rounds) for size in (0, 1))
        few, many = (requests for _, requests in rounds[0])
        print(f"{case:<12} {largest // 10:,} hosts: {small:.3f} s, {few} requests", end="; ")
        print(f"{largest:,} hosts: {large:.3f} s, {many} requests; {large / small:.1f} times the time")
        # A listing has a page for each thousand.
        missed |= large / small > 12 or (case != "with traits" and many > few + largest // 1000)
    sys.exit(missed)


if __name__ == "__main__":
    main()

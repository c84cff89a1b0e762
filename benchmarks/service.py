"""`setpoint serve` beside the lab's Heat: memory, and the time to list and show stacks.

    python -m benchmarks.service [STACKS]

It needs `lab up --heat` and an otherwise quiet machine. Each is given the same stacks in one fresh project,
and is then asked one request at a time, in turns. Memory is the proportional set size of heat-api and
heat-engine with their workers, without RabbitMQ and MariaDB, and of `serve` with its children.

Exits with 1 unless Setpoint takes at most a fifth of the memory, and of each time at the 95th percentile.
"""

import asyncio
import os
import re
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median, quantiles

from benchmarks.runners import heat_processes, with_descendants
from tests.support.api import wait_for
from tests.support.lab import fresh_project
from tests.support.lab_api import HEAT, lab_client, served_on_the_lab
from tests.support.rig import template
from tests.support.samples import resource, value

SHOWS, SHOWS_PER_LIST = 200, 4
"""A list of 200 stacks takes Heat half a second, so there are fewer of those."""
RESOURCES = {
    "password": resource("OS::Heat::RandomString"),
    "greeting": value({"list_join": [" ", ["Hello", {"get_param": "name"}]]}),
    "config": resource("OS::Heat::SoftwareConfig", config={"get_attr": ["greeting", "value"]}),
}
SECTIONS = {
    "parameters": {"name": {"type": "string", "default": "world"}},
    "outputs": {name: {"value": {"get_attr": [name, "value"]}} for name in ("password", "greeting")},
}


def mebibytes(pid):
    """Of a process and its descendants. A page that they share is counted once."""
    maps = (Path(f"/proc/{each}/smaps_rollup").read_text() for each in with_descendants(pid))
    return sum(int(re.search(r"^Pss: +(\d+)", text, re.MULTILINE)[1]) for text in maps) / 1024


def fill(client, count):
    """Gives the stacks' paths. A create is sent again if it fails, as Heat's sometimes does under load."""
    body = {"template": template(RESOURCES, **SECTIONS)}
    for _ in range(3):
        missing = {f"stack{number}" for number in range(count)} - set(client.names())
        with ThreadPoolExecutor(3) as threads:
            list(
                threads.map(lambda name: client.send("POST", "/stacks", body | {"stack_name": name}), missing)
            )
    wait_for(lambda: not client.names(stack_status="IN_PROGRESS"), 900)
    stacks = client.get("/stacks", stack_status="CREATE_COMPLETE")["stacks"]
    assert len(stacks) == count, f"Only {len(stacks)} stacks were created at {client.url}."
    return [f"/stacks/{each['stack_name']}/{each['id']}" for each in stacks]


def empty(client):
    def is_empty():
        stacks = client.get("/stacks")["stacks"]
        for each in stacks:
            if each["stack_status"] != "DELETE_IN_PROGRESS":
                client.send("DELETE", f"/stacks/{each['stack_name']}/{each['id']}")
        return not stacks

    wait_for(is_empty, 900)


def milliseconds(client, path):
    began = time.perf_counter()
    client.send("GET", path).raise_for_status()
    return 1000 * (time.perf_counter() - began)


def measure(clients, pids, count):
    stacks = {name: fill(client, count) for name, client in clients.items()}
    times = {(kind, name): [] for kind in ("list", "show") for name in clients}
    for number in range(SHOWS):
        for (kind, name), found in times.items():
            if kind == "show":
                found.append(milliseconds(clients[name], stacks[name][number % count]))
            elif number % SHOWS_PER_LIST == 0:
                found.append(milliseconds(clients[name], "/stacks"))
    rows = {"memory, MiB": [sum(map(mebibytes, pids[name])) for name in clients]}
    for kind in ("list", "show"):
        rows[f"{kind}, median ms"] = [median(times[kind, name]) for name in clients]
        rows[f"{kind}, 95th percentile ms"] = [quantiles(times[kind, name], n=20)[-1] for name in clients]
    return rows


def compare(member, count):
    heat = heat_processes()
    with tempfile.TemporaryDirectory() as folder, served_on_the_lab(Path(folder)) as (address, process):
        clients = {"Heat": lab_client(HEAT, member), "Setpoint": lab_client(address, member)}
        try:
            rows = measure(clients, {"Heat": heat, "Setpoint": [process.pid]}, count)
            print(f"{count} stacks, {os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}")
            print(f"{'':26}{'Heat':>10}{'Setpoint':>10}{'ratio':>8}")
            for name, (theirs, ours) in rows.items():
                print(f"{name:26}{theirs:10.1f}{ours:10.1f}{theirs / ours:8.1f}", flush=True)
        finally:
            for client in clients.values():
                empty(client)
    return int(any(theirs < 5 * ours for name, (theirs, ours) in rows.items() if "median" not in name))


async def main(count):
    async with fresh_project() as member:
        return await asyncio.to_thread(compare, member, count)


if __name__ == "__main__":
    sys.exit(asyncio.run(main(int(sys.argv[1]) if sys.argv[1:] else 200)))

"""How many small stacks a second the service creates, when all are asked for at once.

    python -m benchmarks.throughput [STACKS]

Each stack has a network, a subnet, a port and a volume, on a sandbox in this process. Four projects send
them over 20 connections to the API of a real `setpoint serve`. The time runs from the first request until
every stack is listed as CREATE_COMPLETE. It is taken on SQLite, and on PostgreSQL with `serve` as the only
worker and with a `setpoint worker` beside it. The processor time is theirs, without PostgreSQL's own.

It needs PostgreSQL's programs and an otherwise quiet machine. Exits with 1 unless every stack is created.
"""

import argparse
import os
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

from benchmarks.waiting import processor_seconds
from setpoint.sandbox.server import Sandbox
from tests.support.api import api_process, sandbox_client, wait_for
from tests.support.command import Command
from tests.support.postgresql import running_postgresql
from tests.support.samples import network, port, volume

RESOURCES = network() | {"port": port() | {"depends_on": "subnet"}, "volume": volume()}
PROJECTS, CONNECTIONS = 4, 20


@contextmanager
def worker_process(folder, variables):
    with (log := folder / "worker.log").open("w") as file:
        process = Command(folder, variables).start("worker", stdout=file, stderr=file)

    def has_started():
        assert process.poll() is None, log.read_text()
        return '"started"' in log.read_text()

    try:
        wait_for(has_started)
        yield process
    finally:
        process.kill()
        process.wait()


def create_all(address, sandbox, count):
    """The seconds from the first request until every stack is complete."""
    clients = [sandbox_client(address, sandbox, f"tenant{n % PROJECTS + 1}") for n in range(CONNECTIONS)]

    def send(connection):
        for number in range(connection, count, CONNECTIONS):
            clients[connection].begin(RESOURCES, f"stack{number}")

    began = time.perf_counter()
    with ThreadPoolExecutor(CONNECTIONS) as threads:
        list(threads.map(send, range(CONNECTIONS)))
    for client in clients[:PROJECTS]:
        wait_for(lambda client=client: not client.names(stack_status="IN_PROGRESS", limit=1), 900)
    stacks = [stack for client in clients[:PROJECTS] for stack in client.get("/stacks")["stacks"]]
    seconds = time.perf_counter() - began
    assert Counter(each["stack_status"] for each in stacks) == {"CREATE_COMPLETE": count}, {
        each["stack_status_reason"] for each in stacks
    }
    return seconds


def measure(count, state=None, workers=1):
    """The seconds that it takes, and the processor seconds of the service."""
    with ExitStack() as exits:
        sandbox = exits.enter_context(Sandbox(keep_log=False).in_thread())
        folder = Path(exits.enter_context(tempfile.TemporaryDirectory()))
        variables = sandbox.environ("service") | {"SETPOINT_KEY_FILE": str(folder / "key")}
        variables |= {"SETPOINT_STATE": state} if state else {}
        address, serving = exits.enter_context(api_process(folder, variables))
        processes = [
            serving,
            *(exits.enter_context(worker_process(folder, variables)) for _ in range(1, workers)),
        ]
        before = sum(processor_seconds(each.pid) for each in processes)
        seconds = create_all(address, sandbox, count)
        return seconds, sum(processor_seconds(each.pid) for each in processes) - before


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("stacks", type=int, nargs="?", default=200)
    count = parser.parse_args().stacks
    print(f"{count} stacks, {os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}")
    print(f"{'':24}{'seconds':>10}{'stacks a second':>18}{'CPU ms a stack':>18}")
    with running_postgresql() as server:
        for name, state, workers in (
            ("SQLite", None, 1),
            ("PostgreSQL, 1 worker", server.new_database(), 1),
            ("PostgreSQL, 2 workers", server.new_database(), 2),
        ):
            seconds, cpu = measure(count, state, workers)
            print(f"{name:24}{seconds:10.1f}{count / seconds:18.1f}{1000 * cpu / count:18.0f}", flush=True)


if __name__ == "__main__":
    main()

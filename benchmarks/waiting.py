"""What stacks that wait for guests cost the service, and another project.

    python -m benchmarks.waiting [STACKS] [--state postgresql://...]

Two `setpoint serve` processes run on one sandbox. One is given the waiting stacks, and the other stays empty.
Each is left alone for a while, to read its processor time. Another project then creates and shows stacks on
both, in turns. `--state` gives the URLs of two empty databases, one with each use of the option.

Exits with 1 if the full service idles at over 2% of a core, or takes over 1.5 times as long as the empty one.
"""

import argparse
import os
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from benchmarks.measuring import verdict
from benchmarks.service import mebibytes, milliseconds
from setpoint.sandbox.server import Sandbox
from tests.support.api import api_process, sandbox_client, wait_for
from tests.support.samples import ref, resource, value

WAITING = {
    "handle": resource("OS::Heat::WaitConditionHandle"),
    "wait": resource("OS::Heat::WaitCondition", handle=ref("handle"), timeout=3600),
}
PROJECTS, IDLE_SECONDS, ROUNDS = 4, 30, 50


def processor_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def fill(address, sandbox, log, count):
    def create(project):
        client = sandbox_client(address, sandbox, f"tenant{project + 1}")
        for number in range(project, count, PROJECTS):
            client.begin(WAITING, f"waiting{number}")

    with ThreadPoolExecutor(PROJECTS) as threads:
        list(threads.map(create, range(PROJECTS)))
    wait_for(lambda: log.read_text().count("an operation waits") >= count, 900)


def create_and_show(client, name):
    """Milliseconds until the stack is complete, and for one show of it."""
    began = time.perf_counter()
    stack = client.begin({"v": value(1)}, name)
    while client.get(stack)["stack"]["stack_status"] != "CREATE_COMPLETE":
        time.sleep(0.005)
    return 1000 * (time.perf_counter() - began), milliseconds(client, stack)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("stacks", type=int, nargs="?", default=1000)
    parser.add_argument("--state", action="append")
    options = parser.parse_args()
    with ExitStack() as stack:
        sandbox, services = stack.enter_context(Sandbox().in_thread()), {}
        for name, state in zip(("full", "empty"), options.state or (None, None), strict=True):
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            variables = sandbox.environ("service") | ({"SETPOINT_STATE": state} if state else {})
            services[name] = address, _ = stack.enter_context(api_process(folder, variables))
            if name == "full":
                fill(address, sandbox, folder / "serve.log", options.stacks)

        before = {name: processor_seconds(process.pid) for name, (_, process) in services.items()}
        time.sleep(IDLE_SECONDS)
        idle = {
            name: 100 * (processor_seconds(process.pid) - before[name]) / IDLE_SECONDS
            for name, (_, process) in services.items()
        }
        clients = {name: sandbox_client(address, sandbox, "alt") for name, (address, _) in services.items()}
        rounds = [{name: create_and_show(clients[name], f"s{n}") for name in clients} for n in range(ROUNDS)]
        times = {name: [median(each[name][kind] for each in rounds) for kind in (0, 1)] for name in clients}
        for name, (_, process) in services.items():
            create, show = times[name]
            print(f"{name}: idle {idle[name]:.2f}%, {mebibytes(process.pid):.0f} MiB,", end=" ")
            print(f"create {create:.1f} ms, show {show:.1f} ms")
    met = [verdict("Idle, % of a core", idle["full"], at_most=2)]
    for kind, name in enumerate(("Create", "Show")):
        met.append(verdict(f"{name}: full / empty", times["full"][kind] / times["empty"][kind], at_most=1.5))
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())

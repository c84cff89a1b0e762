"""Loads the suites, runs the chosen tests and judges them. This runs in the suites' environment.

Its one argument is the command's options, as JSON.
"""

import contextlib
import itertools
import json
import re
import signal
import sys
import unittest
from collections.abc import Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import testscenarios

from conformance import baseline
from conformance.baseline import Row
from conformance.workers import run

# The suites load these twice, with fixed stack names, so they collide, on Heat too, unless they run alone.
ALONE = re.compile("test_heat_api|test_nova_server_networks")
NEVER_RUN = {
    r"test_server_(cfn_init|signal|software_config)|test_os_wait_condition": "needs a guest",
    r"test_aws_stack|test_swiftsignal": "needs Swift",
    r"Zaqar|test_event_sinks": "needs Zaqar",
    r"test_aodh": "needs Aodh and Gnocchi",
    r"test_octavia": "needs Octavia",
    r"test_volumes": "needs a guest and Cinder backup",
    r"with_cloud_credential": "needs Barbican",
    r"test_notifications": "needs RabbitMQ notifications",
    r"test_purge": "Heat internals: runs heat-manage",
}


def batches(suite: Any) -> Iterator[unittest.TestSuite]:
    """Split a suite into what can run alone: one test, or one gabbi file of chained requests."""
    if type(suite).__name__ == "GabbiSuite":
        yield suite
    elif isinstance(suite, unittest.TestSuite):
        for part in suite:
            yield from batches(part)
    else:
        for test in testscenarios.generate_scenarios(suite):
            yield unittest.TestSuite([test])


def ids(batch: Any) -> list[str]:
    return [test.id() for test in batch]


def results(args: SimpleNamespace, heats: dict[str, Row]) -> Iterator[Row]:
    wanted = {row.id for row in heats.values() if row.result == "pass"}
    loader = unittest.TestLoader()
    loaded = list(batches(loader.loadTestsFromName("heat_integrationtests")))  # Loads both suites.
    found = list({tuple(ids(batch)): batch for batch in loaded}.values())  # Some are found twice.
    Path("failures.log").write_text("\n".join(map(str, loader.errors)))
    if args.all or args.record:
        wanted |= {test for batch in found for test in ids(batch)}
    wanted = {test for test in wanted if re.search(args.pattern, test)}
    for pattern, reason in NEVER_RUN.items():
        for test in sorted(filter(re.compile(pattern).search, wanted)):
            wanted.remove(test)
            yield Row(test, "skip", 0, reason)
    queue = [batch for batch in found if wanted.intersection(ids(batch))]
    queue.sort(key=lambda batch: -sum(heats[t].seconds for t in ids(batch) if t in heats))
    alone = [batch for batch in queue if ALONE.search(ids(batch)[0])]
    together = [batch for batch in queue if not ALONE.search(ids(batch)[0])]
    for row in itertools.chain(run(alone, 1, args.timeout), run(together, args.jobs, args.timeout)):
        if row.id in wanted:
            wanted.remove(row.id)
            yield row
    for test in sorted(wanted):
        yield Row(test, "fail", 0, "no result: it did not load, or was killed after its timeout")


def main(args: SimpleNamespace) -> int:
    heats, passed, failed = baseline.read(), 0, 0
    for row in results(args, heats):
        expected = row.id in heats and heats[row.id].result == "pass"
        passed += row.result == "pass"
        if row.result == "fail" or (row.result == "skip" and expected):
            failed += 1
            print(f"FAIL {row.id}\n     {row.reason}", flush=True)
        if args.record:
            heats[row.id] = row
            baseline.write(heats.values())
    print(f"{passed} passed, {failed} failed")
    return 0 if passed and not failed else 1


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with contextlib.suppress(KeyboardInterrupt):
        sys.exit(main(SimpleNamespace(**json.loads(sys.argv[1]))))
    sys.exit(1)

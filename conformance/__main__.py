"""Run Heat's own test suites on the lab: against a new `setpoint serve`, the lab's Heat, or any endpoint."""

import argparse
import contextlib
import json
import re
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from conformance.tempest_options import configure
from conformance.tenancy import FOLDER, require_lab, tenancy
from lab.client import HEAT_CATALOG, ApiError
from lab.install import install_beside
from lab.processes import ENV, LabError
from lab.settings import SOURCE

PACKAGES = ("heat-tempest-plugin==3.0.0", "tempest==47.0.0", "gabbi==4.2.3", "testtools==2.9.2")
HEAT = "openstack-heat==27.0.1"
"""Only for its `heat_integrationtests`."""


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m conformance", description=__doc__)
    add, target = parser.add_argument, parser.add_mutually_exclusive_group().add_argument
    add("pattern", nargs="?", default="", help="run the tests whose ids match this regular expression")
    target("--heat", action="store_true", help="test the lab's Heat")
    target("--endpoint", metavar="URL", help="test http://HOST:PORT/v1/%%(project_id)s")
    target("--record", action="store_true", help="as --heat --all, and write the results to baseline.tsv")
    add("--cfn-endpoint", metavar="URL", help="with --endpoint, for a server that reads it from the catalog")
    add("--jobs", metavar="N", type=int, default=4, help="tests at a time (default: 4)")
    add("--timeout", metavar="SECONDS", type=int, default=300, help="for a test (default: 300)")
    add("--all", action="store_true", help="also try the tests that Heat does not pass")
    args = parser.parse_args()
    if args.jobs < 1 or args.timeout < 1:
        parser.error("--jobs and --timeout must be at least 1")
    if args.cfn_endpoint and not args.endpoint:
        parser.error("--cfn-endpoint needs --endpoint")
    if args.endpoint and not re.fullmatch(r"http://[^%]+(%\((project|tenant)_id\)s)", args.endpoint):
        parser.error("--endpoint must have the form http://HOST:PORT/v1/%(project_id)s")
    try:
        re.compile(args.pattern)
    except re.error as error:
        parser.error(f"the pattern is no regular expression: {error}")
    return args


@contextlib.contextmanager
def endpoints(args: argparse.Namespace) -> Iterator[tuple[str, str | None]]:
    if args.endpoint:
        yield args.endpoint, args.cfn_endpoint
    elif args.heat or args.record:
        yield HEAT_CATALOG["orchestration"][1], HEAT_CATALOG["cloudformation"][1]
    else:
        # Only this needs the project's environment.
        from tests.support.lab_api import served_on_the_lab

        with tempfile.TemporaryDirectory() as folder, served_on_the_lab(Path(folder)) as (address, _):
            yield f"{address}/v1/%(project_id)s", None


def run(args: argparse.Namespace) -> int:
    require_lab()
    install_beside(FOLDER / "venv", PACKAGES, [HEAT])
    with endpoints(args) as urls, tenancy(*urls) as name:
        configure(folder := FOLDER / name, name, args.timeout)
        print(f"tracebacks go to {folder / 'failures.log'}", file=sys.stderr)
        command = [FOLDER / "venv/bin/python", "-m", "conformance.suites", json.dumps(vars(args))]
        env = ENV | {"PYTHONPATH": str(SOURCE.parent), "TEMPEST_CONFIG_DIR": str(folder)}
        with subprocess.Popen(command, env=env, cwd=folder) as suites:
            try:
                return suites.wait()
            finally:
                # No test may still run while its stacks are deleted.
                suites.terminate()
                suites.wait()


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        sys.exit(run(parse()))
    except (ApiError, LabError, OSError) as failure:
        sys.exit(f"conformance: {failure}")
    except KeyboardInterrupt:
        sys.exit("conformance: interrupted")

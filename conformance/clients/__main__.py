"""Run real clients against the lab's Heat and a new `setpoint serve`. What passes on Heat must pass here."""

import argparse
import contextlib
import signal
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from conformance.clients import ansible, opentofu, rally, tacker
from conformance.clients.target import Client, Results, Target
from conformance.tenancy import FOLDER, narrow_catalog, require_lab, tenancy
from lab.client import HEAT_CATALOG, ApiError
from lab.processes import LabError, remove
from tests.support.lab_api import served_on_the_lab

CLIENTS = {"rally": rally, "ansible": ansible, "opentofu": opentofu, "tacker": tacker}
SERVICES = ("Heat", "Setpoint")


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m conformance.clients", description=__doc__)
    parser.add_argument(
        "--client", choices=CLIENTS, action="append", help="run only this one; can be repeated"
    )
    parser.add_argument("--only", choices=SERVICES, help="test only this service, on which all must pass")
    return parser.parse_args()


@contextlib.contextmanager
def target(service: str, folder: Path) -> Iterator[Target]:
    """A new project whose catalog leads to this service."""
    folder.mkdir(parents=True)
    with contextlib.ExitStack() as undo:
        endpoint = HEAT_CATALOG["orchestration"][1]
        if service == "Setpoint":
            endpoint = f"{undo.enter_context(served_on_the_lab(folder))[0]}/v1/%(project_id)s"
        narrow_catalog(name := undo.enter_context(tenancy(endpoint)), endpoint)
        yield Target(name, folder)


def results_of(client: Client, services: list[str], folder: Path) -> dict[str, Results]:
    found = {}
    for service in services:
        print(f"{folder.name} on {service}", file=sys.stderr)
        with target(service, folder / service) as on:
            found[service] = client(on)
    return found


def run(args: argparse.Namespace) -> int:
    require_lab()
    services, rows = [args.only] if args.only else list(SERVICES), []
    for name in dict.fromkeys(args.client or CLIENTS):
        remove(folder := FOLDER / "clients" / name)
        folder.mkdir(parents=True)
        began = time.monotonic()
        with CLIENTS[name].installed(folder) as client:
            found = results_of(client, services, folder)
        print(f"{name} took {time.monotonic() - began:.0f} s; its logs are in {folder}", file=sys.stderr)
        cases = dict.fromkeys(case for results in found.values() for case in results)
        rows += [
            (name, case, [found[each].get(case, "it was not run") for each in services]) for case in cases
        ]
    return report(rows, services)


def report(rows: list[tuple[str, str, list[str]]], services: list[str]) -> int:
    """Print each client and case with its failure on each service. Returns the exit status."""
    print(f"| Client | Case | {' | '.join(services)} |\n|{'---|' * (2 + len(services))}")
    for client, case, failures in rows:
        print(f"| {client} | {case} | {' | '.join('FAIL' if each else 'pass' for each in failures)} |")
    for client, case, failures in rows:
        for service, failure in zip(services, failures, strict=True):
            if failure:
                print(f"\n{client}, {case}, on {service}: {' '.join(failure.split())[-600:]}")
    worse = [case for _, case, (*reference, last) in rows if last and not any(reference)]
    # A client that passes nothing has compared nothing.
    broken = {client for client, _, _ in rows} - {client for client, _, failures in rows if not failures[0]}
    print(
        f"\n{len(rows)} cases; {len(worse)} fail on {services[-1]}{' and not on Heat' * (len(services) > 1)}"
    )
    for client in sorted(broken):
        print(f"{client} passes nothing on {services[0]}")
    return int(bool(worse or broken))


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        sys.exit(run(parse()))
    except (ApiError, LabError, OSError) as failure:
        sys.exit(f"conformance: {failure}")
    except KeyboardInterrupt:
        sys.exit("conformance: interrupted")

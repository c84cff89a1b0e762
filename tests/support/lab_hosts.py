"""The lab's cmp3, lent to a test and put back afterwards. No two such tests can run at once."""

import contextlib
import subprocess

from tests.support.fleet import Fleet, until
from tests.support.lab import lab_config
from tests.support.shared import ROOT

HOST = "cmp3"
SHUNNED = "setpoint-test-shunned"
"""An aggregate that the scheduler avoids, so that other users' servers keep off the host."""


def lab(verb):
    subprocess.run([ROOT / "lab/lab", verb, HOST], check=True, capture_output=True, timeout=180)


def take_down(fleet, verb="stop"):
    lab(verb)
    until(lambda: (fleet.service(HOST) or {}).get("state") != "up")


def bring_up(fleet):
    lab("start")
    until(lambda: (fleet.service(HOST) or {}).get("state") == "up" and fleet.provider(HOST))


@contextlib.contextmanager
def lent_host():
    fleet = Fleet(lab_config("admin"))
    fleet.aggregate(SHUNNED, hosts=[HOST], ram_weight_multiplier="-100")
    try:
        yield fleet
    finally:
        bring_up(fleet)
        fleet.change_service(HOST, status="enabled")
        fleet.remove_servers()
        for name, aggregate in fleet.aggregates().items():
            if name.startswith("setpoint-test-"):
                path = f"/os-aggregates/{aggregate['id']}"
                for host in aggregate["hosts"]:
                    fleet.nova("POST", f"{path}/action", {"remove_host": {"host": host}})
                fleet.nova("DELETE", path)
        path = f"/resource_providers/{fleet.provider(HOST)}/traits"
        found = fleet.placement("GET", path)
        fleet.placement(
            "PUT", path, found | {"traits": [t for t in found["traits"] if "SETPOINT_TEST" not in t]}
        )

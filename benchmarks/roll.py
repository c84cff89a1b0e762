"""`hosts roll` beside a loop of `hosts drain`, the hook and `hosts enable`, on the lab's eight small hosts.

    lab/lab up --with fleet
    python -m benchmarks.roll

The hosts are 71% full, with 80 servers of which 20 are in anti-affinity groups. The hook takes 20 seconds,
and fails on a host that holds a server. The lab's other hosts are disabled meanwhile. Exits with 1 if a
target is missed.
"""

import json
import shlex
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.measuring import SETPOINT, clean_environment, verdict
from lab.settings import COMPUTES, SMALL_COMPUTES
from tests.support.fleet import Fleet
from tests.support.lab import environ, lab_config

HOOK_SECONDS = 20
PER_HOST, GROUPS, MEMBERS = 10, 5, 4


class Bench:
    def __init__(self, fleet: Fleet, folder: Path) -> None:
        self.fleet, self.log = fleet, folder / "hooks"
        self.variables = clean_environment(**environ(lab_config("admin")), SETPOINT_STATE=folder / "state.db")
        token, url = fleet.session.get_token(), fleet.session.get_endpoint(service_type="compute")
        self.variables["TOKEN"] = token
        listing = f'curl -sf -H "X-Auth-Token: $TOKEN" "{url}/servers?all_tenants=1&host=$SETPOINT_HOST"'
        noting = f'echo "$SETPOINT_HOST" >> {shlex.quote(str(self.log))}'
        self.hook = f"""{noting} && {listing} | grep -q '"servers": \\[\\]' && sleep {HOOK_SECONDS}"""

    def hosts(self, *words: str) -> str:
        done = subprocess.run([SETPOINT, "hosts", *words], env=self.variables, capture_output=True, text=True)
        if done.returncode:
            sys.exit(f"hosts {words[0]} failed:\n{done.stdout[-2000:]}{done.stderr[-3000:]}")
        return done.stdout

    def populate(self) -> None:
        groups = [self.fleet.group("anti-affinity") for _ in range(GROUPS)]
        member_of = {((g * 3 + m) % 8, g): group for g, group in enumerate(groups) for m in range(MEMBERS)}

        def fill(number: int) -> None:
            for index in range(PER_HOST):
                group = member_of.get((number, index))
                self.fleet.boot(f"roll-{number}-{index}", SMALL_COMPUTES[number], flavor="2", group=group)

        with ThreadPoolExecutor(4) as pool:
            list(pool.map(fill, range(len(SMALL_COMPUTES))))

    def moves(self) -> Counter[str]:
        ours, records = set(self.fleet.booted), self.fleet.nova("GET", "/os-migrations")["migrations"]
        return Counter(each["status"] for each in records if each["instance_uuid"] in ours)

    def timed(self, name: str, work) -> tuple[float, int]:
        before, began = self.moves(), time.perf_counter()
        work()
        seconds, moves = time.perf_counter() - began, self.moves() - before
        print(
            f"{name}: {seconds:.0f} s, {dict(moves)}, leaving {self.fleet.counts(SMALL_COMPUTES)}", flush=True
        )
        return seconds, moves["completed"]

    def roll(self) -> None:
        self.hosts("roll", *SMALL_COMPUTES, "--run", self.hook, "--max-unavailable", "2", "--yes")

    def loop(self) -> None:
        for host in SMALL_COMPUTES:
            self.hosts("drain", host, "--yes")
            subprocess.run(self.hook, shell=True, env=self.variables | {"SETPOINT_HOST": host}, check=True)
            self.hosts("enable", host, "--yes")

    def run(self) -> bool:
        self.populate()
        rolled, moves = self.timed("roll", self.roll)
        hooks = Counter(self.log.read_text().split())
        self.timed("rebalance", lambda: self.hosts("rebalance", *SMALL_COMPUTES, "--yes"))
        counts = self.fleet.counts(SMALL_COMPUTES)
        again = json.loads(self.hosts("rebalance", *SMALL_COMPUTES, "--dry-run", "-f", "json"))["moves"]
        looped, _ = self.timed("loop", self.loop)
        return all(
            [
                verdict("Hosts whose hook ran exactly once", list(hooks.values()).count(1), at_least=8),
                verdict("Moves a server", moves / len(self.fleet.booted), at_most=1.3),
                verdict("The roll's time, over the loop's", rolled / looped, at_most=0.65),
                verdict(
                    "After the rebalance, the fullest host less the emptiest",
                    max(counts) - min(counts),
                    at_most=1,
                ),
                verdict("Moves that a second rebalance plans", len(again), at_most=0),
            ]
        )


def main() -> None:
    fleet = Fleet(lab_config("admin"))
    if not all(map(fleet.service, SMALL_COMPUTES)) or any(fleet.counts(SMALL_COMPUTES)):
        sys.exit("It needs the hosts of `lab/lab up --with fleet`, empty.")
    try:
        for host in COMPUTES:
            fleet.change_service(host, status="disabled")
        with tempfile.TemporaryDirectory() as folder:
            met = Bench(fleet, Path(folder)).run()
    finally:
        for host in (*COMPUTES, *SMALL_COMPUTES):
            fleet.change_service(host, status="enabled")
        fleet.remove_servers()
    sys.exit(not met)


if __name__ == "__main__":
    main()

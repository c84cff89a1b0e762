"""Seeded histories of a fleet: kills, failed moves, hosts that never return and busy tenants."""

import random
import time
from collections import Counter

import pytest

from setpoint.sandbox.core.api import as_service
from setpoint.sandbox.nova import boot
from setpoint.sandbox.placement import ledger
from setpoint.sandbox.server import DROP
from tests.hosts.conftest import KILLED

SEEDS = [pytest.param(seed, marks=pytest.mark.slow if seed < 5 else pytest.mark.long) for seed in range(100)]
LIMITS = ("--timeout", 0.1, "--move-timeout", 0.05)


class History:
    def __init__(self, seed, hosts, fleet, small, sandbox):
        self.dice, self.hosts, self.fleet, self.sandbox = random.Random(seed), hosts, fleet, sandbox
        self.names = small(**{f"h{n}": self.dice.choice([4, 4, 6]) for n in range(self.dice.randint(4, 7))})
        self.states, self.findings, self.evacuations, self.dead = {}, [], Counter(), set()
        self.kill_in = self.budget = self.log = None
        self.hooked, self.doomed, self.may_stop = 0, None, False
        self.reboots_in = {}
        """After how many more requests each host reboots, as its hook has asked."""
        self.tell_uptime = seed % 2
        self._populate()
        sandbox.intercept = self._watch

    def _populate(self):
        dice, fleet = self.dice, self.fleet
        if dice.random() < 0.3:
            fleet.aggregate("edge", "edge", self.names[:2])
        apart = fleet.group("anti-affinity")
        for name in self.names:
            for number in range(dice.randint(0, 3)):
                state = dice.choice(["ACTIVE"] * 6 + ["SHUTOFF", "PAUSED"])
                group = apart if number == 0 and dice.random() < 0.5 else None
                group = fleet.group("affinity") if dice.random() < 0.03 else group
                self.states[fleet.boot(f"{name}-{number}", name, state, group=group)] = state
        self.faulty = dice.choice([None, None, self.names[-1]])
        if self.faulty:
            fleet.change_service(self.faulty, status="disabled", disabled_reason="bad DIMM")

    async def _watch(self, request, phase):
        dice, sandbox = self.dice, self.sandbox
        with sandbox.edit() as cloud:
            self.findings += self._judge(cloud)
            if phase == "before" and b'"evacuate"' in request.content:
                self.evacuations[request.path] += 1
            if self.kill_in is not None and phase == "before" and dice.random() < 0.004:
                self._tenant_boots(cloud)
        for name in list(self.reboots_in):
            self.reboots_in[name] -= 1
            if self.reboots_in[name] < 0:
                self._reboot(name)
        if self.doomed in self.hosts.ran(self.log or "none"):
            self.dead.add(self.doomed)
            sandbox.stop_host(self.doomed)
            self.doomed = None
        if self.kill_in is not None:
            self.kill_in -= 1
            if self.kill_in == 0:
                self.hosts.kill()
                return DROP
        return None

    def _reboot(self, name):
        del self.reboots_in[name]
        self.sandbox.set_fields(name, booted_at=time.time())

    def _tenant_boots(self, cloud):
        image = cloud.images.first("name", "cirros")["id"]
        call = as_service(cloud, self.sandbox.project_id("demo"))
        call.body = {"server": {"name": "late", "flavorRef": "1", "imageRef": image, "networks": []}}
        late = cloud.servers[boot.create_server(call).body["server"]["id"]]
        cloud.catch_up(everything=True)
        if cloud.servers[late["id"]]["host"]:
            self.states[late["id"]] = "ACTIVE"

    def _judge(self, cloud):
        for id in self.states:
            if not (server := cloud.servers.get(id)) or not server["host"] or server["vm_state"] == "error":
                yield f"server {id} is lost"
        for provider in cloud.providers.all():
            if provider["used"].get("MEMORY_MB", 0) > ledger.capacity(provider["inventories"]["MEMORY_MB"]):
                yield f"{provider['name']} is overfilled"
        places = Counter((each["group_id"], each["host"]) for each in cloud.servers.all() if each["group_id"])
        if max(places.values(), default=0) > 1:
            yield "two members of an anti-affinity group share a host"
        if self.faulty and cloud.hosts[self.faulty]["disabled_reason"] != "bad DIMM":
            yield "a faulty host has lost its reason"
        if self.budget:
            rolling = [host for host in cloud.hosts.all() if "rolling" in (host["disabled_reason"] or "")]
            if len(rolling) > self.budget:
                yield f"{len(rolling)} hosts are unavailable"
            ran = self.hosts.ran(self.log)
            for name in ran[self.hooked :]:
                held = [each["status"] for each in cloud.servers.find("host", name)]
                if not cloud.hosts[name]["disabled"] or {*held} - ({"SHUTOFF"} if self.may_stop else set()):
                    yield f"a hook ran on {name}, which was in service or held {held}"
                if self.tell_uptime:
                    self.reboots_in[name] = self.dice.randint(0, 30)
            self.hooked = len(ran)
            for name in self.reboots_in:
                if not cloud.hosts[name]["disabled"]:
                    yield f"{name} is enabled, and is yet to reboot"

    def command(self, *words):
        """Until it is not killed. Gives its exit status."""
        for kills_left in reversed(range(self.dice.randint(1, 4))):
            self.kill_in = self.dice.randint(8, 400) if kills_left else -1
            if self.dice.random() < 0.4:
                self.sandbox.fail_next(
                    self.dice.choice(["server.live_migrate", "server.resize"]), self.dice.randint(1, 4)
                )
            status = self.hosts(*words, "-y", status=None).exit_code
            self.kill_in = None
            assert self.findings == [], words
            if status != KILLED:
                return status
        raise AssertionError("The last try is never killed")

    def policy(self):
        chain = self.dice.choice(["live", "live", "live,cold", "live,cold,stop", "live,stop"])
        self.may_stop = "stop" in chain
        return "--policy", chain

    def roll(self, step):
        self.log, self.hooked, self.budget = f"run{step}", 0, self.dice.randint(1, 3)
        self.doomed = self.dice.choice([None, None, *self.names[:1]])
        for name in self.names if self.tell_uptime else ():
            self.sandbox.set_fields(name, booted_at=time.time() - 3600)
        hooks = ("--run", self.hosts.hook(self.log, "sleep 0.02"), "--check", self.hosts.hook(f"check{step}"))
        budgets = ("--max-unavailable", self.budget, "--max-failures", self.dice.randint(0, 2))
        words = ("roll", "--all", *hooks, *budgets, *self.policy(), "--timeout", 0.03)
        status = self.command(*words)
        status = self.command(*words) if status == 1 else status
        for ran in map(self.hosts.ran, (self.log, f"check{step}")):
            assert len(ran) == len({*ran}), "A finished hook was repeated"
            assert status or {*ran} == {*self.names}, "It reported success, but a host was not rolled"
        assert status or not self.fleet.disabled()
        self.budget = self.doomed = None
        self.reboots_in.clear()

    def meet_another_roll(self, step):
        """A host that a roll with another state is at work on is neither rolled nor enabled."""
        name, reason = self.names[0], "Setpoint: rolling maintenance 0123abcd"
        self.fleet.change_service(name, status="disabled", disabled_reason=reason)
        assert self.command("roll", "--all", "--run", self.hosts.hook(f"run{step}")) == 1
        assert self.command("enable", name) == 1
        assert (self.hosts.ran(f"run{step}"), self.fleet.disabled()[name]) == ([], reason)

    def drain(self, _step):
        chosen = self.dice.sample(self.names, self.dice.randint(1, 3))
        if self.command("drain", *chosen, *self.policy(), *LIMITS) == 0 and not self.may_stop:
            assert not any(self.fleet.counts(chosen))
        assert {*self.names} - {*self.fleet.disabled()} - self.dead, "No host is left in service"

    def rebalance(self, _step):
        self.command("rebalance", *LIMITS)

    def evacuate(self, _step):
        with self.sandbox.edit() as cloud:  # Nova evacuates no paused server, and a tenant may take the room.
            name = self.dice.choice(self.names)
            if any(each["status"] == "PAUSED" for each in cloud.servers.find("host", name)):
                return
        self.sandbox.stop_host(name)
        self.dead.add(name)
        self.evacuations.clear()
        self._tenant_boots, boots = lambda cloud: None, self._tenant_boots
        if self.command("evacuate", name, "--fence", "true", *LIMITS) == 0:
            assert self.fleet.counts([name]) == [0]
        self._tenant_boots = boots
        assert all(len(self.landed(path)) <= 1 for path in self.evacuations)

    def landed(self, path):
        with self.sandbox.edit() as cloud:
            records = cloud.migrations.find("instance_uuid", path.split("/")[2])
            return [
                each
                for each in records
                if each["migration_type"] == "evacuation" and each["status"] != "completed"
            ]

    def repair(self):
        """Every host returns and is enabled, and every server must then be as its owner left it."""
        self.sandbox.cloud.schedule.doomed.clear()
        while self.dead:
            self.sandbox.start_host(self.dead.pop())
        for name, reason in self.fleet.disabled().items():
            if "rolling" in reason and "failed" not in reason:
                self.hosts("enable", name, "-y", "--force")
        assert self.hosts("enable", "--all", "-y", status=None).exit_code == bool(self.faulty)
        if self.faulty:
            self.faulty, faulty = None, self.faulty
            self.hosts("enable", faulty, "-y", "--force")
        self.sandbox.settle()
        assert self.fleet.disabled() == {}
        assert {id: self.fleet.where(id)[1] for id in self.states} == self.states


@pytest.mark.parametrize("seed", SEEDS)
def test_history(seed, hosts, fleet, small, sandbox):
    history = History(seed, hosts, fleet, small, sandbox)
    steps = [history.roll] * 3 + [
        history.drain,
        history.rebalance,
        history.evacuate,
        history.meet_another_roll,
    ]
    for number in range(3):
        history.dice.choice(steps)(number)
        history.repair()

"""`hosts rebalance` and `hosts check`, and the planners on random fleets, against brute force."""

import random
from collections import Counter
from itertools import combinations, product

import pytest

from setpoint.hosts.capacity import spare
from setpoint.hosts.capacity.balance import balance
from setpoint.hosts.capacity.batches import Batcher
from setpoint.hosts.capacity.fleet import Fleet, Group, Host, Provider, Request, Server
from setpoint.hosts.capacity.forecast import forecast_in
from setpoint.hosts.nova import TASK
from setpoint.hosts.spec import EvictionSpec


def random_fleet(seed, count, most):
    """Hosts, of which each holds up to `most` servers."""
    dice, fleet = random.Random(seed), Fleet({})
    groups = [None, None, Group("anti-affinity"), Group("anti-affinity", 2)]
    for name in map(str, range(count)):
        provider = Provider(name, {"MEMORY_MB": dice.choice([6, 8, 12, 40]), "VCPU": dice.choice([4, 8, 30])})
        host = fleet.hosts[name] = Host(
            name, "nova", up=True, enabled=True, trees=[[provider]], surveyed=True
        )
        for id in (f"{name}-{number}" for number in range(dice.randint(0, most))):
            request = Request(
                (("MEMORY_MB", dice.randint(1, 5)), ("VCPU", dice.randint(1, 3))), home_zone="nova"
            )
            group, (slots, allocation) = dice.choice(groups), host.offer(request)
            if slots and (not group or group.admits(name)):
                record = {"id": id, "name": id, "status": "ACTIVE", "tenant_id": "", TASK: None}
                host.servers[id] = Server(
                    id, record | {"OS-EXT-STS:vm_state": "active"}, name, request, allocation, group
                )
                provider.used.update(dict(request.amounts))
                if group:
                    group.members[name] += 1
    return fleet


class Judge:
    def __init__(self, fleet):
        self.totals = {name: dict(host.trees[0][0].total) for name, host in fleet.hosts.items()}
        self.servers = {id: server for host in fleet.hosts.values() for id, server in host.servers.items()}
        self.places = {id: server.host for id, server in self.servers.items()}

    def is_valid(self, places):
        used, fellows = Counter(), Counter()
        for id, host in places.items():
            used.update({(host, name): amount for name, amount in self.servers[id].request.amounts})
            fellows[self.servers[id].group, host] += 1
        fits = all(amount <= self.totals[host][name] for (host, name), amount in used.items())
        return fits and all(
            not group or count <= group.most_per_host for (group, _), count in fellows.items()
        )

    def can_empty(self, lost):
        moving, others = (
            [id for id, host in self.places.items() if host in lost],
            self.totals.keys() - {*lost},
        )
        choices = product(others, repeat=len(moving))
        return any(self.is_valid(self.places | dict(zip(moving, each, strict=True))) for each in choices)

    def move(self, id, source, destination):
        assert self.places[id] == source != destination
        self.places[id] = destination
        assert self.is_valid(self.places)


def test_a_forecast_finds_room_exactly_when_there_is_some():
    verdicts = Counter()
    for seed in range(150):
        judge = Judge(fleet := random_fleet(seed, 4, 5))
        possible, outlook = judge.can_empty("0"), forecast_in(fleet, [EvictionSpec("0")])
        assert (not outlook.refusals) == possible, seed
        for each in filter(lambda each: each.destination, outlook.servers):
            judge.move(each.id, "0", each.destination)
        verdicts[possible] += 1
    assert min(verdicts[True], verdicts[False]) > 15


def test_check_agrees_with_trying_every_loss():
    verdicts = Counter()
    for seed, lose in product(range(60), (1, 2)):
        judge = Judge(fleet := random_fleet(seed, 5, 2))
        enough = all(map(judge.can_empty, combinations(fleet.hosts, lose)))
        assert spare.check(fleet, list(fleet.hosts), lose).enough == enough, seed
        verdicts[enough] += 1
    assert min(verdicts[True], verdicts[False]) > 10


def test_every_batch_of_a_roll_can_be_emptied_in_turn():
    for seed in range(60):
        judge, size = Judge(fleet := random_fleet(seed, 8, 4)), 1 + seed % 4
        plan = Batcher(fleet, EvictionSpec("")).plan(list(fleet.hosts), [], size)
        assert sorted([*plan.blocked, *(name for batch in plan.batches for name in batch)]) == list(
            fleet.hosts
        )
        for batch in plan.batches:
            for each in (each for each in plan.servers if each.host in batch):
                judge.move(each.id, each.host, each.destination)
            assert (len(batch) <= size, {*batch} & {*judge.places.values()}) == (True, set()), seed


def test_a_rebalance_is_valid_at_each_move_and_a_second_plans_nothing():
    moved = 0
    for seed in range(60):
        judge = Judge(fleet := random_fleet(seed, 6, 9))
        for server, source, destination in (
            e for each in balance(fleet, list(fleet.hosts), EvictionSpec("")) for e in each
        ):
            judge.move(server.id, source, destination)
            moved += 1
        assert balance(fleet, list(fleet.hosts), EvictionSpec("")) == [], seed
    assert moved > 60


@pytest.mark.slow
def test_rebalance_makes_the_fewest_moves_within_a_zone(hosts, fleet, small):
    small(a=8, b=8, c=16, d=8, edge=8)
    fleet.aggregate("edge", "edge", ["edge"])
    fleet.change_service("d", status="disabled")
    fleet.fill(a=7, b=1)
    planned = hosts.json("rebalance", "--dry-run")["moves"]
    assert (len(planned), hosts.changes) == (5, [])
    hosts("rebalance", "-y")
    assert {each["server"]: each["to"] for each in planned} == {
        e["server"]: fleet.where(e["server"])[0] for e in planned
    }
    assert fleet.counts(["a", "b", "c", "d", "edge"]) == [2, 2, 4, 0, 0]
    assert hosts.json("rebalance", "--dry-run")["moves"] == []


@pytest.mark.slow
def test_a_move_that_fails_fails_the_rebalance(hosts, fleet, small, sandbox):
    small(a=4, b=4)
    fleet.fill(a=4)
    sandbox.fail_next("server.live_migrate", 4)
    assert "cannot move" in hosts("rebalance", "-y", status=1).stderr
    hosts("rebalance", "-y")
    assert (fleet.counts("ab"), fleet.disabled()) == ([2, 2], {})


@pytest.mark.slow
def test_check_names_the_hosts_that_cannot_be_lost(hosts, fleet, small):
    small(a=4, b=2, c=2, d=2)
    fleet.fill(a=3, b=1, c=1, d=1)
    hosts("check")
    assert hosts.json("check", "--lose", 2, status=1)["shortages"][0]["hosts"] == ["a", "b"]
    hosts("check", "--lose", 9, status=1)
    fleet.change_service("d", status="disabled")
    assert [each["hosts"] for each in hosts.json("check", status=1)["shortages"]] == [["a"]]
    hosts("check", "b", "c")


@pytest.mark.slow
def test_check_gives_room_to_the_servers_of_a_dead_host_first(hosts, fleet, small, sandbox):
    small(a=2, b=2, c=2, d=2)
    fleet.fill(a=2, b=1, c=1, d=1)
    sandbox.stop_host("a")
    hosts("check", "b", "c", "d")
    hosts("check", status=1)


@pytest.mark.slow
@pytest.mark.parametrize(("room", "status"), [(1, 1), (2, 0)])
def test_check_needs_room_for_an_affinity_group_on_one_host(hosts, fleet, small, room, status):
    small(a=2, b=1, c=1, d=room)
    group = fleet.group("affinity")
    for name in ("one", "two"):
        fleet.boot(name, "a", group=group)
    for chosen in ((), ("a",)):
        assert ("one with two" in hosts("check", *chosen, status=status).output) == bool(status)


def test_check_does_not_vouch_for_what_it_cannot_judge(hosts, fleet, sandbox):
    fleet.boot(
        "big", "cmp3", flavor=sandbox.add("flavor", "numa", ram=512, extra_specs={"hw:numa_nodes": "2"})
    )
    assert "can be lost" not in hosts("check", status=1).output
    assert "big (NUMA topology)" in hosts("check", "--allow-unchecked").output

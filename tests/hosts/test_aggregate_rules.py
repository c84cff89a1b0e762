"""Whatever order the rules give, a second statement of Nova's own rules accepts it."""

from hypothesis import given, settings
from hypothesis import strategies as st

from setpoint.resources.nova import aggregate_rules as rules
from setpoint.resources.nova.aggregate_rules import Aggregate, Wanted

NAMES, ZONES = st.sampled_from("abcd"), st.sampled_from([None, "z1", "z2"])
HOSTS = st.frozensets(st.sampled_from(["h1", "h10", "h2"]))


def zones_of(host, cloud):
    return {zone for zone, hosts in cloud.values() if zone and host in hosts}


@settings(max_examples=200)
@given(
    before=st.dictionaries(NAMES, st.tuples(ZONES, HOSTS)),
    declared=st.dictionaries(NAMES, st.tuples(ZONES, st.none() | HOSTS) | st.just("absent")),
    occupied=HOSTS,
)
def test_no_order_strands_a_server_or_splits_a_host(before, declared, occupied):
    cloud = {}
    for name, (zone, hosts) in before.items():
        cloud[name] = zone, {host for host in hosts if not zone or zones_of(host, cloud) <= {zone}}
    present = {
        name: Aggregate(name, zone=zone, hosts=frozenset(hosts)) for name, (zone, hosts) in cloud.items()
    }
    wanted = [
        Wanted(name, absent=True) if wish == "absent" else Wanted(name, wish[0], None, wish[1])
        for name, wish in declared.items()
    ]
    edits = rules.differences(present, wanted)
    ordered, refusals = rules.in_order(present, edits, occupied & rules.hosts_at_stake(present, edits))
    assert bool(refusals) == (len(ordered) < len(edits))
    assert refusals or not list(rules.hosts_in_two_zones(present, wanted))

    homes = {host: zones_of(host, cloud) for host in occupied}
    for edit in ordered:
        zone, hosts = cloud.pop(edit.aggregate, (None, set()))
        if edit.verb == "delete":
            assert not hosts
        elif edit.verb in ("create", "zone"):
            cloud[edit.aggregate] = edit.value or None, hosts
        else:
            cloud[edit.aggregate] = zone, hosts ^ {edit.value}
        assert all(len(zones_of(host, cloud)) <= 1 for host in hosts | {edit.value})
        assert homes == {host: zones_of(host, cloud) for host in occupied}
    after = {
        name: Aggregate(name, zone=zone, hosts=frozenset(hosts)) for name, (zone, hosts) in cloud.items()
    }
    assert refusals or rules.differences(after, wanted) == []

"""Which of a server's ports serves which entry of its `networks`."""

from hypothesis import given, settings
from hypothesis import strategies as st

from setpoint.resources.nova.server.networks import pair


def port(number, address=None):
    fixed = {"subnet_id": "s", "ip_address": address or f"10.0.0.{number}"}
    return {
        "id": f"p{number}",
        "network_id": "n",
        "mac_address": f"fa:16:3e:00:00:0{number}",
        "fixed_ips": [fixed],
    }


PORTS = [port(number) for number in range(1, 6)]
ENTRIES = [
    {"network": "n"},
    {"subnet": "s"},
    {"network": "n", "fixed_ip": "10.0.0.3"},
    {"port": "p4"},
    {"network": "n", "port_extra_properties": {"mac_address": "FA-16-3E-00-00-05"}},
]


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.permutations(range(5)), st.permutations(PORTS))
def test_a_vague_entry_never_takes_the_port_of_a_particular_one(order, ports):
    paired = pair([ENTRIES[index] for index in order], ports, {})
    by_entry = {order[position]: found["id"] for position, found in paired.items()}
    assert [by_entry[index] for index in (2, 3, 4)] == ["p3", "p4", "p5"]
    assert {by_entry[0], by_entry[1]} == {"p1", "p2"}


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(st.integers(0, 4), unique=True), st.permutations(PORTS))
def test_reordering_or_removing_entries_moves_no_port(kept, ports):
    served = {found["id"]: entry for found, entry in zip(PORTS, ENTRIES, strict=True)}
    paired = pair([ENTRIES[index] for index in kept], ports, served)
    assert paired == {position: PORTS[index] for position, index in enumerate(kept)}


def test_a_port_that_was_given_is_not_kept_for_an_entry_that_does_not_name_it():
    assert pair([{"network": "n"}], PORTS[:1], {"p1": {"port": "p1"}}) == {}


def test_an_address_is_compared_by_value():
    assert pair([{"network": "n", "fixed_ip": "FD00:0::5"}], [port(1, "fd00::5")], {}).keys() == {0}

"""Aggregates from a hosts file. The first ten tests are the scenarios that Puppet's provider has."""

import asyncio

import pytest

from tests.support.fleet import Fleet


def bodies(hosts):
    return [request.body or request.method for request in hosts.changes]


def add(host):
    return {"add_host": {"host": host}}


def remove(host):
    return {"remove_host": {"host": host}}


def metadata(**values):
    return {"set_metadata": {"metadata": values}}


def test_existing_aggregates_are_matched_by_name_and_read(hosts, fleet):
    fleet.aggregate("faster", hosts=["cmp3"])
    fleet.aggregate("fast", "az1", ["cmp2", "cmp1"], ssd="true")
    read = hosts.json("export")["aggregates"]["fast"]
    assert read == {"availability_zone": "az1", "metadata": {"ssd": "true"}, "hosts": ["cmp1", "cmp2"]}
    hosts.apply("aggregates: {fast: {hosts: [cmp1]}}")
    assert [each.path for each in hosts.changes] == [
        f"/os-aggregates/{fleet.aggregates()['fast']['id']}/action"
    ]


def test_a_missing_one_gets_its_zone_then_metadata_then_hosts(hosts):
    hosts.apply("aggregates: {fast: {hosts: [cmp2, cmp1], metadata: {ssd: x}, availability_zone: az1}}")
    created = {"aggregate": {"name": "fast", "availability_zone": "az1"}}
    assert bodies(hosts) == [created, metadata(ssd="x"), add("cmp1"), add("cmp2")]


def test_empty_parts_are_skipped_at_creation(hosts):
    hosts.apply('aggregates: {bare: {availability_zone: "", metadata: {}, hosts: []}}')
    assert bodies(hosts) == [{"aggregate": {"name": "bare"}}]


@pytest.mark.parametrize("exists", [False, True], ids=["create", "update"])
def test_an_unknown_host_is_warned_of_skipped_and_added_later(hosts, fleet, sandbox, exists):
    sandbox.add("host", "node10")
    if exists:
        fleet.aggregate("fast")
    text = "aggregates:\n  fast:\n    hosts:\n      - cmp1\n      - node1\n"
    said = hosts.apply(text, status=1).stderr
    assert "hosts.yaml:5:9: warning: Nova has no compute service for node1" in said
    assert fleet.aggregates()["fast"]["hosts"] == ["cmp1"]
    assert hosts.json("plan", "-t", hosts.file(text))["pending"] == ["node1"]
    sandbox.start_host("node1")
    assert "warning" not in hosts.apply(text).stderr
    assert bodies(hosts) == [add("node1")]


def test_a_misspelt_member_stays_in_its_aggregate(hosts, fleet):
    fleet.aggregate("fast", hosts=["cmp1", "cmp2", "cmp3"])
    said = hosts.apply("aggregates: {fast: {hosts: [cmp1, cpm2]}, slow: {hosts: [cmp3]}}", status=1).stderr
    assert ("cpm2 is pending" in said, sorted(fleet.aggregates()["fast"]["hosts"])) == (
        True,
        ["cmp1", "cmp2"],
    )


def test_differing_hosts_are_read_again_and_join_before_others_leave(hosts, fleet):
    fleet.aggregate("fast", hosts=["cmp1", "cmp2"])
    hosts.apply("aggregates: {fast: {hosts: [cmp3, cmp2]}}")
    assert bodies(hosts) == [add("cmp3"), remove("cmp1")]
    assert sum(request.path == "/os-aggregates" for request in hosts.requests) == 2


def test_the_zone_is_hidden_from_metadata(hosts, fleet):
    fleet.aggregate("fast", "az1")
    assert hosts.json("export")["aggregates"]["fast"]["metadata"] == {}
    assert hosts.plan("aggregates: {fast: {metadata: {}}}") == {}


def test_undeclared_keys_are_deleted_except_the_zone(hosts, fleet):
    fleet.aggregate("fast", "az1", old_availability_zone="x", keep="y")
    hosts.apply("aggregates: {fast: {metadata: {keep: y}}}")
    assert fleet.aggregates()["fast"]["metadata"] == {"availability_zone": "az1", "keep": "y"}


def test_only_new_and_changed_values_are_written(hosts, fleet):
    fleet.aggregate("fast", same="1", changed="1")
    hosts.apply("aggregates: {fast: {metadata: {same: 1, changed: 2, new: 3}}}")
    assert bodies(hosts) == [metadata(changed="2", new="3")]


def test_a_zone_that_differs_is_set_as_a_key(hosts, fleet):
    fleet.aggregate("fast", "az1", ["cmp1"])
    hosts.apply("aggregates: {fast: {availability_zone: az2}}")
    assert bodies(hosts) == [metadata(availability_zone="az2")]
    assert fleet.service("cmp1")["zone"] == "az2"


def test_an_absent_one_loses_its_hosts_and_is_deleted(hosts, fleet):
    fleet.aggregate("old", hosts=["cmp1", "cmp2"])
    text = "aggregates: {old: {state: absent}, never: {state: absent}}"
    assert hosts.plan(text) == {"aggregates/old": "delete"}
    hosts.apply(text)
    assert bodies(hosts) == [remove("cmp1"), remove("cmp2"), "DELETE"]
    assert fleet.aggregates() == {}


def test_numbers_and_booleans_are_the_text_that_is_written(hosts, fleet):
    text = "aggregates: {2024: {metadata: {a: true, b: 2, c: 1.10, d: no, e: 010, f: 1:30, 7: True}}}"
    hosts.apply(text)
    stored = {"a": "true", "b": "2", "c": "1.10", "d": "no", "e": "010", "f": "1:30", "7": "True"}
    assert fleet.aggregates()["2024"]["metadata"] == stored
    assert "No changes" in hosts.apply(text).stdout
    assert hosts.changes == []
    assert hosts.plan(hosts("export").stdout) == {}


def test_a_key_can_change_its_case(hosts, fleet):
    fleet.aggregate("fast", SSD="1")
    hosts.apply("aggregates: {fast: {metadata: {ssd: 1}}}")
    assert fleet.aggregates()["fast"]["metadata"] == {"ssd": "1"}


def test_an_empty_host_leaves_its_zone_before_it_joins_another(hosts, fleet):
    fleet.aggregate("a", "az1", ["cmp1"])
    fleet.aggregate("b", "az2", ["cmp2"])
    hosts.apply("aggregates: {a: {hosts: [cmp2]}, b: {hosts: [cmp1]}}")
    assert (fleet.service("cmp1")["zone"], fleet.service("cmp2")["zone"]) == ("az2", "az1")


def test_a_busy_host_may_change_aggregates_within_its_zone(hosts, fleet):
    fleet.aggregate("a", "az1", ["cmp1"])
    fleet.boot("tenant", "cmp1")
    hosts.apply("aggregates: {a: {state: absent}, b: {availability_zone: az1, hosts: [cmp1]}}")
    assert fleet.membership("cmp1") == {"b"}


def test_what_would_strand_servers_or_split_a_host_is_refused_first(hosts, fleet):
    fleet.aggregate("a", "az1", ["cmp1", "cmp3"])
    fleet.boot("one", "cmp1")
    fleet.boot("two", "cmp2")
    for declared, message in {
        "a: {availability_zone: az2}": "would strand the servers on cmp1",
        "a: {hosts: []}": "cmp1 holds servers, which leaving zone az1",
        "a: {state: absent}": "cmp1 holds servers, which leaving zone az1",
        "a: {hosts: [cmp1, cmp2]}": "cmp2 holds servers, which joining zone az1",
        "b: {availability_zone: az2, hosts: [cmp3]}": "cmp3 would be in two zones",
        "a: {availability_zone: ''}": "cannot take the zone away",
        "A: {}": "differ only by case",
    }.items():
        said = hosts.refuses("apply", "-y", "-t", hosts.file(f"aggregates:\n  harmless: {{}}\n  {declared}"))
        assert message in said
        assert "hosts.yaml:3:" in said


def test_an_edit_whose_answer_is_lost_is_made_once(hosts, fleet, sandbox):
    sandbox.inject("drop_after", "compute", "POST", count=2)
    sandbox.inject("drop_before", "compute", "POST")
    hosts.apply("aggregates: {fast: {metadata: {a: b}, hosts: [cmp1]}}")
    assert {name: each["hosts"] for name, each in fleet.aggregates().items()} == {"fast": ["cmp1"]}


async def test_a_stack_leaves_foreign_metadata_and_strands_no_server(rig):
    def template(**properties):
        return {"it": {"type": "OS::Nova::HostAggregate", "properties": {"name": "fast"} | properties}}

    rig.config = rig.sandbox.cloud_config("admin")
    await rig.up(template(availability_zone="az1", hosts=["cmp1"], metadata={"ours": 1}))
    path = f"/os-aggregates/{rig.ids()['it']}"
    await rig.request("compute", "post", f"{path}/action", metadata(theirs="x"))
    await rig.up(template(availability_zone="az1", hosts=["cmp1"], metadata={"new": True}))
    found = (await rig.request("compute", "get", path))["aggregate"]["metadata"]
    assert found == {"availability_zone": "az1", "theirs": "x", "new": "true"}

    await asyncio.to_thread(lambda: Fleet(rig.config).boot("tenant", "cmp1"))
    rig.tap.requests.clear()
    assert not (await rig.attempt(template(availability_zone="az2", hosts=["cmp1"]))).succeeded
    assert "would strand the servers on cmp1" in rig.resources()["it"]["resource_status_reason"]
    assert rig.tap.changes == []

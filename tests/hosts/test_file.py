"""The hosts file as a whole: what it may say, and its traits and maintenance."""

import asyncio

import pytest

from setpoint.cloud.connect import connect
from setpoint.hosts import apply, file, plan
from setpoint.hosts.runner import Runner
from setpoint.model.problems import InvalidInput, SetpointError

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        ("aggregate: {}", 1, "Unknown section 'aggregate'"),
        ("aggregates:\n  a:\n    host: [x]", 3, "Unknown aggregate key 'host'"),
        ("hosts:\n  x:\n    trait: []", 3, "Unknown host key 'trait'"),
        ("aggregates:\n  a: {}\n  a: {}", 3, "repeated"),
        ("aggregates:\n  a:\n    hosts:", 3, "must be a list"),
        ("aggregates:\n  a:\n    hosts: [x y]", 3, "not a host name"),
        ("aggregates:\n  a:\n    hosts: [[x]]", 3, "not a host name"),
        ("aggregates:\n  a: {state: gone}", 2, "present or absent"),
        ("aggregates:\n  a: {state: absent, hosts: []}", 2, "no other key"),
        ("aggregates:\n  a: {availability_zone: 'x:y'}", 2, "colon"),
        ("aggregates:\n  a:\n    metadata: {availability_zone: z}", 3, "not metadata"),
        ("aggregates:\n  a:\n    metadata: {k: [1]}", 3, "must be text"),
        ("aggregates:\n  a:\n    metadata: {k/v: 1}", 3, "letters, digits"),
        ("aggregates:\n  a:\n    metadata: {k: 1, K: 1}", 3, "only by case"),
        (f"aggregates:\n  a:\n    metadata: {{k: {'v' * 256}}}", 3, "limit of 255"),
        (
            "aggregates:\n  a: {availability_zone: y, hosts: [h]}\n  b: {availability_zone: z, hosts: [h]}",
            3,
            "two zones",
        ),
        ("hosts:\n  x: {traits: [NVME]}", 2, "CUSTOM_"),
        ("hosts:\n  x: {maintenance: true}", 2, "manual, termination or none"),
        ("hosts:\n  x: {reason: why}", 2, "goes with maintenance"),
        ("hosts: [x]", 1, "must be a map"),
        ("", 1, "A hosts file is a map"),
    ],
)
def test_bad_input_is_named_with_its_line(text, line, message):
    with pytest.raises(InvalidInput) as refusal:
        file.read("file:///hosts.yaml", text)
    [problem] = refusal.value.problems
    assert message in problem.message
    assert problem.position.line == line


def test_a_file_means_the_same_however_it_is_saved(hosts):
    text = "aggregates:\n  café:\n    metadata: {ssd: true, rack: 2}\n"
    hosts.apply(text)
    assert hosts.plan(b"\xef\xbb\xbf" + text.replace("\n", "\r\n\r\n").encode()) == {}
    assert hosts.plan('{"aggregates": {"café": {"metadata": {"ssd": true, "rack": 2}}}}') == {}
    assert "hosts.yaml:2:1: error: The file is not UTF-8" in hosts.refuses(
        "plan", "-t", hosts.file(text.encode("cp1252"))
    )
    assert "no such file" in hosts.refuses("plan", "-t", hosts.folder / "absent.yaml")


def test_every_command_refuses_a_login_without_admin_rights(hosts):
    hosts.user, path = "demo", hosts.file("aggregates: {a: {}}")
    changing = [(verb, "cmp1", "-y") for verb in ("drain", "evacuate", "enable", "onboard", "offboard")]
    for words in [("list",), ("export",), ("plan", "-t", path), ("apply", "-t", path, "-y"), *changing]:
        assert "needs admin rights" in hosts.refuses(*words)


def test_nothing_changes_without_approval(hosts):
    assert "--yes" in hosts.refuses("apply", "-t", hosts.file("aggregates: {a: {}}"))
    for verb in ("drain", "enable", "onboard", "offboard"):
        assert "--yes" in hosts.refuses(verb, "cmp1")


def test_custom_traits_converge_and_others_stay(hosts, fleet, sandbox):
    novas = fleet.traits("cmp1")
    hosts.apply("hosts: {cmp1: {traits: [CUSTOM_A, CUSTOM_B]}, cmp2: {traits: [CUSTOM_A]}}")
    stale = sandbox.inject("error_before", "placement", "PUT", "/resource_providers/*", status=409)
    hosts.apply("hosts: {cmp1: {traits: [CUSTOM_B, CUSTOM_C]}, cmp2: {}}")
    assert stale.hits == 1
    assert fleet.traits("cmp1") == novas | {"CUSTOM_B", "CUSTOM_C"}
    assert fleet.traits("cmp2") == novas | {"CUSTOM_A"}


def test_traits_reach_a_host_whose_hypervisor_has_another_name(hosts, fleet, sandbox):
    sandbox.add("host", "rack1", node_name="blade.example.org")
    sandbox.add("host", "fresh", mapped=False)
    said = hosts.apply("hosts: {rack1: {traits: [CUSTOM_A]}, fresh: {traits: [CUSTOM_A]}}", status=1).stderr
    assert "no hypervisor yet for fresh" in said
    assert "CUSTOM_A" in fleet.traits("blade.example.org")


def test_maintenance_empties_a_host_until_it_is_ended(hosts, fleet):
    server = fleet.boot("tenant", "cmp3")
    text = "hosts: {cmp3: {maintenance: manual, reason: disk swap}, cmp2: {maintenance: manual}}"
    hosts.apply(text)
    assert fleet.migrations(server) == [("live-migration", "completed")]
    assert (fleet.where(server), fleet.service("cmp3")["disabled_reason"]) == (
        ("cmp1", "ACTIVE"),
        "Setpoint: disk swap",
    )
    hosts.apply(text)
    assert hosts.changes == []
    assert hosts.plan(hosts("export").stdout) == hosts.plan("hosts: {cmp3: {}}") == {}
    hosts.apply("hosts: {cmp3: {maintenance: none}}")
    assert [fleet.service(host)["status"] for host in ("cmp2", "cmp3")] == ["disabled", "enabled"]


def test_termination_overrides_declared_membership(hosts, fleet, sandbox):
    fleet.aggregate("az1", "az1", ["cmp2", "cmp3"])
    fleet.boot("tenant", "cmp3")
    text = "aggregates: {az1: {hosts: [cmp2]}, b: {hosts: [cmp3]}}\nhosts: {cmp3: {maintenance: termination}}"
    assert hosts.plan(text) == {"aggregates/b": "create", "hosts/cmp3": "delete"}
    assert "nova-compute is still running" in hosts.apply(text, status=1).stderr
    sandbox.stop_host("cmp3")
    hosts.apply(text)
    fleet.assert_gone("cmp3")
    assert "warning" not in hosts.apply(text).stderr
    assert hosts.changes == []


def test_an_export_never_asks_for_a_drain(hosts, fleet):
    fleet.boot("tenant", "cmp3")
    fleet.change_service("cmp3", status="disabled")
    exported = hosts("export")
    assert "cmp3 is disabled but holds servers" in exported.stderr
    assert hosts.plan(exported.stdout) == {}


@pytest.mark.parametrize("ending", ["", " failed"])
def test_an_export_leaves_out_the_maintenance_of_a_roll(hosts, fleet, ending):
    reason = f"Setpoint: rolling maintenance d08b7a54{ending}"
    fleet.change_service("cmp3", status="disabled", disabled_reason=reason)
    exported = hosts("export")
    assert "cmp3 is disabled by the roll d08b7a54" in exported.stderr
    fleet.change_service("cmp3", status="enabled")
    assert hosts.plan(exported.stdout) == {}


def test_a_plan_that_drains_nothing_makes_no_request_for_each_host(hosts, sandbox):
    def requests(names):
        members = ", ".join(names)
        declared = ", ".join(f"{name}: {{maintenance: none}}" for name in names)
        hosts.plan(f"aggregates: {{a: {{availability_zone: z, hosts: [{members}]}}}}\nhosts: {{{declared}}}")
        return len(hosts.requests)

    assert requests(["cmp1", "cmp2"]) == requests([sandbox.add("host", f"node{n}") for n in range(30)])


def test_nothing_that_was_not_approved_is_applied(sandbox, fleet):
    fleet.aggregate("old")

    async def run():
        async with connect(config=sandbox.cloud_config("admin")) as cloud:
            approved = await plan.plan(file.read("file:///h", "aggregates: {old: {state: absent}}"), cloud)
            path = f"/os-aggregates/{fleet.aggregates()['old']['id']}/action"
            fleet.nova("POST", path, {"add_host": {"host": "cmp1"}})
            await apply.apply(approved, Runner(cloud, None, None), print)

    with pytest.raises(SetpointError, match="has changed since the plan"):
        asyncio.run(run())
    assert fleet.membership("cmp1") == {"old"}


def test_the_listing_shows_state_zone_aggregates_servers_and_use(hosts, fleet, sandbox):
    sandbox.add("host", "full", vcpus=1, ram=1024, disk=10)
    sandbox.add("host", "lost", cell_down=True)
    fleet.aggregate("a", "az1", ["full"])
    fleet.boot("tenant", "full")
    fleet.change_service("cmp2", status="disabled", disabled_reason="fan\x1b[2J")
    sandbox.stop_host("cmp2")
    rows = {row["host"]: row for row in hosts.json("list")}
    expected = {
        "zone": "az1",
        "aggregates": ["a"],
        "servers": 1,
        "memory_mb_used": 512,
        "memory_mb": 512,
        "vcpus": 4,
    }
    assert expected.items() <= rows["full"].items()
    assert (rows["cmp2"]["status"], rows["cmp2"]["state"]) == ("disabled", "down")
    assert (rows["lost"]["state"], rows["lost"]["servers"]) == ("unknown", None)
    assert "fan\\x1b[2J" in hosts("list").stdout

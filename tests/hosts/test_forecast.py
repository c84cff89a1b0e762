"""The forecast follows Placement's rules, and the drain follows the forecast."""

import pytest

from setpoint.sandbox.nova.fleet import migrations

pytestmark = pytest.mark.slow


def outlook(hosts, host="a", status=0):
    servers = hosts.json("drain", host, "--dry-run", status=status)["servers"]
    return {each["name"]: each["destination"] or each["obstacle"] for each in servers}


def test_each_server_goes_where_the_forecast_says(hosts, fleet, small, sandbox):
    """Only one packing fits, and taking the emptiest host for each server in turn does not find it."""
    small(a=20, b=6, c=4)
    for name, slots in {"three": 3, "other-three": 3, "two": 2, "other-two": 2}.items():
        fleet.boot(name, "a", flavor=sandbox.add("flavor", name, ram=512 * slots))
    planned = outlook(hosts)
    assert planned == {"three": "b", "other-three": "b", "two": "c", "other-two": "c"}
    hosts("drain", "a", "-y", "--parallel", 4)
    assert {fleet.server(id)["name"]: fleet.where(id)[0] for id in fleet.booted} == planned
    assert hosts.sent("igrate") == 4


@pytest.mark.parametrize(
    "limit", [{"max_unit": 1024}, {"min_unit": 4096}, {"step_size": 3000}, {"reserved": 9000}]
)
def test_an_inventorys_limits_hold(hosts, fleet, small, limit):
    small(a=4, b=20)
    fleet.boot("server", "a", flavor="2")
    fleet.set_inventory(fleet.provider("b"), MEMORY_MB={"total": 10000} | limit)
    assert outlook(hosts, status=1) == {"server": "no host has room for it"}
    assert "fits" not in hosts("drain", "a", "--dry-run", status=1).output
    assert "never be emptied" in hosts.refuses("roll", "--all", "--run", "true", "-y")


def test_a_resource_comes_whole_from_one_nested_provider(hosts, fleet, small, sandbox):
    small(a=4, b=4, c=2)
    for host, cards in {"a": [2], "b": [1, 1], "c": [2]}.items():
        for number, total in enumerate(cards):
            child = {"name": f"{host}-gpu{number}", "parent_provider_uuid": fleet.provider(host)}
            fleet.set_inventory(
                fleet.placement("POST", "/resource_providers", child)["uuid"], VGPU={"total": total}
            )
    server = fleet.boot(
        "gpu", "a", flavor=sandbox.add("flavor", "gpu", ram=512, extra_specs={"resources:VGPU": "2"})
    )
    assert outlook(hosts) == {"gpu": "c"}
    assert hosts.json("roll", "--all", "--run", "true", "--dry-run")["moves"][0]["to"] == "c"
    hosts("drain", "a", "-y")
    assert fleet.providers_of(server) == {fleet.provider("c"), fleet.provider("c-gpu0")}


def test_isolation_holds_in_both_directions(hosts, fleet, small, sandbox):
    small(a=4, reserved=9, isolated=9, b=1)
    fleet.aggregate("theirs", hosts=["reserved"], filter_tenant_id2=f"x, {sandbox.project_id('demo')}")
    fleet.aggregate("licensed", hosts=["isolated"], **{"trait:CUSTOM_WINDOWS": "required"})
    fleet.boot("ours", "a")
    sandbox.set_fields(fleet.boot("theirs", "reserved"), project_id=sandbox.project_id("demo"))
    assert outlook(hosts) == {"ours": "b"}
    assert "isolation" in outlook(hosts, "reserved", status=1)["theirs"]
    hosts("drain", "reserved", "-y", "--target", "a")


def test_what_it_cannot_judge_is_unchecked(hosts, fleet, sandbox):
    fleet.boot(
        "pinned", "cmp3", flavor=sandbox.add("flavor", "numa", ram=512, extra_specs={"hw:numa_nodes": "2"})
    )
    said = hosts("drain", "cmp3", "--dry-run").stdout
    assert ("unchecked: NUMA topology" in said, "fits" in said) == (True, False)


def test_ports_and_the_images_of_boot_volumes_are_read(hosts, fleet, sandbox):
    fleet.boot("plain", "cmp3", on_volume=True)
    [volume] = fleet.server(fleet.boot("huge", "cmp3", on_volume=True))[
        "os-extended-volumes:volumes_attached"
    ]
    sandbox.set_fields(volume["id"], _image={"hw_mem_page_size": "large"})
    network = fleet.call("network", "GET", "/v2.0/networks", name="public")["networks"][0]["id"]
    body = {"port": {"network_id": network, "binding:vnic_type": "direct"}}
    port = fleet.call("network", "POST", "/v2.0/ports", body)["port"]["id"]
    sandbox.set_fields(port, device_id=fleet.boot("fast", "cmp3"), **{"binding:host_id": "cmp3"})
    servers = hosts.json("drain", "cmp3", "--dry-run")["servers"]
    unchecked = {each["name"]: each["unchecked"] for each in servers}
    assert unchecked == {"plain": [], "huge": ["NUMA topology"], "fast": ["its ports"]}


def test_it_does_not_say_fits_beside_a_server_that_cannot_move(hosts, fleet):
    fleet.boot("running", "cmp3")
    fleet.boot("asleep", "cmp3", "SUSPENDED")
    assert "fits" not in hosts("drain", "cmp3", "--dry-run", status=1).output


def test_a_destination_that_fills_up_meanwhile_is_planned_again(hosts, fleet, small, sandbox):
    small(a=1, b=2, c=1)
    server = fleet.boot("server", "a")

    async def fill(request, phase):
        if b"igrate" in request.content:
            sandbox.intercept = None
            with sandbox.edit() as cloud:
                cloud.providers.save(cloud.providers.first("name", "b"), used={"MEMORY_MB": 1024})

    sandbox.intercept = fill
    hosts("drain", "a", "-y")
    assert (fleet.where(server)[0], hosts.sent("igrate")) == ("c", 2)


def test_the_sandbox_does_not_overfill_a_host(fleet, small, sandbox):
    small(a=3, b=1)
    sandbox.delays.of["server.live_migrate"] = 0.2
    for id in fleet.fill(a=3):
        fleet.nova(
            "POST", f"/servers/{id}/action", {"os-migrateLive": {"host": "b", "block_migration": "auto"}}
        )
    sandbox.settle()
    assert fleet.counts("ab") == [2, 1]


@pytest.mark.parametrize(("kind", "status"), [("live-migration", "running"), ("migration", "finished")])
def test_a_stale_record_blocks_nothing(hosts, fleet, sandbox, kind, status):
    here, elsewhere = fleet.boot("here", "cmp3"), fleet.boot("elsewhere", "cmp1")
    with sandbox.edit() as cloud:
        migrations.add(cloud, cloud.servers[here], kind, status, "cmp1")
        migrations.add(cloud, cloud.servers[elsewhere], kind, status, "cmp3")
        migrations.add(cloud, cloud.servers[elsewhere] | {"id": "deleted", "host": "cmp3"}, kind, status)
    [report] = hosts.json("drain", "cmp3", "-y", "--timeout", 0.2)["hosts"]
    assert [(each["name"], each["result"]) for each in report["servers"]] == [("here", "moved")]
    assert hosts.plan("hosts: {cmp3: {maintenance: manual}}") == {}


def test_a_completed_migration_whose_server_stayed_has_failed(hosts, fleet, sandbox):
    server = fleet.boot("stays", "cmp3")

    async def stay(request, phase):
        if phase == "after" and b"igrate" in request.content:
            sandbox.settle()
            sandbox.set_fields(server, host="cmp3")

    sandbox.intercept = stay
    assert "'completed', but the server has stayed" in hosts("drain", "cmp3", "-y", status=1).stderr
    assert hosts.sent("igrate") == 3

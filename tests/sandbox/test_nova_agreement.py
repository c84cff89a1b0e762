"""What the product relies on in Nova, asked of the sandbox and of the lab alike."""

import uuid

ABSENT = str(uuid.uuid4())
PUBLIC_KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8g"
FIELDS = """
id name status tenant_id user_id metadata hostId image flavor created updated addresses accessIPv4 accessIPv6
links OS-DCF:diskConfig progress OS-EXT-AZ:availability_zone config_drive key_name OS-SRV-USG:launched_at
OS-SRV-USG:terminated_at security_groups OS-EXT-STS:task_state OS-EXT-STS:vm_state OS-EXT-STS:power_state
os-extended-volumes:volumes_attached locked description tags
"""


async def names(api, **query):
    servers = await api.compute.listing("/servers/detail", "servers", query, version="2.46")
    return [server["name"] for server in servers]


async def add_port(api, **fields):
    network = await api.cloud.resolve("neutron.network", "private")
    return (await api.network.post("/ports", {"port": {"network_id": network, **fields}}))["port"]


async def ports_of(api, server):
    return await api.network.listing("/ports", "ports", {"device_id": server["id"]})


async def test_a_server_from_boot_to_deletion(api):
    given = await add_port(api)
    asked = await api.ask_to_boot(
        networks=[{"port": given["id"]}, {"uuid": given["network_id"]}], name="My vm"
    )
    building = await api.show(asked["id"])
    assert (building["status"], building["OS-SRV-USG:launched_at"]) == ("BUILD", None)

    server = await api.idle(asked["id"])
    assert set(server) == set(FIELDS.split())
    assert (server["status"], server["OS-EXT-STS:power_state"], server["flavor"]["id"]) == ("ACTIVE", 1, "1")
    assert server["addresses"]["private"][0] == {
        "version": 4,
        "addr": given["fixed_ips"][0]["ip_address"],
        "OS-EXT-IPS:type": "fixed",
        "OS-EXT-IPS-MAC:mac_addr": given["mac_address"],
    }
    newest = await api.show(server["id"], "2.96")
    assert (newest["flavor"]["original_name"], newest["OS-EXT-SRV-ATTR:hostname"]) == ("m1.tiny", "my-vm")
    ports = await ports_of(api, server)
    assert [(port["device_owner"], port["status"]) for port in ports] == [("compute:nova", "ACTIVE")] * 2
    assert [port["dns_name"] for port in ports] == ["my-vm"] * 2
    assert (await api.refusal(api.network.delete(f"/ports/{given['id']}")))[0] == 403

    await api.delete(server)
    left = await api.network.listing("/ports", "ports", {"id": [port["id"] for port in ports]})
    assert [(port["id"], port["device_id"], port["dns_name"]) for port in left] == [(given["id"], "", "")]
    since = {"changes-since": server["created"]}
    [deleted] = await api.compute.listing("/servers/detail", "servers", since)
    assert (deleted["status"], await names(api)) == ("DELETED", [])


async def test_boots_that_are_refused_at_once(api):
    bare = (await api.network.post("/networks", {"network": {"name": "bare"}}))["network"]
    taken = await add_port(api, device_id="other", fixed_ips=[{"ip_address": "10.0.1.5"}])
    plain = await api.add_volume()
    root = {"uuid": plain["id"], "source_type": "volume", "destination_type": "volume", "boot_index": 0}
    cases = [
        ({"flavorRef": "nonesuch"}, 400, "Flavor nonesuch could not be found"),
        ({"imageRef": ABSENT}, 400, "image"),
        ({"key_name": "nonesuch"}, 400, "Invalid key_name"),
        ({"availability_zone": "nonesuch"}, 400, "availability zone is not available"),
        ({"security_groups": [{"name": "nonesuch"}]}, 400, "Unable to find security_group"),
        ({"networks": [{"uuid": bare["id"]}]}, 400, "requires a subnet"),
        ({"networks": [{"uuid": ABSENT}]}, 400, "could not be found"),
        ({"networks": [{"port": taken["id"]}]}, 409, "is still in use"),
        ({"networks": [{"uuid": taken["network_id"], "fixed_ip": "10.0.1.5"}]}, 400, "already in use"),
        ({"networks": "auto"}, 409, "Multiple possible networks"),
        ({"tags": ["a/b"]}, 400, "Invalid input"),
        ({"metadata": {"n": 1}}, 400, "Invalid input"),
        ({"personality": []}, 400, "'personality' was unexpected"),
        ({"hints": {"group": ABSENT}}, 400, "could not be found"),
        ({"imageRef": "", "block_device_mapping_v2": [root]}, 400, "is not bootable"),
    ]
    for fields, expected, words in cases:
        status, message = await api.refusal(api.ask_to_boot(**fields))
        assert (status, words in message) == (expected, True), (fields, message)
    assert await names(api) == []


async def test_a_failed_boot_lets_go_of_ports_and_volumes_but_still_lists_the_volumes(api):
    image = await api.cloud.resolve("glance.image", "cirros")
    root = {"uuid": image, "source_type": "image", "destination_type": "volume", "volume_size": 1}
    devices = {"imageRef": "", "block_device_mapping_v2": [root | {"boot_index": 0}]}
    server = await api.boot(metadata={"lab:fail": "spawn"}, **devices)

    assert (server["status"], server["OS-SRV-USG:launched_at"], server["image"]) == ("ERROR", None, "")
    assert "aborted" in server["fault"]["message"]
    assert await ports_of(api, server) == []
    [volume] = server["os-extended-volumes:volumes_attached"]
    assert (await api.volume_when(volume, "available"))["attachments"] == []
    status, message = await api.refusal(api.act(server, "resize", {"flavorRef": "2"}))
    assert (status, "while it is in vm_state error" in message) == (409, True)


async def test_listings_filter_and_page(api):
    for name, tags in (("a1", ["x"]), ("a2", ["x", "y"]), ("b1", ["z"])):
        await api.boot(name=name, tags=tags, networks="none")
    assert sorted(await names(api, limit=2)) == ["a1", "a2", "b1"]
    assert await names(api, tags="x,y") == ["a2"]
    assert sorted(await names(api, **{"tags-any": "y,z"})) == ["a2", "b1"]
    assert await names(api, **{"not-tags": "x"}) == await names(api, name="^b") == ["b1"]
    assert len(await names(api, host="nonesuch")) == 3
    assert (await api.refusal(names(api, all_tenants=1)))[0] == 403
    assert (await api.refusal(names(api, marker=ABSENT)))[0] == 400


async def test_power_actions_and_the_lock(api):
    server = await api.boot(networks="none")
    steps = {
        "os-stop": "SHUTOFF",
        "os-start": "ACTIVE",
        "pause": "PAUSED",
        "unpause": "ACTIVE",
        "suspend": "SUSPENDED",
        "resume": "ACTIVE",
        "shelve": "SHELVED_OFFLOADED",
        "unshelve": "ACTIVE",
    }
    for action, expected in steps.items():
        await api.act(server, action)
        await api.until(
            lambda: api.show(server["id"]),
            lambda now, expected=expected: (now["status"], now["OS-EXT-STS:task_state"]) == (expected, None),
        )
        status, message = await api.refusal(api.act(server, action))
        assert (status, "while it is in vm_state" in message) == (409, True)

    assert (await api.do(server, "lock"))["locked"]
    path, locked = f"/servers/{server['id']}", (409, f"Instance {server['id']} is locked")
    assert await api.refusal(api.compute.delete(path)) == locked
    assert await api.refusal(api.compute.post(f"{path}/metadata", {"metadata": {"a": "b"}})) == locked
    await api.compute.put(path, {"server": {"name": "renamed"}})
    await api.compute.put(f"{path}/tags", {"tags": ["t"]}, version="2.26")
    assert not (await api.do(server, "unlock"))["locked"]


async def test_a_resize_moves_the_server_and_a_revert_brings_it_back_stopped(api):
    server = await api.do(await api.boot(networks="none"), "os-stop")
    assert (await api.refusal(api.act(server, "resize", {"flavorRef": "1"})))[0] == 400

    moved = await api.do(server, "resize", {"flavorRef": "2"})
    assert (moved["status"], moved["flavor"]["id"]) == ("VERIFY_RESIZE", "2")
    assert moved["hostId"] != server["hostId"]
    change = api.compute.post(f"/servers/{server['id']}/metadata", {"metadata": {"a": "b"}})
    assert (await api.refusal(change))[0] == 409

    back = await api.do(server, "revertResize")
    assert (back["status"], back["flavor"]["id"], back["hostId"]) == ("SHUTOFF", "1", server["hostId"])
    assert [action for action, _ in await api.history(server)] == ["revertResize", "resize", "stop", "create"]


async def test_a_rebuild_keeps_the_server_and_a_failed_one_leaves_it_in_error(api):
    server, image = await api.boot(), await api.cloud.resolve("glance.image", "fedora")
    rebuilt = await api.do(server, "rebuild", {"imageRef": image})
    assert (rebuilt["status"], rebuilt["image"]["id"]) == ("ACTIVE", image)
    assert rebuilt["addresses"] == server["addresses"]

    failed = await api.do(server, "rebuild", {"imageRef": image, "preserve_ephemeral": True})
    assert (failed["status"], (await api.history(server))[0]) == ("ERROR", ("rebuild", "Error"))


async def test_anti_affinity_runs_out_of_hosts_and_affinity_shares_one(api):
    async def members(policy, count):
        body = {"server_group": {"name": policy, "policies": [policy]}}
        group = (await api.compute.post("/os-server-groups", body))["server_group"]
        servers = [await api.boot(networks="none", hints={"group": group["id"]}) for _ in range(count)]
        shown = (await api.compute.get(f"/os-server-groups/{group['id']}"))["server_group"]
        assert set(shown["members"]) == {server["id"] for server in servers}
        return servers

    apart = await members("anti-affinity", 4)
    hosts = [server["hostId"] for server in apart if server["status"] == "ACTIVE"]
    assert len(set(hosts)) == len(hosts) > 1
    assert "No valid host" in apart[-1]["fault"]["message"]
    assert len({server["hostId"] for server in await members("affinity", 2)}) == 1


async def test_interfaces_attach_at_once_and_detach_later(api):
    server, given = await api.boot(), await add_port(api)
    [made], path = await ports_of(api, server), f"/servers/{server['id']}/os-interface"
    body = {"interfaceAttachment": {"port_id": given["id"]}}
    await api.compute.post(path, body)
    assert len(await ports_of(api, server)) == 2
    assert (await api.refusal(api.compute.post(path, body)))[0] == 409

    for port in (made, given):
        await api.compute.delete(f"{path}/{port['id']}")
    await api.until(lambda: api.show(server["id"]), lambda now: not now["addresses"])
    left = await api.network.listing("/ports", "ports", {"id": [made["id"], given["id"]]})
    assert [port["id"] for port in left] == [given["id"]]


async def test_key_pairs(api):
    def upload(version="2.10", **fields):
        body = {"keypair": {"name": "key", "public_key": PUBLIC_KEY} | fields}
        return api.compute.post("/os-keypairs", body, version=version)

    key = (await upload())["keypair"]
    assert (key["type"], key["user_id"], len(key["fingerprint"])) == ("ssh", api.cloud.login.user_id, 47)
    assert (await api.refusal(upload()))[0] == 409
    assert (await api.refusal(upload(name="other", public_key="nonsense")))[0] == 400
    assert (await api.refusal(upload(name="a.b")))[0] == 400
    assert (await upload("2.92", name="a.b"))["keypair"]["name"] == "a.b"
    foreign = api.compute.get("/os-keypairs/key", {"user_id": "0" * 32}, version="2.10")
    assert (await api.refusal(foreign))[0] == 403

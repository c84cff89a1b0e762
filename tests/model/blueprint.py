"""A stack as a few settings: the template that they stand for, and the cloud that should result."""

from collections import Counter

from tests.support.rig import bundle, template
from tests.support.samples import group, ref, resource, server, volume

CHOICES = {
    "prefix": ["10.7.0", "10.8.0"],
    "label": ["red", "blue"],
    "open_ports": [(), (22,), (22, 80), (80, 443)],
    "fixed": [True, False],
    "server": [None, "box", "renamed"],
    "own_port": [True, False],
    "flavor": ["m1.tiny", "m1.small"],
    "image": ["cirros", "fedora"],
    "config_drive": [True, False],
    "policy": ["soft-affinity", "soft-anti-affinity"],
    "disk": [True, False],
    "attached": [True, False],
    "floating": [True, False],
    "members": [0, 1, 2, 3],
    "member_disk": [True, False],
}


def any_settings(random):
    return {name: random.choice(choices) for name, choices in CHOICES.items()}


def source(s):
    rules = [{"protocol": "tcp", "port_range_min": n, "port_range_max": n} for n in s["open_ports"]]
    address = {"subnet": ref("subnet")} | ({"ip_address": f"{s['prefix']}.200"} if s["fixed"] else {})
    resources = {
        "net": resource("OS::Neutron::Net", name=s["label"]),
        "subnet": resource("OS::Neutron::Subnet", network=ref("net"), cidr=f"{s['prefix']}.0/24"),
        "firewall": resource("OS::Neutron::SecurityGroup", rules=rules),
        "port": resource(
            "OS::Neutron::Port", network=ref("net"), fixed_ips=[address], security_groups=[ref("firewall")]
        ),
        "spread": resource("OS::Nova::ServerGroup", policies=[s["policy"]]),
        "members": group(s["members"], resource("member.yaml", net=ref("net"), subnet=ref("subnet"))),
    }
    if s["server"]:
        resources[s["server"]] = server(
            **{key: s[key] for key in ("flavor", "image", "config_drive")},
            metadata={"label": s["label"]},
            networks=[{"subnet": ref("subnet")} if s["own_port"] else {"port": ref("port")}],
            scheduler_hints={"group": ref("spread")},
        )
    if s["disk"]:
        resources["disk"] = volume(name=s["label"])
    if is_attached(s):
        link = {"instance_uuid": ref(s["server"]), "volume_id": ref("disk")}
        resources["attachment"] = resource("OS::Cinder::VolumeAttachment", **link)
    if s["floating"]:
        resources |= {
            "router": resource("OS::Neutron::Router", external_gateway_info={"network": "public"}),
            "uplink": resource("OS::Neutron::RouterInterface", router=ref("router"), subnet=ref("subnet")),
            "floating": resource("OS::Neutron::FloatingIP", floating_network="public", port_id=ref("port")),
        }
    wiring = {"network": {"get_param": "net"}, "fixed_ips": [{"subnet": {"get_param": "subnet"}}]}
    member = {"port": resource("OS::Neutron::Port", **wiring)} | (
        {"disk": volume()} if s["member_disk"] else {}
    )
    parameters = {"net": {"type": "string"}, "subnet": {"type": "string"}}
    return bundle(resources, files={"member.yaml": template(member, parameters=parameters)})


def is_attached(s):
    return bool(s["attached"] and s["disk"] and s["server"])


def census(s):
    servers = bool(s["server"])
    return Counter(network=1, subnet=1, security_group=1, server_group=1) + Counter(
        server=servers,
        port=1 + s["members"] + s["floating"] + (servers and s["own_port"]),
        volume=s["disk"] + s["members"] * s["member_disk"],
        router=s["floating"],
        floatingip=s["floating"],
    )


async def assert_built(rig, s):
    """Asks the cloud itself, not the stack's records of it."""
    ids, cloud = rig.ids(), await rig.inventory()
    port = cloud["port"][ids["port"]]
    [address] = port["fixed_ips"]
    rules = cloud["security_group"][ids["firewall"]]["security_group_rules"]
    assert cloud["network"][ids["net"]]["name"] == s["label"]
    assert cloud["subnet"][ids["subnet"]]["cidr"] == f"{s['prefix']}.0/24"
    assert sorted(rule["port_range_min"] for rule in rules if rule["direction"] == "ingress") == [
        *s["open_ports"]
    ]
    assert (address["subnet_id"], port["security_groups"]) == (ids["subnet"], [ids["firewall"]])
    assert not s["fixed"] or address["ip_address"] == f"{s['prefix']}.200"
    assert port["device_id"] == (ids[s["server"]] if s["server"] and not s["own_port"] else "")
    if s["server"]:
        box = cloud["server"][ids[s["server"]]]
        async with rig.cloud() as api:
            image, flavor = (
                await api.resolve("glance.image", s["image"]),
                await api.resolve("nova.flavor", s["flavor"]),
            )
        assert (box["status"], box["image"]["id"], box["flavor"]["id"]) == ("ACTIVE", image, flavor)
        assert (box["metadata"], bool(box["config_drive"])) == ({"label": s["label"]}, s["config_drive"])
        assert cloud["server_group"][ids["spread"]]["members"] == [box["id"]]
        assert len([each for each in cloud["port"].values() if each["device_id"] == box["id"]]) == 1
    if s["disk"]:
        disk = cloud["volume"][ids["disk"]]
        holders = [ids[s["server"]]] if is_attached(s) else []
        assert (disk["name"], [link["server_id"] for link in disk["attachments"]]) == (s["label"], holders)
    if s["floating"]:
        floating = cloud["floatingip"][ids["floating"]]
        assert (floating["port_id"], floating["fixed_ip_address"]) == (ids["port"], address["ip_address"])

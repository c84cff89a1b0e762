"""Each kind of link: its ends, the resource and the property that declare it, and a look at the cloud."""

import copy
from collections.abc import Callable
from dataclasses import dataclass

from tests.support.neutron import live, neutron, port, ref, routed
from tests.support.servers import resource
from tests.support.volumes import VM, volume

HTTPS = {"protocol": "tcp", "port_range_min": 443, "port_range_max": 443}
ROUTE = {"destination": "10.9.0.0/16", "nexthop": "10.1.0.9"}


@dataclass
class Kind:
    ends: dict
    resource: Callable
    """Given a function from the name of an end to its id."""
    exists: Callable
    by_hand: Callable
    inline: tuple | None = None
    """The end that can declare it, and the properties that do."""
    admin: bool = False
    refused: bool = False
    """A resource does not take up one that was made by hand."""

    def declared(self, *names, **keys):
        return self.ends | {name: self.resource(ref) | keys for name in names}

    def in_property(self):
        stack, (name, properties) = copy.deepcopy(self.ends), self.inline
        stack[name]["properties"] |= properties
        return stack


async def _grants(rig):
    query = {"user.id": rig.ids()["user"], "scope.project.id": rig.ids()["project"]}
    return (await rig.request("identity", "get", "/role_assignments", query))["role_assignments"]


async def _grant(rig, ids):
    [role] = (await rig.request("identity", "get", "/roles", {"name": "member"}))["roles"]
    await rig.request("identity", "put", f"/projects/{ids['project']}/users/{ids['user']}/roles/{role['id']}")


async def _rules(rig):
    rules = (await live(rig, "security_group", "group"))["security_group_rules"]
    return [rule for rule in rules if rule["port_range_min"] == 443]


def _field(kind, name, field):
    async def read(rig):
        return (await live(rig, kind, name))[field]

    return read


def _put(kind, name, fields):
    return lambda rig, ids: rig.request("network", "put", f"/{kind}s/{ids[name]}", {kind: fields(ids)})


async def _gateway(rig, ids):
    [public] = (await rig.request("network", "get", "/networks", {"name": "public"}))["networks"]
    await _put("router", "router", lambda _: {"external_gateway_info": {"network_id": public["id"]}})(
        rig, ids
    )


async def _attachments(rig):
    return (await rig.request("volume", "get", f"/volumes/{rig.ids()['disk']}"))["volume"]["attachments"]


async def _attach(rig, ids):
    body = {"volumeAttachment": {"volumeId": ids["disk"]}}
    await rig.request("compute", "post", f"/servers/{ids['vm']}/os-volume_attachments", body)

    async def status():
        return (await rig.request("volume", "get", f"/volumes/{ids['disk']}"))["volume"]["status"]

    await rig.eventually(status, "in-use")


async def _associations(rig):
    path = f"/qos-specs/{rig.ids()['specs']}/associations"
    return (await rig.request("volume", "get", path))["qos_associations"]


def _after_routing(definition):
    return definition | {"depends_on": "interface"}


KINDS = {
    "grant": Kind(
        {"project": resource("Keystone::Project"), "user": resource("Keystone::User")},
        lambda at: resource(
            "Keystone::UserRoleAssignment",
            user=at("user"),
            roles=[{"role": "member", "project": at("project")}],
        ),
        _grants,
        _grant,
        ("user", {"roles": [{"role": "member", "project": ref("project")}]}),
        admin=True,
    ),
    "rule": Kind(
        {"group": neutron("SecurityGroup")},
        lambda at: neutron("SecurityGroupRule", security_group=at("group"), **HTTPS),
        _rules,
        lambda rig, ids: rig.request(
            "network",
            "post",
            "/security-group-rules",
            {"security_group_rule": {"security_group_id": ids["group"], "direction": "ingress", **HTTPS}},
        ),
        ("group", {"rules": [HTTPS]}),
        refused=True,
    ),
    "association": Kind(
        routed()
        | {"port": _after_routing(port()), "address": neutron("FloatingIP", floating_network="public")},
        lambda at: neutron("FloatingIPAssociation", floatingip_id=at("address"), port_id=at("port")),
        _field("floatingip", "address", "port_id"),
        _put("floatingip", "address", lambda ids: {"port_id": ids["port"]}),
        ("address", {"port_id": ref("port")}),
    ),
    "gateway": Kind(
        {"router": neutron("Router")},
        lambda at: neutron("RouterGateway", router_id=at("router"), network="public"),
        _field("router", "router", "external_gateway_info"),
        _gateway,
        ("router", {"external_gateway_info": {"network": "public"}}),
    ),
    "route": Kind(
        routed(),
        lambda at: neutron("ExtraRouteSet", router=at("router"), routes=[ROUTE]),
        _field("router", "router", "routes"),
        _put("router", "router", lambda _: {"routes": [ROUTE]}),
        ("router", {"value_specs": {"routes": [ROUTE]}}),
        refused=True,
    ),
    "attachment": Kind(
        {"vm": VM, "disk": volume()},
        lambda at: resource("Cinder::VolumeAttachment", instance_uuid=at("vm"), volume_id=at("disk")),
        _attachments,
        _attach,
        refused=True,
    ),
    "qos": Kind(
        {
            "specs": resource("Cinder::QoSSpecs", specs={"read_iops_sec": "9"}),
            "type": resource("Cinder::VolumeType", name={"get_param": "OS::stack_id"}),
        },
        lambda at: resource("Cinder::QoSAssociation", qos_specs=at("specs"), volume_types=[at("type")]),
        _associations,
        lambda rig, ids: rig.request(
            "volume", "get", f"/qos-specs/{ids['specs']}/associate", {"vol_type_id": ids["type"]}
        ),
        admin=True,
    ),
}

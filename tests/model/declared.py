"""What a template declares, worked out with none of the product's code. It knows only what features use."""

from dataclasses import dataclass

KINDS = {
    "OS::Nova::Server": "server",
    "OS::Nova::KeyPair": "keypair",
    "OS::Cinder::Volume": "volume",
    "OS::Neutron::Net": "network",
    "OS::Neutron::Subnet": "subnet",
    "OS::Neutron::Port": "port",
    "OS::Neutron::Router": "router",
    "OS::Neutron::FloatingIP": "floatingip",
    "OS::Neutron::SecurityGroup": "security_group",
    "OS::Barbican::Secret": "barbican.secret",
    "OS::Keystone::User": "identity_user",
    "OS::Keystone::Project": "identity_project",
}
"""The types that stand for an object, with the sandbox's name for it."""
SELF = object()


@dataclass(frozen=True)
class Ref:
    path: str


@dataclass(frozen=True)
class Named:
    """An object that is not the stack's."""

    kind: str
    name: str


def _grants(user, p):
    for each in p.get("roles", ()):
        yield "role", user, Named("identity_role", each["role"]), Named("identity_project", each["project"])


def _server_links(p):
    yield from (("port_attachment", SELF, each["port"]) for each in p["networks"] if "port" in each)
    devices = p.get("block_device_mapping_v2", ())
    yield from (("volume_attachment", SELF, each["volume_id"]) for each in devices if "volume_id" in each)


_PUBLIC = Named("network", "public")
LINKS = {
    "OS::Nova::Server": _server_links,
    "OS::Cinder::VolumeAttachment": lambda p: [("volume_attachment", p["instance_uuid"], p["volume_id"])],
    "OS::Neutron::FloatingIP": lambda p: [("floating_ip", SELF, p["port_id"])] if "port_id" in p else [],
    "OS::Neutron::FloatingIPAssociation": lambda p: [("floating_ip", p["floatingip_id"], p["port_id"])],
    "OS::Neutron::Router": lambda p: [("gateway", SELF, _PUBLIC)] if "external_gateway_info" in p else [],
    "OS::Neutron::RouterGateway": lambda p: [("gateway", p["router_id"], _PUBLIC)],
    "OS::Neutron::RouterInterface": lambda p: [("router_interface", p["router"], p["subnet"])],
    "OS::Neutron::ExtraRoute": lambda p: [("route", p["router_id"], p["destination"], p["nexthop"])],
    "OS::Neutron::SecurityGroup": lambda p: [("rule", SELF, str(r["port_range_min"])) for r in p["rules"]],
    "OS::Neutron::SecurityGroupRule": lambda p: [("rule", p["security_group"], str(p["port_range_min"]))],
    "OS::Keystone::User": lambda p: _grants(SELF, p),
    "OS::Keystone::UserRoleAssignment": lambda p: _grants(
        p["user"] if isinstance(p["user"], Ref) else Named("identity_user", p["user"]), p
    ),
}
"""For each type, the links and grants that its properties declare: the kind, and then the ends."""

FIELDS = {
    "server": {
        "flavor": lambda row, cloud: row["flavor"]["name"],
        "image": lambda row, cloud: cloud.rows[row["image_id"]]["name"] if row["image_id"] else None,
        "metadata": lambda row, cloud: row["metadata"],
    },
    "volume": {
        "image": lambda row, cloud: row["_image"].get("image_name"),
        "size": lambda row, cloud: row["size"],
        "description": lambda row, cloud: row["description"],
    },
    "keypair": {"public_key": lambda row, cloud: row["public_key"]},
    "network": {"name": lambda row, cloud: row["name"]},
    "subnet": {"cidr": lambda row, cloud: row["cidr"]},
}
"""For each kind, how to read a property from the cloud."""


@dataclass(frozen=True)
class Declared:
    type: str
    properties: dict
    policy: str | None
    external_id: str | None
    container: bool

    def links(self, path):
        for link in LINKS.get(self.type, lambda p: ())(self.properties):
            yield tuple(Ref(path) if end is SELF else end for end in link)


def declarations(design):
    """By path. The members of a scaling group have random names, and so are `GROUP/*`."""
    files = design.documents()
    return dict(_stack(files, "main.yaml", design.values, ""))


def _stack(files, name, values, prefix):
    for key, definition in files[name]["resources"].items():
        if "condition" not in definition or values[definition["condition"]]:
            yield from _resource(files, prefix + key, _evaluated(definition, values, prefix))


def _resource(files, path, definition):
    kind, p = definition["type"], definition["properties"]
    container = kind in files or kind.endswith(("Heat::Stack", "ResourceGroup", "ScalingGroup"))
    yield path, Declared(kind, p, definition.get("deletion_policy"), definition.get("external_id"), container)
    if kind in files:
        yield from _stack(files, kind, p, f"{path}/")
    elif kind == "OS::Heat::Stack":
        yield from _stack(files, p["template"]["get_file"], p["parameters"], f"{path}/")
    elif kind == "OS::Heat::ResourceGroup":
        for index in range(p["count"]):
            yield from _resource(files, f"{path}/{index}", p["resource_def"])
    elif kind == "OS::Heat::AutoScalingGroup":
        yield from _resource(files, f"{path}/*", p["resource"])


def _evaluated(value, values, prefix):
    match value:
        case {"get_param": name}:
            return values[name]
        case {"get_resource": name}:
            return Ref(prefix + name)
        case dict():
            return {key: _evaluated(each, values, prefix) for key, each in value.items()}
        case list():
            return [_evaluated(each, values, prefix) for each in value]
    return value

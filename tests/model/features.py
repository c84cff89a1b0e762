"""The parts from which histories build their stacks. A feature joins by being a subclass of `Feature`.

The names of resources are unique among all features. Renames, policies, conditions and nesting are laid over
any feature by `design.py`, and `declared.py` works out what the cloud should then hold.
"""

from tests.model.secrets import LITERAL
from tests.support.samples import group, ref, resource, server, volume

NOTE, SECRET = {"get_param": "note"}, {"get_param": "secret"}
IMAGES = ["cirros", "fedora"]
KEYS = [f"ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAI{letter * 43}" for letter in "BC"]


def template(resources, **sections):
    return {"heat_template_version": "wallaby", "resources": resources, **sections}


def when(condition, /, **entries):
    return entries if condition else {}


def after(definition, *names):
    return definition | {"depends_on": list(names)}


class Feature:
    choices = {}
    """Each setting, with the values that an edit picks from."""
    users = ("demo",)
    """Who can make it. Only `demo` has the network `private`."""
    weight = 1
    """How likely it is to be drawn."""
    may_be_blocked = False
    """Whether some change of its settings cannot be made without a loss that is not allowed."""

    def prepare(self, history):
        """Make what exists before the stack does, and give further settings that never change."""
        return {}

    def resources(self, s):
        raise NotImplementedError

    def files(self, s):
        return {}


class Disks(Feature):
    weight = 2
    users = ("demo", "admin")
    choices = {"image": IMAGES, "size": [1, 1, 1, 2], "second": [True, False]}

    def resources(self, s):
        data = volume(image=s["image"], size=s["size"], description=NOTE)
        return {"data": data} | when(s["second"], logs=volume())


class Server(Feature):
    weight = 2
    choices = {
        "flavor": ["m1.tiny", "m1.small"],
        "image": IMAGES,
        "script": ["one", "two"],
        "own_port": [True, False],
        "attached": [True, False],
    }

    def resources(self, s):
        script = {"template": f"echo {s['script']}\necho $key\n", "params": {"$key": SECRET}}
        box = server(
            flavor=s["flavor"],
            image=s["image"],
            user_data={"str_replace": script},
            metadata={"note": NOTE},
            networks=[{"network": "private"} if s["own_port"] else {"port": ref("nic")}],
        )
        mount = resource("OS::Cinder::VolumeAttachment", instance_uuid=ref("box"), volume_id=ref("disk"))
        nic = resource("OS::Neutron::Port", network="private")
        return {"nic": nic, "box": box, "disk": volume()} | when(s["attached"], mount=mount)


class BlockDevices(Feature):
    weight = 3
    may_be_blocked = True
    choices = {
        "device": ["declared root", "declared data", "own root", "own data"],
        "delete_on_termination": [True, True, False],
        "script": ["one", "two", "three"],
    }

    def resources(self, s):
        declared, root = "declared" in s["device"], "root" in s["device"]
        device = {"volume_id": ref("store")} if declared else {"image": "cirros", "volume_size": 1}
        device |= {"boot_index": 0 if root else -1, "delete_on_termination": s["delete_on_termination"]}
        db = server(user_data=s["script"], block_device_mapping_v2=[device])
        if root:
            del db["properties"]["image"]
        return {"db": db} | when(declared, store=volume(image="cirros"))


class Network(Feature):
    users = ("demo", "admin")
    may_be_blocked = True
    choices = {
        "cidr": ["10.7.0.0/24", "10.7.0.0/23", "10.8.0.0/24"],
        "user": ["port", "fixed port", "server", None],
        "routed": [True, False],
    }

    def resources(self, s):
        prefix = s["cidr"].rpartition(".")[0]
        address = {"subnet": ref("subnet")} | when(s["user"] == "fixed port", ip_address=f"{prefix}.200")
        route = {"router_id": ref("hub"), "destination": "10.99.0.0/24", "nexthop": f"{prefix}.9"}
        return {
            "net": resource("OS::Neutron::Net", name=NOTE),
            "subnet": resource("OS::Neutron::Subnet", network=ref("net"), cidr=s["cidr"]),
            **when(s["user"] == "server", guest=server(networks=[{"subnet": ref("subnet")}])),
            **when(
                s["user"] in ("port", "fixed port"),
                port=resource("OS::Neutron::Port", network=ref("net"), fixed_ips=[address]),
            ),
            **when(
                s["routed"],
                hub=resource("OS::Neutron::Router"),
                leg=resource("OS::Neutron::RouterInterface", router=ref("hub"), subnet=ref("subnet")),
                route=after(resource("OS::Neutron::ExtraRoute", **route), "leg"),
            ),
        }


class NestedNetwork(Feature):
    """A port that uses what a nested stack makes, which has no edge to it."""

    users = ("demo", "admin")
    choices = {"cidr": ["10.10.0.0/24", "10.20.0.0/24"]}

    def resources(self, s):
        net, subnet = ({"get_attr": ["site", name]} for name in ("net", "subnet"))
        plug = resource("OS::Neutron::Port", network=net, fixed_ips=[{"subnet": subnet}])
        return {"site": resource("site.yaml", cidr=s["cidr"]), "plug": after(plug, "site")}

    def files(self, s):
        parts = {
            "net": resource("OS::Neutron::Net"),
            "subnet": resource("OS::Neutron::Subnet", network=ref("net"), cidr={"get_param": "cidr"}),
            "hub": resource("OS::Neutron::Router"),
            "leg": resource("OS::Neutron::RouterInterface", router=ref("hub"), subnet=ref("subnet")),
        }
        outputs = {name: {"value": ref(name)} for name in ("net", "subnet")}
        return {"site.yaml": template(parts, parameters={"cidr": {"type": "string"}}, outputs=outputs)}


class Ipv6(Feature):
    """Neutron gives the port an address on each subnet, and the router one port for both."""

    users = ("demo", "admin")
    choices = {"subnets": [1, 2, 2], "routed": [True, False]}

    def resources(self, s):
        slaac = {"ip_version": 6, "ipv6_ra_mode": "slaac", "ipv6_address_mode": "slaac"}
        parts = {"lan": resource("OS::Neutron::Net")} | when(
            s["routed"], edge=resource("OS::Neutron::Router")
        )
        for name in "ab"[: s["subnets"]]:
            subnet = f"subnet_{name}"
            parts[subnet] = resource(
                "OS::Neutron::Subnet", network=ref("lan"), cidr=f"fd0{name}::/64", **slaac
            )
            if s["routed"]:
                parts[f"leg_{name}"] = resource(
                    "OS::Neutron::RouterInterface", router=ref("edge"), subnet=ref(subnet)
                )
        host = resource("OS::Neutron::Port", network=ref("lan"), fixed_ips=[{"subnet": ref("subnet_a")}])
        return parts | {"host": host}


class FloatingIp(Feature):
    choices = {"link": ["property", "resource", None], "target": ["front", "front", "back"]}

    def resources(self, s):
        port = ref(s["target"])
        inline = when(s["link"] == "property", port_id=port)
        tie = resource("OS::Neutron::FloatingIPAssociation", floatingip_id=ref("ip"), port_id=port)
        return {
            s["target"]: resource("OS::Neutron::Port", network="private"),
            "ip": resource("OS::Neutron::FloatingIP", floating_network="public", **inline),
        } | when(s["link"] == "resource", tie=tie)


class Gateway(Feature):
    users = ("demo", "admin")
    choices = {"link": ["property", "resource", None]}

    def resources(self, s):
        inline = when(s["link"] == "property", external_gateway_info={"network": "public"})
        uplink = resource("OS::Neutron::RouterGateway", router_id=ref("router"), network="public")
        router = resource("OS::Neutron::Router", **inline)
        return {"router": router} | when(s["link"] == "resource", uplink=uplink)


class Rules(Feature):
    users = ("demo", "admin")
    choices = {"ports": [(), (22,), (22, 80)], "https": ["property", "resource", None]}

    def resources(self, s):
        def rule(port):
            return {"protocol": "tcp", "port_range_min": port, "port_range_max": port}

        ports = [*s["ports"], *([443] if s["https"] == "property" else [])]
        https = resource("OS::Neutron::SecurityGroupRule", security_group=ref("firewall"), **rule(443))
        firewall = resource("OS::Neutron::SecurityGroup", rules=[rule(port) for port in ports])
        return {"firewall": firewall} | when(s["https"] == "resource", https=https)


class KeyPair(Feature):
    users = ("demo", "admin")
    may_be_blocked = True
    choices = {"name": ["deploy", "deploy", "backup"], "key": KEYS}

    def resources(self, s):
        return {"key": resource("OS::Nova::KeyPair", name=s["name"], public_key=s["key"])}


class Group(Feature):
    choices = {"count": [0, 1, 2, 2], "image": IMAGES, "rolling": [True, False], "port": [True, False]}

    def resources(self, s):
        members = group(s["count"], resource("member.yaml", image=s["image"]))
        policy = {"rolling_update": {"max_batch_size": 1}}
        return {"members": members | when(s["rolling"], update_policy=policy)}

    def files(self, s):
        parts = {"disk": volume(image={"get_param": "image"})}
        parts |= when(s["port"], port=resource("OS::Neutron::Port", network="private"))
        return {"member.yaml": template(parts, parameters={"image": {"type": "string"}})}


class Scaling(Feature):
    users = ("demo", "admin")
    choices = {"image": IMAGES, "least": [1, 1, 2], "rolling": [True, False]}

    def resources(self, s):
        def policy(step):
            how = {"adjustment_type": "change_in_capacity", "scaling_adjustment": step}
            return resource("OS::Heat::ScalingPolicy", auto_scaling_group_id=ref("pool"), **how)

        rolling = when(s["rolling"], rolling_updates={"min_in_service": 1})
        sizes = {"min_size": s["least"], "max_size": 3}
        pool = resource("OS::Heat::AutoScalingGroup", resource=volume(image=s["image"]), **sizes, **rolling)
        return {"pool": pool, "grow": policy(1), "shrink": policy(-1)}


class Waiting(Feature):
    """In the service, an operation gives up its worker between these two volumes, and is woken again."""

    users = ("demo", "admin")
    choices = {"image": IMAGES, "pause": ["short", "long"]}

    def resources(self, s):
        pause = resource("OS::Heat::Delay", min_wait=0.3, actions=["CREATE", "DELETE"])
        return {
            "early": volume(image=s["image"]),
            s["pause"]: after(pause, "early"),
            "late": after(volume(image=s["image"]), s["pause"]),
        }


class Addresses(Feature):
    """Two ports that may take each other's address."""

    may_be_blocked = True
    choices = {"last": [(201, 202), (202, 201), (202, 203)]}

    def resources(self, s):
        return {
            name: resource(
                "OS::Neutron::Port", network="private", fixed_ips=[{"ip_address": f"10.0.0.{last}"}]
            )
            for name, last in zip(("left", "right"), s["last"], strict=True)
        }


class Secrets(Feature):
    users = ("demo", "admin")
    choices = {"length": [8, 12], "literal": ["a", "b", "c"], "holder": ["group", "stack", "payloads"]}

    def resources(self, s):
        literal = f"{LITERAL}-{s['literal']}"
        payload = resource("OS::Barbican::Secret", payload=literal, payload_content_type="text/plain")
        holders = {
            "group": group(1, resource("vault.yaml", word=literal)),
            "stack": resource(
                "OS::Heat::Stack", template={"get_file": "vault.yaml"}, parameters={"word": literal}
            ),
            "payloads": group(1, payload),
        }
        return {
            "password": resource("OS::Heat::RandomString", length=s["length"]),
            "echo": resource("OS::Heat::Value", value={"list_join": [":", [NOTE, SECRET]]}),
            f"vault_{s['holder']}": holders[s["holder"]],
        }

    def files(self, s):
        copy = resource("OS::Heat::Value", value={"get_param": "word"})
        return {
            "vault.yaml": template({"copy": copy}, parameters={"word": {"type": "string", "hidden": True}})
        }


class Borrowed(Feature):
    """A volume that is only read, until its `external_id` goes."""

    may_be_blocked = True
    choices = {"external": [True, True, False]}

    def prepare(self, history):
        theirs = history.random.random() < 0.5
        return {"id": history.neighbour()["theirs"] if theirs else history.hand.volume()}

    def resources(self, s):
        return {"borrowed": volume() | when(s["external"], external_id=s["id"])}


class Grants(Feature):
    """The user `alt` is a member of its project before the stack says so."""

    users = ("admin",)
    choices = {"role": ["member", "reader"], "link": ["property", "resource", None], "project": [True, False]}

    def resources(self, s):
        roles = [{"role": "reader", "project": "demo"}]
        assign = "OS::Keystone::UserRoleAssignment"
        return {
            "visit": resource(assign, user="alt", roles=[{"role": s["role"], "project": "alt"}]),
            "robot": resource("OS::Keystone::User", **when(s["link"] == "property", roles=roles)),
            **when(s["link"] == "resource", duty=resource(assign, user=ref("robot"), roles=roles)),
            **when(s["project"], team=resource("OS::Keystone::Project")),
        }


FEATURES = {feature.__name__: feature() for feature in Feature.__subclasses__()}

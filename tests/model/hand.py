"""What a colleague does to the cloud behind the stack's back. Each of `CHANGES` may be drawn by a history."""

import json

from setpoint.sandbox import services

PATHS = {
    "server": "/compute/v2.1/servers",
    "floatingip": "/network/v2.0/floatingips",
    "port": "/network/v2.0/ports",
    "router": "/network/v2.0/routers",
    "subnet": "/network/v2.0/subnets",
    "network": "/network/v2.0/networks",
    "security_group": "/network/v2.0/security-groups",
    "keypair": "/compute/v2.1/os-keypairs",
    "identity_project": "/identity/v3/projects",
    "snapshot": "/volume/v3/snapshots",
    "volume": "/volume/v3/volumes",
}
"""In an operation in which they can be deleted."""
CHANGES = []


class Hand:
    def __init__(self, sandbox, user):
        self.sandbox, self.user = sandbox, user
        self.edits = {}
        """The values that it has set, by id and field."""

    def send(self, method, path, body=None, query=None):
        """The answer's body, or None if the cloud refuses."""
        headers = {"x-auth-token": self.sandbox.token(self.user), "openstack-api-version": "compute 2.79"}
        request = services.parse(
            method, path, query or {}, headers, json.dumps(body).encode() if body else b""
        )
        reply = services.answer(self.sandbox.cloud, self.sandbox.url, request)
        self.sandbox.settle()
        return (reply.body or {}) if reply.status < 400 else None

    def make(self, kind, **fields):
        key = kind.removeprefix("identity_")
        made = self.send("POST", PATHS[kind], {key: fields})
        return made and made[key].get("id")

    def sandbox_row(self, id):
        return next(row for _, row in self.sandbox.rows() if row["id"] == id)

    def volume(self):
        return self.make("volume", size=1)

    def delete(self, kind, id):
        return self.send("DELETE", f"{PATHS[kind]}/{id}")


def to(*kinds):
    """Register a change to an object of one of these kinds."""

    def register(change):
        CHANGES.append((kinds, change))
        return change

    return register


@to("server", "port", "volume", "floatingip", "keypair", "security_group")
def delete(hand, entry):
    hand.delete(entry.kind, entry.id)


@to("floatingip", "router", "network", "server")
def put_in_error(hand, entry):
    hand.sandbox.set_error(entry.id)


@to("server")
def attach_a_volume_that_goes_with_it(hand, entry):
    attachment = {"volumeId": hand.volume(), "delete_on_termination": True}
    hand.send("POST", f"{PATHS['server']}/{entry.id}/os-volume_attachments", {"volumeAttachment": attachment})


@to("network")
def add_a_subnet(hand, entry):
    hand.make("subnet", network_id=entry.id, cidr="10.50.0.0/24", ip_version=4)


@to("network")
def add_a_port(hand, entry):
    hand.make("port", network_id=entry.id)


@to("network")
def rename(hand, entry):
    hand.send("PUT", f"{PATHS['network']}/{entry.id}", {"network": {"name": "by hand"}})
    hand.edits[entry.id, "name"] = "by hand"


@to("security_group")
def add_a_rule(hand, entry):
    rule = {"direction": "ingress", "protocol": "tcp", "port_range_min": 8080, "port_range_max": 8080}
    body = {"security_group_rule": rule | {"security_group_id": entry.id}}
    hand.send("POST", "/network/v2.0/security-group-rules", body)


@to("floatingip")
def disassociate(hand, entry):
    was_linked = hand.send("GET", f"{PATHS['floatingip']}/{entry.id}")["floatingip"]["port_id"]
    hand.send("PUT", f"{PATHS['floatingip']}/{entry.id}", {"floatingip": {"port_id": None}})
    hand.edits |= {(entry.id, "port_id"): hand.sandbox_row(entry.id)["port_id"]} if was_linked else {}


@to("identity_project")
def put_to_use(hand, entry):
    """Neutron makes a project's default group when it is first asked for it."""
    hand.send("GET", PATHS["security_group"], query={"project_id": [entry.id]})
    hand.make("identity_project", name=f"child of {entry.id}", parent_id=entry.id)

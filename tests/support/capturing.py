"""`capture` on a rig, and a project's topology as the cloud shows it."""

import json
import re
from collections import Counter
from dataclasses import replace

import yaml

from setpoint.client.capturing import CaptureFiles
from setpoint.engine.operations.capture.inventory import take_inventory
from setpoint.engine.operations.capture.proposal import capture_project, capture_template
from setpoint.engine.refresh.prefetch import caching
from tests.support.rig import LISTINGS, STACK, Rig, actions

_FIELDS = {
    "server": "name flavor image metadata config_drive os-extended-volumes:volumes_attached",
    "server_group": "name policies members",
    "keypair": "public_key",
    "floatingip": "floating_network_id port_id",
    "port": "name network_id fixed_ips device_id security_groups port_security_enabled allowed_address_pairs",
    "router": "name external_gateway_info routes admin_state_up",
    "subnet": "name network_id cidr gateway_ip allocation_pools enable_dhcp dns_nameservers host_routes",
    "network": "name admin_state_up port_security_enabled mtu",
    "security_group": "name security_group_rules",
    "volume": "name size bootable volume_type",
}
_INNER = {
    "fixed_ips": "subnet_id",
    "flavor": "id",
    "image": "id",
    "allowed_address_pairs": "ip_address",
    "external_gateway_info": "network_id enable_snat",
    "security_group_rules": "direction ethertype protocol port_range_min port_range_max remote_ip_prefix "
    "remote_group_id",
}


async def capture(rig, *only, stack=STACK, ignored=(), dry_run=False):
    async with rig.stacks() as stacks:
        files = CaptureFiles.of(rig.state.parent, stack)
        found = await capture_project(stacks.context_for(stacks.root(stack)), files.bundle, only, ignored)
        if not dry_run:
            await stacks.apply_capture(found)
        return found


async def recover(rig, source, stack=STACK, **given):
    async with rig.stacks() as stacks:
        found = await capture_template(stacks.context_for(stacks.root(stack)), source, given, ())
        await stacks.apply_capture(found)
        return found


async def unmanaged(rig):
    async with rig.stacks() as stacks:
        inventory = await take_inventory(caching(stacks.context_for_project()))
        assert not inventory.unreadable
        return {(each.type.name, each.found.id) for each in inventory.unmanaged}


async def captured_exactly(rig, **options):
    """Capture the project, and check all that is promised of that."""
    rig.tap.requests.clear()
    found = await capture(rig, **options)
    assert rig.tap.changes == []
    assert not [each for each in found.plan.warnings if "differs" in each or "left out," in each], (
        found.plan.warnings
    )
    proposal = await rig.propose(found.bundle, refresh=True, converge=True, **options)
    assert (actions(proposal.plan), proposal.plan.drift, proposal.needed) == ({}, (), False)
    assert await unmanaged(rig) == set()
    return found


def text_of(found):
    return found.bundle.files[found.bundle.template]


def as_copy(found):
    """Without the environment file, and with a value for each secret that the template lacks."""
    declared = yaml.safe_load(text_of(found)).get("parameters", {})
    secrets = {name: "a key for the copy" for name, each in declared.items() if each.get("hidden")}
    return replace(found.bundle, environments=[], parameters=secrets)


def with_new_state(rig, folder, config=None):
    folder.mkdir(exist_ok=True)
    other = Rig(config or rig.config, folder, rig.sandbox)
    other.listings, other.callback_config = rig.listings, rig.callback_config
    return other


async def topology(rig):
    """Each object with what it is joined to, and with no id or address of its own."""
    async with rig.cloud() as cloud:
        objects = {}
        for kind, (name, path, key) in LISTINGS.items():
            query = {"project_id": cloud.login.project_id} if name == "network" else None
            version = "2.46" if name == "compute" else None
            for item in await getattr(cloud, name).listing(path, key, query, version=version):
                item = item.get("keypair", item)
                if item.get("image"):  # Each project may have its own of that name.
                    item["image"] = {"id": await cloud.name_of("glance.image", item["image"]["id"])}
                objects[item.get("id") or item["name"]] = kind, _described(kind, item)
    labels = {id_: f"{kind} {fields.get('name')}" for id_, (kind, fields) in objects.items()}
    for _ in range(2):
        labels = {id_: f"{kind} {_labelled(fields, labels)}" for id_, (kind, fields) in objects.items()}
    return Counter(labels.values())


def _described(kind, item):
    def inner(key, value):
        if isinstance(value, list):
            return [inner(key, each) for each in value]
        return {each: value.get(each) for each in _INNER[key].split()} if value and key in _INNER else value

    fields = {key: inner(key, item.get(key)) for key in _FIELDS[kind].split()}
    for rule in fields.get("security_group_rules") or ():
        rule["protocol"] = None if rule["protocol"] == "0" else rule["protocol"]
    # What has no name is given one in a copy.
    return fields | {"name": re.sub(r".*(-[a-z2-7]{12}|-port-\d)$", "", fields.get("name") or "")}


def _labelled(value, labels):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {_labelled(value[key], labels)}" for key in sorted(value)) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(sorted(_labelled(each, labels) for each in value)) + "]"
    return labels.get(value) or json.dumps(value)

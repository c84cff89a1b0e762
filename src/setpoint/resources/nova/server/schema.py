"""The properties and attributes of a server."""

from collections.abc import Mapping
from dataclasses import replace

from setpoint.model.schema import AllowedValues, Attribute, Custom, Property, Range, Schema
from setpoint.resources.heat import agent
from setpoint.resources.neutron import extensions
from setpoint.resources.nova import versions


def _choice(*values: str, default: str | None = None, updatable: bool = False) -> Property:
    return Property("string", default=default, updatable=updatable, constraints=[AllowedValues(values)])


def _list_of(keys: Schema, updatable: bool = False) -> Property:
    return Property("list", updatable=updatable, items=Property("map", properties=keys))


_ANY_DEVICE: Schema = {
    "volume_id": Property("string", refers_to="cinder.volume"),
    "snapshot_id": Property("string", refers_to="cinder.snapshot"),
    "volume_size": Property("integer"),
    "delete_on_termination": Property("boolean"),
}

_DEVICE_V1: Schema = {"device_name": Property("string", required=True), **_ANY_DEVICE}

_DEVICE_V2: Schema = {
    "device_name": Property("string"),
    **_ANY_DEVICE,
    "image": Property("string", refers_to="glance.image"),
    "image_id": Property("string", refers_to="glance.image", moves_to="image", status="hidden"),
    "swap_size": Property("integer"),
    "ephemeral_size": Property("integer", constraints=[Range(min=1)]),
    "ephemeral_format": _choice("ext2", "ext3", "ext4", "xfs", "ntfs"),
    "device_type": _choice("cdrom", "disk"),
    "disk_bus": _choice("ide", "lame_bus", "sata", "scsi", "usb", "virtio"),
    "boot_index": Property("integer"),
    "volume_type": Property(
        "string", refers_to="cinder.vtype", requires=versions.feature(versions.VOLUME_TYPE)
    ),
}

_ADDRESS_PAIR: Schema = {
    "mac_address": Property("string", constraints=[Custom("mac_addr")]),
    "ip_address": Property("string", required=True, constraints=[Custom("ip_or_cidr")]),
}

_VNIC_TYPES = ("normal", "direct", "macvtap", "direct-physical", "baremetal", "virtio-forwarder", "smart-nic")

_PORT_EXTRAS: Schema = {
    "value_specs": Property("map", default={}, updatable=True),
    "admin_state_up": Property("boolean", default=True, updatable=True),
    "mac_address": Property("string", constraints=[Custom("mac_addr")]),
    "allowed_address_pairs": replace(
        _list_of(_ADDRESS_PAIR, updatable=True), requires=extensions.ADDRESS_PAIRS
    ),
    "binding:vnic_type": _choice(*_VNIC_TYPES, default="normal", updatable=True),
    "port_security_enabled": Property("boolean", updatable=True, requires=extensions.PORT_SECURITY),
    "qos_policy": Property("string", refers_to="neutron.qos_policy", updatable=True, requires=extensions.QOS),
    "propagate_uplink_status": Property("boolean", updatable=True, requires=extensions.UPLINK_STATUS),
    "no_fixed_ips": Property("boolean", default=False, updatable=True),
}

_NETWORK: Schema = {
    "network": Property("string", refers_to="neutron.network"),
    "uuid": Property("string", refers_to="neutron.network", moves_to="network", status="hidden"),
    "allocate_network": _choice("none", "auto", updatable=True),
    "fixed_ip": Property("string", constraints=[Custom("ip_addr")]),
    "port": Property("string", refers_to="neutron.port"),
    "port_extra_properties": Property(
        "map",
        properties=_PORT_EXTRAS,
        updatable=True,
        no_effect="they apply only to a port that the server makes; set them on the port",
        no_effect_if=lambda entry: entry["port"],
    ),
    "subnet": Property("string", refers_to="neutron.subnet"),
    "floating_ip": Property("string"),
    "tag": Property("string"),
}

PROPERTIES: Schema = {
    "name": Property("string", updatable=True),
    "image": Property("string", refers_to="glance.image", updatable=True),
    "image_update_policy": _choice(
        "REBUILD", "REPLACE", "REBUILD_PRESERVE_EPHEMERAL", default="REBUILD", updatable=True
    ),
    "flavor": Property("string", required=True, refers_to="nova.flavor", updatable=True),
    "flavor_update_policy": _choice("RESIZE", "REPLACE", default="RESIZE", updatable=True),
    "block_device_mapping": _list_of(_DEVICE_V1),
    "block_device_mapping_v2": _list_of(_DEVICE_V2),
    "key_name": Property("string", refers_to="nova.keypair"),
    "admin_user": Property("string", status="hidden", no_effect="the image and user_data decide on users"),
    "admin_pass": Property("string", updatable=True, secret=True),
    "availability_zone": Property("string"),
    "security_groups": Property("list", default=[]),
    "networks": _list_of(_NETWORK, updatable=True),
    "scheduler_hints": Property("map"),
    "metadata": Property("map", default={}, updatable=True),
    "tags": Property("list", items=Property("string"), updatable=True),
    "user_data": Property("string", default="", updatable=True),
    "user_data_format": _choice("HEAT_CFNTOOLS", "RAW", "SOFTWARE_CONFIG", default="HEAT_CFNTOOLS"),
    "user_data_update_policy": _choice("REPLACE", "IGNORE", "REBUILD", default="REPLACE", updatable=True),
    **agent.PROPERTIES,
    "reservation_id": Property("string"),
    "config_drive": Property("boolean"),
    "diskConfig": _choice("AUTO", "MANUAL"),
    "personality": Property("map", default={}, status="deprecated"),
}

ATTRIBUTES: Mapping[str, Attribute] = {
    "name": Attribute("string"),
    "addresses": Attribute("map", live=True, follows=["networks"]),
    "networks": Attribute("map"),
    "first_address": Attribute(follows=["networks"], status="hidden"),
    "instance_name": Attribute("string"),
    "accessIPv4": Attribute("string", status="deprecated"),
    "accessIPv6": Attribute("string", status="deprecated"),
    "console_urls": Attribute("map", live=True, secret=True),
    "tags": Attribute("list"),
    "os_collect_config": Attribute("map", live=True, secret=True, follows=list(agent.PROPERTIES)),
}

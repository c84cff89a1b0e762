"""The properties and attributes of a server."""

from collections.abc import Mapping
from dataclasses import replace

from setpoint.model.schema import AllowedValues, Attribute, Custom, Property, Range, Schema
from setpoint.resources.heat import agent
from setpoint.resources.neutron import extensions
from setpoint.resources.nova import versions


def _choice(description: str, *values: str, default: str | None = None, updatable: bool = False) -> Property:
    return Property(
        "string", description, default=default, updatable=updatable, constraints=[AllowedValues(values)]
    )


def _list_of(description: str, keys: Schema, updatable: bool = False) -> Property:
    return Property("list", description, updatable=updatable, items=Property("map", properties=keys))


_ANY_DEVICE: Schema = {
    "volume_id": Property("string", "An existing volume to attach.", refers_to="cinder.volume"),
    "snapshot_id": Property(
        "string", "A snapshot from which Nova makes a volume.", refers_to="cinder.snapshot"
    ),
    "volume_size": Property("integer", "The size in GiB of a volume that Nova makes."),
    "delete_on_termination": Property("boolean", "Whether the volume is deleted with the server."),
}

_DEVICE_V1: Schema = {
    "device_name": Property("string", "The device name to ask for; `vda` is the root disk.", required=True),
    **_ANY_DEVICE,
}

_DEVICE_V2: Schema = {
    "device_name": Property("string", "The device name to ask for, which the hypervisor may not honour."),
    **_ANY_DEVICE,
    "image": Property("string", "An image from which Nova makes a volume.", refers_to="glance.image"),
    "image_id": Property(
        "string", "An old spelling of `image`.", refers_to="glance.image", moves_to="image", status="hidden"
    ),
    "swap_size": Property("integer", "Makes this a local swap disk of so many MiB."),
    "ephemeral_size": Property(
        "integer", "Makes this a blank local disk of so many GiB.", constraints=[Range(min=1)]
    ),
    "ephemeral_format": _choice(
        "The file system to put on a blank local disk.", "ext2", "ext3", "ext4", "xfs", "ntfs"
    ),
    "device_type": _choice("What the guest sees the device as.", "cdrom", "disk"),
    "disk_bus": _choice(
        "The bus on which the guest finds it.", "ide", "lame_bus", "sata", "scsi", "usb", "virtio"
    ),
    "boot_index": Property("integer", "Its place in the boot order: 0 for the root disk, -1 for none."),
    "volume_type": Property(
        "string",
        "The type of a volume that Nova makes.",
        refers_to="cinder.vtype",
        requires=versions.feature(versions.VOLUME_TYPE),
    ),
}

_ADDRESS_PAIR: Schema = {
    "mac_address": Property(
        "string",
        "The MAC address that goes with it; otherwise the port's own.",
        constraints=[Custom("mac_addr")],
    ),
    "ip_address": Property(
        "string",
        "An address or CIDR that the port may send from.",
        required=True,
        constraints=[Custom("ip_or_cidr")],
    ),
}

_VNIC_TYPES = ("normal", "direct", "macvtap", "direct-physical", "baremetal", "virtio-forwarder", "smart-nic")

_PORT_EXTRAS: Schema = {
    "value_specs": Property(
        "map", "Further fields for Neutron's request, passed on as they are.", default={}, updatable=True
    ),
    "admin_state_up": Property("boolean", "False switches the port off.", default=True, updatable=True),
    "mac_address": Property(
        "string", "A particular MAC address; otherwise Neutron picks one.", constraints=[Custom("mac_addr")]
    ),
    "allowed_address_pairs": replace(
        _list_of(
            "Further addresses that pass anti-spoofing, such as a virtual IP.", _ADDRESS_PAIR, updatable=True
        ),
        requires=extensions.ADDRESS_PAIRS,
    ),
    "binding:vnic_type": _choice(
        "How the port is plugged in, such as `direct` for SR-IOV.",
        *_VNIC_TYPES,
        default="normal",
        updatable=True,
    ),
    "port_security_enabled": Property(
        "boolean",
        "Whether security groups and anti-spoofing rules apply.",
        updatable=True,
        requires=extensions.PORT_SECURITY,
    ),
    "qos_policy": Property(
        "string",
        "The QoS policy that governs the port's traffic.",
        refers_to="neutron.qos_policy",
        updatable=True,
        requires=extensions.QOS,
    ),
    "propagate_uplink_status": Property(
        "boolean",
        "Whether an SR-IOV port's link goes down with the physical one.",
        updatable=True,
        requires=extensions.UPLINK_STATUS,
    ),
    "no_fixed_ips": Property(
        "boolean", "Whether the port is to have no IP address at all.", default=False, updatable=True
    ),
}

_NETWORK: Schema = {
    "network": Property("string", "The network to get a port on.", refers_to="neutron.network"),
    "uuid": Property(
        "string",
        "An old spelling of `network`.",
        refers_to="neutron.network",
        moves_to="network",
        status="hidden",
    ),
    "allocate_network": _choice(
        "As the only entry: `none` for no interface, or `auto` to leave it to Nova.",
        "none",
        "auto",
        updatable=True,
    ),
    "fixed_ip": Property(
        "string", "A particular address; otherwise Neutron picks a free one.", constraints=[Custom("ip_addr")]
    ),
    "port": Property("string", "An existing port to attach.", refers_to="neutron.port"),
    "port_extra_properties": Property(
        "map",
        "Settings for the port that the server makes for this entry.",
        properties=_PORT_EXTRAS,
        updatable=True,
        no_effect="they apply only to a port that the server makes; set them on the port",
        no_effect_if=lambda entry: entry["port"],
    ),
    "subnet": Property("string", "The subnet to get an address on.", refers_to="neutron.subnet"),
    "floating_ip": Property("string", "The id of a floating IP that is to lead to this interface."),
    "tag": Property("string", "A label by which the guest finds the interface in its metadata."),
}

PROPERTIES: Schema = {
    "name": Property("string", "The server's name, generated if left out.", updatable=True),
    "image": Property(
        "string",
        "The image to boot, unless a block device is the root disk.",
        refers_to="glance.image",
        updatable=True,
    ),
    "image_update_policy": _choice(
        "Whether a new `image` rebuilds or replaces the server; both wipe the root disk.",
        "REBUILD",
        "REPLACE",
        "REBUILD_PRESERVE_EPHEMERAL",
        default="REBUILD",
        updatable=True,
    ),
    "flavor": Property(
        "string",
        "The server's size in CPUs, memory and disk.",
        required=True,
        refers_to="nova.flavor",
        updatable=True,
    ),
    "flavor_update_policy": _choice(
        "Whether a new `flavor` resizes the server, with a reboot, or replaces it.",
        "RESIZE",
        "REPLACE",
        default="RESIZE",
        updatable=True,
    ),
    "block_device_mapping": _list_of("Volumes to boot with, in Nova's older form.", _DEVICE_V1),
    "block_device_mapping_v2": _list_of("Volumes and local disks to boot with.", _DEVICE_V2),
    "key_name": Property(
        "string", "The key pair whose public key the guest is given.", refers_to="nova.keypair"
    ),
    "admin_user": Property(
        "string",
        "Ignored, since the image and `user_data` decide on users.",
        status="hidden",
        no_effect="the image and user_data decide on users",
    ),
    "admin_pass": Property(
        "string",
        "A password for the guest's administrator, where the hypervisor can set one.",
        updatable=True,
        secret=True,
    ),
    "availability_zone": Property(
        "string", "The zone to boot in; an administrator can name a host as `ZONE:HOST`."
    ),
    "security_groups": Property(
        "list", "The groups for the ports that it makes; not allowed with a `port` in `networks`.", default=[]
    ),
    "networks": _list_of("The server's interfaces, in order.", _NETWORK, updatable=True),
    "scheduler_hints": Property(
        "map", "Hints for Nova's choice of a host, such as `group` for a server group."
    ),
    "metadata": Property(
        "map",
        "Keys and values for Nova's metadata service; other values than text become JSON.",
        default={},
        updatable=True,
    ),
    "tags": Property(
        "list", "Labels by which servers can be filtered.", items=Property("string"), updatable=True
    ),
    "user_data": Property(
        "string",
        "What the guest runs at first boot: text, or a reference to a config.",
        default="",
        updatable=True,
    ),
    "user_data_format": _choice(
        "`RAW` sends `user_data` as it is; the others add setup for cfn tools or deployments.",
        "HEAT_CFNTOOLS",
        "RAW",
        "SOFTWARE_CONFIG",
        default="HEAT_CFNTOOLS",
    ),
    "user_data_update_policy": _choice(
        "Whether new `user_data` replaces the server, rebuilds it or is ignored.",
        "REPLACE",
        "IGNORE",
        "REBUILD",
        default="REPLACE",
        updatable=True,
    ),
    **agent.PROPERTIES,
    "reservation_id": Property("string", "Refused, since Nova chooses it."),
    "config_drive": Property("boolean", "Whether the metadata also comes on a disk attached to the guest."),
    "diskConfig": _choice(
        "Whether Nova grows the root partition to fill the disk (`AUTO`).", "AUTO", "MANUAL"
    ),
    "personality": Property(
        "map",
        "Files to put into the guest: the content of each, by its path.",
        default={},
        status="deprecated",
    ),
}

ATTRIBUTES: Mapping[str, Attribute] = {
    "name": Attribute("string", "The given or generated name."),
    "addresses": Attribute(
        "map",
        "The details of each address, with its port, by network name and by network id.",
        live=True,
        follows=["networks"],
    ),
    "networks": Attribute("map", "Lists of its IP addresses, by network name and by network id."),
    "first_address": Attribute(
        "any",
        "One of its IP addresses; `networks` lets you choose which.",
        follows=["networks"],
        status="hidden",
    ),
    "instance_name": Attribute(
        "string", "The hypervisor's name for it, which Nova usually shows only to administrators."
    ),
    "accessIPv4": Attribute(
        "string", "The IPv4 address that someone has noted in Nova for reaching it.", status="deprecated"
    ),
    "accessIPv6": Attribute(
        "string", "The IPv6 address that someone has noted in Nova for reaching it.", status="deprecated"
    ),
    "console_urls": Attribute(
        "map", "A URL for its console, by kind, such as `novnc`.", live=True, secret=True
    ),
    "tags": Attribute("list", "Its tags, without Setpoint's own."),
    "os_collect_config": Attribute(
        "map",
        "The settings with which its agent polls for deployments.",
        live=True,
        secret=True,
        follows=list(agent.PROPERTIES),
    ),
}

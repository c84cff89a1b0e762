"""An instance's properties, as those of the OS::Nova::Server that does its work."""

from typing import Any, TypeVar, cast

from setpoint.model.steps import State
from setpoint.model.values import Json, Properties, Value, is_known
from setpoint.resources.nova.server import guest, schema

S = TypeVar("S", bound=State)

KEYS = {"InstanceType": "flavor", "Tags": "metadata", "NetworkInterfaces": "networks", "SubnetId": "networks"}
"""What each property that can change in place comes to."""


def server_properties(given: Properties) -> dict[str, Value]:
    """The server's properties for an instance's. In a plan, a list that is partly unknown is left out."""

    def listed(key: str) -> list[Json]:
        return (given.get(key) or []) if is_known(given.get(key)) else []

    hints: dict[str, list[str]] = {}
    for hint in listed("NovaSchedulerHints"):
        hints.setdefault(hint["Key"], []).append(hint["Value"])
    networks = [{"port": port} for port in _ports(listed("NetworkInterfaces"))]
    return {key: rule.default for key, rule in schema.PROPERTIES.items()} | {
        guest.LOGIN_USER: "ec2-user",
        "image": given.get("ImageId"),
        "flavor": given.get("InstanceType"),
        "key_name": given.get("KeyName"),
        "availability_zone": given.get("AvailabilityZone"),
        "user_data": given.get("UserData") or "",
        "security_groups": [*listed("SecurityGroups"), *listed("SecurityGroupIds")],
        "networks": networks or ([{"subnet": given["SubnetId"]}] if given.get("SubnetId") else None),
        "metadata": {tag["Key"]: tag["Value"] for tag in listed("Tags")},
        "scheduler_hints": {key: values if len(values) > 1 else values[0] for key, values in hints.items()},
        "block_device_mapping": [_device(each) for each in listed("BlockDeviceMappings")] or None,
    }


def is_interface(entry: Value) -> bool:
    if not isinstance(entry, dict):
        return isinstance(entry, str)
    return isinstance(entry.get("NetworkInterfaceId"), str) and str(entry.get("DeviceIndex")).isdecimal()


def _ports(interfaces: list[Json]) -> list[str]:
    placed = [
        (index, each) if isinstance(each, str) else (int(each["DeviceIndex"]), each["NetworkInterfaceId"])
        for index, each in enumerate(interfaces)
    ]
    return [port for _, port in sorted(placed, key=lambda pair: pair[0])]


def _device(mapping: Json) -> Json:
    ebs = mapping["Ebs"]
    return {
        "device_name": mapping["DeviceName"],
        "volume_id": None,
        "snapshot_id": ebs["SnapshotId"],
        "volume_size": int(ebs["VolumeSize"]) if ebs["VolumeSize"] else None,
        "delete_on_termination": ebs["DeleteOnTermination"],
    }


class _AsServer:
    def __init__(self, state: State) -> None:
        self._state, self.properties = state, server_properties(state.properties)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._state, name)


def as_server(state: S) -> S:
    """The same state or context, but for its properties."""
    return cast(S, _AsServer(state))

"""AWS::EC2::Volume."""

from setpoint.model.capabilities import Adoptable
from setpoint.model.schema import Property, Range
from setpoint.model.steps import State
from setpoint.model.values import Properties
from setpoint.resources.cinder.base_volume import BaseVolume
from setpoint.resources.cinder.settings import Settings

TAG = {
    "Key": Property("string", "What this entry is called.", required=True),
    "Value": Property("string", "The text that goes with `Key`.", required=True),
}


class Volume(BaseVolume, Adoptable):
    """A Cinder volume that cannot be changed. `SnapshotId` names a backup, and tags become metadata."""

    name = "AWS::EC2::Volume"
    alias_of = "OS::Cinder::Volume"
    properties = {
        "AvailabilityZone": Property(
            "string", "The Cinder zone to make the volume in.", required=True, immutable=True
        ),
        "Size": Property("integer", "The volume's size in GiB.", immutable=True, constraints=[Range(min=1)]),
        "SnapshotId": Property(
            "string",
            "A Cinder backup, not a snapshot, to restore into the volume.",
            immutable=True,
            refers_to="cinder.backup",
        ),
        "Tags": Property(
            "list",
            "Pairs that become the volume's metadata.",
            immutable=True,
            items=Property("map", properties=TAG),
        ),
    }
    fields = {"Size": "size", "SnapshotId": "backup_id", "Tags": "metadata"}

    def settings(self, properties: Properties, physical_name: str) -> Settings:
        return Settings(
            name=physical_name,
            description=physical_name,
            size=properties.get("Size"),
            availability_zone=properties.get("AvailabilityZone"),
            backup_id=properties.get("SnapshotId"),
            metadata={tag["Key"]: tag["Value"] for tag in properties.get("Tags") or []},
        )

    def actual_properties(self, state: State) -> Properties:
        compared = {key: state.properties[key] for key in ("Size", "Tags")}
        zone = {"AvailabilityZone": state.observed["availability_zone"]}
        return {**compared, **zone, **self.live_properties(state)}

    def live_properties(self, state: State) -> Properties:
        drift = self.drift(state)
        live = {"Size": drift["size"]} if "size" in drift else {}
        if "metadata" in drift:
            live["Tags"] = [{"Key": key, "Value": value} for key, value in drift["metadata"].items()]
        return live

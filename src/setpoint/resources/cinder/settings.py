"""What a template wants of a volume, in Cinder's words."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from setpoint.model.values import Json


@dataclass(frozen=True)
class Settings:
    name: str
    description: str | None = None
    size: int | None = None
    availability_zone: str | None = None
    volume_type: str | None = None
    metadata: Mapping[str, str] = field(default_factory=dict)
    read_only: bool | None = None
    scheduler_hints: Json = None
    image: str | None = None
    snapshot_id: str | None = None
    source_volid: str | None = None
    backup_id: str | None = None

    def renaming(self, volume: Json) -> dict[str, str]:
        """The name and description, where the volume's differ. Cinder trims both."""
        wanted = {"name": self.name.strip(), "description": (self.description or "").strip()}
        return {key: text for key, text in wanted.items() if text != (volume.get(key) or "")}

    def fits(self, volume: Json) -> bool:
        """Whether the size is right. A volume made from a backup may be larger than its `size` says."""
        if self.size is None:
            return True
        return bool(volume["size"] >= self.size if self.backup_id else volume["size"] == self.size)


def is_read_only(volume: Json) -> bool:
    return str(volume["metadata"].get("readonly")).lower() == "true"

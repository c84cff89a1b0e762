"""The links that the stored resources declare."""

from typing import TYPE_CHECKING

from setpoint.model.records import Instance
from setpoint.model.removals import Link

if TYPE_CHECKING:
    from setpoint.engine.reading import Setting


class StoredLinks:
    """Implements `model.links.Links` for one instance."""

    def __init__(self, setting: "Setting", instance: Instance) -> None:
        self._setting, self._instance = setting, instance

    def declared_elsewhere(self, link: Link) -> str | None:
        tree = self._setting.tree
        for path, other in tree.walk(tree.root.id):
            stays = other is not self._instance and other.made and other.id not in tree.leaving
            if stays and any(each[: len(link)] == link for each in self._setting.type_of(other).links(other)):
                return path
        return None

"""What a step may learn of the links that other resources declare."""

from typing import Protocol

from setpoint.model.removals import Link


class Links(Protocol):
    def declared_elsewhere(self, link: Link) -> str | None:
        """The resource, of this stack or another, that stays and declares a link which starts like this."""

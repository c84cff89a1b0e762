"""The batches in which a rolling update changes a group's members.

They follow from the stored members alone, so an update that was cut short resumes at the same batch.
"""

from collections.abc import Sequence, Set
from dataclasses import dataclass


@dataclass(frozen=True)
class Rolling:
    size: int
    pause: float = 0
    in_service: int = 0
    last_first: bool = False
    """Existing members are changed starting from the end of the list."""

    def floor(self, members: int) -> int:
        return min(self.in_service, members)

    def surge_members(self, members: Sequence[str], sound: Set[str], outdated: Set[str]) -> int:
        """How many extra members a full batch needs to keep `in_service`. Leaving members count as extra."""
        batch = min(self.size, len(outdated & sound))
        leaving = len(sound - set(members))
        return max(0, self.floor(len(members)) + batch - len(members) - leaving) if batch else 0

    def batches(
        self,
        members: Sequence[str],
        surge_members: Sequence[str],
        sound: Set[str],
        failed: Set[str],
        outdated: Set[str],
    ) -> list[list[str]]:
        """Failed members are retried first, by themselves. New members then come before outdated ones."""
        everyone = [*members, *surge_members]
        again = [name for name in everyone if name in failed]
        new = [name for name in everyone if name not in sound and name not in failed]
        old = [name for name in members if name in sound and name in outdated]
        batches = [again[start : start + self.size] for start in range(0, len(again), self.size)]
        serving, floor = len(sound) + len(again), self.floor(len(members))
        batch: list[str] = []
        out = 0
        for name in [*new, *(reversed(old) if self.last_first else old)]:
            if batch and (len(batch) == self.size or (name in sound and serving - out <= floor)):
                batches.append(batch)
                serving, batch, out = serving + len(batch) - out, [], 0
            batch.append(name)
            out += name in sound
        return [*batches, batch] if batch else batches

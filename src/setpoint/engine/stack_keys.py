"""Which recorded stack a login means by a name. A stack belongs to a project and a region."""

import hashlib
import json
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import count

from setpoint.model.cloud import Login
from setpoint.model.problems import InvalidInput, Problem
from setpoint.model.records import RootStack


@dataclass(frozen=True)
class StackLocator:
    login: Login
    other_clouds: Collection[str] = ()
    """The auth URLs of clouds that have a project with the same id, as a copy of this one would."""

    def holds(self, root: RootStack) -> bool:
        return self._shares_project(root) and root.auth_url not in self.other_clouds

    def key_for(self, name: str, namesakes: Sequence[RootStack]) -> str:
        """The key of the living stack of this name, or else of a new one. `namesakes` are oldest first."""
        ours = [root for root in namesakes if self.holds(root)]
        if living := [root for root in ours if not root.deleted_at]:
            return self.pick(living).key
        taken = {root.key for root in namesakes if not root.deleted_at}
        for root in reversed(ours):
            if root.key not in taken:
                return root.key
        return next(key for number in count() if (key := self._key(number, name)) not in taken)

    def pick(self, living: Sequence[RootStack]) -> RootStack:
        """Choose among living namesakes by auth URL. Version 0.1 made a stack for each spelling of that."""
        if len(living) == 1:
            return living[0]
        for root in living:
            if root.key == self._key(self.login.auth_url, root.name):
                return root
        raise ambiguous(living)

    def _shares_project(self, root: RootStack) -> bool:
        return (root.project_id, root.region) == (self.login.project_id, self.login.region)

    def _key(self, distinction: str | int, name: str) -> str:
        login = self.login
        return hashlib.sha256(
            json.dumps([distinction, login.region, login.project_id, name]).encode()
        ).hexdigest()


def ambiguous(namesakes: Sequence[RootStack], advice: str = "Name it as shown here.") -> InvalidInput:
    listed = "; ".join(f"{root.long_name} of {describe(root)}" for root in namesakes)
    message = f"There are {len(namesakes)} stacks named {namesakes[0].name!r}: {listed}."
    return InvalidInput(Problem(message, suggestion=advice))


def describe(root: RootStack) -> str:
    return f"{root.project_name or root.project_id} at {root.auth_url} {root.region}".rstrip()


def choose_region(login: Login, roots: Iterable[RootStack], name: str | None = None) -> str:
    """The region for a login that names none: the stack's own, the only one with stacks, or the first."""
    offered = [root for root in roots if root.region in (login.region, *login.other_regions)]
    named = [root for root in offered if name in (root.name, root.long_name)]
    living = [root for root in named if not root.deleted_at]
    if len({root.region for root in living}) > 1:
        raise ambiguous(living, "Name a region, with region_name or OS_REGION_NAME.")
    regions = {root.region for root in living or named[-1:] or offered if named or not root.deleted_at}
    return regions.pop() if len(regions) == 1 else login.region

"""The base of the groups whose members have generated names, and whose size is stored.

Their data has `members`, oldest first; `size`; `desired`, the template's wish that was last obeyed; `born`,
how many names have been used; `cooldown_end`; and `settled`, all this as of the last success.
"""

import base64
import hashlib
import math
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import replace
from typing import ClassVar, TypeAlias

import iso8601

from setpoint.model.callbacks import Adjustment
from setpoint.model.groups import Expansion, GroupState, GroupType, Member, NoAdjustment, ScalableType
from setpoint.model.imported import HeatResource, ImportedState
from setpoint.model.problems import InvalidInput
from setpoint.model.resource_type import Objection
from setpoint.model.steps import ReadContext, State
from setpoint.model.values import Json, Properties, Value, is_known, reveal
from setpoint.resources.heat.members import MAX_MEMBERS, TOO_MANY

Data: TypeAlias = dict[str, Json]
_MOST_BORN = 10_000


def new_size(current: int, adjustment: Adjustment, least: int, most: int) -> int:
    """The size after an adjustment. A percentage rounds towards zero, to at least one or `least_step`."""
    if adjustment.kind == "percent":
        exact = current * adjustment.amount / 100
        step = max(math.floor(abs(exact)), 1 if exact else 0, adjustment.least_step or 0)
        wanted = current + (step if exact > 0 else -step)
    else:
        wanted = int(adjustment.amount) + (current if adjustment.kind == "change" else 0)
    return min(max(wanted, least), most)


class SizedGroup(GroupType):
    has_lasting_members = True

    def bounds(self, properties: Properties) -> tuple[Value, Value, Value]:
        """The least and the greatest size, and the one that the template asks for, if any."""
        raise NotImplementedError

    def members(self, properties: Properties, group_state: GroupState, data: Data) -> list[Member] | None:
        """The definitions of `data["members"]`. It may add to the data."""
        raise NotImplementedError

    def expand(self, properties: Properties, group_state: GroupState) -> Expansion | None:
        least, most, desired = bounds = reveal(list(self.bounds(properties)))
        if not is_known(bounds):
            return None
        data = dict(group_state.data)
        if group_state.undoing:
            data |= data.get("settled", {})
        if group_state.adopted and "members" not in data:
            # Those that were recovered from a lost state have numbers, which no new member may get.
            numbers = {_name(group_state.path, number): number for number in range(_MOST_BORN)}
            data |= {
                "members": sorted(group_state.adopted, key=lambda name: numbers.get(name, -1)),
                "born": max(numbers.get(name, -1) for name in group_state.adopted) + 1,
                "size": len(group_state.adopted),
                "desired": desired,
            }
        # The size that scaling reached stands, until the template asks for another.
        size = data.get("size", least) if desired in (None, data.get("desired")) else desired
        data["size"], data["desired"] = min(max(size, least), most), desired
        if data["size"] > MAX_MEMBERS:
            raise InvalidInput(TOO_MANY)
        group_state.reserve(data["size"])
        names, sound = data.get("members", []), group_state.sound
        current = set(names)
        established = dict.fromkeys(data.get("settled", {}).get("members", names))
        # Those that an unfinished operation was about to delete come back before any is made.
        returning = [name for name in established if name in sound and name not in current]
        data["members"] = names = [*returning[: max(0, data["size"] - len(names))], *names]
        by_age = names[::-1] if group_state.undoing else names
        leaving = sorted(by_age, key=lambda name: (name in sound, name in established))
        return self._with(properties, group_state, data, set(leaving[: max(0, len(names) - data["size"])]))

    def with_members(self, group_state: GroupState, members: Sequence[Member]) -> Expansion:
        data = {**group_state.data, **(group_state.data.get("settled", {}) if group_state.undoing else {})}
        by_name = {each.name: each for each in members}
        names = [name for name in dict.fromkeys([*data.get("members", []), *by_name]) if name in by_name]
        data |= {"members": names, "size": len(names)}
        if not isinstance(self, ScalableType):
            data["desired"] = None  # So the next update goes back to the template's size.
        return _expansion(group_state, [by_name[name] for name in names], data)

    async def inherit(self, context: ReadContext, heat: HeatResource) -> ImportedState:
        desired = self.bounds(context.properties)[2]
        data = {"members": list(heat.members), "size": len(heat.members), "desired": desired}
        for moment in heat.records.metadata.get("cooldown_end", ()) if heat.records else ():
            data["cooldown_end"] = iso8601.parse_date(moment).timestamp()
        return ImportedState(data=data)

    def with_surge_members(
        self,
        properties: Properties,
        group_state: GroupState,
        expansion: Expansion,
        outdated: Set[str],
        count: int,
    ) -> Expansion:
        """As in Heat, the new members stay, and as many of the oldest go."""
        oldest = [name for name in expansion.data["members"] if name in outdated][:count]
        return self._with(properties, group_state, dict(expansion.data), set(oldest)) or expansion

    def _with(
        self, properties: Properties, group_state: GroupState, data: Data, leaving: Set[str]
    ) -> Expansion | None:
        names, born = [name for name in data.get("members", []) if name not in leaving], data.get("born", 0)
        data["born"] = born + data["size"] - len(names)
        data["members"] = [*names, *(_name(group_state.path, number) for number in range(born, data["born"]))]
        if (members := self.members(properties, group_state, data)) is None:
            return None
        return _expansion(group_state, members, data)

    def settled(self, data: Mapping[str, Json]) -> Mapping[str, Json]:
        lasting = ("settled", "born", "cooldown_end", "policy_cooldown")
        return {**data, "settled": {key: value for key, value in data.items() if key not in lasting}}


def _expansion(group_state: GroupState, members: Sequence[Member], data: Data) -> Expansion:
    if not group_state.as_stored:
        return Expansion(members, data)
    sound, failed = group_state.sound, group_state.failed
    return Expansion(
        [each for each in members if each.name in sound],
        data,
        out_of_service=[each for each in members if each.name in failed],
    )


def _name(path: str, number: int) -> str:
    """A member's name. It has Heat's form but is not random, so that a plan can name new members."""
    return (
        base64.b32encode(hashlib.sha256(f"{path} {number}".encode(errors="replace")).digest())
        .decode()
        .lower()[:12]
    )


def alike(pattern: Member, names: Sequence[str]) -> list[Member]:
    return [replace(pattern, name=name) for name in names]


class ScalingGroup(SizedGroup, ScalableType):
    size_keys: ClassVar[tuple[str, str, str]]
    """The names of the properties that `bounds` gives."""
    cooldown_key: ClassVar[str]

    def bounds(self, properties: Properties) -> tuple[Value, Value, Value]:
        least, most, desired = (properties[key] for key in self.size_keys)
        return least, most, desired

    def check(self, properties: Properties) -> Iterable[Objection]:
        least_key, most_key, desired_key = self.size_keys
        least, most, desired = (
            each if isinstance(each, int) else None for each in reveal(list(self.bounds(properties)))
        )
        if least is not None and least < 0:
            yield Objection(f"{least_key} cannot be below 0", (least_key,))
        elif least is not None and most is not None and least > most:
            yield Objection(f"{least_key} cannot be above {most_key}", (least_key,))
        elif desired is not None and not (least or 0) <= desired <= (desired if most is None else most):
            yield Objection(f"{desired_key} must be between {least_key} and {most_key}", (desired_key,))

    def least_members(self, properties: Properties) -> int:
        least, _, desired = reveal(list(self.bounds(properties)))
        return next((each for each in (desired, least) if isinstance(each, int)), 0)

    def adjusted(
        self, state: State, sound: Set[str], adjustment: Adjustment, now: float
    ) -> Mapping[str, Json]:
        least, most, _ = self.bounds(state.properties)
        current = len(sound & set(state.data["members"]))
        if (size := new_size(current, adjustment, least, most)) == current:
            raise NoAdjustment(f"the group stays at {current}, within its limits of {least} and {most}")
        if (left := state.data.get("cooldown_end", 0) - now) > 0:
            raise NoAdjustment(f"the group's cooldown has {math.ceil(left)} seconds to go")
        return {**state.data, "size": size, "policy_cooldown": adjustment.cooldown}

    def completed(self, state: State, now: float) -> Mapping[str, Json]:
        """As in Heat, any change starts the group's cooldown, and the policy's can only make it longer."""
        data = dict(state.data)
        seconds = max(state.properties[self.cooldown_key] or 0, data.pop("policy_cooldown", None) or 0)
        return data | {"cooldown_end": max(data.get("cooldown_end", 0), now + seconds if seconds > 0 else 0)}

"""OS::Heat::ResourceGroup."""

import itertools
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import replace

from setpoint.model.batches import Rolling
from setpoint.model.capabilities import CustomSyntax
from setpoint.model.groups import Expansion, Facts, GroupState, GroupType, Member
from setpoint.model.imported import HeatResource, ImportedState
from setpoint.model.problems import InvalidInput
from setpoint.model.resource_type import Effect, Objection
from setpoint.model.schema import AllowedValues, Attribute, Length, Property, Range
from setpoint.model.steps import ReadContext
from setpoint.model.values import Json, Properties, Secret, Unknown, Value, is_known, reveal
from setpoint.resources.heat.members import (
    BATCH,
    MAX_MEMBERS,
    ROLLING,
    TOO_MANY,
    by_policy,
    member_attribute,
    only_moved,
    secret_by_key,
    without_nulls,
)

DEFINITION = {
    "type": Property("string", "The members' resource type, or a template file.", required=True),
    "properties": Property("map", "The members' properties, in whose values `index_var` is replaced."),
    "metadata": Property("map", "The members' `metadata` section."),
}


class ResourceGroup(GroupType, CustomSyntax):
    """A number of like resources, named 0, 1, 2 and so on. A name that was removed is skipped."""

    name = "OS::Heat::ResourceGroup"
    properties = {
        "count": Property(
            "integer", "How many members to have.", default=1, updatable=True, constraints=[Range(min=0)]
        ),
        "index_var": Property(
            "string",
            "The text in a member's properties that stands for its index.",
            default="%index%",
            constraints=[Length(min=3)],
        ),
        "resource_def": Property(
            "map", "What each member is.", required=True, updatable=True, properties=DEFINITION
        ),
        "removal_policies": Property(
            "list",
            "Particular members to delete, whose indexes are then skipped.",
            default=[],
            updatable=True,
            items=Property(
                "map",
                properties={
                    "resource_list": Property(
                        "list", "The members, each by its index or its reference.", default=[]
                    )
                },
            ),
        ),
        "removal_policies_mode": Property(
            "string",
            "Whether `removal_policies` adds to earlier removals, or (`update`) replaces them.",
            default="append",
            updatable=True,
            constraints=[AllowedValues(["append", "update"])],
        ),
    }
    attributes = {
        "refs": Attribute("list", "What `get_resource` gives for each member, as a list."),
        "refs_map": Attribute("map", "What `get_resource` gives for each member, by index."),
        "attributes": Attribute("map", "The attribute that is named next in the path, by member index."),
        "removed_rsrc_list": Attribute("list", "The indexes that were removed, and are skipped."),
    }
    update_policy = {
        "rolling_update": Property(
            "map", "Changes the members in batches, starting with the last.", properties=ROLLING
        ),
        "batch_create": Property("map", "Makes the members of a new group in batches.", properties=BATCH),
    }

    def check(self, properties: Properties) -> Iterable[Objection]:
        count = reveal(properties["count"])
        if isinstance(count, int) and count > MAX_MEMBERS:
            yield Objection(TOO_MANY, ("count",))

    def effect(self, key: str, before: Properties, after: Properties) -> Effect:
        moved = key == "resource_def" and only_moved(before[key], after[key])
        return Effect.NONE if moved else super().effect(key, before, after)

    def knows_attribute(self, name: str) -> bool:
        """Any other name is asked of the members."""
        return True

    def sample(self, properties: Properties) -> tuple[Member | None, int]:
        count = reveal(properties["count"])
        least = count if isinstance(count, int) else 0
        pattern = _pattern(properties)
        if pattern is None or count == 0:
            return None, least
        listed = _listed(properties) or []
        name = next(_names({str(entry) for entry in listed}))
        return _member(pattern, name, reveal(properties["index_var"])), least

    def expand(self, properties: Properties, group_state: GroupState) -> Expansion | None:
        count, mode = reveal(properties["count"]), reveal(properties["removal_policies_mode"])
        listed = _listed(properties)
        if listed is None or not is_known([count, mode]):
            return None
        if count > MAX_MEMBERS:
            raise InvalidInput(TOO_MANY)
        pattern = _pattern(properties)
        group_state.reserve(count, [pattern.properties, pattern.metadata] if pattern else None)
        data = group_state.data
        if group_state.adopted and "removed" not in data:
            # Each gap among the names is stored, so it counts like a member.
            group_state.reserve(_last(group_state.adopted) + 1)
            data = {"removed": sorted({*map(str, listed), *_gaps(group_state.adopted)})}
        settled = data.get("settled", data)
        if settled is not data:  # An unfinished operation's removal counts only once the member is gone.
            gone = () if group_state.undoing else set(data["removed"]) - group_state.existing.keys()
            removed = sorted({*settled["removed"], *gone})
            data = {"removed": removed, "references": settled.get("references", {}) | data["references"]}
        kept = _removals(listed, count, mode, data, group_state.existing)
        if "removed" in settled and kept["removed"] != settled["removed"]:
            kept["settled"] = dict(settled)
        if count == 0:
            return Expansion([], kept)
        members = _members(properties, itertools.islice(_names(set(kept["removed"])), count))
        return None if members is None else Expansion(members, kept)

    async def inherit(self, context: ReadContext, heat: HeatResource) -> ImportedState:
        """A gap among the members' names is a removal, even where Heat does not list it."""
        listed = (await heat.attributes("removed_rsrc_list"))["removed_rsrc_list"] or ()
        return ImportedState(data={"removed": sorted({*listed, *_gaps(heat.members)}), "references": {}})

    def settled(self, data: Mapping[str, Json]) -> Mapping[str, Json]:
        """Until then, `settled` has the removals from before the operation."""
        return {key: value for key, value in data.items() if key != "settled"}

    def rolling(self, properties: Properties, update_policy: Properties, creating: bool) -> Rolling | None:
        return by_policy(update_policy, creating)

    def with_surge_members(
        self,
        properties: Properties,
        group_state: GroupState,
        expansion: Expansion,
        outdated: Set[str],
        count: int,
    ) -> Expansion:
        taken = {*expansion.data["removed"], *group_state.sound, *(each.name for each in expansion.members)}
        return replace(
            expansion, surge_members=_members(properties, itertools.islice(_names(taken), count)) or ()
        )

    def group_attribute(
        self, expansion: Expansion, members: Facts, name: str, path: Sequence[Value]
    ) -> Value:
        names = [member.name for member in expansion.members]
        # Heat follows no path into removed_rsrc_list or refs_map.
        if name == "removed_rsrc_list":
            return list(expansion.data.get("removed", []))
        if name == "refs_map":
            return {member: members.reference(member) for member in names}
        return member_attribute(names, members, name, path)


def _members(properties: Properties, names: Iterable[str]) -> list[Member] | None:
    if (pattern := _pattern(properties)) is None:
        return None
    pattern = replace(pattern, properties=without_nulls(pattern.properties))
    return [_member(pattern, name, reveal(properties["index_var"])) for name in names]


def _names(removed: set[str]) -> Iterator[str]:
    return (name for name in map(str, itertools.count()) if name not in removed)


def _listed(properties: Properties) -> list[Json] | None:
    """The entries of all removal policies, or None if one is unknown."""
    policies = reveal(properties["removal_policies"])
    if not is_known(policies):
        return None
    return [entry for policy in policies or [] for entry in policy["resource_list"] or []]


def _gaps(names: Collection[str]) -> set[str]:
    return set(map(str, range(_last(names)))) - set(names)


def _last(names: Collection[str]) -> int:
    return max((int(name) for name in names if name.isdecimal() and len(name) < 7), default=0)


def _removals(
    listed: Sequence[Json], count: int, mode: str, data: Mapping[str, Json], existing: Mapping[str, Value]
) -> dict[str, Json]:
    """The names to skip, and the name that each listed reference stood for.

    The same properties give the same answer again once it has been applied: a reference keeps its meaning
    after its member is gone, and a listed name is not given to a new member only to be removed next time.
    """
    if "removed" not in data and not existing:
        return {"removed": sorted({str(entry) for entry in listed}), "references": {}}
    before = set(data.get("removed", []))
    owners = {str(reveal(reference)): name for name, reference in existing.items()}
    owners.update(data.get("references", {}))
    removed = set() if mode == "update" else set(before)
    references, unmatched = {}, set()
    for entry in map(str, listed):
        if entry in before or entry in existing:
            removed.add(entry)
        elif entry in owners:
            references[entry] = owners[entry]
            removed.add(owners[entry])
        else:
            unmatched.add(entry)
    names = _names(removed)
    while count and unmatched:
        name = next(names)
        if name in unmatched:
            removed.add(name)
        else:
            count -= 1
    return {"removed": sorted(removed), "references": references}


def _pattern(properties: Properties) -> Member | None:
    """What all members are made from, if enough of it is known."""
    definition = secret_by_key(properties["resource_def"])
    if not isinstance(definition, dict):
        return None
    type_name, given = reveal(definition["type"]), secret_by_key(definition["properties"]) or {}
    if isinstance(given, Unknown) or not is_known([type_name, properties["index_var"]]):
        return None
    return Member("", type_name, given, definition["metadata"])


def _member(pattern: Member, name: str, index_var: str) -> Member:
    """One member of the group. As in Heat, its index goes into property values, not keys or metadata."""
    return Member(name, pattern.type_name, _indexed(pattern.properties, index_var, name), pattern.metadata)


def _indexed(value: Value, index_var: str, name: str) -> Value:
    if isinstance(value, str):
        return value.replace(index_var, name)
    if isinstance(value, dict):
        return {key: _indexed(item, index_var, name) for key, item in value.items()}
    if isinstance(value, list):
        return [_indexed(item, index_var, name) for item in value]
    if isinstance(value, Secret):
        sources = value.sources and tuple(each.replace(index_var, name) for each in value.sources)
        return Secret(
            _indexed(value.value, index_var, name), _indexed(value.masked, index_var, name), sources
        )
    return value

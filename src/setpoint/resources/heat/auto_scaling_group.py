"""OS::Heat::AutoScalingGroup."""

from collections.abc import Iterable, Sequence

from setpoint.model.batches import Rolling
from setpoint.model.groups import Expansion, Facts, GroupState, Member
from setpoint.model.problems import InvalidInput
from setpoint.model.resource_type import Effect, Objection
from setpoint.model.schema import Attribute, Property, Range
from setpoint.model.values import Properties, Unknown, Value, reveal, same
from setpoint.resources.heat.members import ROLLING, ask, batched, only_moved, secret_by_key
from setpoint.resources.heat.scaling_group import Data, ScalingGroup, alike

_BOUND = Property("integer", required=True, updatable=True, constraints=[Range(min=0)])


class AutoScalingGroup(ScalingGroup):
    """A group of identical resources that scaling policies resize. A change of `resource` always rolls."""

    name = "OS::Heat::AutoScalingGroup"
    properties = {
        "resource": Property(
            "map", "The `type`, `properties` and `metadata` of each member.", required=True, updatable=True
        ),
        "max_size": _BOUND.described("The size above which the group never grows."),
        "min_size": _BOUND.described("The size below which the group never shrinks."),
        "cooldown": Property(
            "integer",
            "Seconds after a change of the group during which scaling signals are ignored.",
            updatable=True,
        ),
        "desired_capacity": Property(
            "integer", "The size to start at, and to go to whenever this value changes.", updatable=True
        ),
        "rolling_updates": Property(
            "map",
            "The pace at which a change of `resource` reaches the members.",
            default={key: rule.default for key, rule in ROLLING.items()},
            updatable=True,
            properties=ROLLING,
        ),
    }
    attributes = {
        "outputs": Attribute("map", "The attribute that is named next in the path, by member name."),
        "outputs_list": Attribute(
            "list", "The attribute that is named next in the path, for each member in turn."
        ),
        "current_size": Attribute("integer", "How many members there are."),
        "refs": Attribute("list", "What `get_resource` gives for each member, as a list."),
        "refs_map": Attribute("map", "What `get_resource` gives for each member, by member name."),
    }
    size_keys = ("min_size", "max_size", "desired_capacity")
    cooldown_key = "cooldown"

    def check(self, properties: Properties) -> Iterable[Objection]:
        yield from super().check(properties)
        if isinstance(member := reveal(properties["resource"]), dict):
            if not member.get("type") or not isinstance(member["type"], str | Unknown):
                yield Objection("resource needs a type", ("resource",))
            for key in ("properties", "metadata"):
                if not isinstance(member.get(key), dict | Unknown | None):
                    yield Objection(f"The {key} of resource must be a map", ("resource", key))

    def unsupported(self, properties: Properties, update_policy: Properties) -> Iterable[Objection]:
        member = properties["resource"]
        for key in ("deletion_policy", "update_policy") if isinstance(member, dict) else ():
            if member.get(key) not in (None, {}, "Delete"):
                advice = "Put the resource in a nested template."
                yield Objection(f"{key} is not supported in resource. {advice}", ("resource", key))

    def effect(self, key: str, before: Properties, after: Properties) -> Effect:
        moved = key == "resource" and only_moved(before[key], after[key])
        return Effect.NONE if moved else super().effect(key, before, after)

    def knows_attribute(self, name: str) -> bool:
        return super().knows_attribute(name) or name.startswith("resource.")

    def sample(self, properties: Properties) -> tuple[Member | None, int]:
        count = self.least_members(properties)
        return _pattern(properties) if count else None, count

    def members(self, properties: Properties, group_state: GroupState, data: Data) -> list[Member] | None:
        pattern = _pattern(properties)
        return alike(pattern, data["members"]) if pattern else None

    def redefines_members(self, before: Properties, after: Properties, update_policy: Properties) -> bool:
        return not same(before["resource"], after["resource"])

    def rolling(self, properties: Properties, update_policy: Properties, creating: bool) -> Rolling | None:
        return None if creating else batched(properties["rolling_updates"]) or Rolling(1)

    def group_attribute(
        self, expansion: Expansion, members: Facts, name: str, path: Sequence[Value]
    ) -> Value:
        """As in Heat, a path leads into each member, and never into the result."""
        names = [member.name for member in expansion.members]
        if name.startswith("resource."):
            _, index, *attribute = name.split(".", 2)
            if not (index.isascii() and index.isdigit() and len(index) < 9 and int(index) < len(names)):
                raise InvalidInput(f"The group has no member '{index}'")
            return ask(members, names[int(index)], [*attribute, *path])
        if name in ("current_size", "show"):
            return len(names) if name == "current_size" else None
        if name not in self.attributes:
            raise InvalidInput(f"The group has no attribute '{name}'")
        if name.startswith("outputs") and not path:
            raise InvalidInput(f"'{name}' must be followed by the name of an attribute of the members")
        each = {member: ask(members, member, path if name.startswith("outputs") else ()) for member in names}
        return each if name in ("outputs", "refs_map") else list(each.values())


def _pattern(properties: Properties) -> Member | None:
    if not isinstance(member := secret_by_key(properties["resource"]), dict):
        return None
    kind, given = reveal(member.get("type")), secret_by_key(member.get("properties")) or {}
    known = isinstance(kind, str) and isinstance(given, dict)
    return Member("0", kind, given, member.get("metadata")) if known else None

"""OS::Heat::ResourceChain."""

from collections.abc import Iterable, Sequence

from setpoint.model.groups import Expansion, Facts, GroupState, GroupType, Member
from setpoint.model.resource_type import Objection
from setpoint.model.schema import Attribute, Property
from setpoint.model.values import Properties, Unknown, Value, is_known, reveal
from setpoint.resources.heat.members import member_attribute, secret_by_key, without_nulls


class ResourceChain(GroupType):
    """One resource of each listed type, all with the same properties. Each waits for the one before it."""

    name = "OS::Heat::ResourceChain"
    properties = {
        "resources": Property(
            "list", "The type or template of each member, in order.", required=True, updatable=True
        ),
        "concurrent": Property(
            "boolean", "Whether the members are made all at once, instead of in turn.", default=False
        ),
        "resource_properties": Property("map", "The properties that every member is given."),
    }
    attributes = {
        "refs": Attribute("list", "What `get_resource` gives for each member, as a list."),
        "attributes": Attribute("map", "The attribute that is named next in the path, by member index."),
    }

    def check(self, properties: Properties) -> Iterable[Objection]:
        types = reveal(properties["resources"])
        for index, each in enumerate(types) if isinstance(types, list) else ():
            if not each or not isinstance(each, str | Unknown):
                yield Objection("Each of resources must be the name of a type", ("resources", index))

    def knows_attribute(self, name: str) -> bool:
        """Any other name is asked of the members."""
        return True

    def sample(self, properties: Properties) -> tuple[Member | None, int]:
        """No member stands for the others, so they are checked when the stack is planned."""
        types = reveal(properties["resources"])
        return None, len(types) if isinstance(types, list) else 0

    def expand(self, properties: Properties, group_state: GroupState) -> Expansion | None:
        types, concurrent = reveal([properties["resources"], properties["concurrent"]])
        given = secret_by_key(properties["resource_properties"]) or {}
        if not is_known([types, concurrent]) or isinstance(given, Unknown):
            return None
        given = without_nulls(given)
        group_state.reserve(len(types), given)
        return Expansion(
            [
                Member(
                    str(index),
                    kind,
                    given,
                    None,
                    [] if concurrent or not index else [str(index - 1)],
                )
                for index, kind in enumerate(types)
            ]
        )

    def group_attribute(
        self, expansion: Expansion, members: Facts, name: str, path: Sequence[Value]
    ) -> Value:
        return member_attribute([each.name for each in expansion.members], members, name, path)

"""What the types that are groups share."""

from collections.abc import Sequence

from setpoint.model.batches import Rolling
from setpoint.model.groups import Facts
from setpoint.model.problems import InvalidInput
from setpoint.model.schema import Property, Range
from setpoint.model.values import Properties, Secret, Unknown, Value, is_known, reveal, same, select
from setpoint.template.documents import TEMPLATE_SUFFIXES

MAX_MEMBERS = 100_000
TOO_MANY = f"The count is over the limit of {MAX_MEMBERS:,} members in a group"

BATCH = {
    "max_batch_size": Property(
        "integer", "How many members are worked on at once.", default=1, constraints=[Range(min=1)]
    ),
    "pause_time": Property(
        "number", "Seconds between one batch and the next.", default=0, constraints=[Range(min=0)]
    ),
}
ROLLING = {
    "min_in_service": Property(
        "integer",
        "How many members must keep serving; spare ones are made if need be.",
        default=0,
        constraints=[Range(min=0)],
    ),
    **BATCH,
}


def batched(policy: Value, *, last_first: bool = False) -> Rolling | None:
    """The batches that a policy asks for, if it is known. It has the keys of `BATCH` or of `ROLLING`."""
    if not policy or not is_known(policy):
        return None
    return Rolling(
        policy["max_batch_size"] or 1,
        policy["pause_time"] or 0,
        policy.get("min_in_service") or 0,
        last_first,
    )


def by_policy(update_policy: Properties, creating: bool) -> Rolling | None:
    """The batches that `update_policy` asks for. As in Heat, an update begins with the last member."""
    return batched(update_policy.get("batch_create" if creating else "rolling_update"), last_first=True)


def secret_by_key(value: Value) -> Value:
    """Turn a map that is secret as a whole into a map of secret values, so that its keys can be read."""
    if not isinstance(value, Secret):
        return value
    inside = reveal(value)
    return {key: Secret(item) for key, item in inside.items()} if isinstance(inside, dict) else inside


def only_moved(before: Value, after: Value) -> bool:
    """Whether two definitions differ only in the folders of the files that they name.

    That changes no group or nested stack. Whatever differs inside the files shows in its members' plans.
    """

    def placeless(value: Value, key: Value = None) -> Value:
        if isinstance(value, dict):
            return {name: placeless(item, name) for name, item in value.items()}
        if isinstance(value, list):
            return [placeless(item) for item in value]
        is_file = isinstance(value, str) and (
            key == "get_file" or (key == "type" and value.endswith(TEMPLATE_SUFFIXES))
        )
        return value.rpartition("/")[2] if is_file else value

    return same(placeless(before), placeless(after))


def without_nulls(properties: Properties) -> dict[str, Value]:
    """A null leaves the member's property unset, so that its default applies."""
    return {key: value for key, value in properties.items() if reveal(value) is not None}


def ask(members: Facts, member: str, path: Sequence[Value]) -> Value:
    """The attribute that the path begins with, or the reference for an empty path."""
    if not path:
        return members.reference(member)
    attribute = reveal(path[0])
    return (
        attribute if isinstance(attribute, Unknown) else members.attribute(member, str(attribute), path[1:])
    )


def member_attribute(names: Sequence[str], members: Facts, name: str, path: Sequence[Value]) -> Value:
    """`resource.NAME`, `refs`, `attributes`, or any other attribute as a list of each member's."""
    if name.startswith("resource."):
        _, member, *attribute = name.split(".", 2)
        if member not in names:
            raise InvalidInput(f"The group has no member '{member}'")
        return ask(members, member, [*attribute, *path])
    if name == "refs":
        return select([members.reference(member) for member in names], path)
    if name == "attributes":
        if not path:
            raise InvalidInput("'attributes' must be followed by the name of an attribute of the members")
        return {member: ask(members, member, path) for member in names}
    return [members.attribute(member, name, path) for member in names]

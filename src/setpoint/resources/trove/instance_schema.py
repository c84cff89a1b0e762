"""The properties of OS::Trove::Instance."""

from dataclasses import replace

from setpoint.model.schema import AllowedPattern, Length, Property
from setpoint.resources.trove.base import NETWORKS, SIZE, TEXT

DATABASE_NAME = AllowedPattern(r"[a-zA-Z0-9_\-]+[a-zA-Z0-9_@?#\s\-]*[a-zA-Z0-9_\-]+")
_WORD = AllowedPattern(r"[a-zA-Z0-9_]+[a-zA-Z0-9_@?#\s]*[a-zA-Z0-9_]+")
_RULE = "two or more {}, with only `@?#` or white space between."
_WORD_RULE = _RULE.format("letters, digits or `_`")
_DATABASE = {
    "name": Property(
        "string",
        f"The database's name: {_RULE.format('letters, digits, `_` or `-`')}",
        required=True,
        constraints=[Length(max=64), DATABASE_NAME],
    ),
    "character_set": Property("string", "How it encodes text. A change is refused.", default="utf8"),
    "collate": Property("string", "How it sorts text. A change is refused.", default="utf8_general_ci"),
}
_USER = {
    "name": Property(
        "string",
        f"The user's name: {_WORD_RULE}",
        required=True,
        updatable=True,
        constraints=[Length(max=16), _WORD],
    ),
    "password": Property(
        "string",
        f"The user's password: {_WORD_RULE}",
        required=True,
        updatable=True,
        secret=True,
        constraints=[_WORD],
    ),
    "host": Property(
        "string", "Where the user may connect from, with `%` as a wildcard.", default="%", updatable=True
    ),
    "databases": Property(
        "list",
        "The names of those in `databases` that the user may use.",
        required=True,
        updatable=True,
        constraints=[Length(min=1)],
        items=Property("string"),
    ),
}
PROPERTIES = {
    "name": replace(TEXT, description="The instance's name, generated if left out.", updatable=True),
    "flavor": Property(
        "string",
        "Its server's flavor. A change restarts it.",
        required=True,
        updatable=True,
        refers_to="trove.flavor",
    ),
    "size": replace(
        SIZE, description="The GiB of the volume for the data, which can only grow.", updatable=True
    ),
    "datastore_type": TEXT.described("The kind of database, such as `mysql`. The cloud may have a default."),
    "datastore_version": TEXT.described("The name of one of that datastore's versions."),
    "databases": Property(
        "list",
        "The databases in it. One that is taken out of the list is dropped, unless it was made by hand.",
        default=[],
        updatable=True,
        items=Property("map", properties=_DATABASE),
    ),
    "users": Property(
        "list",
        "Those who may log in to it. One who is taken out of the list is dropped, unless made by hand.",
        default=[],
        updatable=True,
        items=Property("map", properties=_USER),
    ),
    "networks": NETWORKS,
    "availability_zone": Property("string", "The zone of its server."),
    "restore_point": Property("string", "The id of a backup of Trove's to start from."),
    "replica_of": Property("string", "The id of the instance that it replicates."),
    "replica_count": Property("integer", "How many replicas to make. More than 1 is refused."),
}

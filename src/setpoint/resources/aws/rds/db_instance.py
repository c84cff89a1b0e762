"""AWS::RDS::DBInstance."""

from collections.abc import Iterable, Sequence

from setpoint.model.definitions import Inclusion
from setpoint.model.inclusions import Included, StackType
from setpoint.model.resource_type import Objection
from setpoint.model.schema import AllowedValues, Attribute, Property
from setpoint.model.values import Properties, Value, is_known, reveal, select
from setpoint.resources.aws.rds import server

_CLASSES = [
    f"db.{flavor}"
    for flavor in ("m1.small", "m1.large", "m1.xlarge", "m2.xlarge", "m2.2xlarge", "m2.4xlarge")
]
_TEXT = Property("string", required=True, updatable=True)


class DBInstance(StackType):
    """A nested stack with one server, which installs MariaDB on its root disk."""

    name = "AWS::RDS::DBInstance"
    properties = {
        "DBInstanceClass": _TEXT.described("`db.` and a flavor, such as `db.m1.small`; a change resizes it."),
        "Engine": Property(
            "string",
            "The kind of database.",
            required=True,
            updatable=True,
            constraints=[AllowedValues(["MySQL"])],
        ),
        "DBName": _TEXT.described("The database to create; a change replaces the server."),
        "MasterUsername": _TEXT.described("The user who owns that database; a change replaces the server."),
        "MasterUserPassword": Property(
            "string",
            "The password of that user and of root; a change replaces the server.",
            required=True,
            updatable=True,
            secret=True,
        ),
        "Port": Property(
            "string",
            "The port, 3306 if left out, which is open to all; a change replaces the server.",
            updatable=True,
        ),
        "KeyName": Property("string", "A key pair for SSH; a change replaces the server.", updatable=True),
        "AllocatedStorage": Property(
            "string",
            "The space for data, in GiB.",
            required=True,
            updatable=True,
            no_effect="the flavor decides on the disk",
        ),
        "DBSecurityGroups": Property(
            "list", "Groups that may connect.", updatable=True, no_effect="the port is open to every address"
        ),
    }
    attributes = {
        "Endpoint.Address": Attribute("any", "The server's address."),
        "Endpoint.Port": Attribute("any", "The port on which the database listens."),
    }

    def unsupported(self, properties: Properties, update_policy: Properties) -> Iterable[Objection]:
        size, port = properties["DBInstanceClass"], properties["Port"]
        if is_known(size) and size not in _CLASSES:
            yield Objection(f"'DBInstanceClass' must be one of {', '.join(_CLASSES)}", ("DBInstanceClass",))
        if port and is_known(port) and not (port.isascii() and port.isdigit() and 0 < int(port) < 2**16):
            yield Objection("'Port' must be a number from 1 to 65535", ("Port",))

    def inclusion(self, properties: Properties) -> Inclusion | None:
        size, port = reveal([properties["DBInstanceClass"], properties["Port"] or "3306"])
        settings = reveal([properties[key] for key in ("DBName", "MasterUsername", "MasterUserPassword")])
        unknown = next((each for each in (*settings, port) if not is_known(each)), None)
        parameters = {
            "flavor": size.removeprefix("db.") if is_known(size) else size,
            "port": port,
            "key": properties["KeyName"] or "",
            "script": server.script(*settings, port=port) if unknown is None else unknown,
        }
        return Inclusion("Engine", False, server.TEMPLATE, parameters)

    def stack_reference(self, stack: Included) -> Value:
        return stack.identity.arn

    def stack_attribute(self, stack: Included, name: str, path: Sequence[Value]) -> Value:
        return select(stack.output(name), path) if name in self.attributes else None

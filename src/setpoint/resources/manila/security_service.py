"""OS::Manila::SecurityService"""

from dataclasses import replace

from setpoint.model.capabilities import Naming
from setpoint.model.capture import Found, Project
from setpoint.model.schema import AllowedValues, Property
from setpoint.model.values import Json
from setpoint.resources.manila.base import ManilaType


class SecurityService(ManilaType, Naming):
    """A directory or realm against which share servers check their clients."""

    name = "OS::Manila::SecurityService"
    properties = {
        "name": Property("string", "The security service's name.", updatable=True),
        "type": Property(
            "string",
            "The kind of directory or realm.",
            required=True,
            constraints=[AllowedValues(["ldap", "kerberos", "active_directory"])],
        ),
        "dns_ip": Property("string", "The name server that share servers ask.", updatable=True),
        "server": Property("string", "The address or host name of the directory's server.", updatable=True),
        "domain": Property("string", "The domain that share servers join.", updatable=True),
        "user": Property("string", "The account with which they join it.", updatable=True),
        "password": Property("string", "That account's password.", updatable=True, secret=True),
        "description": Property("string", "A note on the security service.", updatable=True),
    }
    path, envelope, provides = "/security-services", "security_service", "manila.security_service"
    blanks = {"description": "", **dict.fromkeys(("dns_ip", "server", "domain", "user", "password"))}

    def unwrapped(self, answer: Json) -> Json:
        """Manila shows the password. One that was set by hand is not known as a secret, so none is kept."""
        return {key: value for key, value in super().unwrapped(answer).items() if key != "password"}

    async def found(self, project: Project, item: Json, plain: Found) -> Found | None:
        return replace(
            plain, caveats=["keeps its password, which is not written."] if item["password"] else []
        )

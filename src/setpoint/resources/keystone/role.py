"""OS::Keystone::Role"""

from collections.abc import Sequence

from setpoint.model.removals import Cascaded
from setpoint.model.schema import Property
from setpoint.model.steps import ReadContext
from setpoint.resources.keystone.base import TEXT, KeystoneType
from setpoint.resources.keystone.grants import cascaded_grants


class Role(KeystoneType):
    """A role, of the whole cloud or of one domain."""

    name = "OS::Keystone::Role"
    properties = {
        "name": TEXT.described("The name that policies test for, generated if left out."),
        "domain": Property(
            "string",
            "The domain to which the role is private; otherwise it is global.",
            refers_to="keystone.domain",
        ),
    }
    provides = "keystone.role"
    path, envelope, unique = "/roles", "role", ("name", "domain")

    async def cascade(self, context: ReadContext) -> Sequence[Cascaded]:
        return await cascaded_grants(context, "role.id")

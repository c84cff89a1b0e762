"""OS::Neutron::AddressScope"""

from collections.abc import Sequence

from setpoint.model.capabilities import Naming
from setpoint.model.schema import AllowedValues, Property
from setpoint.model.steps import Context, ReadContext
from setpoint.model.values import Json
from setpoint.resources.neutron.base import NAME, NeutronType
from setpoint.resources.rest import RestType
from setpoint.resources.rest_finders import Finder


class _InName(Finder):
    """A scope has no description, so the token is its name until its id is stored."""

    carries_token = True

    async def create(self, kind: RestType, context: Context, body: dict[str, Json]) -> str:
        return await kind.post(context, {**body, "name": context.token})

    async def find(self, kind: RestType, context: ReadContext) -> Sequence[str]:
        items = await kind.candidates(context, {"name": context.token})
        return [item["id"] for item in items if item["name"] == context.token]

    def erasure(self, kind: RestType, context: Context, item: Json) -> dict[str, Json]:
        name = kind.body(context, context.properties)["name"]
        return {"name": name} if item["name"] == context.token else {}


class AddressScope(NeutronType, Naming):
    """A space in which the addresses of subnet pools are unique."""

    name = "OS::Neutron::AddressScope"
    extension = "address-scope"
    properties = {
        "name": NAME,
        "shared": Property(
            "boolean",
            "Whether other projects may put their subnet pools in it.",
            default=False,
            updatable=True,
        ),
        "tenant_id": Property(
            "string", "The project to make it for, as an administrator.", refers_to="keystone.project"
        ),
        "ip_version": Property(
            "integer", "Whether it holds IPv4 or IPv6 pools.", default=4, constraints=[AllowedValues([4, 6])]
        ),
    }
    provides = "neutron.address_scope"
    shareable = True
    path, envelope = "/address-scopes", "address_scope"
    finder = _InName()

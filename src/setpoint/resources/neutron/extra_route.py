"""OS::Neutron::ExtraRoute"""

from collections.abc import Mapping, Sequence

from setpoint.model.capture import Found, Project
from setpoint.model.schema import Property
from setpoint.model.steps import ReadContext
from setpoint.model.values import Json, Properties
from setpoint.resources.neutron.routes import Routes


class ExtraRoute(Routes):
    """One route of a router. Its id is `ROUTER:DESTINATION:NEXTHOP`."""

    name = "OS::Neutron::ExtraRoute"
    status = "unsupported"
    extension = "extraroute"
    properties = {
        "router_id": Property(
            "string", "The router that gets the route.", required=True, refers_to="neutron.router"
        ),
        "destination": Property(
            "string", "The range of addresses that the route is for, as a CIDR.", required=True
        ),
        "nexthop": Property("string", "The address to which those packets are handed.", required=True),
    }
    router_key = "router_id"

    def routes(self, properties: Properties) -> list[Json]:
        return [{key: properties[key] for key in ("destination", "nexthop")}]

    def wanted_id(self, properties: Properties) -> str:
        return ":".join(properties[key] for key in self.properties)

    async def read(self, context: ReadContext, wanted: frozenset[str]) -> Mapping[str, Json] | None:
        observed = await super().read(context, wanted)
        return next(iter(observed["routes"]), None) if observed else None

    async def describe(self, project: Project) -> Sequence[Found]:
        if await project.cloud.has_extension("extraroute-atomic"):
            return ()  # One `ExtraRouteSet` has them all.
        return await self.describe_each(
            project, lambda router, routes: [{"router_id": router, **each} for each in routes]
        )

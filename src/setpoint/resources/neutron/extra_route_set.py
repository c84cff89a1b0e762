"""OS::Neutron::ExtraRouteSet"""

from collections.abc import Mapping, Sequence

from setpoint.model.capabilities import Naming
from setpoint.model.capture import Found, Project
from setpoint.model.schema import Property
from setpoint.model.steps import Context, State, Update
from setpoint.model.values import Json, Properties
from setpoint.resources.neutron.base import ROUTE
from setpoint.resources.neutron.routes import Routes, spelling


class ExtraRouteSet(Routes, Naming):
    """Several routes of a router. As in Heat, its id is the router's."""

    name = "OS::Neutron::ExtraRouteSet"
    extension = "extraroute-atomic"
    properties = {
        "router": Property(
            "string", "The router that gets the routes.", required=True, refers_to="neutron.router"
        ),
        "routes": Property(
            "list",
            "Static routes, added beside any that the router has from others.",
            default=[],
            updatable=True,
            items=ROUTE,
        ),
    }
    router_key = "router"
    is_link = True

    def routes(self, properties: Properties) -> list[Json]:
        return list(properties["routes"] or [])

    def wanted_id(self, properties: Properties) -> str:
        return str(properties["router"])

    def identity(self, state: State) -> str | None:
        """A router can have several sets."""
        return f"{state.physical_id} {sorted(map(spelling, self.routes(state.properties)))}"

    def live_properties(self, state: State) -> Properties:
        declared = self.routes(state.properties)
        present = state.observed.get("routes", declared)
        return {} if present == declared else {"routes": present}

    async def update(self, context: Context, update: Update) -> Mapping[str, Json]:
        await self.exchange(context)
        return {"routes": self.routes(context.properties)}

    async def describe(self, project: Project) -> Sequence[Found]:
        return await self.describe_each(
            project, lambda router, routes: [{"router": router, "routes": routes}]
        )

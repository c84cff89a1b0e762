"""Some of a router's routes, kept beside those of others."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import ClassVar

from setpoint.model.cloud import CloudError, NoAnswer, NotFound
from setpoint.model.resource_type import ResourceType, Sibling, Siblings
from setpoint.model.steps import Blocked, Context, Failed, State
from setpoint.model.values import Json, Properties
from setpoint.resources.neutron import gateways
from setpoint.resources.neutron.refusals import interpreted
from setpoint.resources.rest_fields import canonical
from setpoint.resources.rest_requests import segment


class Routes(ResourceType):
    """A route has no room for a token. It is `claimed` if it was absent before we asked for it."""

    service = "network"
    router_key: ClassVar[str]

    def routes(self, properties: Properties) -> list[Json]:
        raise NotImplementedError

    def wanted_id(self, properties: Properties) -> str:
        raise NotImplementedError

    def implicit_edges(self, me: Sibling, siblings: Siblings) -> Iterable[Sibling]:
        """The next hop must be on one of the router's subnets."""
        router = me.properties.get(self.router_key)
        yield from siblings.where("OS::Neutron::RouterInterface", "router", router)
        yield from siblings.where("OS::Neutron::RouterGateway", "router_id", router)

    def carries_token(self, state: State) -> bool:
        return False

    async def create(self, context: Context) -> str:
        await self.exchange(context, [], self.routes(context.properties))
        return self.wanted_id(context.properties)

    async def find(self, context: Context) -> Sequence[str]:
        landed = _among(context.data.get("claimed", []), await self._live(context) or [])
        return [self.wanted_id(context.properties)] if landed else []

    async def finish(self, context: Context) -> Mapping[str, Json]:
        if (observed := await self.read(context, frozenset())) is None:
            raise Failed("It has been removed from the router")
        return observed

    async def read(self, context: Context, wanted: frozenset[str]) -> Mapping[str, Json] | None:
        live = await self._live(context)
        return None if live is None else {"routes": _among(self.routes(context.properties), live)}

    async def delete(self, context: Context) -> None:
        if context.physical_id is not None:
            with suppress(NotFound):
                await self.exchange(context, self.routes(context.properties), [])

    async def exchange(self, context: Context, before: list[Json], wanted: list[Json]) -> None:
        """Adds before it removes, so that no destination is left without a route."""
        # Where Neutron takes only the whole list, two changes at once would lose one.
        async with context.cloud.lock(context.properties[self.router_key]):
            claimed = context.data.get("claimed", [])
            ours, live = [*before, *claimed], await self._live(context) or []
            if taken := _without(_among(wanted, live), ours):
                route = f"{taken[0]['destination']} via {taken[0]['nexthop']}"
                raise Blocked(f"The router already has a route to {route}")
            if missing := _without(wanted, live):
                context.save(claimed=[*_without(claimed, missing), *missing])
                try:
                    await self._send(context, "add", missing, [*live, *missing])
                except NoAnswer:
                    raise
                except (CloudError, Failed):
                    context.save(claimed=claimed)
                    raise
            if stale := _without(_among(live, ours), wanted):
                await self._send(context, "remove", stale, _without([*live, *missing], stale))
            context.save(claimed=wanted)

    async def _send(self, context: Context, verb: str, routes: list[Json], result: list[Json]) -> None:
        cloud, router = context.cloud, context.properties[self.router_key]
        if await cloud.has_extension("extraroute-atomic"):
            path = f"/routers/{segment(router)}/{verb}_extraroutes"
            async with interpreted():
                await cloud.network.put(path, {"router": {"routes": routes}})
        else:
            await gateways.change_router(cloud, router, routes=result)

    async def _live(self, context: Context) -> list[Json] | None:
        router = await gateways.show_router(context.cloud, context.properties[self.router_key])
        return list(router["routes"]) if router else None


def spelling(route: Json) -> tuple[str, str]:
    return canonical(route["destination"]), canonical(route["nexthop"])


def _among(routes: Iterable[Json], others: Iterable[Json]) -> list[Json]:
    present = set(map(spelling, others))
    return [route for route in routes if spelling(route) in present]


def _without(routes: Iterable[Json], others: Iterable[Json]) -> list[Json]:
    """Each only once."""
    absent = set(map(spelling, others))
    return list({spelling(route): route for route in routes if spelling(route) not in absent}.values())

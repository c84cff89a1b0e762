"""Some of a router's routes, kept beside those of others."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import ClassVar

from setpoint.model.capabilities import Capturable, Discoverable, Forecast, ImplicitDependencies, Linking
from setpoint.model.capture import Found, Project
from setpoint.model.cloud import Cloud, NotFound
from setpoint.model.plans import Action, Disruption
from setpoint.model.removals import Link
from setpoint.model.resource_type import ResourceType, Sibling, Siblings
from setpoint.model.steps import Context, Failed, ReadContext, State
from setpoint.model.values import Json, Properties, is_known
from setpoint.resources import holds
from setpoint.resources.capturing import in_neutron
from setpoint.resources.neutron import gateways
from setpoint.resources.neutron.capturing import wiring
from setpoint.resources.neutron.refusals import interpreted
from setpoint.resources.rest_fields import canonical
from setpoint.resources.rest_requests import segment


class Routes(ResourceType, Capturable, Discoverable, Forecast, ImplicitDependencies, Linking):
    """A route that the router has already, and that no resource holds, is refused."""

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

    def links(self, state: State) -> Iterable[Link]:
        """`claimed` has those of an unfinished step, in an instance that has no record of holds."""
        declared = self.routes(state.properties) if state.made or "claimed" not in state.data else []
        return links_of(
            str(state.properties.get(self.router_key)), [*declared, *state.data.get("claimed", ())]
        )

    def disruption(self, action: Action, old: State, changed: Properties) -> Disruption | None:
        before, after = old.properties, {**old.properties, **changed}
        if (
            action is Action.DELETE
            or not is_known(after)
            or before[self.router_key] != after[self.router_key]
        ):
            return "network" if self.routes(before) else None
        return (
            "network"
            if set(map(spelling, self.routes(before))) - set(map(spelling, self.routes(after)))
            else None
        )

    async def prepare(self, context: Context) -> None:
        holds.record(context)

    async def create(self, context: Context) -> str:
        await self.exchange(context)
        return self.wanted_id(context.properties)

    async def find(self, context: ReadContext) -> Sequence[str]:
        router, held = context.properties[self.router_key], context.links.held()
        landed = held and held.keys() <= set(links_of(router, await _live(context, router) or []))
        return [self.wanted_id(context.properties)] if landed else []

    async def finish(self, context: Context) -> Mapping[str, Json]:
        if context.made:  # Its deletion was begun.
            await self.exchange(context)
        if (observed := await self.read(context, frozenset())) is None:
            raise Failed("It has been removed from the router")
        return observed

    async def read(self, context: ReadContext, wanted: frozenset[str]) -> Mapping[str, Json] | None:
        live = await _live(context, context.properties[self.router_key])
        return None if live is None else {"routes": _among(self.routes(context.properties), live)}

    async def unlink(self, context: Context, links: Sequence[Link]) -> None:
        await drop(context, context.properties[self.router_key], links)

    async def delete(self, context: Context) -> None:
        await self.unlink(context, list(context.links.held()))

    async def exchange(self, context: Context) -> None:
        await exchange(
            context, context.properties[self.router_key], self.routes(context.properties), _is_taken
        )

    async def identify(self, context: ReadContext) -> Sequence[str] | None:
        return [self.wanted_id(context.properties)]

    async def describe_each(
        self, project: Project, split: Callable[[str, list[Json]], list[Properties]]
    ) -> list[Found]:
        """`split` gives the properties of the resources for one router's routes."""
        wires, found = await wiring(project), []
        for router in await in_neutron(project, "/routers"):
            ports = wires.ports_by_device.get(router["id"], ())
            after = [
                f"{router['id']}:{field}={end}" for each in ports for field, end in wires.interfaces(each)
            ]
            free = [
                {key: each[key] for key in ("destination", "nexthop")}
                for each in sorted(router.get("routes") or (), key=spelling)
                if not project.is_owned(f"{router['id']}:{each['destination']}:{each['nexthop']}")
            ]
            found += [
                Found(
                    self.wanted_id(each),
                    "",
                    each,
                    after=after,
                    goes_with=[router["id"]],
                    part_of=[router["id"]],
                )
                for each in (split(router["id"], free) if free else ())
            ]
        return found


def links_of(router: str, routes: Iterable[Json]) -> dict[Link, Json]:
    """Each route by its link."""
    return {("route", router, *_ends(route)): route for route in routes}


def _ends(route: Json) -> tuple[str, str]:
    """The route's destination and next hop, as Neutron spells them."""
    destination, nexthop = spelling(route)
    return destination, nexthop.partition("/")[0]


def _is_taken(link: Link) -> str:
    return f"The router {link[1]} already has a route to {link[2]} via {link[3]}"


async def exchange(
    context: Context, router: str, routes: Iterable[Json], refusal: Callable[[Link], str] | None = None
) -> None:
    """Adds before it removes, so that no destination is left without a route."""
    wanted = links_of(router, routes)

    async def look() -> Collection[Link]:
        return links_of(router, await _live(context, router) or [])

    async def add(links: Sequence[Link]) -> None:
        await _send(context, router, "add", [wanted[link] for link in links])

    # Where Neutron takes only the whole list, one of two changes at once would be refused.
    async with context.cloud.lock(router):
        await holds.take(context, wanted, look, add, refusal)
    await drop(context, router, holds.unwanted(context, "route", wanted), updating=True)


async def drop(context: Context, router: str, links: Iterable[Link], *, updating: bool = False) -> None:
    async def remove(doomed: Sequence[Link]) -> None:
        live = links_of(router, await _live(context, router) or [])
        if stale := [live[link] for link in doomed if link in live]:
            with suppress(NotFound):
                await _send(context, router, "remove", stale)

    async with context.cloud.lock(router):
        await holds.drop(context, (link for link in links if link[0] == "route"), remove, updating=updating)


async def _send(context: Context, router: str, verb: str, routes: list[Json]) -> None:
    cloud = context.cloud
    if await cloud.has_extension("extraroute-atomic"):
        async with interpreted():
            await cloud.network.put(
                f"/routers/{segment(router)}/{verb}_extraroutes", {"router": {"routes": routes}}
            )
    else:
        await _send_whole_list(cloud, router, verb, links_of(router, routes))


async def _send_whole_list(cloud: Cloud, router: str, verb: str, changed: Mapping[Link, Json]) -> None:
    """Neutron refuses the list if the router has changed since it was read, and the step is then repeated."""
    path = f"/routers/{segment(router)}"
    async with interpreted():
        item = (await cloud.network.get(path))["router"]
        others = [route for link, route in links_of(router, item["routes"]).items() if link not in changed]
        routes = [*others, *changed.values()] if verb == "add" else others
        revision = item.get("revision_number")
        headers = {} if revision is None else {"If-Match": f"revision_number={revision}"}
        await cloud.network.exchange("PUT", path, headers=headers, body={"router": {"routes": routes}})


async def _live(context: ReadContext, router: str) -> list[Json] | None:
    item = await gateways.show_router(context.cloud, router)
    return list(item["routes"]) if item else None


def spelling(route: Json) -> tuple[str, str]:
    return canonical(route["destination"]), canonical(route["nexthop"])


def _among(routes: Iterable[Json], others: Iterable[Json]) -> list[Json]:
    present = set(map(spelling, others))
    return [route for route in routes if spelling(route) in present]

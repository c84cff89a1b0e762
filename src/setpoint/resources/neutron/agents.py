"""Which agents serve a network or a router. Only administrators may ask or choose."""

from contextlib import suppress
from dataclasses import dataclass

from setpoint.model.cloud import Conflict
from setpoint.model.steps import Context, ReadContext, State, Update
from setpoint.model.values import Json, Properties
from setpoint.resources.rest import RELATED
from setpoint.resources.rest_requests import segment


@dataclass(frozen=True)
class Agents:
    key: str
    """The property that lists them."""
    role: str
    """`dhcp` or `l3`."""
    noun: str
    """What they serve: `network` or `router`."""

    async def observe(self, context: ReadContext) -> dict[str, Json]:
        return {self.key: await self._serving(context)} if context.properties.get(self.key) else {}

    def drift(self, state: State) -> Properties:
        live, wanted = state.observed.get(RELATED, {}).get(self.key), state.properties.get(self.key)
        return {self.key: live} if wanted and live is not None and set(live) != set(wanted) else {}

    async def settle(self, context: Context, update: Update | None) -> None:
        """As in Heat, agents that Neutron chose by itself make way for those that are listed."""
        wanted = [str(agent) for agent in context.properties.get(self.key) or []]
        if not (self.key in update.keys if update else wanted):
            return
        network, serving = context.cloud.network, await self._serving(context)
        for agent in serving:
            if agent not in wanted:
                # A conflict says that the agent has already let go.
                with suppress(Conflict):
                    await network.delete(f"{self._served_by(agent)}/{segment(context.id)}")
        for agent in dict.fromkeys(wanted):
            if agent not in serving:
                await network.post(self._served_by(agent), {f"{self.noun}_id": context.id})

    def _served_by(self, agent: str) -> str:
        return f"/agents/{segment(agent)}/{self.role}-{self.noun}s"

    async def _serving(self, context: ReadContext) -> list[str]:
        path = f"/{self.noun}s/{segment(context.id)}/{self.role}-agents"
        return [agent["id"] for agent in await context.cloud.network.listing(path, "agents")]

"""Objects of which Neutron allows only one alike, such as a port forwarding."""

import json
from collections.abc import Iterable, Mapping, Sequence

from setpoint.model.capabilities import Linking
from setpoint.model.removals import Link
from setpoint.model.steps import Context, ReadContext, State
from setpoint.model.values import Json, same
from setpoint.resources.neutron.base import NeutronType


class PassedOnRename(NeutronType, Linking):
    """A new resource takes over the object of one that is leaving the stack with the same properties.

    Otherwise the object would have to be deleted before it could be made again.
    """

    def links(self, state: State) -> Iterable[Link]:
        return [self._link(state)]

    def _link(self, state: State) -> Link:
        return self.name, json.dumps(state.properties, sort_keys=True)

    async def prepare(self, context: Context) -> None:
        for other in context.links.holders(self._link(context)):
            passes = other.here and not other.stays and same(other.properties, context.properties)
            url = passes and other.physical_id and self.url(other.physical_id, context)
            if url and await self.api(context.cloud).get_or_none(url):
                context.save(taken_over=other.physical_id)
                return
        context.save(taken_over=None)
        await super().prepare(context)

    async def create(self, context: Context) -> str:
        return context.data.get("taken_over") or await super().create(context)

    async def find(self, context: ReadContext) -> Sequence[str]:
        return [] if "taken_over" in context.data else await super().find(context)

    async def finish(self, context: Context) -> Mapping[str, Json]:
        context.links.reindex()
        return await super().finish(context)

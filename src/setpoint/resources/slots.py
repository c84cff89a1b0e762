"""Links of which an object has only one, so that a new one displaces the old: a gateway, an association."""

from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import replace

from setpoint.model.cloud import Cloud, CloudError, NoAnswer, NotFound
from setpoint.model.links import Hold
from setpoint.model.removals import Link
from setpoint.model.steps import Blocked, Context, Failed
from setpoint.model.values import Json
from setpoint.resources import holds


class Slot:
    """A kind of link, `(kind, owner, target)`, of which an owner has one. A setting is its request body."""

    kind: str

    async def show(self, cloud: Cloud, owner: str) -> Json:
        """The owner, or None if it has gone."""
        raise NotImplementedError

    def target(self, item: Json) -> str | None:
        raise NotImplementedError

    def setting(self, item: Json) -> Json:
        """What would bring back the link that it has."""
        raise NotImplementedError

    async def put(self, cloud: Cloud, owner: str, setting: Json) -> Json:
        """None clears the slot. Returns the owner."""
        raise NotImplementedError

    def taken(self, item: Json) -> str:
        """Says what is in the slot, with the ids of both ends."""
        raise NotImplementedError

    def suits(self, item: Json, setting: Json) -> bool:
        """Whether a link to the right target needs no request."""
        return True

    def aliases(self, item: Json) -> Iterable[str]:
        """What a template may call the owner, besides its id."""
        return ()

    async def take(
        self,
        context: Context,
        link: Link,
        setting: Json,
        *,
        strays: Collection[Link] = (),
        anew: bool = False,
    ) -> Json:
        """Hold the link, make it if it is absent or wanted `anew`, and return its owner."""
        async with holds.locked(context, [link[:2]]):
            item, held = await self.show(context.cloud, link[1]), context.links.held()
            target, before = item and self.target(item), None
            if target == link[2]:
                holds.record(
                    context, [holds.hold_for(context, link, held.get(link)) or Hold(link, ours=False)]
                )
                if self.suits(item, setting) and not anew:
                    return item
                return await self.put(context.cloud, link[1], setting)
            if target and (displaced := (*link[:2], target)) not in strays:
                await self._require_displaceable(context, displaced, item)
                if any(each.keeps for each in context.links.holders(displaced)):
                    before = [target, self.setting(item)]
                elif displaced in held:
                    before = held[displaced].before
            holds.record(context, [Hold(link, before=before)])
            try:
                return await self.put(context.cloud, link[1], setting)
            except (CloudError, Failed) as error:
                if link not in held and not isinstance(error, NoAnswer):
                    holds.record(context, without=[link])
                raise

    async def _require_displaceable(self, context: Context, link: Link, item: Json) -> None:
        links = context.links
        own, others = links.held().get(link), links.holders(link)
        rival = next((each.name for each in others if each.stays and (each.spared or not each.here)), None)
        if not rival and others and await links.in_template(link):
            rival = await links.in_template(link, afresh=True)
        if rival:
            raise Blocked(f"{self.taken(item)}, as {rival} declares")
        ours = own and own.ours and not links.was_retained(link)
        if not ours and not any(each.here and each.hold.ours for each in others):
            raise Blocked(f"{self.taken(item)}. This stack did not set that, so clear it first if it may go")

    async def drop(self, context: Context, links: Iterable[Link], *, updating: bool = False) -> None:
        """As `holds.drop`. If the link displaced one that a resource still holds, that one is put back."""
        for link in links:
            async with holds.locked(context, [link[:2]]):
                if (hold := context.links.held().get(link)) is None:
                    continue
                item = await self.show(context.cloud, link[1])
                if item and (self.target(item),) == link[2:]:
                    if updating and await self._is_wanted(context, link, item):
                        holds.record(context, [replace(hold, declared=False)])
                        continue
                    if holds.is_last(context, hold) and not await self._put_back(context, hold):
                        with suppress(NotFound):
                            await self.put(context.cloud, link[1], None)
                holds.record(context, without=[link])

    async def _is_wanted(self, context: Context, link: Link, item: Json) -> bool:
        for owner in (link[1], *self.aliases(item)):
            if await holds.is_wanted(context, (self.kind, owner, link[2])):
                return True
        return False

    async def _put_back(self, context: Context, hold: Hold) -> bool:
        if hold.before and any(
            each.keeps for each in context.links.holders((*hold.link[:2], hold.before[0]))
        ):
            with suppress(NotFound):
                await self.put(context.cloud, hold.link[1], hold.before[1])
                return True
        return False

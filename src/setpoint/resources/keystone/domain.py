"""OS::Keystone::Domain"""

from collections.abc import Sequence

from setpoint.model.removals import Cascaded
from setpoint.model.steps import Blocked, Context, ReadContext, State
from setpoint.resources.keystone.base import ENABLED, TEXT, KeystoneType
from setpoint.resources.keystone.grants import cascaded_grants


class Domain(KeystoneType):
    """A namespace for projects, users and groups."""

    name = "OS::Keystone::Domain"
    properties = {
        "name": TEXT.described("The domain's name, generated if left out."),
        "description": TEXT.described("A note on the domain."),
        "enabled": ENABLED.described("False locks out all of the domain's users and projects."),
    }
    provides = "keystone.domain"
    path, envelope, unique, name_limit = "/domains", "domain", ("name",), 64

    def loses_data(self, state: State) -> str | None:
        return "the domain, whose id is on all that was in it" if state.made else None

    async def cascade(self, context: ReadContext) -> Sequence[Cascaded]:
        return [*await self._contents(context), *await cascaded_grants(context, "scope.domain.id")]

    async def _contents(self, context: ReadContext) -> list[Cascaded]:
        keystone = self.api(context.cloud)
        return [
            Cascaded(noun, each["id"], own=False)
            for noun in ("project", "user", "group", "role")
            for each in await keystone.listing(f"/{noun}s", f"{noun}s", {"domain_id": context.id})
        ]

    async def delete(self, context: Context) -> None:
        """Keystone deletes only a disabled domain. That locks its users out, so it has to be empty first."""
        if context.physical_id is not None and (await self.fetch_or_none(context) or {}).get("enabled"):
            if held := await self._contents(context):
                raise Blocked(f"The domain still has {', '.join(map(str, held[:5]))}")
            await self.put(context, {"enabled": False})
        await super().delete(context)

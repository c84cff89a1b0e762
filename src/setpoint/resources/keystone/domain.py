"""OS::Keystone::Domain"""

from setpoint.model.steps import Blocked, Context, State
from setpoint.resources.keystone.base import ENABLED, TEXT, KeystoneType


class Domain(KeystoneType):
    """A namespace for projects, users and groups."""

    name = "OS::Keystone::Domain"
    properties = {"name": TEXT, "description": TEXT, "enabled": ENABLED}
    provides = "keystone.domain"
    path, envelope, unique, name_limit = "/domains", "domain", ("name",), 64

    def loses_data(self, state: State) -> str | None:
        return None if state.observed.get("enabled", True) else "any projects, users and groups left in it"

    async def delete(self, context: Context) -> None:
        """Keystone deletes only a disabled domain, and all that is in it. So it has to be empty."""
        if context.physical_id is not None and (await self.fetch_or_none(context) or {}).get("enabled"):
            for kind in ("projects", "users", "groups", "roles"):
                if held := await self.api(context.cloud).listing(f"/{kind}", kind, {"domain_id": context.id}):
                    names = ", ".join(each["name"] for each in held[:5])
                    raise Blocked(f"The domain still has {kind}: {names}. Disable it to delete them with it")
            await self.put(context, {"enabled": False})
        await super().delete(context)

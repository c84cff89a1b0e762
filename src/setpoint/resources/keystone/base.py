"""What Keystone's objects have in common. All of them keep a description, which carries the token."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

from setpoint.model.capabilities import ChangeRules, Naming
from setpoint.model.cloud import Cloud, CloudError, Conflict
from setpoint.model.marks import Clues, Listed
from setpoint.model.resource_type import Effect
from setpoint.model.schema import Property
from setpoint.model.steps import Blocked, Context, ReadContext, State
from setpoint.model.values import Json, Properties
from setpoint.resources import listings
from setpoint.resources.rest import RestType
from setpoint.resources.rest_finders import InDescription, shares_key

TEXT = Property("string", updatable=True)
DESCRIPTION = Property("string", "A note that Keystone keeps with it.", default="", updatable=True)
ENABLED = Property("boolean", default=True, updatable=True)
DOMAIN = Property(
    "string", "The domain that it belongs to.", default="default", updatable=True, refers_to="keystone.domain"
)


class KeystoneType(RestType, ChangeRules, Naming):
    capturable = False
    service = "identity"
    update_method = "patch"
    administrative = True
    finder = InDescription()
    keeps_token = False
    blanks: ClassVar[Mapping[str, Json]] = {"description": ""}
    unique: ClassVar[tuple[str, ...]] = ()
    """Properties that no two objects may share all of. The listing can be narrowed by them."""

    def body(self, state: State, properties: Properties) -> dict[str, Json]:
        body = super().body(state, properties)
        return body | {"name": state.physical_name} if body.get("name") == "" else body

    def effect(self, key: str, before: Properties, after: Properties) -> Effect:
        return Effect.REFUSE if self.properties[key] is DOMAIN else super().effect(key, before, after)

    def refusal(self, key: str, before: Properties, after: Properties) -> str:
        return f"Keystone cannot move a {self.noun} to another domain"

    def delete_first(self, old: State, properties: Properties) -> bool:
        return bool(self.unique) and shares_key(old, properties, *self.unique)

    async def prepare(self, context: Context) -> None:
        await super().prepare(context)
        body = self.body(context, context.properties)
        context.save(sent_key={field: body[field] for field in ("name", "domain_id") if field in body})

    async def narrowed(self, cloud: Cloud, clues: Clues) -> Sequence[Listed]:
        """No token stays on these, so only a generated name tells."""
        if "name" not in self.unique:
            return await self.existing(cloud)
        return await listings.matching(self, cloud, ({"name__startswith": each} for each in clues.prefixes))

    async def candidates(self, context: ReadContext, filters: Mapping[str, Json]) -> list[Json]:
        """Keystone cannot filter by description, and a listing of all users may be cut short."""
        return await self.listing(context.cloud, **context.data.get("sent_key", {}) if self.unique else {})

    async def meaning(self, context: Context, error: CloudError, deleting: bool) -> Exception:
        # Its name may be held by a resource that is leaving the template.
        return Blocked(str(error)) if isinstance(error, Conflict) else error

"""OS::Zaqar::Subscription."""

import re
from collections.abc import Iterable
from dataclasses import replace

from setpoint.model.capture import Found, Project, Withheld
from setpoint.model.resource_type import Effect, Objection
from setpoint.model.schema import Property
from setpoint.model.steps import Context, Failed, State, Update
from setpoint.model.values import Json, Properties, is_known, reveal
from setpoint.resources.capturing import holds_secret, public_part, withheld
from setpoint.resources.rest_capturing import changed
from setpoint.resources.zaqar.base import PROPERTIES, TRUST, SubscriptionType, execution_in

_SCHEMES = ("http", "https", "mailto", "trust+http", "trust+https")
_MAY_BE_SECRET = re.compile(r"^(trust\+)?https?://([^/]*@|.*\?|.*/\w{20})")
"""A hook's key may be its user, any part of its query, or a long step of its path."""


class Subscription(SubscriptionType):
    """Sends each message of a queue to a web hook or a mail address."""

    name = "OS::Zaqar::Subscription"
    properties = {
        **PROPERTIES,
        "subscriber": Property(
            "string",
            "An `http`, `https` or `mailto` URL; with `trust+` before it, a hook gets your token.",
            required=True,
            updatable=True,
        ),
        "options": Property(
            "map", "Settings for the notification, such as a mail's `subject`.", updatable=True
        ),
    }
    unreadable = ("subscriber",)

    def check(self, properties: Properties) -> Iterable[Objection]:
        if isinstance(url := properties["subscriber"], str) and url and url.partition(":")[0] not in _SCHEMES:
            yield Objection(f"subscriber must start with one of {', '.join(_SCHEMES)}", ("subscriber",))

    def effect(self, key: str, before: Properties, after: Properties) -> Effect:
        """Zaqar makes a trust only for a new subscription."""
        if key == "subscriber" and not str(before[key]).startswith("trust+"):
            may_need_trust = not is_known(after[key]) or str(reveal(after[key])).startswith("trust+")
            return Effect.REPLACE if may_need_trust else Effect.UPDATE
        return super().effect(key, before, after)

    def loses_data(self, state: State) -> str | None:
        return None if state.properties.get("subscriber") else "the subscriber, which its template lacks"

    def agrees(self, key: str, live: Json, wanted: Json) -> bool:
        return (key == "subscriber" and not wanted) or super().agrees(key, live, wanted)

    async def prepare(self, context: Context) -> None:
        if not context.properties["subscriber"]:  # As in a captured template.
            raise Failed("Its subscriber is empty. Give the URL.")
        await super().prepare(context)

    async def changes(self, context: Context, update: Update) -> dict[str, Json]:
        """Zaqar may take the subscriber that it has already for a duplicate."""
        changes = await super().changes(context, update)
        if "subscriber" in changes and changes["subscriber"] in (
            "",
            (await self.fetch(context))["subscriber"],
        ):
            del changes["subscriber"]
        return changes

    async def found(self, project: Project, item: Json, plain: Found) -> Found | None:
        if execution_in(item):
            return None
        options = {key: each for key, each in (item["options"] or {}).items() if key != TRUST}
        url, caveats = item["subscriber"], list(withheld(options, "options"))
        if holds_secret(url) or _MAY_BE_SECRET.search(url):
            url = Withheld("subscriber")
            caveats.append("keeps its subscriber, which may hold a secret and so is an empty parameter.")
        properties = changed(plain, subscriber=url, options=public_part(options) or None)
        return replace(plain, properties=properties, caveats=caveats)

"""OS::Zaqar::Subscription."""

from collections.abc import Iterable
from dataclasses import replace

from setpoint.model.capture import Found, Project
from setpoint.model.resource_type import Effect, Objection
from setpoint.model.schema import Property
from setpoint.model.values import Json, Properties, is_known, reveal
from setpoint.resources.capturing import holds_secret, public_part, withheld
from setpoint.resources.rest_capturing import changed
from setpoint.resources.zaqar.base import PROPERTIES, TRUST, SubscriptionType, execution_in

_SCHEMES = ("http", "https", "mailto", "trust+http", "trust+https")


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

    def check(self, properties: Properties) -> Iterable[Objection]:
        if isinstance(url := properties["subscriber"], str) and url.partition(":")[0] not in _SCHEMES:
            yield Objection(f"subscriber must start with one of {', '.join(_SCHEMES)}", ("subscriber",))

    def effect(self, key: str, before: Properties, after: Properties) -> Effect:
        """Zaqar makes a trust only for a new subscription."""
        if key == "subscriber" and not str(before[key]).startswith("trust+"):
            may_need_trust = not is_known(after[key]) or str(reveal(after[key])).startswith("trust+")
            return Effect.REPLACE if may_need_trust else Effect.UPDATE
        return super().effect(key, before, after)

    async def found(self, project: Project, item: Json, plain: Found) -> Found | None:
        """One with a secret in its URL gets no `subscriber`, and so is left out with a warning."""
        if execution_in(item):
            return None
        options = {key: each for key, each in (item["options"] or {}).items() if key != TRUST}
        url = (
            None
            if holds_secret(item["subscriber"]) or "Signature=" in item["subscriber"]
            else item["subscriber"]
        )
        properties = changed(plain, subscriber=url, options=public_part(options) or None)
        return replace(plain, properties=properties, caveats=list(withheld(options, "options")))

"""The lifecycle of a subscription to a queue. A queue has at most one for each subscriber."""

import json
from collections.abc import Mapping

from setpoint.model.schema import Property, Range
from setpoint.model.steps import Context, Update
from setpoint.model.values import Json
from setpoint.resources.rest import RestType
from setpoint.resources.rest_finders import ByUniqueKey
from setpoint.resources.zaqar.queue import SERVICE

TRUST = "trust_id"
"""The option that Zaqar adds for a subscriber whose URL starts with `trust+`."""
MESSAGE = "$zaqar_message$"
"""What Zaqar replaces with the message, in the option `post_data`."""
PROPERTIES = {
    "queue_name": Property("string", "The queue to listen to.", required=True, refers_to="zaqar.queue"),
    "ttl": Property(
        "integer",
        "Seconds until the subscription ends; by default it never does.",
        default=220367260800,
        updatable=True,
        constraints=[Range(min=60)],
    ),
}


def execution_in(subscription: Mapping[str, Json]) -> dict[str, Json] | None:
    """What a subscription that is a Mistral trigger posts. None for any other."""
    try:
        posted: dict[str, Json] = json.loads(subscription["options"]["post_data"])
        is_trigger = posted["params"]["env"]["notification"] == MESSAGE and posted["workflow_id"]
    except (LookupError, TypeError, ValueError):
        return None
    return posted if is_trigger and subscription["subscriber"].endswith("/executions") else None


class SubscriptionType(RestType):
    service, path = SERVICE, "/queues/{queue_name}/subscriptions"
    update_method, answers_in_full = "patch", False
    finder = ByUniqueKey("subscriber")
    blanks = {"options": {}}

    @property
    def noun(self) -> str:
        return "subscription"

    async def post(self, context: Context, body: Json) -> str:
        return str((await self.api(context.cloud).post(self.collection(context), body))["subscription_id"])

    async def changes(self, context: Context, update: Update) -> dict[str, Json]:
        """Zaqar replaces the options as a whole, and could not notify without its trust."""
        changes = await super().changes(context, update)
        if "options" in changes and (trust := ((await self.fetch(context))["options"] or {}).get(TRUST)):
            changes["options"] = {TRUST: trust, **changes["options"]}
        return changes

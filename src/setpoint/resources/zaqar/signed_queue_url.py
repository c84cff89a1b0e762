"""OS::Zaqar::SignedQueueURL."""

import time
from urllib.parse import urlencode

from setpoint.model.imported import HeatResource, ImportedState
from setpoint.model.resource_type import ResourceType
from setpoint.model.schema import AllowedValues, Attribute, Property
from setpoint.model.steps import Context, ReadContext, State
from setpoint.model.values import Value, timestamp
from setpoint.resources.rest_requests import segment
from setpoint.resources.zaqar.queue import SERVICE

_SIGNED = ("signature", "expires", "paths", "methods", "project")


class SignedQueueURL(ResourceType):
    """A signature that opens one queue with no login, and cannot be revoked before it expires."""

    name = "OS::Zaqar::SignedQueueURL"
    service, local = SERVICE, True
    properties = {
        "queue": Property("string", "The queue's name.", required=True),
        "paths": Property("list", "What it opens: `messages`, the default, `subscriptions` or `claims`."),
        "ttl": Property("integer", "Seconds until it expires; a day by default."),
        "methods": Property(
            "list",
            "The HTTP methods that it allows; `GET` by default.",
            items=Property("string", constraints=[AllowedValues(["GET", "DELETE", "PATCH", "POST", "PUT"])]),
        ),
    }
    attributes = {
        "signature": Attribute("any", "The value for the header `URL-Signature`.", secret=True),
        "expires": Attribute("any", "When it expires, in UTC."),
        "paths": Attribute("any", "The list of paths that it opens."),
        "methods": Attribute("any", "The list of methods that it allows."),
        "project": Attribute("any", "The id of the queue's project."),
        "query_str": Attribute(
            "any", "All of it as a query, which follows `zaqar://?` in an alarm.", secret=True
        ),
    }

    def attribute(self, state: State, name: str) -> Value:
        if name != "query_str":
            return state.data.get(name)
        signed = state.data
        query = {key: signed[key] for key in ("signature", "expires")}
        query |= {key: ",".join(signed[key]) for key in ("paths", "methods")}
        return urlencode(query | {"project_id": signed["project"], "queue_name": state.properties["queue"]})

    async def inherit(self, context: ReadContext, heat: HeatResource) -> ImportedState:
        return ImportedState(data=await heat.attributes(*_SIGNED))

    async def create(self, context: Context) -> str:
        """Zaqar only computes the signature, and stores nothing."""
        asked = {key: context.properties[key] for key in ("paths", "methods") if context.properties[key]}
        if (ttl := context.properties["ttl"]) is not None:
            asked["expires"] = timestamp(time.time() + ttl)
        path = f"/queues/{segment(context.properties['queue'])}/share"
        signed = await context.cloud.service(SERVICE).post(path, asked, changes=False)
        context.save(**{key: signed[key] for key in _SIGNED})
        return context.physical_name

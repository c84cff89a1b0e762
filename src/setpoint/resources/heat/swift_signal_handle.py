"""OS::Heat::SwiftSignalHandle."""

from dataclasses import replace

from setpoint.model.imported import HeatResource, ImportedState
from setpoint.model.schema import Attribute
from setpoint.model.steps import Context, ReadContext, State
from setpoint.model.values import Properties, Secret, Value
from setpoint.resources.heat.handles import Handle, swift_url
from setpoint.resources.swift import api, temp_urls


class SwiftSignalHandle(Handle):
    """An object in Swift to which guests PUT their signals. Its reference is the temporary URL for that."""

    name = "OS::Heat::SwiftSignalHandle"
    service = api.SERVICE
    attributes = {
        "token": Attribute("string", "Always empty, since the URL is signed."),
        "endpoint": Attribute("string", "The temporary URL to which guests PUT a signal.", secret=True),
        "curl_cli": Attribute(
            "string", "A `curl` command that sends a signal; add `--data-binary` for a body.", secret=True
        ),
    }

    def transport(self, properties: Properties) -> Value:
        return "TEMP_URL_SIGNAL"

    def reference(self, state: State) -> Value:
        return Secret(swift_url(state))

    def attribute(self, state: State, name: str) -> Value:
        # The URL is percent-encoded, so it has no quote of its own.
        url = swift_url(state)
        return {"token": "", "endpoint": url, "curl_cli": url and f"curl -i -X PUT '{url}'"}.get(name)

    async def inherit(self, context: ReadContext, heat: HeatResource) -> ImportedState:
        """An import takes the object too, if it is named for the handle and its container is here."""
        imported = await super().inherit(context, heat)
        if heat.records or not (url := imported.attributes.get("endpoint")):
            return imported
        data = temp_urls.inherited(context, "signals", url)
        found = temp_urls.TempUrlObject(**data["boxes"]["signals"])
        if found.object != context.id or await api.head(context.cloud, found.container) is None:
            return imported
        return replace(imported, data=data, caveat=None)

    async def create(self, context: Context) -> str:
        return context.physical_name

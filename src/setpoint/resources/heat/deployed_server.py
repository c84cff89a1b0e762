"""OS::Heat::DeployedServer."""

import uuid
from collections.abc import Iterable, Mapping

from setpoint.model.callbacks import CallbackConfig, GuestFacts, PolledCopy
from setpoint.model.capabilities import Callbacks, Forecast, GuestMetadata
from setpoint.model.cloud import Cloud
from setpoint.model.imported import HeatResource, ImportedState
from setpoint.model.resource_type import Objection, ResourceType
from setpoint.model.schema import Attribute, Property
from setpoint.model.steps import Context, ReadContext, State, Update
from setpoint.model.values import Json, Properties, Value
from setpoint.resources.heat import agent


class DeployedServer(ResourceType, Callbacks, Forecast, GuestMetadata):
    """An existing machine that takes deployments. As in Heat, the property `metadata` means nothing."""

    name = "OS::Heat::DeployedServer"
    local = True
    properties = {
        "name": Property("string", "A name for the machine, generated if left out.", updatable=True),
        "metadata": Property(
            "map",
            "Ignored; use the resource's `metadata` section.",
            updatable=True,
            status="deprecated",
            no_effect="the machine is not Nova's; use the resource's metadata section",
        ),
        **agent.PROPERTIES,
    }
    attributes = {
        "name": Attribute("string", "The given or generated name."),
        "os_collect_config": Attribute(
            "map", "The settings with which the machine's agent polls for deployments.", secret=True
        ),
    }

    def unsupported(self, properties: Properties, update_policy: Properties) -> Iterable[Objection]:
        return agent.unsupported(properties)

    def calls_back(self, properties: Properties) -> str | None:
        return agent.calls_back(properties)

    async def preflight(
        self, cloud: Cloud, properties: Properties, callback_config: CallbackConfig
    ) -> Objection | None:
        return agent.preflight(cloud, properties)

    def polled_copy(self, state: State, *, released: bool) -> PolledCopy | None:
        return agent.polled_copy(state, released=released)

    def guest_metadata(self, state: State, facts: GuestFacts) -> Json:
        return agent.metadata(state, facts.deployments())

    def attribute(self, state: State, name: str) -> Value:
        if name == "os_collect_config":
            return agent.metadata(state, ())["os-collect-config"]
        return (state.properties["name"] or state.physical_name) if name == "name" else None

    async def inherit(self, context: ReadContext, heat: HeatResource) -> ImportedState:
        return await agent.inherit(context, heat)

    async def create(self, context: Context) -> str:
        return str(uuid.uuid4())

    async def finish(self, context: Context) -> Mapping[str, Json]:
        await agent.provide(context)
        return {}

    async def update(self, context: Context, update: Update) -> Mapping[str, Json]:
        return await self.finish(context)

    async def delete(self, context: Context) -> None:
        await agent.clear_up(context)

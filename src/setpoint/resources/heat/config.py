"""What the config types share. A config is kept in the state, as `data["config"]`, under a UUID."""

import uuid
from datetime import UTC, datetime

from setpoint.model.imported import HeatResource, ImportedState
from setpoint.model.resource_type import ResourceType
from setpoint.model.schema import Attribute, Property
from setpoint.model.steps import Context, Failed, ReadContext, State
from setpoint.model.values import Json, Value

UNGROUPED = "Heat::Ungrouped"
GROUP = Property(
    "string", "Which hook in the guest runs the config, such as `script` or `ansible`.", default=UNGROUPED
)
KINDS = frozenset(
    f"OS::Heat::{name}"
    for name in ("SoftwareConfig", "StructuredConfig", "CloudConfig", "MultipartMime", "SoftwareComponent")
)


async def find_config(context: Context, text: str) -> State | None:
    """The config that this text is the id of, if it is one."""
    try:
        uuid.UUID(text)
    except ValueError:
        return None
    found = await context.lookup(text)
    return found if found and found.kind in KINDS else None


def shown(config: State) -> dict[str, Json]:
    """A config resource in the form of Heat's API."""
    component = config.kind == "OS::Heat::SoftwareComponent"
    return {
        "id": config.physical_id,
        "name": config.physical_name,
        "group": "component" if component else config.properties.get("group", UNGROUPED),
        "creation_time": config.data.get("creation_time"),
        "config": config.data.get("config"),
        "inputs": [described(each) for each in config.properties.get("inputs") or []],
        "outputs": [described(each) for each in config.properties.get("outputs") or []],
        "options": config.properties.get("options") or {},
    }


class Config(ResourceType):
    local = True
    attributes = {"config": Attribute("string", "The content, as a guest gets it.")}

    async def render(self, context: Context) -> Json:
        raise NotImplementedError

    def attribute(self, state: State, name: str) -> Value:
        return shown(state) if name == "show" else state.data.get(name)

    async def inherit(self, context: ReadContext, heat: HeatResource) -> ImportedState:
        """The very text that Heat made is kept, since guests have had it."""
        if (config := await heat.software_config(context.id)) is None:
            raise Failed("Heat no longer has its software config.")
        return ImportedState(data={key: config.get(key) for key in ("config", "creation_time")})

    async def prepare(self, context: Context) -> None:
        now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        context.save(config=await self.render(context), creation_time=now)

    async def create(self, context: Context) -> str:
        return str(uuid.uuid4())


def described(entry: dict[str, Json]) -> dict[str, Json]:
    """An input or output, without the keys that Heat leaves out."""
    shown = {"description": "", **{key: value for key, value in entry.items() if value is not None}}
    if not shown.get("replace_on_change"):
        shown.pop("replace_on_change", None)
    return shown

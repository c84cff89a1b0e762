"""OS::Heat::SoftwareConfig."""

from collections.abc import Mapping

from setpoint.model.capabilities import Forecast
from setpoint.model.schema import AllowedValues, Property
from setpoint.model.steps import Context, Failed
from setpoint.model.values import Json, Properties, Value
from setpoint.resources.heat.config import GROUP, Config
from setpoint.resources.heat.value import is_boolean, is_number, is_string

TESTS = {
    "String": is_string,
    "Number": is_number,
    "CommaDelimitedList": lambda value: isinstance(value, list | str),
    "Json": lambda value: isinstance(value, dict | list | str),
    "Boolean": is_boolean,
}
ENTRY = {
    "name": Property(
        "string", "The name by which the config and its deployments know the value.", required=True
    ),
    "description": Property("string", "A note on the value."),
    "type": Property(
        "string",
        "The kind of value that is expected.",
        default="String",
        constraints=[AllowedValues(list(TESTS))],
    ),
}
INPUT = {
    **ENTRY,
    "default": Property("any", "The value for a deployment that gives none."),
    "replace_on_change": Property(
        "boolean", "Whether a new value replaces the deployment instead of updating it.", default=False
    ),
}
OUTPUT = {
    **ENTRY,
    "error_output": Property(
        "boolean", "Whether a value in this output fails the deployment.", default=False
    ),
}


class SoftwareConfig(Config, Forecast):
    """A script or other text, for a server's user data or a part of it."""

    name = "OS::Heat::SoftwareConfig"
    properties = {
        "group": GROUP,
        "config": Property("string", "The script or other text that the guest gets."),
        "options": Property("map", "Settings for the hook that `group` names."),
        "inputs": Property(
            "list", "The values that a deployment can pass in.", items=Property("map", properties=INPUT)
        ),
        "outputs": Property(
            "list",
            "The values that the guest reports, which become attributes of a deployment.",
            items=Property("map", properties=OUTPUT),
        ),
    }

    def predict(self, properties: Properties) -> Mapping[str, Value]:
        return {"config": properties["config"]}

    async def render(self, context: Context) -> Json:
        for number, entry in enumerate(context.properties["inputs"] or []):
            if entry["default"] not in (None, "") and not TESTS[entry["type"]](entry["default"]):
                raise Failed(f"The default of inputs[{number}] is not of its type, {entry['type']}")
        return self.content(context)

    def content(self, context: Context) -> Json:
        return context.properties["config"]

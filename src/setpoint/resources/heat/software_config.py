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
    "name": Property("string", required=True),
    "description": Property("string"),
    "type": Property("string", default="String", constraints=[AllowedValues(list(TESTS))]),
}
INPUT = {**ENTRY, "default": Property("any"), "replace_on_change": Property("boolean", default=False)}
OUTPUT = {**ENTRY, "error_output": Property("boolean", default=False)}


class SoftwareConfig(Config, Forecast):
    """A script or other text, for a server's user data or a part of it."""

    name = "OS::Heat::SoftwareConfig"
    properties = {
        "group": GROUP,
        "config": Property("string"),
        "options": Property("map"),
        "inputs": Property("list", items=Property("map", properties=INPUT)),
        "outputs": Property("list", items=Property("map", properties=OUTPUT)),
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

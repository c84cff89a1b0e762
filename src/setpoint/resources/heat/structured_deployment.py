"""OS::Heat::StructuredDeployment."""

from collections.abc import Mapping

from setpoint.model.schema import AllowedValues, Property
from setpoint.model.steps import Context, Failed
from setpoint.model.values import Json
from setpoint.resources.heat.software_deployment import SoftwareDeployment


class StructuredDeployment(SoftwareDeployment):
    """A deployment that first puts its inputs into the config, wherever that says `{get_input: NAME}`."""

    name = "OS::Heat::StructuredDeployment"
    properties = {
        **SoftwareDeployment.properties,
        "input_key": Property("string", "The key that marks an input in the config.", default="get_input"),
        "input_values_validate": Property(
            "string",
            "Whether a missing input fails (`STRICT`) or becomes null (`LAX`).",
            default="LAX",
            constraints=[AllowedValues(["LAX", "STRICT"])],
        ),
    }

    def derive(self, context: Context, config: Json, inputs: Mapping[str, Json]) -> Json:
        key, strict = context.properties["input_key"], context.properties["input_values_validate"] == "STRICT"

        def filled(node: Json) -> Json:
            if isinstance(node, list):
                return [filled(item) for item in node]
            if not isinstance(node, dict):
                return node
            if len(node) != 1 or not isinstance(name := node.get(key), str):
                return {each: filled(item) for each, item in node.items()}
            if strict and name not in inputs:
                raise Failed(f"The config asks for the input {name!r}, which is not given.")
            return inputs.get(name)

        return filled(config) or {}

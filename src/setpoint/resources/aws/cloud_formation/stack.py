"""AWS::CloudFormation::Stack."""

from collections.abc import Sequence

from setpoint.model.definitions import Inclusion
from setpoint.model.inclusions import Included, StackType
from setpoint.model.problems import InvalidInput, Problem, did_you_mean
from setpoint.model.schema import Property
from setpoint.model.values import Properties, Value, reveal, select
from setpoint.resources.heat.members import secret_by_key


class Stack(StackType):
    """A nested stack. Its template is read together with its parent's, and its outputs are `Outputs.NAME`."""

    name = "AWS::CloudFormation::Stack"
    properties = {
        "TemplateURL": Property(
            "string", "Where the nested stack's template is.", required=True, updatable=True
        ),
        "TimeoutInMinutes": Property(
            "integer", "Minutes that the nested stack may take before it fails.", updatable=True
        ),
        "Parameters": Property("map", "Values for the nested template's parameters.", updatable=True),
    }
    minutes_key = "TimeoutInMinutes"

    def knows_attribute(self, name: str) -> bool:
        return name.startswith("Outputs.")

    def inclusion(self, properties: Properties) -> Inclusion | None:
        url, parameters = reveal(properties["TemplateURL"]), secret_by_key(properties["Parameters"]) or {}
        known = isinstance(url, str) and isinstance(parameters, dict)
        return Inclusion("TemplateURL", True, url, parameters) if known else None

    def stack_reference(self, stack: Included) -> Value:
        return stack.identity.arn

    def stack_attribute(self, stack: Included, name: str, path: Sequence[Value]) -> Value:
        if (output := name.removeprefix("Outputs.")) == name or output not in stack.outputs:
            hint = did_you_mean(name, (f"Outputs.{each}" for each in stack.outputs))
            raise InvalidInput(Problem(f"The stack has no attribute {name!r}.", None, hint))
        return select(stack.output(output), path)

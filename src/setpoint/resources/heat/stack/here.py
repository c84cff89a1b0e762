"""OS::Heat::Stack in its parent's own region, where it is a nested stack and a plan can see into it."""

from collections.abc import Sequence

from setpoint.model.definitions import Inclusion
from setpoint.model.inclusions import Included, StackType
from setpoint.model.problems import InvalidInput
from setpoint.model.values import Properties, Value, reveal, select
from setpoint.resources.heat.members import opened
from setpoint.resources.heat.stack import schema


class StackHere(StackType):
    name = "OS::Heat::Stack::Here"
    internal = True
    properties = schema.PROPERTIES
    attributes = schema.ATTRIBUTES
    minutes_key = "timeout"

    def inclusion(self, properties: Properties) -> Inclusion | None:
        text, parameters = reveal(properties["template"]), opened(properties["parameters"]) or {}
        known = isinstance(text, str) and isinstance(parameters, dict)
        return Inclusion("template", False, text, parameters) if known else None

    def stack_reference(self, stack: Included) -> Value:
        return stack.identity.id

    def stack_attribute(self, stack: Included, name: str, path: Sequence[Value]) -> Value:
        if name == "outputs":
            asked = [
                each for each in stack.outputs if not path or not isinstance(path[0], str) or each == path[0]
            ]
            return select({each: stack.output(each) for each in asked}, path)
        if not self.knows_attribute(name):
            raise InvalidInput(f"The stack has no attribute {name!r}.")
        return select({"stack_name": stack.identity.name, "show": None}[name], path)

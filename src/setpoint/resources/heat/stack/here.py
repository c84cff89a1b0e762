"""OS::Heat::Stack in its parent's own region, where it is a nested stack and a plan can see into it."""

from collections.abc import Sequence
from contextlib import suppress

from setpoint.model.capabilities import CustomSyntax
from setpoint.model.definitions import Inclusion
from setpoint.model.inclusions import Included, StackType
from setpoint.model.problems import InvalidInput
from setpoint.model.resource_type import Effect
from setpoint.model.values import Properties, Value, reveal, select
from setpoint.resources.heat.members import only_moved, secret_by_key
from setpoint.resources.heat.stack import schema
from setpoint.template.parsing import parse
from setpoint.template.source import plain


class StackHere(StackType, CustomSyntax):
    name = "OS::Heat::Stack::Here"
    internal = True
    properties = schema.PROPERTIES
    attributes = schema.ATTRIBUTES
    minutes_key = "timeout"

    def effect(self, key: str, before: Properties, after: Properties) -> Effect:
        """The OpenStack client sends a template as JSON, so an imported stack has it in other words."""
        if key == "template" and isinstance(before[key], str) and isinstance(after[key], str):
            with suppress(InvalidInput):
                if only_moved(*(plain(parse(key, each[key].rstrip()).data) for each in (before, after))):
                    return Effect.NONE
        return super().effect(key, before, after)

    def inclusion(self, properties: Properties) -> Inclusion | None:
        text, parameters = reveal(properties["template"]), secret_by_key(properties["parameters"]) or {}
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

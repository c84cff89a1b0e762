"""OS::Heat::Value."""

from collections.abc import Iterable, Mapping

from setpoint.model import values
from setpoint.model.capabilities import Forecast
from setpoint.model.resource_type import Objection, ResourceType
from setpoint.model.schema import AllowedValues, Attribute, Property
from setpoint.model.steps import Context, State
from setpoint.model.values import Json, Properties, Unknown


def is_string(value: Json) -> bool:
    return isinstance(value, str | int)


def is_number(value: Json) -> bool:
    try:
        float(value)
    except (TypeError, ValueError):
        return False
    except OverflowError:
        return True
    return True


def is_boolean(value: Json) -> bool:
    return isinstance(value, bool | str) and str(value).lower() in ("true", "false")


TESTS = {
    "string": is_string,
    "number": is_number,
    "comma_delimited_list": lambda value: isinstance(value, list),
    "json": lambda value: isinstance(value, dict),
    "boolean": is_boolean,
}


class Value(ResourceType, Forecast):
    """Gives a name to the result of an expression. As in Heat, `type` checks it but does not convert it."""

    name = "OS::Heat::Value"
    local = True
    properties = {
        "value": Property("any", "Anything, usually the result of functions.", required=True, updatable=True),
        "type": Property(
            "string",
            "A parameter type that `value` must fit; it is not converted.",
            updatable=True,
            constraints=[AllowedValues(list(TESTS))],
        ),
    }
    attributes = {"value": Attribute("any", "What the property of this name came to.")}

    def check(self, properties: Properties) -> Iterable[Objection]:
        value, kind = properties["value"], properties["type"]
        if value is not None and not isinstance(value, Unknown) and kind in TESTS and not TESTS[kind](value):
            wanted = {"comma_delimited_list": "list", "json": "map"}.get(kind, kind)
            yield Objection(f"The value must be a {wanted}, since the type is {kind}", ("value",))

    def predict(self, properties: Properties) -> Mapping[str, values.Value]:
        return {"value": properties["value"]}

    def attribute(self, state: State, name: str) -> values.Value:
        return state.properties["value"] if name == "value" else None

    async def create(self, context: Context) -> str:
        return context.physical_name

"""OS::Heat::SoftwareComponent."""

from collections import Counter
from collections.abc import Iterable, Mapping

from setpoint.model.resource_type import Objection
from setpoint.model.schema import Length, Property
from setpoint.model.steps import Context
from setpoint.model.values import Json, Properties, Value, is_known
from setpoint.resources.heat.software_config import SoftwareConfig

_PART = {
    "actions": Property(
        "list",
        "The actions at which this script runs.",
        default=["CREATE", "UPDATE"],
        items=Property("string"),
        constraints=[Length(min=1)],
    ),
    "config": Property("string", "The script itself."),
    "tool": Property(
        "string", "Which hook in the guest runs it, such as `script` or `puppet`.", required=True
    ),
}


class SoftwareComponent(SoftwareConfig):
    """A config with a script for each action. It decides at which actions its deployments run."""

    name = "OS::Heat::SoftwareComponent"
    properties = {
        "configs": Property(
            "list",
            "The scripts, each with the actions that it is for.",
            required=True,
            items=Property("map", properties=_PART),
            constraints=[Length(min=1)],
        ),
        **{key: SoftwareConfig.properties[key] for key in ("inputs", "outputs", "options")},
    }

    def check(self, properties: Properties) -> Iterable[Objection]:
        parts = properties["configs"] if isinstance(properties["configs"], list) else ()
        lists = (part.get("actions") for part in parts if isinstance(part, dict))
        counts = Counter(
            action for each in lists if isinstance(each, list) and is_known(each) for action in set(each)
        )
        if any(count > 1 for count in counts.values()):
            yield Objection("Two of the configs are for the same action", ("configs",))

    def predict(self, properties: Properties) -> Mapping[str, Value]:
        return {}

    def content(self, context: Context) -> Json:
        return {"configs": context.properties["configs"]}

"""What the three kinds of container have in common."""

from collections.abc import Iterable
from typing import ClassVar

from setpoint.model.capture import Found, Project
from setpoint.model.resource_type import Objection
from setpoint.model.schema import Attribute, Property
from setpoint.model.steps import ReadContext, State
from setpoint.model.values import Json, Properties, Value
from setpoint.resources.barbican.base import BarbicanType, last_part

SECRET = Property("string", refers_to="barbican.secret")


class Container(BarbicanType):
    attributes = {
        "status": Attribute("string", "Barbican's status for the container, such as `ACTIVE`."),
        "container_ref": Attribute("string", "The container's URL, by which other services take it."),
        "secret_refs": Attribute("map", "The URL of each secret in it, by name."),
        "consumers": Attribute("list", "The services that have registered as using it.", live=True),
    }
    path, id_field = "/containers", "container_ref"
    container_type: ClassVar[str]

    def secrets(self, properties: Properties) -> list[tuple[Value, Value]]:
        """The name and reference of each. A property `NAME_ref` gives one."""
        return [(key.removesuffix("_ref"), ref) for key, ref in properties.items() if key != "name" and ref]

    def check(self, properties: Properties) -> Iterable[Objection]:
        references = [reference for _, reference in self.secrets(properties)]
        if len(set(references)) < len(references):
            yield Objection("A secret can be in a container only once")

    def body(self, state: State, properties: Properties) -> dict[str, Json]:
        held = dict(self.secrets(properties))
        return {
            "name": properties["name"] or state.physical_name,
            "type": self.container_type,
            "secret_refs": [{"name": name, "secret_ref": reference} for name, reference in held.items()],
        }

    def attribute(self, state: State, name: str) -> Value:
        return secret_refs(state.observed) if name == "secret_refs" else super().attribute(state, name)

    async def is_as_sent(self, context: ReadContext, item: Json) -> bool:
        def contents(container: Json) -> Json:
            return container["type"], {name: last_part(ref) for name, ref in secret_refs(container).items()}

        return bool(contents(item) == contents(self.body(context, context.properties)))

    def written(self, item: Json) -> dict[str, Value]:
        held = {f"{name}_ref": reference for name, reference in secret_refs(item).items()}
        return super().written(item) | {key: held[key] for key in self.properties if key in held}

    async def found(self, project: Project, item: Json, plain: Found) -> Found | None:
        return plain if item["type"] == self.container_type else None


def secret_refs(container: Json) -> dict[str, str]:
    return {each.get("name"): each["secret_ref"] for each in container.get("secret_refs") or []}

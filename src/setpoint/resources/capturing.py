"""What the types share in describing a project's objects for `capture`."""

import re
from collections.abc import Iterator, Mapping

from setpoint.model.capture import Project
from setpoint.model.schema import Property
from setpoint.model.values import Json, Value

_SECRET_KEY = re.compile(
    r"pass(w|phrase|$|[^a-z])|pwd|psk|secret|token|credential|private|auth|key($|[^a-z])|os-collect-config",
    re.I,
)
_SECRET_VALUE = re.compile(
    r"PRIVATE KEY|://[^/\s:]*:[^@\s]+@|(pass\w*|pwd|secret|token|key|sig|signature)\"?\s*([=:]|%3D)", re.I
)


async def in_neutron(project: Project, path: str) -> list[Json]:
    """The project's own objects of one of Neutron's collections."""
    query = {"project_id": project.cloud.login.project_id}
    key = path.rpartition("/")[2].replace("-", "_")
    return await project.cloud.network.listing(path, key, query) if project.offers("network") else []


def without_defaults(schema: Property, value: Value) -> Value:
    """The value as a person would write it. None if there is nothing to write."""
    if isinstance(value, dict) and schema.properties is not None:
        inner = ((key, without_defaults(item, value.get(key))) for key, item in schema.properties.items())
        value = {key: each for key, each in inner if each is not None}
    elif isinstance(value, list) and schema.items and schema.items.properties is not None:
        value = [without_defaults(schema.items, each) or {} for each in value]
    return None if schema.asks_nothing(value) and not schema.required else value


def set_only(**properties: Value) -> dict[str, Value]:
    return {key: value for key, value in properties.items() if value not in (None, "", [], {})}


def holds_secret(value: Json) -> bool:
    """Whether a key or a text, at any depth, looks like a secret's."""
    if isinstance(value, dict):
        return any(_SECRET_KEY.search(str(key)) or holds_secret(each) for key, each in value.items())
    return (
        any(map(holds_secret, value)) if isinstance(value, list) else bool(_SECRET_VALUE.search(str(value)))
    )


def public_part(metadata: Mapping[str, Json]) -> dict[str, Json]:
    """Metadata without the entries that look as if they hold a secret, which no file may have."""
    return {key: metadata[key] for key in sorted(metadata) if not holds_secret({key: metadata[key]})}


def withheld(metadata: Mapping[str, Json], noun: str = "metadata") -> Iterator[str]:
    """The caveat for `public_part`."""
    if keys := sorted(metadata.keys() - public_part(metadata).keys()):
        yield f"keeps its {noun} {', '.join(keys)}, which may be secret and so is not written."

"""What Barbican's objects have in common. None can be changed, and each is known by its URL."""

import base64
import re
from collections.abc import Mapping, Sequence
from typing import ClassVar

from setpoint.model.cloud import Cloud
from setpoint.model.marks import Clues, Listed
from setpoint.model.schema import Custom, Property
from setpoint.model.steps import ReadContext
from setpoint.model.values import Json
from setpoint.resources import listings
from setpoint.resources.rest import RestType
from setpoint.resources.rest_finders import AmongNewcomers, Finder
from setpoint.resources.rest_requests import segment

SERVICE = "key-manager"
_UNSAFE = re.compile(r"[^\w .-]")
TEXT = Property("string")
EXPIRATION = Property(
    "string",
    "The time, in ISO 8601, after which Barbican no longer serves the secret.",
    constraints=[Custom("expiration")],
)
_LARGEST_PAGE = 100


def last_part(reference: str) -> str:
    return reference.rstrip("/").rpartition("/")[2]


async def payload_of(cloud: Cloud, secret: Json) -> bytes | None:
    """The secret's payload, or None if it has not been given one."""
    if not (types := secret.get("content_types")):
        return None
    path = f"/secrets/{segment(last_part(secret['secret_ref']))}/payload"
    return (await cloud.service(SERVICE).exchange("GET", path, headers={"Accept": types["default"]})).content


def as_text(payload: bytes | None) -> str | None:
    """A template has no bytes, so what is not UTF-8 is given in Base64."""
    if payload is None:
        return None
    try:
        return payload.decode()
    except UnicodeDecodeError:
        return base64.b64encode(payload).decode()


class BarbicanType(RestType):
    service = SERVICE
    ids_are_urls, answers_in_full = True, False
    pending = frozenset({"PENDING"})
    finder: ClassVar[Finder] = AmongNewcomers("name")

    async def is_as_sent(self, context: ReadContext, item: Json) -> bool:
        """Whether a new object with the right name has the right contents too. Names are not unique."""
        return True

    async def narrowed(self, cloud: Cloud, clues: Clues) -> Sequence[Listed]:
        """The filter is an SQL pattern, in which `_` stands for a letter that might not arrive as it is."""
        names = {_UNSAFE.sub("_", each) for each in clues.names}
        patterns = names | {_UNSAFE.sub("_", each) + "%" for each in clues.prefixes}
        return await listings.matching(
            self, cloud, ({"name": each, "limit": _LARGEST_PAGE} for each in patterns)
        )

    async def candidates(self, context: ReadContext, filters: Mapping[str, Json]) -> list[Json]:
        # The filter is an SQL pattern, which Barbican also unquotes twice.
        query: dict[str, Json] = {key: _UNSAFE.sub("_", value) for key, value in filters.items()}
        items = await self.listing(context.cloud, context, limit=_LARGEST_PAGE, **query)
        if (before := context.data.get("before")) is None:
            return items
        named = [item for item in items if item.get("name") == filters.get("name")]
        return [
            item for item in named if item[self.id_field] in before or await self.is_as_sent(context, item)
        ]

"""Describes the objects of a REST collection from the type's declaration alone."""

import asyncio
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import ClassVar

from setpoint.model.capabilities import Capturable, Naming
from setpoint.model.capture import Found, Project
from setpoint.model.cloud import NotFound
from setpoint.model.values import Json, Properties, Value
from setpoint.resources.capturing import manager_of, with_public_description, without_defaults
from setpoint.resources.rest_fields import Fields
from setpoint.resources.rest_requests import RestRequests, segment
from setpoint.resources.rest_tokens import is_own_tag, token_of, without_token

_NO_TOKEN = "\0"


class RestCapturing(RestRequests, Capturable):
    capturable: ClassVar[bool] = True
    """Its objects belong to a project. An administrator's type is left out anyway, unless it has parents."""
    not_captured: ClassVar[frozenset[str]] = frozenset()
    """Properties whose fields show what the cloud chose."""
    not_fields: ClassVar[frozenset[str]] = frozenset()
    """Properties that the hooks deal with."""
    owner_filter: ClassVar[str | None] = None
    """The listing's filter for one project. Without it an administrator would be shown every project's."""

    @property
    def _fields(self) -> Fields:
        raise NotImplementedError

    async def found(self, project: Project, item: Json, plain: Found) -> Found | None:
        """Correct what the declaration makes of one object. None leaves it out."""
        return plain

    def is_captured(self) -> bool:
        naming = Naming.of(self)
        is_tenants = bool(self.parents) or not naming.administrative
        return self.capturable and is_tenants and self.status == "supported" and not naming.alias_of

    async def describe(self, project: Project) -> Sequence[Found]:
        listed = await asyncio.gather(
            *(self._describe(project, each) for each in await self._places(project))
        )
        return [each for found in listed for each in found]

    async def parent_ids(self, project: Project, key: str) -> Iterable[str]:
        return [each.id for each in await project.found(str(self.properties[key].refers_to))]

    async def _places(self, project: Project) -> list[dict[str, str]]:
        """The values for the braces of each collection's path."""
        if not self.parents:
            return [{}]
        [key] = self.parents
        return [{key: each} for each in await self.parent_ids(project, key)]

    async def _describe(self, project: Project, parents: dict[str, str]) -> list[Found]:
        own = project.cloud.login.project_id
        query = {self.owner_filter: own} if self.owner_filter and not parents else {}
        path, items = self.path.format_map({key: segment(each) for key, each in parents.items()}), []
        with suppress(*([NotFound] if parents else [])):  # The parent has just been deleted.
            items = await self.api(project.cloud).listing(
                path + self.listing_suffix, self.listed_as(path), query, version=self.version
            )
        found = []
        for item in items:
            is_ours = parents or (item.get("project_id") or item.get("tenant_id") or own) == own
            if is_ours and item.get(self.status_field) not in self.gone:
                cleaned = without_token(item, _NO_TOKEN)
                plain = Found(
                    str(item[self.id_field]),
                    item.get("name") or "",
                    {**parents, **self.written(cleaned)},
                    item.get("created_at") or item.get("created") or "",
                    token_of(item) or next(filter(is_own_tag, item.get("tags") or ()), None),
                    goes_with=list(parents.values()),
                    manager=manager_of(item),
                )
                if corrected := await self.found(project, cleaned, plain):
                    corrected = with_public_description(corrected)
                    found.append(replace(corrected, implicit=self._implicit(cleaned, corrected)))
        return found

    def _implicit(self, item: Json, found: Found) -> dict[str, Value]:
        fixed = ((key, each) for key, each in self.properties.items() if not (each.updatable or each.secret))
        return {
            key: self._fields.as_property(schema, item[field])
            for key, schema in fixed
            if key not in found.properties and item.get(field := self._fields.name(key, schema)) is not None
        }

    def written(self, item: Json) -> dict[str, Value]:
        """The properties that the fields show, without their defaults."""
        left_out = {"tenant_id", *self.not_captured, *self.not_fields, *self.parents, *self.unreadable}
        properties = {}
        for key, schema in self.properties.items():
            if key not in left_out and schema.status == "supported" and not schema.secret:
                value = self._fields.as_property(schema, item.get(self._fields.name(key, schema)))
                properties[key] = without_defaults(schema, sorted(value or ()) if key == "tags" else value)
        return {key: value for key, value in properties.items() if value is not None}


def changed(found: Found, **properties: Value) -> Properties:
    """The properties with these in place of their own. None takes one out."""
    return {key: value for key, value in {**found.properties, **properties}.items() if value is not None}

"""All of an image but its data: its fields, its members, and whether it is active."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial

from setpoint.model.capabilities import Linking, Naming
from setpoint.model.cloud import Cloud, CloudError, Conflict
from setpoint.model.marks import Clues, Listed
from setpoint.model.removals import Cascaded, Link
from setpoint.model.steps import Blocked, Context, ReadContext, State, Update
from setpoint.model.values import Json, Properties
from setpoint.resources import listings
from setpoint.resources.rest import RestType
from setpoint.resources.rest_finders import InTags
from setpoint.resources.rest_links import (
    access_links,
    as_texts,
    cascaded_access,
    drifted_entries,
    drifted_links,
    give_access,
    revoke_access,
)
from setpoint.resources.rest_requests import segment

_PATCH = {"Content-Type": "application/openstack-images-v2.1-json-patch"}


class BaseImage(RestType, Linking, Naming):
    capturable = False
    service, path, provides = "image", "/images", "glance.image"
    finder = InTags("tag")
    not_fields = frozenset({"location", "extra_properties", "active", "members"})
    blanks = {"tags": [], "os_hidden": False}
    shared_lists = frozenset({"tags"})
    failed, gone = frozenset({"killed"}), frozenset({"deleted", "pending_delete"})

    def body(self, state: State, properties: Properties) -> dict[str, Json]:
        body = super().body(state, properties) | {"name": properties["name"]}
        extras = properties["extra_properties"] or {}
        # Those that are Glance's own fields keep their type.
        return body | as_texts(extras) | {key: extras[key] for key in self.blanks if key in extras}

    async def changes(self, context: Context, update: Update) -> dict[str, Json]:
        earlier = {field for body in self.earlier_bodies(context, update) for field in body}
        dropped = earlier - self.body(context, context.properties).keys() - {"owner"}
        return dict.fromkeys(dropped - self.blanks.keys()) | await super().changes(context, update)

    def broken(self, state: State) -> str | None:
        return "its status is killed" if state.observed.get("status") in self.failed else None

    def live_properties(self, state: State) -> Properties:
        drifted = {
            **super().live_properties(state),
            **drifted_entries(state, "extra_properties", state.observed),
            **drifted_links(state, "members"),
        }
        active = state.observed.get("status") != "deactivated"
        return drifted if active == state.properties["active"] else drifted | {"active": active}

    def links(self, state: State) -> Iterable[Link]:
        return access_links(state, _members(state.properties))

    async def cascade(self, context: ReadContext) -> Sequence[Cascaded]:
        item = await self.fetch_or_none(context)
        return (
            cascaded_access(context, await self._listed(context))
            if item and item["visibility"] == "shared"
            else ()
        )

    async def existing(self, cloud: Cloud) -> Sequence[Listed]:
        return await self.narrowed(cloud, None)

    async def narrowed(self, cloud: Cloud, clues: Clues | None) -> Sequence[Listed]:
        """Glance lists hidden images only apart from the others."""
        return [
            each
            for hidden in ("false", "true")
            for each in await listings.in_collection(self, cloud, clues, visibility="all", os_hidden=hidden)
        ]

    async def candidates(self, context: ReadContext, filters: Mapping[str, Json]) -> list[Json]:
        hidden = self.body(context, context.properties).get("os_hidden", False)
        return await self.listing(context.cloud, **filters, visibility="all", os_hidden=str(hidden).lower())

    async def meaning(self, context: Context, error: CloudError, deleting: bool) -> Exception:
        """Where disks are clones of it, as in Ceph, it outlasts every server and volume made from it."""
        return Blocked(str(error)) if deleting and isinstance(error, Conflict) else error

    async def related(self, context: ReadContext, item: Json, wanted: frozenset[str]) -> dict[str, Json]:
        if not context.properties["members"] or item["visibility"] != "shared":
            return {}
        return {"members": await self._listed(context)}

    async def _listed(self, context: ReadContext) -> list[str]:
        members = await context.cloud.image.listing(f"{self.url(context.id)}/members", "members")
        return [member["member_id"] for member in members]

    async def update(self, context: Context, update: Update) -> Mapping[str, Json]:
        async def revoke(member: str) -> None:
            if (await self.fetch(context))["visibility"] == "shared":  # Members can be changed only then.
                await context.cloud.image.delete(f"{self.url(context.id)}/members/{segment(member)}")

        await revoke_access(context, _members(context.properties), revoke)
        return await super().update(context, update)

    async def settle(self, context: Context, item: Json, update: Update | None) -> Json:
        glance, url, active = context.cloud.image, self.url(context.id), context.properties["active"]
        if update is None or "members" in update.keys:
            await give_access(
                context,
                _members(context.properties),
                partial(self._listed, context),
                lambda member: glance.post(f"{url}/members", {"member": member}),
            )
        concerned = update is None or "active" in update.keys
        if concerned and item["status"] == ("deactivated" if active else "active"):
            await glance.post(f"{url}/actions/{'reactivate' if active else 'deactivate'}")
            return await self.fetch(context)
        return item

    async def delete(self, context: Context) -> None:
        """Protection is for an image that was completed, and must not strand one that was not."""
        unfinished = context.physical_id and not context.made and await self.fetch_or_none(context)
        if unfinished and unfinished["protected"]:
            await self.put(context, {"protected": False})
        await super().delete(context)

    async def put(self, context: Context, body: Json) -> Json:
        """None removes a field. Glance refuses that for one that is absent."""
        live = await self.fetch(context) if None in body.values() else {}
        steps = [
            {"op": "remove", "path": _pointer(field)}
            if value is None
            else {"op": "add", "path": _pointer(field), "value": value}
            for field, value in body.items()
            if value is not None or field in live
        ]
        if steps:
            await context.cloud.image.exchange("PATCH", self.url(context.id), headers=_PATCH, body=steps)
        return await self.fetch(context)


def _members(properties: Properties) -> list[str]:
    return properties.get("members") or []


def _pointer(field: str) -> str:
    return "/" + field.replace("~", "~0").replace("/", "~1")

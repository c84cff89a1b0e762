"""A volume's life, under either of its names."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import ClassVar

from setpoint.model.capabilities import (
    Cascading,
    Discoverable,
    FinalSnapshot,
    Forecast,
    HealthChecks,
    Naming,
    Prefetching,
)
from setpoint.model.cloud import Cloud, CloudError
from setpoint.model.marks import Clues, Listed
from setpoint.model.plans import Action
from setpoint.model.prefetch import Prefetched
from setpoint.model.removals import Cascaded, Usage
from setpoint.model.requirements import ApiVersion, Requirement
from setpoint.model.resource_type import ResourceType
from setpoint.model.steps import Blocked, Busy, Context, ReadContext, State, Update
from setpoint.model.values import Json, Properties
from setpoint.resources import listings, prefetch
from setpoint.resources.cinder import backups, changes, obstacles, volumes
from setpoint.resources.cinder.settings import Settings, is_read_only
from setpoint.resources.cinder.volumes import LINKING, VOLUMES, WORKING, path_of, without_token
from setpoint.resources.rest_tokens import TOKEN_KEY, with_token

CREATE_FROM_BACKUP = "3.47"


class BaseVolume(
    ResourceType, Cascading, Discoverable, FinalSnapshot, Forecast, HealthChecks, Naming, Prefetching
):
    service = "block-storage"
    provides = "cinder.volume"
    fields: ClassVar[Mapping[str, str]] = {}
    """The field of `Settings` for each property that is named otherwise."""

    def settings(self, properties: Properties, physical_name: str) -> Settings:
        raise NotImplementedError

    def loses_data(self, state: State) -> str | None:
        """A volume that was not seen to become ready may have done so since, and been used."""
        empty = state.physical_id is None or state.observed.get("status") in (
            "error",
            "creating",
            "downloading",
        )
        return "the volume's data" if state.made or not empty else None

    async def demand(self, cloud: Cloud, properties: Properties) -> Mapping[str, int]:
        size = {self.fields.get(key, key): value for key, value in properties.items()}["size"]
        return {"volume.volumes": 1, "volume.gigabytes": size if isinstance(size, int) else 0}

    def requirements(self, action: Action, old: State | None, changed: Properties) -> Iterable[Requirement]:
        for key, value in changed.items() if action is not Action.UPDATE else ():
            if self.fields.get(key, key) == "backup_id" and value:
                yield Requirement(
                    ApiVersion(self.service, CREATE_FROM_BACKUP), "A new volume from a backup", (key,)
                )

    def broken(self, state: State) -> str | None:
        status = state.observed.get("status")
        return f"the volume's status is {status}" if status in ("error", "deleting") else None

    def in_use(self, state: State) -> bool:
        return bool(state.observed.get("attachments")) or state.observed.get("status") in {"in-use", *LINKING}

    async def cascade(self, context: ReadContext) -> Sequence[Cascaded]:
        """Nothing goes with a volume. Once it is being deleted, Cinder's own refusal shows any obstacle."""
        return () if context.links.is_going(context.id) else await obstacles.read(context)

    async def usages(self, context: ReadContext) -> Sequence[Usage]:
        """The servers from which no resource would detach it."""
        volume = await volumes.fetch(context.cloud, context.id)
        attached = volumes.attached_servers(volume) if volume else ()
        return [
            Usage(f"server {server}", (server,))
            for server in attached
            if not context.links.holders(("volume_attachment", server, context.id))
        ]

    async def users(self, context: ReadContext) -> Sequence[Usage]:
        return await obstacles.users(context)

    def drift(self, state: State) -> dict[str, Json]:
        """The settings that the volume does not have, with what it has instead."""
        wanted, volume = self.settings(state.properties, state.physical_name), state.observed
        live = {key: volume.get(key) for key in wanted.renaming(volume)}
        if not wanted.fits(volume):
            live["size"] = volume["size"]
        metadata = {key: value for key, value in volume["metadata"].items() if key in wanted.metadata}
        if metadata != wanted.metadata:
            live["metadata"] = metadata
        if is_read_only(volume) != wanted.read_only:
            live["read_only"] = is_read_only(volume)
        if volume["volume_type"] != state.data.get("volume_type", volume["volume_type"]):
            live["volume_type"] = volume["volume_type"]
        return live

    async def create(self, context: Context) -> str:
        wanted = self.settings(context.properties, context.physical_name)
        volume: dict[str, Json] = {
            "name": wanted.name,
            "description": wanted.description,
            "size": wanted.size,
            "availability_zone": wanted.availability_zone,
            "volume_type": wanted.volume_type,
            "metadata": {**wanted.metadata, **volumes.own_metadata(context.token)},
        }
        if wanted.backup_id:
            backup = await backups.fetch(context.cloud, wanted.backup_id)
            volume.update(
                backup_id=wanted.backup_id, size=max(wanted.size or 0, backup["size"] if backup else 1)
            )
            # Cinder puts the backup's metadata in place of the volume's, token and all.
            volume["description"] = with_token(wanted.description, context.token)
            context.save(sent_name=wanted.name)
        else:
            volume.update(
                imageRef=wanted.image, snapshot_id=wanted.snapshot_id, source_volid=wanted.source_volid
            )
        body = {"volume": {key: value for key, value in volume.items() if value}}
        if wanted.scheduler_hints:
            body["OS-SCH-HNT:scheduler_hints"] = wanted.scheduler_hints
        version = CREATE_FROM_BACKUP if wanted.backup_id else None
        try:
            return str((await context.cloud.volume.post("/volumes", body, version=version))["volume"]["id"])
        except CloudError as error:
            if error.status == 413:
                raise Blocked(str(error)) from error
            raise

    async def existing(self, cloud: Cloud) -> Sequence[Listed]:
        return await listings.volumes(cloud)

    async def narrowed(self, cloud: Cloud, clues: Clues) -> Sequence[Listed]:
        return await listings.volumes(cloud, clues)

    async def find(self, context: ReadContext) -> Sequence[str]:
        from_backup = self.settings(context.properties, context.physical_name).backup_id
        by_name = {"name": name} if (name := context.data.get("sent_name")) else {}
        query = by_name if from_backup else {"metadata": json.dumps({TOKEN_KEY: context.token})}
        try:
            listed = await context.cloud.volume.listing("/volumes/detail", "volumes", query)
        except CloudError as error:
            if error.status != 400:
                raise
            listed = await context.cloud.volume.listing("/volumes/detail", "volumes")
        ours = [
            volume
            for volume in listed
            if volume["metadata"].get(TOKEN_KEY) == context.token
            or (volume["description"] or "").endswith(context.token)
        ]
        return [volume["id"] for volume in sorted(ours, key=lambda volume: volume["created_at"])]

    async def finish(self, context: Context) -> Mapping[str, Json]:
        wanted = self.settings(context.properties, context.physical_name)
        volume = await volumes.settled(context, context.id, "the volume to be made")
        if context.made:
            backups.outdate(context)
            return without_token(volume)
        if volume["status"] not in {"available", "in-use", *LINKING}:
            raise await volumes.failure(context.cloud, volume, "The volume was not made")
        volume = without_token(volume)
        if wanted.backup_id:
            volume = await changes.rename(context, volume, wanted, ("name", "description"))
            volume = await changes.set_metadata(context, volume, wanted, ())
        if wanted.read_only is not None and volume["metadata"].get("readonly") != str(wanted.read_only):
            volume = await changes.set_read_only(context, volume, wanted.read_only)
        await volumes.mark(context)
        context.save(volume_type=volume["volume_type"])
        return dict(volume)

    async def prefetch(self, cloud: Cloud, contexts: Sequence[ReadContext]) -> Iterable[Prefetched]:
        return prefetch.as_shown(
            "block-storage", "/volumes", "volume", await prefetch.volumes(cloud, contexts)
        )

    async def read(self, context: ReadContext, wanted: frozenset[str]) -> Mapping[str, Json] | None:
        volume = await volumes.fetch(context.cloud, context.id)
        return without_token(volume) if volume else None

    async def update(self, context: Context, update: Update) -> Mapping[str, Json]:
        wanted = self.settings(context.properties, context.physical_name)
        earlier = [self.settings(each, context.physical_name) for each in (update.before, *update.attempts)]
        changed = {self.fields.get(key, key) for key in update.keys}
        return without_token(
            await changes.apply(context, wanted, earlier, changed, restoring=update.restoring)
        )

    async def snapshot(self, context: Context) -> None:
        volume = await volumes.fetch(context.cloud, context.id) if context.made else None
        if volume is None or volume["status"] == "deleting":
            return
        await _require_detached(context, volume)
        await backups.back_up(context)

    async def delete(self, context: Context) -> None:
        if context.physical_id is None:
            return
        try:
            await context.cloud.volume.delete(path_of(context.id))
        except CloudError as error:
            if error.status != 400:
                raise
            await _explain_refusal(context, error)
        await volumes.until_deleted(context, context.id, "the volume to be deleted")


async def _require_detached(context: Context, volume: Json) -> None:
    if volume["status"] in LINKING:
        raise Busy(f"Volume in use: {context.id} is {volume['status']}")
    if volume["status"] == "in-use" or volume["attachments"]:
        backups.outdate(context)
        raise await volumes.in_use(context.cloud, volume)


async def _explain_refusal(context: Context, error: CloudError) -> None:
    """Cinder gives one answer for every obstacle. Returns only if the volume is going anyway."""
    volume = await volumes.fetch(context.cloud, context.id)
    if volume is None or volume["status"] == "deleting":
        return
    await _require_detached(context, volume)
    if volume["status"] in WORKING:
        await context.until(
            VOLUMES,
            context.id,
            lambda now: now is None or now["status"] not in WORKING,
            "the volume to be idle",
        )
    listed = await context.cloud.volume.listing("/snapshots", "snapshots", {"volume_id": context.id})
    if names := [f"{each['name'] or 'unnamed'} ({each['id']})" for each in listed]:
        raise Blocked(f"Volume {context.id} has snapshots: {', '.join(names)}") from error
    if volume["status"] in {"available", *WORKING}:
        raise Busy(str(error)) from error
    raise error

"""OS::Trove::Instance"""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from setpoint.model.capabilities import ChangeRules
from setpoint.model.capture import Found, Project, Reference
from setpoint.model.cloud import Cloud, CloudError
from setpoint.model.plans import Action, Disruption
from setpoint.model.resource_type import Effect, Objection
from setpoint.model.schema import Attribute
from setpoint.model.steps import Context, Failed, ReadContext, State, Update
from setpoint.model.values import Json, Properties, Value, is_known
from setpoint.resources.capturing import set_only
from setpoint.resources.effects import refused_unless_replaced
from setpoint.resources.rest import RELATED
from setpoint.resources.rest_fields import maps_in
from setpoint.resources.trove import base, contents
from setpoint.resources.trove.instance_schema import DATABASE_NAME, PROPERTIES


def _shown(instance: Mapping[str, Json]) -> dict[str, Value]:
    return set_only(
        name=instance.get("name"),
        flavor=instance.get("flavor", {}).get("id"),
        size=instance.get("volume", {}).get("size"),
    )


def _listed(state: State, name: str) -> list[str] | None:
    """The labels of its `databases` or `users`, or None if they could not be read."""
    labels: list[str] | None = state.observed.get(RELATED, {}).get(name)
    return labels


def _named(name: str, labels: Sequence[str]) -> str | None:
    return f"the {name if len(labels) > 1 else name[:-1]} {', '.join(labels)}" if labels else None


def _recoded(before: Properties, after: Properties) -> bool:
    """Whether a database that stays is given another character set or collation."""
    old = {each["name"]: each for each in maps_in(before.get("databases"))}
    return any(is_known(new) and old.get(new["name"], new) != new for new in maps_in(after.get("databases")))


class Instance(base.TroveType, ChangeRules):
    """A database server that Trove runs, with its databases and users."""

    name = "OS::Trove::Instance"
    properties = PROPERTIES
    attributes = {
        "hostname": Attribute("string", "Its DNS name, or null on a cloud where Trove gives none."),
        "href": Attribute("string", "Its URL in Trove's API."),
    }
    path, envelope = "/instances", "instance"
    # Train's PUT would take the instance's configuration group away.
    update_method = "patch"
    pending = frozenset(
        {"NEW", "BUILD", "RESIZE", "REBOOT", "BACKUP", "UPGRADE", "PROMOTE", "EJECT", "DETACH"}
    )
    failed = base.FAILED | {"SHUTDOWN"}
    deletes_slowly = True
    unreadable = ("availability_zone", "restore_point", "networks", "users")

    def check(self, properties: Properties) -> Iterable[Objection]:
        yield from base.check_networks(properties["networks"], ("networks",))
        if properties["datastore_version"] and not properties["datastore_type"]:
            yield Objection("'datastore_version' needs 'datastore_type'", ("datastore_version",))
        if is_known(properties["databases"]):
            names = [each["name"] for each in maps_in(properties["databases"])]
            for index, user in enumerate(maps_in(properties["users"])):
                if is_known(used := user["databases"]) and any(each not in names for each in used):
                    yield Objection(
                        "A user's databases have to be in 'databases'", ("users", index, "databases")
                    )

    def unsupported(self, properties: Properties, update_policy: Properties) -> Iterable[Objection]:
        yield from base.unsupported_networks(properties["networks"], ("networks",))
        if isinstance(count := properties["replica_count"], int) and count > 1:
            reason = "All but one of the replicas would belong to no resource. Use an OS::Heat::ResourceGroup"
            yield Objection(reason, ("replica_count",))

    def effect(self, key: str, before: Properties, after: Properties) -> Effect:
        old, new = before.get(key), after.get(key)
        shrinks = key == "size" and isinstance(old, int) and isinstance(new, int) and new < old
        if shrinks or (key == "databases" and _recoded(before, after)):
            return refused_unless_replaced(self, before, after)
        return Effect.REBUILD if self.update_loss(key, before, after) else super().effect(key, before, after)

    def refusal(self, key: str, before: Properties, after: Properties) -> str:
        return (
            "its volume cannot shrink"
            if key == "size"
            else "Trove cannot change a database's character_set or collate"
        )

    def update_loss(self, key: str, before: Properties, after: Properties) -> str | None:
        fates = contents.leaving(before.get(key), after.get(key)) if key in contents.LISTS else {}
        return _named(key, [contents.label(each) for each, successor in fates.items() if successor is None])

    def actual_loss(self, state: State, key: str, before: Properties, after: Properties) -> str | None:
        """A user cannot move to a host at which there is one of that name, so it is dropped."""
        if key not in contents.LISTS:
            return None
        own, live = contents.own_labels(state, key, state.properties.get(key)), _listed(state, key)
        going = (
            contents.label(each)
            for each, successor in contents.leaving(before.get(key), after.get(key)).items()
            if successor is None or contents.label(successor) in (live or ())
        )
        return _named(key, [each for each in going if each in own and (live is None or each in live)])

    def overwrites(self, old: State, changed: Properties) -> Mapping[str, str]:
        if not (users := changed.get("users")):
            return {}
        declared = [contents.key_of(each) for each in maps_in(old.properties["users"])]
        ours = contents.own_labels(old, "users", old.properties["users"]) | set(map(contents.label, declared))
        keys, live = [contents.key_of(each) for each in maps_in(users)], _listed(old, "users")
        new = [label for label in map(contents.label, keys) if label not in ours]
        is_open = not (isinstance(users, list) and len(keys) == len(users) and is_known([*map(list, keys)]))
        if (new or is_open) if live is None else (is_open and set(live) - ours):
            return {"users": "the password of any of its new users that was already made by hand"}
        named = _named("users", [each for each in new if each in (live or ())])
        return {"users": f"the password that was set by hand for {named}"} if named else {}

    def loses_data(self, state: State) -> str | None:
        return "all its databases"

    def delete_first(self, old: State, properties: Properties) -> bool:
        return base.shares_address(old.properties["networks"], properties["networks"])

    def disruption(self, action: Action, old: State, changed: Properties) -> Disruption | None:
        shown = _shown(old.observed)
        resized = any(changed[key] != shown.get(key) for key in changed.keys() & {"flavor", "size"})
        return "reboot" if action is Action.UPDATE and resized else None

    def merges(self, key: str) -> bool:
        return key in contents.LISTS

    def broken(self, state: State) -> str | None:
        status = state.observed.get("status")
        return f"its status is {status}" if status in base.FAILED else None

    def attribute(self, state: State, name: str) -> Value:
        if name == "href":
            return next(
                (each["href"] for each in state.observed.get("links", ()) if each["rel"] == "self"), None
            )
        return super().attribute(state, name)

    def live_properties(self, state: State) -> Properties:
        """A database or a user that was added by hand is no drift, so nothing drops it."""
        declared, live = state.properties, _shown(state.observed)
        for name, labels in state.observed.get(RELATED, {}).items():
            live[name] = [
                each for each in maps_in(declared[name]) if contents.label(contents.key_of(each)) in labels
            ]
        return {key: value for key, value in live.items() if declared[key] not in (None, value)}

    def actual_properties(self, state: State) -> Properties:
        shown = _shown(state.observed) | set_only(replica_of=state.observed.get("replica_of", {}).get("id"))
        return {key: value for key, value in shown.items() if state.properties[key]} | dict(
            self.live_properties(state)
        )

    async def related(self, context: ReadContext, item: Json, wanted: frozenset[str]) -> dict[str, Json]:
        """The users are read even if none is declared, since a plan may be about to list one that exists."""
        names = [] if wanted else contents.LISTS if context.properties.get("databases") else ["users"]
        lists = {name: await self._labels(context.cloud, item, name) for name in names}
        return {name: labels for name, labels in lists.items() if labels is not None}

    async def found(self, project: Project, item: Json, plain: Found) -> Found | None:
        source, datastore = item.get("replica_of", {}).get("id"), item["datastore"]
        names = [] if source else await self._labels(project.cloud, item, "databases") or []
        properties = _shown(item) | set_only(
            datastore_type=datastore["type"],
            datastore_version=datastore["version"],
            networks=base.networks_at(item.get("addresses")),
            databases=[{"name": name} for name in names if re.fullmatch(DATABASE_NAME.pattern, name)],
            replica_of=source and Reference("trove.instance", source),
        )
        return replace(plain, properties=properties)

    async def request(self, context: Context, *, old: bool) -> dict[str, Json]:
        given = context.properties
        # A current release has a replica take these from its source, and refuses them.
        own = {
            "flavorRef": given["flavor"],
            "volume": {"size": given["size"]},
            "datastore": set_only(type=given["datastore_type"], version=given["datastore_version"]),
        }
        return set_only(
            name=given["name"] or context.physical_name,
            restorePoint=set_only(backupRef=given["restore_point"]),
            **{key: given[key] for key in ("availability_zone", "replica_of", "replica_count")},
            **{name: [contents.as_sent(each) for each in given[name] or ()] for name in contents.LISTS},
            **await base.nics(context.cloud, given["networks"], old=old),
            **({} if given["replica_of"] and not old else own),
        )

    async def changes(self, context: Context, update: Update) -> dict[str, Json]:
        return {"name": context.properties["name"] or context.physical_name} if "name" in update.keys else {}

    async def settle(self, context: Context, item: Json, update: Update | None) -> Json:
        keys, given = update.keys if update else PROPERTIES, context.properties
        if update and "size" in keys and (size := _shown(item).get("size", 0)) > given["size"]:
            raise Failed(f"The volume of the instance {context.id} has {size} GiB, and cannot shrink")
        if "flavor" in keys and _shown(item)["flavor"] != given["flavor"]:
            item = await self._resize(context, "flavor", {"flavorRef": given["flavor"]})
        if "size" in keys and _shown(item).get("size", 0) < given["size"]:
            item = await self._resize(context, "size", {"volume": {"size": given["size"]}})
        await contents.Contents(context, self.url(context.id), update).converge()
        return item

    async def when_ready(self, context: Context, item: Json) -> Json:
        try:
            return await super().when_ready(context, item)
        except Failed as failure:
            if reason := (await self.fetch_or_none(context) or {}).get("fault", {}).get("message"):
                raise Failed(f"{failure}: {context.quoted(reason)}") from None
            raise

    async def delete(self, context: Context) -> None:
        if context.physical_id is not None:
            await self.wait_for(context, lambda item: item is None or item["status"] != "BUILD", "built")
        await super().delete(context)

    async def _resize(self, context: Context, key: str, change: Json) -> Json:
        await self.api(context.cloud).post(f"{self.url(context.id)}/action", {"resize": change})
        item = await self.when_ready(context, await self.fetch(context))
        if _shown(item).get(key) != context.properties[key]:
            raise Failed(f"Trove could not change the {key} of the instance {context.id}")
        return item

    async def _labels(self, cloud: Cloud, item: Json, name: str) -> list[str] | None:
        """None if its datastore is not running, or has no such list."""
        if (
            item["status"] not in ("ACTIVE", "HEALTHY")
            or item.get("operating_status", "HEALTHY") != "HEALTHY"
        ):
            return None
        try:
            return [*map(contents.label, await contents.listed(cloud, f"{self.url(item['id'])}/{name}"))]
        except CloudError as error:
            if error.status not in (400, 422, 501):
                raise
            return None

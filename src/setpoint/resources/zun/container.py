"""OS::Zun::Container"""

import re
import shlex
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace

from setpoint.model.capture import Found, Project
from setpoint.model.cloud import Cloud
from setpoint.model.marks import Clues, Listed
from setpoint.model.plans import Action, Disruption
from setpoint.model.removals import Cascaded
from setpoint.model.resource_type import Objection
from setpoint.model.schema import Attribute
from setpoint.model.steps import Context, Failed, ReadContext, State, Update
from setpoint.model.values import Json, Properties, Value, is_known
from setpoint.resources.capturing import public_part, set_only, withheld
from setpoint.resources.rest import RestType
from setpoint.resources.rest_capturing import changed
from setpoint.resources.rest_fields import maps_in
from setpoint.resources.rest_finders import Finder
from setpoint.resources.rest_tokens import TOKEN_KEY
from setpoint.resources.zun import api, networks
from setpoint.resources.zun.schema import PROPERTIES

_RESTART_POLICY = re.compile(r"no|always|unless-stopped|on-failure(:\d*)?")
_DOCKERS_HOSTNAME = re.compile(r"[0-9a-f]{12}")


def _token(container: Mapping[str, Json]) -> str | None:
    return (container.get("labels") or {}).get(TOKEN_KEY)


class _InLabels(Finder):
    carries_token = True

    async def create(self, kind: RestType, context: Context, body: dict[str, Json]) -> str:
        return await kind.post(
            context, body | {"labels": body.get("labels", {}) | {TOKEN_KEY: context.token}}
        )

    async def find(self, kind: RestType, context: ReadContext) -> Sequence[str]:
        return [each["uuid"] for each in await kind.listing(context.cloud) if _token(each) == context.token]

    def cleaned(self, item: Mapping[str, Json], token: str) -> dict[str, Json]:
        labels = item.get("labels") or {}
        return {**item, "labels": {key: value for key, value in labels.items() if key != TOKEN_KEY}}


async def _volumes(cloud: Cloud, container_id: str) -> list[Json]:
    """Zun does not show a container's mounts, but Cinder has its id in place of a server's."""
    volumes = (
        await cloud.volume.listing("/volumes/detail", "volumes") if cloud.offers("block-storage") else []
    )
    return [each for each in volumes if any(one["server_id"] == container_id for one in each["attachments"])]


def _exclusive(properties: Properties) -> list[Value]:
    """What only one container can have at a time."""
    entries = maps_in(properties["networks"])
    held = [each["volume_id"] for each in maps_in(properties["mounts"])] + [each["port"] for each in entries]
    return [
        *filter(None, held),
        *((each["network"], each["fixed_ip"]) for each in entries if each["fixed_ip"]),
    ]


class Container(RestType):
    """A container that Zun runs on one of its hosts."""

    name = "OS::Zun::Container"
    properties = PROPERTIES
    attributes = {
        "name": Attribute("string", "The container's name."),
        "addresses": Attribute(
            "map",
            "Under each network's id and name, a list with `addr` and `port`.",
            live=True,
            follows=["networks"],
        ),
    }
    service, path, version, id_field = api.SERVICE, "/containers", api.VERSION, "uuid"
    update_method, finder = "patch", _InLabels()
    renamed = {"security_groups": "security_groups"}
    not_fields = frozenset({"command", "restart_policy", "mounts", "networks"})
    unreadable = ("command", "hints", "mounts", "image_pull_policy")
    survives_error = True

    def check(self, properties: Properties) -> Iterable[Objection]:
        if (
            isinstance(policy := properties["restart_policy"], str)
            and policy
            and not _RESTART_POLICY.fullmatch(policy)
        ):
            yield Objection(
                "It is one of no, always, unless-stopped and on-failure[:TIMES]", ("restart_policy",)
            )
        for index, each in enumerate(maps_in(properties["mounts"])):
            volume, size = each["volume_id"], each["volume_size"]
            if (volume is None and size is None) or (volume and size and is_known([volume, size])):
                yield Objection("Give either 'volume_id' or 'volume_size'", ("mounts", index))
        for index, each in enumerate(maps_in(properties["networks"])):
            if each["network"] is None and each["port"] is None:
                yield Objection("Give 'network' or 'port'", ("networks", index))
            if each["fixed_ip"] and each["port"] and is_known(each["fixed_ip"]):
                yield Objection(
                    "A 'port' has its own address, so it takes no 'fixed_ip'", ("networks", index)
                )

    def unsupported(self, properties: Properties, update_policy: Properties) -> Iterable[Objection]:
        try:
            shlex.split(command if isinstance(command := properties["command"], str) else "")
        except ValueError as error:
            yield Objection(f"It cannot be split into words: {str(error).lower()}", ("command",))

    def body(self, state: State, properties: Properties) -> dict[str, Json]:
        policy, _, times = (properties.get("restart_policy") or "").partition(":")
        mounts = [
            set_only(
                destination=each["mount_path"], source=each["volume_id"], size=each["volume_size"] or None
            )
            for each in properties.get("mounts") or ()
        ]
        fields = super().body(state, properties) | {
            "name": properties.get("name") or re.sub(r"[^\w.-]", "-", state.physical_name, flags=re.ASCII),
            "command": shlex.split(properties.get("command") or ""),
            "restart_policy": policy and {"Name": policy, "MaximumRetryCount": times or "0"},
            "mounts": mounts,
            "nets": [networks.as_sent(each) for each in properties.get("networks") or ()],
        }
        return set_only(**fields)

    def loses_data(self, state: State) -> str | None:
        return "the container's own files"

    def delete_first(self, old: State, properties: Properties) -> bool:
        return any(each in _exclusive(properties) for each in _exclusive(old.properties))

    def disruption(self, action: Action, old: State, changed: Properties) -> Disruption | None:
        return "network" if action is Action.UPDATE and "networks" in changed else None

    def merges(self, key: str) -> bool:
        return key == "networks"

    def broken(self, state: State) -> str | None:
        status = state.observed.get("status")
        return f"its status is {status}" if status in ("Error", "Dead", "Deleted") else None

    def live_properties(self, state: State) -> Properties:
        drifted, declared = dict(super().live_properties(state)), state.properties["networks"] or []
        if str(drifted.get("memory")).isdigit():
            drifted["memory"] = int(drifted["memory"])
        attached = [each for each in declared if networks.network_for(state.observed, each)]
        return drifted | ({} if attached == declared else {"networks": attached})

    def actual_properties(self, state: State) -> Properties:
        """These two are in another form than the template's."""
        actual = super().actual_properties(state)
        return {key: value for key, value in actual.items() if key not in ("command", "restart_policy")}

    async def related(self, context: ReadContext, item: Json, wanted: frozenset[str]) -> dict[str, Json]:
        if "addresses" not in wanted:
            return {}
        by_id = item.get("addresses") or {}
        addresses = dict(by_id)
        for network in await context.cloud.network.listing("/networks", "networks", {"id": list(by_id)}):
            if name := network["name"]:
                addresses[name] = addresses.get(name, []) + by_id[network["id"]]
        return {"addresses": addresses}

    async def cascade(self, context: ReadContext) -> Sequence[Cascaded]:
        """Zun does not say which volumes it made, so one is spared only if it is known not to be Zun's."""
        if (item := await self.fetch_or_none(context)) is None:
            return ()
        given = {each["volume_id"] for each in context.properties["mounts"] or ()}
        made_here = _token(item) == context.token
        volumes = [] if made_here and all(given) else await _volumes(context.cloud, context.id)
        return [
            *(
                Cascaded("port", each["port"])
                for _, each in networks.ports_of(item)
                if not each.get("preserve_on_delete")
            ),
            *(
                Cascaded("volume", each["id"], holds_data=True)
                for each in volumes
                if not (each["id"] in given and (made_here or each["name"]))
            ),
        ]

    async def existing(self, cloud: Cloud) -> Sequence[Listed]:
        return [Listed(each["uuid"], each["name"] or "", _token(each)) for each in await self.listing(cloud)]

    async def narrowed(self, cloud: Cloud, clues: Clues) -> Sequence[Listed]:
        return await self.existing(cloud)

    async def found(self, project: Project, item: Json, plain: Found) -> Found | None:
        """The ports that Zun made, and the volumes without a name, are not captured by themselves."""
        ports, policy = dict(networks.ports_of(item)), item.get("restart_policy") or {}
        labels, environment = self.finder.cleaned(item, "")["labels"], item.get("environment") or {}
        times = int(policy.get("MaximumRetryCount") or 0)
        properties = changed(
            plain,
            memory=int(item["memory"]) if str(item.get("memory")).isdigit() else None,
            hostname=None
            if _DOCKERS_HOSTNAME.fullmatch(item.get("hostname") or "")
            else item.get("hostname"),
            restart_policy=f"{policy['Name']}:{times}" if times else policy.get("Name"),
            labels=public_part(labels) or None,
            environment=public_part(environment) or None,
            networks=[
                {"port": each["port"]} if each.get("preserve_on_delete") else {"network": network}
                for network, each in ports.items()
            ],
            **{key: item.get(key) or None for key in ("interactive", "tty")},
        )
        inside: dict[str, Sequence[Json]] = {
            each["port"]: ("addresses", network, 0, "port")
            for network, each in ports.items()
            if not each.get("preserve_on_delete")
        }
        volumes = await _volumes(project.cloud, plain.id) if project.offers("block-storage") else []
        inside |= {each["id"]: () for each in volumes if not each["name"]}
        caveats = [*withheld(labels, "labels"), *withheld(environment, "environment variables")]
        if item.get("command"):
            caveats.append("keeps its command, which may hold a secret and so is not written.")
        caveats += ["has mounts, which Zun does not show and so are not written."] if volumes else []
        gaps = {
            "command": item.get("command"),
            "mounts": volumes,
            "environment": environment != public_part(environment),
        }
        lacks = [key for key, is_missing in gaps.items() if is_missing]
        return replace(
            plain, properties=properties, token=_token(item), attributes=inside, caveats=caveats, lacks=lacks
        )

    async def post(self, context: Context, body: Json) -> str:
        return str((await api.post(context.cloud, self.path, {"run": "true"}, body))["uuid"])

    async def finish(self, context: Context) -> Mapping[str, Json]:
        """As in Heat, a command that has ended by then counts as done."""
        item = await self._when(
            context, lambda each: each["status"] not in ("Creating", "Created"), "running"
        )
        status = item["status"]
        if status not in ("Running", "Restarting") and (status != "Stopped" or item["interactive"]):
            raise self._failure(context, item)
        return self.finder.cleaned(item, context.token)

    async def changes(self, context: Context, update: Update) -> dict[str, Json]:
        return {
            field: value
            for field, value in (await super().changes(context, update)).items()
            if field != "nets"
        }

    async def settle(self, context: Context, item: Json, update: Update | None) -> Json:
        async def wait(ready: Callable[[Json], bool]) -> Json:
            return await self._when(context, ready, "connected")

        if update is None or "networks" not in update.keys:
            return item
        item = await wait(lambda each: not each["task_state"])
        return await networks.rewire(context, self.url(context.id), update, item, wait)

    async def delete(self, context: Context) -> None:
        if context.physical_id is None:
            return
        before = await self.wait_for(
            context, lambda each: each is None or each["status"] != "Creating", "created"
        )

        def is_gone(item: Json) -> bool:
            if item and item["status"] == "Error" and item["status_reason"] != before["status_reason"]:
                raise self._failure(context, item)
            return item is None

        if before is not None:
            if before["status"] != "Deleting":
                await self.api(context.cloud).delete(
                    self.url(context.id), {"stop": "true"}, version=self.version
                )
            await self.wait_for(context, is_gone, "deleted")

    async def _when(self, context: Context, ready: Callable[[Json], bool], outcome: str) -> Json:
        item = await self.wait_for(context, lambda each: each is None or ready(each), outcome)
        if item is None:
            raise Failed(f"The container {context.id} has been deleted")
        return item

    def _failure(self, context: Context, item: Json) -> Failed:
        reason = context.quoted(item.get("status_reason") or "Zun gives no reason")
        return Failed(f"The container {context.id} went to {item['status']}: {reason}")

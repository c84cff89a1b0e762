"""OS::Swift::Container."""

import asyncio
from collections.abc import Iterable, Mapping, Sequence, Set

from setpoint.model.capabilities import Capturable, CustomSyntax, Forecast
from setpoint.model.capture import Found, Project
from setpoint.model.resource_type import REFERENCE, Objection
from setpoint.model.schema import Attribute, Property
from setpoint.model.steps import Context, ReadContext, State, Update
from setpoint.model.values import Json, Properties, Secret, Value, is_known
from setpoint.resources.capturing import public_part, set_only, withheld
from setpoint.resources.swift import api
from setpoint.resources.swift.base import ContainerType, as_headers, header_name, unfit_headers

_ACLS = ("X-Container-Read", "X-Container-Write")
_OWN, _ACCOUNTS = "X-Container-Meta", "X-Account-Meta"
_LONGEST_NAME = 256


class Container(ContainerType, Capturable, CustomSyntax, Forecast):
    """A container of objects; as in Heat, what `X-Account-Meta` has set stays on the shared account."""

    name = "OS::Swift::Container"
    properties = {
        "name": Property(
            "string", "The container's name, generated if left out; an existing one is never taken over."
        ),
        "X-Container-Read": Property("string", "Who may read the objects, as a Swift ACL such as `.r:*`."),
        "X-Container-Write": Property(
            "string", "Who may write objects, as a Swift ACL such as `PROJECT:USER`."
        ),
        "X-Container-Meta": Property(
            "map", "Metadata for the container, by key without the header's prefix.", default={}
        ),
        "X-Account-Meta": Property(
            "map", "Metadata for the whole account, which stays when the container goes.", default={}
        ),
        "PurgeOnDelete": Property(
            "boolean", "Whether deleting the container deletes the objects in it.", default=False
        ),
    }
    attributes = {
        "DomainName": Attribute("string", "The host name of Swift's endpoint."),
        "WebsiteURL": Attribute("string", "The container's URL."),
        "RootURL": Attribute("string", "The URL of the account that holds it."),
        "ObjectCount": Attribute("integer", "How many objects it has now.", live=True),
        "BytesUsed": Attribute("integer", "The present size of all its objects, in bytes.", live=True),
        "HeadContainer": Attribute(
            "map", "The headers that Swift now answers with for it.", live=True, follows=[*_ACLS, _OWN]
        ),
    }

    def translate(self, properties: dict[str, Value]) -> dict[str, Value]:
        """A key for temporary URLs is a secret, however it is written."""
        return properties | {
            key: {name: Secret(each) if _is_key(name) else each for name, each in properties[key].items()}
            for key in (_OWN, _ACCOUNTS)
            if isinstance(properties.get(key), dict)
        }

    def unsupported(self, properties: Properties, update_policy: Properties) -> Iterable[Objection]:
        name = properties["name"]
        if isinstance(name, str) and ("/" in name or len(name.encode(errors="replace")) > _LONGEST_NAME):
            yield Objection(f"A container's name has no '/', and at most {_LONGEST_NAME} bytes.", ("name",))
        for key in _ACLS:
            yield from unfit_headers(key, {key: properties[key]})
        for key in (_OWN, _ACCOUNTS):
            yield from unfit_headers(key, properties[key])

    def headers(self, context: Context, properties: Properties) -> dict[str, str]:
        acls = {key: properties[key] for key in _ACLS if properties[key] is not None}
        return as_headers("", acls) | as_headers(f"{_OWN}-", properties[_OWN])

    def purges(self, state: State) -> bool:
        return bool(state.properties["PurgeOnDelete"])

    def delete_first(self, old: State, properties: Properties) -> bool:
        name = properties["name"]
        return bool(old.properties["name"]) and (name == old.physical_id or not is_known(name))

    def predict(self, properties: Properties) -> Mapping[str, Value]:
        return {REFERENCE: properties["name"]} if properties["name"] else {}

    def also_sets(self, changed: Set[str]) -> Iterable[str]:
        return (*_ACLS, _OWN)

    def live_properties(self, state: State) -> Properties:
        declared, live, drifted = state.properties, state.observed["headers"], {}
        for key in _ACLS:
            if _entries(declared[key]) != _entries(live.get(key.lower())):
                drifted[key] = live.get(key.lower(), "")
        for key, held in ((_OWN, live), (_ACCOUNTS, state.observed.get("account", {}))):
            wanted = as_headers(f"{key}-", declared[key])
            if any(held.get(name, "") != value.strip() for name, value in wanted.items()):
                drifted[key] = {name: held.get(header_name(f"{key}-", name)) for name in declared[key]}
        return drifted

    async def finish(self, context: Context) -> Mapping[str, Json]:
        await _label_account(context)
        return await super().finish(context)

    async def read(self, context: ReadContext, wanted: frozenset[str]) -> Mapping[str, Json] | None:
        observed, names = await super().read(context, wanted), _account_headers(context)
        if observed is None or not names:
            return observed
        account = await api.head(context.cloud) or {}
        return {**observed, "account": {name: account[name] for name in names if name in account}}

    async def update(self, context: Context, update: Update) -> Mapping[str, Json]:
        if _ACCOUNTS in update.keys:
            await _label_account(context)
        return await super().update(context, update)

    async def describe(self, project: Project) -> Sequence[Found]:
        async def one(name: str) -> Found | None:
            if (headers := await api.head(project.cloud, name)) is None:
                return None
            prefix = header_name(_OWN, "-")
            metadata = {
                key.removeprefix(prefix): each for key, each in headers.items() if key.startswith(prefix)
            }
            token = metadata.pop("setpoint-token", None)
            acls = {key: headers.get(key.lower()) for key in _ACLS}
            properties = set_only(name=name, **acls, **{_OWN: public_part(metadata)})
            return Found(name, name, properties, token=token, caveats=list(withheld(metadata)))

        listed = await asyncio.gather(*(one(each.id) for each in await self.existing(project.cloud)))
        return [each for each in listed if each]


def _is_key(name: Json) -> bool:
    return header_name("", name).startswith("temp-url-key")


def _entries(acl: str | None) -> set[str]:
    """Swift drops the spaces, and shortens each spelling of a referrer."""
    entries = (entry.partition(":") for entry in "".join((acl or "").split()).split(",") if entry)
    return {
        f".r:{rest.replace('*.', '.')}" if first.startswith(".r") and colon else first + colon + rest
        for first, colon, rest in entries
    }


def _account_headers(state: State) -> dict[str, str]:
    return as_headers(f"{_ACCOUNTS}-", state.properties[_ACCOUNTS])


async def _label_account(context: Context) -> None:
    if headers := _account_headers(context):
        await api.swift(context.cloud).exchange("POST", "", headers=headers)

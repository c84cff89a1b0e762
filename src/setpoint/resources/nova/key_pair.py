"""OS::Nova::KeyPair.

A key pair has no id but its name, and belongs to a user rather than a project. So the owner and the public
key are stored, and a key pair of the same name with another key is somebody else's.
"""

import asyncio
from collections.abc import Iterable, Mapping, Sequence

from setpoint.model.capabilities import (
    Adoptable,
    Capturable,
    Cascading,
    Discoverable,
    Forecast,
    GeneratedSecrets,
    Handover,
    Naming,
)
from setpoint.model.capture import Found, Project, UniqueName
from setpoint.model.cloud import Cloud, CloudError, Conflict, OwnedByAnother, Query
from setpoint.model.imported import HeatResource, ImportedState
from setpoint.model.plans import Action
from setpoint.model.removals import Cascaded
from setpoint.model.requirements import Requirement
from setpoint.model.resource_type import REFERENCE, ResourceType
from setpoint.model.schema import AllowedValues, Attribute, Length, Property
from setpoint.model.steps import Blocked, Context, ReadContext, State
from setpoint.model.values import Json, Properties, Value
from setpoint.resources.capturing import set_only
from setpoint.resources.nova import versions
from setpoint.resources.nova.refusals import passing_refusals
from setpoint.resources.rest_fields import may_equal
from setpoint.resources.rest_requests import segment


class KeyPair(
    ResourceType, Capturable, Discoverable, Adoptable, Cascading, Forecast, GeneratedSecrets, Handover, Naming
):
    """A key for logging in to servers."""

    name = "OS::Nova::KeyPair"
    service, min_version = "compute", versions.KEY_OWNER
    provides = "nova.keypair"
    restorable = True
    belongs_to_user = True
    properties = {
        "name": Property(
            "string",
            "The name by which servers ask for the key.",
            required=True,
            constraints=[Length(1, 255)],
        ),
        "save_private_key": Property(
            "boolean",
            "Whether a generated private key is kept, for the attribute `private_key`.",
            default=False,
        ),
        "public_key": Property("string", "An existing public key; otherwise Setpoint generates a pair."),
        "type": Property(
            "string",
            "Whether it is an SSH key or an X.509 certificate.",
            constraints=[AllowedValues(["ssh", "x509"])],
        ),
        "user": Property(
            "string", "The user to make it for, as an administrator.", refers_to="keystone.user"
        ),
    }
    attributes = {
        "public_key": Attribute("string", "The given or generated public key."),
        "private_key": Attribute(
            "string", "The generated private key if `save_private_key` is set, or else empty.", secret=True
        ),
    }

    def predict(self, properties: Properties) -> Mapping[str, Value]:
        known = {REFERENCE: properties["name"]}
        if isinstance(properties["public_key"], str) and properties["public_key"]:
            known |= {"public_key": properties["public_key"], "private_key": ""}
        return known

    def requirements(self, action: Action, old: State | None, changed: Properties) -> Iterable[Requirement]:
        if isinstance(name := changed.get("name"), str) and {"@", "."} & set(name):
            feature = versions.feature(versions.KEY_NAME_PUNCTUATION)
            yield Requirement(feature, "A key pair's name with '@' or '.'", ("name",))

    def loses_data(self, state: State) -> str | None:
        return "the saved private key" if state.made and state.data.get("private_key") else None

    def generated(self, state: State) -> Mapping[str, Json]:
        keys = {name: state.data.get(name) for name in ("private_key", "public_key")}
        return keys if all(keys.values()) else {}

    def delete_first(self, old: State, properties: Properties) -> bool:
        """A user has one key pair of each name."""
        other_user = properties["user"] and properties["user"] != old.data.get("owner", properties["user"])
        return may_equal(old.physical_id, properties["name"]) and not other_user

    async def demand(self, cloud: Cloud, properties: Properties) -> Mapping[str, int]:
        return {} if properties["user"] else {"compute.key_pairs": 1}

    def identity(self, state: State) -> str | None:
        return (
            state.physical_id and f"{state.data.get('owner') or state.observed.get('user_id')}/{_name(state)}"
        )

    def attribute(self, state: State, name: str) -> Value:
        if name == "private_key":
            return state.data.get("private_key", "")
        if name == "public_key":
            return state.properties["public_key"] or _public_key(state)
        return super().attribute(state, name)

    def live_properties(self, state: State) -> Properties:
        declared, live = state.properties["public_key"], state.observed["public_key"]
        return {"public_key": live} if declared and declared.strip() != live.strip() else {}

    def actual_properties(self, state: State) -> Properties:
        actual = {**state.properties, "name": state.physical_id, "type": state.observed.get("type")}
        compared = {key: actual[key] for key in ("name", "type", "public_key") if state.properties[key]}
        return {**compared, **self.live_properties(state)}

    def carries_token(self, state: State) -> bool:
        return False

    async def inherit(self, context: ReadContext, heat: HeatResource) -> ImportedState:
        keys = await heat.attributes(*self.attributes)
        if heat.records:  # Someone else may be reading it, and have a key pair of the same name.
            keys["owner"] = context.properties["user"] or heat.records.user_id
        return ImportedState(data={name: key for name, key in keys.items() if key})

    async def prepare(self, context: Context) -> None:
        if "owner" not in context.data:
            context.save(owner=_owner(context))
        if "public_key" not in context.data:
            context.save(**await _keys(context))
        if not context.data.get("was_absent"):
            if await _fetch(context) is not None:
                raise _name_taken(context)
            context.save(was_absent=True)

    async def create(self, context: Context) -> str:
        context.save(answer=await _upload(context))
        return _name(context)

    async def find(self, context: ReadContext) -> Sequence[str]:
        found = context.data.get("was_absent") and _is_ours(context, await _fetch(context))
        return [_name(context)] if found else []

    async def finish(self, context: Context) -> Mapping[str, Json]:
        return context.data.get("answer") or {"name": context.id, "public_key": _public_key(context)}

    async def read(self, context: ReadContext, wanted: frozenset[str]) -> Mapping[str, Json] | None:
        if context.data.get("released"):
            return context.observed  # All of it is stored, so `reclaim` can put it back.
        key_pair: Mapping[str, Json] | None = await _fetch(context)
        return key_pair if _is_ours(context, key_pair) else None

    async def cascade(self, context: ReadContext) -> Sequence[Cascaded]:
        """Nothing goes with it. A colleague's is read, so that the plan finds out if it cannot be deleted."""
        if _of_owner(context):
            await _fetch(context)
        return ()

    async def release(self, context: Context, successor: Properties) -> None:
        if self.delete_first(context, successor):
            context.save(released=True, owner=_owner(context), public_key=_public_key(context))
            await self.delete(context)

    async def reclaim(self, context: Context) -> None:
        if context.data.get("released"):
            await _upload(context)
            context.save(released=None)

    async def delete(self, context: Context) -> None:
        if context.physical_id and _is_ours(context, await _fetch(context)):
            await context.cloud.compute.delete(_path(context), _of_owner(context), version=versions.KEY_OWNER)

    async def identify(self, context: ReadContext) -> Sequence[str] | None:
        return [_name(context)]

    async def describe(self, project: Project) -> Sequence[Found]:
        listed = await project.cloud.compute.listing("/os-keypairs", "keypairs", version=versions.KEY_OWNER)
        found = []
        for key in (each["keypair"] for each in listed):
            kind = None if key.get("type") == "ssh" else key.get("type")
            properties = set_only(
                name=UniqueName(key["name"]), public_key=key["public_key"].strip(), type=kind
            )
            caveat = "is your user's key pair, which a destroy would take from your other projects too."
            found.append(Found(key["name"], key["name"], properties, caveats=[caveat]))
        return found


def _name(state: State) -> str:
    return str(state.physical_id or state.properties["name"])


def _path(state: State) -> str:
    return f"/os-keypairs/{segment(_name(state))}"


def _owner(context: ReadContext) -> str:
    stored = context.data.get("owner") or context.observed.get("user_id")
    return str(stored or context.properties["user"] or context.cloud.login.user_id)


def _of_owner(context: ReadContext) -> Query:
    """The query that names the key's owner. Without it, Nova would tell a colleague that the key is gone."""
    return {} if _owner(context) == context.cloud.login.user_id else {"user_id": _owner(context)}


def _public_key(state: State) -> str | None:
    return state.data.get("public_key") or state.observed.get("public_key")


def _is_ours(state: State, key_pair: Json) -> bool:
    expected = _public_key(state)
    return key_pair is not None and (expected is None or key_pair["public_key"].strip() == expected.strip())


def _name_taken(state: State) -> Blocked:
    return Blocked(f"A key pair named '{_name(state)}' already exists")


async def _keys(context: Context) -> dict[str, Json]:
    properties = context.properties
    if properties["public_key"]:
        return {"public_key": properties["public_key"]}
    from setpoint.resources.nova.key_material import generate

    public, private = await asyncio.to_thread(generate, properties["type"], _owner(context))
    return {"public_key": public, "private_key": private if properties["save_private_key"] else None}


async def _fetch(context: ReadContext) -> Json:
    compute = context.cloud.compute
    try:
        answer = await compute.get_or_none(_path(context), _of_owner(context), version=versions.KEY_OWNER)
    except CloudError as error:
        if error.status == 403 and _of_owner(context):
            who = "only they or an administrator can use or change it"
            message = f"The key pair belongs to user {_owner(context)}, and {who}"
            raise OwnedByAnother(message, 403) from None
        raise
    return answer and answer["keypair"]


async def _upload(context: Context) -> Json:
    compute = context.cloud.compute
    body = {
        "name": _name(context),
        "public_key": _public_key(context),
        "type": context.observed.get("type") or context.properties["type"] or "ssh",
        **_of_owner(context),
    }
    version = await versions.newest(compute, versions.KEY_NAME_PUNCTUATION, versions.KEY_OWNER)
    try:
        with passing_refusals():
            return (await compute.post("/os-keypairs", {"keypair": body}, version=version))["keypair"]
    except Conflict:
        # An earlier try may have landed late.
        if _is_ours(context, key_pair := await _fetch(context)):
            return key_pair
        raise _name_taken(context) from None

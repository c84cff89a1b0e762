"""Which instances, in any stack of the project, manage a given object in the cloud."""

import re

from setpoint.engine.runtime.context import EngineContext
from setpoint.model.capabilities import Capturable
from setpoint.model.problems import InvalidInput
from setpoint.model.records import ResourceInstance, RootStack
from setpoint.model.resource_type import ResourceType

_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def holders(engine: EngineContext, object_id: str) -> list[tuple[str | None, ResourceInstance]]:
    """The instances that stand for this object, each with the name of its stack if that is another one.

    A link may have the id of one of its ends, as an attachment has its volume's. It does not stand for that.
    """
    found = _with_id(engine, object_id)
    return [(stack, each) for stack, each in found if engine.identity(each)[1] == object_id]


def co_holders(
    engine: EngineContext, instance: ResourceInstance
) -> list[tuple[str | None, ResourceInstance]]:
    """The other instances that manage the very thing that this one stands for."""
    found, identity = _with_id(engine, instance.physical_id or ""), engine.identity(instance)
    others = ((stack, each) for stack, each in found if each.id != instance.id and not each.external)
    return [(stack, each) for stack, each in others if engine.identity(each) == identity]


def _with_id(engine: EngineContext, physical_id: str) -> list[tuple[str | None, ResourceInstance]]:
    here = ((None, each) for each in engine.tree.holders(physical_id))
    return [*here, *engine.store.holders(physical_id, engine.tree.root)]


def check_unmanaged(engine: EngineContext, seen: ResourceInstance, *, here: bool = True) -> None:
    """Refuse an object that another stack of the project manages, or if `here`, another resource of this."""
    for stack, holder in co_holders(engine, seen):
        if stack or here:
            where = stack or engine.tree.root.name
            raise InvalidInput(f"{seen.physical_id} is already managed, as {holder.name} of stack {where}.")
    if is_managed_elsewhere(engine, engine.type_of(seen), seen.physical_id or ""):
        raise InvalidInput(f"{seen.physical_id} is already managed, by a stack of another project.")


def is_managed_elsewhere(engine: EngineContext, kind: ResourceType, object_id: str) -> bool:
    """Whether a stack of another project has it: an administrator's may, and one of a key pair's user."""
    capturable, user = Capturable.of(kind), engine.cloud.login.user_id
    if capturable.is_link or not (capturable.belongs_to_user or _UUID.fullmatch(object_id)):
        return False  # Another project's object of that name is another object.
    return any(
        not each.external
        and each.kind == kind.name
        and (not capturable.belongs_to_user or user in (each.data.get("owner"), each.observed.get("user_id")))
        for _, each in engine.store.holders_elsewhere(object_id, engine.tree.root)
    )


def advice_on_others_object(root: RootStack, path: str, refusal: str) -> str:
    """The refusal to change an object that belongs to another user, with what to do about it."""
    forget = f"`setpoint forget {root.name} {path}`"
    return f"{refusal}. Ask one of them to run this, or leave it in the cloud with {forget}."

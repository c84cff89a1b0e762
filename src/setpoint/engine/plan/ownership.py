"""Who, in this state, has a claim on an object in the cloud."""

from setpoint.engine.runtime.context import Setting
from setpoint.model.problems import InvalidInput
from setpoint.model.records import Instance


def holders(setting: Setting, object_id: str) -> list[tuple[str | None, Instance]]:
    """The instances that stand for this object, each with the name of its stack if that is another one.

    A link may have the id of one of its ends, as an attachment has its volume's. It does not stand for that.
    """
    found = _with_id(setting, object_id)
    return [(stack, each) for stack, each in found if setting.identity(each)[1] == object_id]


def co_holders(setting: Setting, instance: Instance) -> list[tuple[str | None, Instance]]:
    """The other instances that manage the very thing that this one stands for."""
    found, identity = _with_id(setting, instance.physical_id or ""), setting.identity(instance)
    others = ((stack, each) for stack, each in found if each.id != instance.id and not each.external)
    return [(stack, each) for stack, each in others if setting.identity(each) == identity]


def _with_id(setting: Setting, physical_id: str) -> list[tuple[str | None, Instance]]:
    here = ((None, each) for each in setting.tree.holders(physical_id))
    return [*here, *setting.store.holders(physical_id, setting.tree.root)]


def check_unmanaged(setting: Setting, seen: Instance, *, here: bool = True) -> None:
    """Refuse an object that another stack of the project manages, or if `here`, another resource of this."""
    for stack, holder in co_holders(setting, seen):
        if stack or here:
            where = stack or setting.tree.root.name
            raise InvalidInput(f"{seen.physical_id} is already managed, as {holder.name} of stack {where}.")

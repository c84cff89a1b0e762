"""Until its release, Heat too has a stack that was imported or taken over.

Once Heat changes it, the records here are stale.
"""

import hashlib
import json

from setpoint.engine.operations.importing.heat import SERVICE, Orchestrator, list_stacks, look_up, who_answers
from setpoint.engine.runtime.context import EngineContext
from setpoint.model.cloud import CloudError
from setpoint.model.heat import Takeover
from setpoint.model.operations import (
    Apply,
    Delete,
    NotNow,
    Operation,
    Phase,
    Resume,
    Scale,
    Suspend,
    UpdateNested,
)
from setpoint.model.records import RootStack
from setpoint.model.values import Json


class ChangedInHeat(NotNow):
    pass


def digest_of(outline: Json) -> str:
    keyed_by_text = json.loads(json.dumps(outline, default=str))
    return hashlib.sha256(json.dumps(keyed_by_text, sort_keys=True).encode()).hexdigest()


async def check_heat(engine: EngineContext, operation: Operation) -> None:
    """Raise `ChangedInHeat` if the operation would change the cloud, and the records are stale."""
    changes = isinstance(operation.action, Apply | UpdateNested | Delete | Scale | Suspend | Resume)
    if not changes or operation.phase is Phase.WAITING:
        return
    if reason := await change_in_heat(engine, in_heats_place=not operation.by_command):
        raise ChangedInHeat(reason)


def held_by_heat(engine: EngineContext) -> Takeover | None:
    """The record of the stack's takeover, unless Heat has let go of it since."""
    takeover = engine.store.site.takeovers(root_id := engine.tree.root.id).get(root_id)
    return takeover if takeover and not takeover.is_released else None


def is_forced(root: RootStack, takeover: Takeover | None) -> bool:
    """Whether the stack was released while Heat could not be asked, so that Heat may still have it."""
    return takeover.is_forced if takeover else bool((root.imported_from or {}).get("is_forced"))


async def change_in_heat(engine: EngineContext, *, in_heats_place: bool = False) -> str | None:
    """Why the stack's records cannot be relied on. None once it is released, if only by force.

    `in_heats_place` is for the service, which would only ask itself about a stack that it took over.
    """
    if is_forced(engine.tree.root, held_by_heat(engine)):
        return None
    return await find_change(engine, in_heats_place=in_heats_place)


async def find_change(engine: EngineContext, *, in_heats_place: bool = False) -> str | None:
    """How Heat has changed the stack since it came from there. None once Heat no longer has it."""
    root = engine.tree.root
    if takeover := held_by_heat(engine):
        is_stale = takeover.is_stale or (not in_heats_place and await _was_worked_on(engine, takeover))
        return f"Heat has changed its stack {takeover.name} since that was taken over." if is_stale else None
    if not root.imported_from or not engine.cloud.offers(SERVICE):
        return None
    try:
        stack = await look_up(engine.cloud, root.id, "id")
    except CloudError as error:
        return f"Heat has not let go of the stack, and cannot be asked whether it has changed it: {error}."
    if stack is None:
        return None
    is_busy = stack.listed["stack_status"].endswith("IN_PROGRESS")
    if not is_busy and digest_of(stack.outline) == root.imported_from["digest"]:
        return None
    if await who_answers(engine.cloud, engine.store.keyring.state_id) is Orchestrator.THIS_STATE:
        return None  # Its service has taken Heat's place.
    return f"Heat has changed its stack {stack.name} since that was imported."


def how_to_read_again(engine: EngineContext) -> str:
    """The advice for a stack that Heat has changed, as the start of a sentence."""
    return "Import it again" if engine.tree.root.imported_from else "Run the takeover again"


async def _was_worked_on(engine: EngineContext, takeover: Takeover) -> bool:
    """Whether Heat has been started again, and has changed the stack or one beneath it."""
    if await who_answers(engine.cloud) is not Orchestrator.HEAT:
        return False
    return any(
        each["updated_time"] != takeover.stacks[each["id"]] or each["stack_status"].endswith("IN_PROGRESS")
        for each in await list_stacks(engine.cloud, show_nested="True")
        if each["id"] in takeover.stacks
    )

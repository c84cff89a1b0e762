"""`setpoint import --yes`, on a rig whose orchestration service has the stack."""

from tests.support.rig import STACK


async def import_stack(rig, heat_stack=STACK, *, name=STACK, meanwhile=lambda: None, **hidden):
    """Gives the plan. `meanwhile` is called while the user would be reading it."""
    async with rig.stacks() as stacks:
        found = await stacks.plan_import(name, await stacks.read_from_heat(name, heat_stack), hidden)
        meanwhile()
        await stacks.apply_import(found)
    return found.plan


def census(sandbox):
    return {kind: len(objects) for kind, objects in sandbox.inventory().items()}

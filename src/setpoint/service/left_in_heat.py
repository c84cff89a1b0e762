"""The stacks that their owners would be cut off from, if the catalog no longer led to Heat."""

from setpoint.engine.operations.importing.heat import SERVICE, list_visible_stacks
from setpoint.model.cloud import Cloud, CloudError
from setpoint.model.problems import SetpointError
from setpoint.store.store import Store


async def left_in_heat(cloud: Cloud, store: Store) -> list[str]:
    """The names of Heat's stacks that the state has not, or has only as they once were.

    Both the catalog's orchestration service and the last takeover tell of them, since Heat may have been
    stopped, and Setpoint may answer at its address. Raises if neither can.
    """
    if not cloud.offers(SERVICE):
        return []
    heats = store.site.get("heat stacks", cloud.login.region)
    try:
        listed = await list_visible_stacks(cloud)
        heats = (heats or {}) | {each["id"]: each["stack_name"] for each in listed}
    except CloudError as error:
        if heats is None:
            raise SetpointError(
                f"Heat cannot be asked for its stacks, and no takeover has been run: {error}."
            ) from None
    takeovers = store.site.takeovers()
    here = {*takeovers, *(root.id for root in store.roots(living=True, region=cloud.login.region))}
    here -= {each.id for each in takeovers.values() if each.is_stale}
    return sorted(
        name
        for stack_id, name in heats.items()
        if stack_id not in here and not store.queries.nested_stacks(cloud.login, None, id=stack_id)
    )

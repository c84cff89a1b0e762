"""The stacks that their owners would be cut off from, if the catalog no longer led to Heat."""

from setpoint.model.cloud import Cloud, CloudError
from setpoint.model.problems import SetpointError
from setpoint.store.store import Store


async def left_in_heat(cloud: Cloud, store: Store) -> list[str]:
    """The names of the stacks that the catalog's orchestration service has and the state has not.

    Where that has been stopped, the last takeover tells what it had. Raises if neither can.
    """
    if not cloud.offers("orchestration"):
        return []
    try:
        listed = await cloud.service("orchestration").listing("/stacks", "stacks", {"show_hidden": "True"})
        heats = {each["id"]: each["stack_name"] for each in listed}
    except CloudError as error:
        if (heats := store.site.get("heat stacks", cloud.login.region)) is None:
            raise SetpointError(
                f"Heat cannot be asked for its stacks, and no takeover has been run: {error}."
            ) from None
    here = {
        *store.site.takeovers(),
        *(root.id for root in store.roots(living=True, region=cloud.login.region)),
    }
    return sorted(
        name
        for stack_id, name in heats.items()
        if stack_id not in here and not store.queries.nested_stacks(cloud.login, None, id=stack_id)
    )

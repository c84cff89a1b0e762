"""A container's ports. Its `addresses` list them by network, and it has at most one on each."""

import time
from collections.abc import Awaitable, Callable, Iterator, Mapping
from functools import partial
from typing import TypeAlias

from setpoint.model.cloud import CloudError
from setpoint.model.steps import Context, Failed, Update
from setpoint.model.values import Json
from setpoint.resources.capturing import set_only
from setpoint.resources.rest_fields import canonical
from setpoint.resources.zun import api

Wait: TypeAlias = Callable[[Callable[[Json], bool]], Awaitable[Json]]
_SECONDS_FOR_A_PORT = 300


def ports_of(container: Mapping[str, Json]) -> Iterator[tuple[str, Json]]:
    """Each network's id, with the first address of the port on it."""
    return ((network, each[0]) for network, each in (container.get("addresses") or {}).items() if each)


def network_for(container: Mapping[str, Json], entry: Json) -> str | None:
    """The id of the network on which the container has what this entry of `networks` asks for."""
    for network, addresses in (container.get("addresses") or {}).items():
        for each in addresses:
            is_ours = network == entry.get("network") and not each.get("preserve_on_delete")
            at_address = not entry.get("fixed_ip") or canonical(entry["fixed_ip"]) == canonical(each["addr"])
            if each["port"] == entry["port"] if entry.get("port") else is_ours and at_address:
                return str(network)
    return None


def as_sent(entry: Json) -> dict[str, Json]:
    """For a create, whose schema has a key for each version of IP."""
    address = entry["fixed_ip"] or ""
    own = {"network": entry["network"], f"v{6 if ':' in address else 4}-fixed-ip": address}
    return {"port": entry["port"]} if entry["port"] else set_only(**own)


def _is_off(network: str, container: Json) -> bool:
    return network not in container["addresses"]


async def rewire(context: Context, url: str, update: Update, container: Json, wait: Wait) -> Json:
    """Take off what the template no longer declares, and then attach what is missing."""

    async def change(action: str, query: Json, is_done: Callable[[Json], object]) -> Json:
        deadline = time.monotonic() + _SECONDS_FOR_A_PORT

        def ready(container: Json) -> bool:
            if not (done := bool(is_done(container))) and time.monotonic() > deadline:
                raise Failed(f"Zun has not carried out the {action} of the container {context.id}")
            return done and not container["task_state"]

        try:
            await api.post(context.cloud, f"{url}/{action}", query)
        except CloudError as error:
            # The host may just have carried out the request of a step that was cut short.
            if error.status != 400 or not is_done(await wait(lambda _: True)):
                raise
        return await wait(ready)

    wanted = context.properties["networks"] or []
    earlier = [entry for each in update.earlier("networks") for entry in each or ()]
    if not update.before.get("networks") and wanted:
        if "chosen_by_zun" not in context.data:  # Of several, it is not known which that is.
            live = [{"network": network} for network, _ in ports_of(container)]
            context.save(chosen_by_zun=live if len(live) == 1 else [])
        earlier += context.data["chosen_by_zun"]
    unwanted = {network_for(container, each) for each in earlier} - {
        network_for(container, each) for each in wanted
    }
    for network in sorted(filter(None, unwanted)):
        container = await change("network_detach", {"network": network}, partial(_is_off, network))
    for entry in wanted:
        if not network_for(container, entry):
            query = {"port": entry["port"]} if entry["port"] else set_only(**entry)
            container = await change("network_attach", query, partial(network_for, entry=entry))
    if not container["addresses"]:
        container = await change("network_attach", {}, lambda now: now["addresses"])
    if not wanted:
        context.save(chosen_by_zun=None)
    return container

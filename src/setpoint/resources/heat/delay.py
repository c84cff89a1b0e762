"""OS::Heat::Delay."""

import random
import time
from collections.abc import Mapping

from setpoint.model.capabilities import ChangeRules, Suspendable
from setpoint.model.schema import AllowedValues, Property, Range
from setpoint.model.steps import Context, State
from setpoint.model.values import Json, Value
from setpoint.resources.heat.base_named import KnownByName
from setpoint.resources.heat.transports import changed_while_waiting

_ACTIONS = ("CREATE", "DELETE", "SUSPEND", "RESUME")


def _amount(description: str, default: float) -> Property:
    return Property("number", description, default=default, updatable=True, constraints=[Range(min=0)])


class Delay(KnownByName, ChangeRules, Suspendable):
    """Waits at each action for `min_wait` seconds, plus up to `max_jitter` times `jitter_multiplier`."""

    name = "OS::Heat::Delay"
    properties = {
        "min_wait": _amount("Seconds that are always waited.", 0),
        "max_jitter": _amount("Up to this many seconds more are waited, at random.", 0),
        "jitter_multiplier": _amount("A factor on `max_jitter`, such as a member's index.", 1.0),
        "actions": Property(
            "list",
            "The actions at which it waits.",
            default=["CREATE"],
            updatable=True,
            constraints=[AllowedValues(_ACTIONS)],
        ),
    }

    def requires_replacement(
        self, state: State, properties: Mapping[str, Value], metadata: Value
    ) -> str | None:
        return changed_while_waiting(state, properties)

    async def finish(self, context: Context) -> Mapping[str, Json]:
        await _wait(context, "CREATE")
        return {}

    async def suspend(self, context: Context) -> None:
        await _wait(context, "SUSPEND")

    async def resume(self, context: Context) -> None:
        await _wait(context, "RESUME")

    async def delete(self, context: Context) -> None:
        if context.made:
            await _wait(context, "DELETE")


async def _wait(context: Context, action: str) -> None:
    """The end is stored, so an action that is begun again waits only for what is left."""
    given = context.properties
    if context.data.get("action") != action:
        seconds = given["min_wait"] + given["max_jitter"] * given["jitter_multiplier"] * random.random()
        context.save(action=action, until=time.time() + seconds if action in given["actions"] else 0)
    await context.sleep_until(context.data["until"], "its delay")

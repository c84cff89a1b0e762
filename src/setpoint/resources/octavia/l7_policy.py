"""OS::Octavia::L7Policy"""

from collections.abc import Iterable, Set

from setpoint.model.capabilities import Naming
from setpoint.model.resource_type import Objection
from setpoint.model.schema import AllowedValues, Attribute, Property, Range
from setpoint.model.steps import State
from setpoint.model.values import Json, Properties, is_known
from setpoint.resources.octavia.base import ON, TEXT, BalancerPart

_TARGETS = {"REJECT": None, "REDIRECT_TO_POOL": "redirect_pool", "REDIRECT_TO_URL": "redirect_url"}


class L7Policy(BalancerPart, Naming):
    """What a listener does with the requests that match all of the policy's rules."""

    name = "OS::Octavia::L7Policy"
    properties = {
        "name": TEXT.described("The policy's name, generated if left out."),
        "description": TEXT.described("A note on the policy."),
        "listener": Property(
            "string", "The listener whose requests it looks at.", required=True, refers_to="octavia.listener"
        ),
        "action": Property(
            "string",
            "What happens to a request that matches.",
            required=True,
            updatable=True,
            constraints=[AllowedValues([*_TARGETS])],
        ),
        "redirect_pool": Property(
            "string",
            "The pool that serves a match, for `REDIRECT_TO_POOL`.",
            updatable=True,
            refers_to="octavia.pool",
        ),
        "redirect_url": TEXT.described("Where a match is sent, for `REDIRECT_TO_URL`."),
        "position": Property(
            "number",
            "Its place, from 1, in the order in which the listener tries policies.",
            updatable=True,
            constraints=[Range(min=1)],
        ),
        "admin_state_up": ON,
    }
    attributes = {"rules": Attribute("list", "The rules that it has now.", live=True)}
    provides = "octavia.l7policy"
    cascades = {"rules": "L7 rule"}
    path, envelope = "/lbaas/l7policies", "l7policy"
    belongs_to = ("listener", "listeners")
    blanks = {"description": ""}

    def check(self, properties: Properties) -> Iterable[Objection]:
        if not is_known(action := properties["action"]):
            return
        for key in ("redirect_pool", "redirect_url"):
            if key == _TARGETS[action] and properties[key] is None:
                yield Objection(f"{action} needs '{key}'", ("action",))
            if key != _TARGETS[action] and properties[key] is not None:
                yield Objection(f"{action} takes no '{key}'", (key,))

    def also_sets(self, changed: Set[str]) -> Iterable[str]:
        """Octavia takes the action from the target that it is sent, and drops the other target."""
        together = {"action", "redirect_pool", "redirect_url"}
        return together if together & changed else ()

    def body(self, state: State, properties: Properties) -> dict[str, Json]:
        body = super().body(state, properties)
        return body | {"position": int(body["position"])} if "position" in body else body

    def agrees(self, key: str, live: Json, wanted: Json) -> bool:
        # Octavia numbers a listener's policies from 1 again whenever one comes or goes.
        return key == "position" or super().agrees(key, live, wanted)

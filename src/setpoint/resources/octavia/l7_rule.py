"""OS::Octavia::L7Rule"""

from collections.abc import Iterable

from setpoint.model.resource_type import Objection
from setpoint.model.schema import AllowedValues, Property
from setpoint.model.steps import State
from setpoint.model.values import Json, Properties
from setpoint.resources.octavia.base import ON, TEXT, BalancerPart

_TYPES = AllowedValues(["HOST_NAME", "PATH", "FILE_TYPE", "HEADER", "COOKIE"])
_COMPARISONS = AllowedValues(["REGEX", "STARTS_WITH", "ENDS_WITH", "CONTAINS", "EQUAL_TO"])
_KEYED = ("HEADER", "COOKIE")


class L7Rule(BalancerPart):
    """One test of a request, in an L7 policy."""

    name = "OS::Octavia::L7Rule"
    properties = {
        "l7policy": Property(
            "string", "The policy that the rule is part of.", required=True, refers_to="octavia.l7policy"
        ),
        "type": Property(
            "string",
            "Which part of a request is tested.",
            required=True,
            updatable=True,
            constraints=[_TYPES],
        ),
        "compare_type": Property(
            "string",
            "How that part is matched against `value`.",
            required=True,
            updatable=True,
            constraints=[_COMPARISONS],
        ),
        "key": TEXT.described("Which header or cookie is tested."),
        "value": Property("string", "The text or pattern to look for.", required=True, updatable=True),
        "invert": Property(
            "boolean", "Whether the rule holds when the test fails.", default=False, updatable=True
        ),
        "admin_state_up": ON,
    }
    path, envelope = "/lbaas/l7policies/{l7policy}/rules", "rule"
    belongs_to = ("l7policy", "l7policies")
    blanks = {"key": None}

    def check(self, properties: Properties) -> Iterable[Objection]:
        if properties["type"] in _KEYED and properties["key"] is None:
            yield Objection(f"A rule of type {properties['type']} needs 'key'", ("type",))

    def body(self, state: State, properties: Properties) -> dict[str, Json]:
        """The other types have no use for a key, and Octavia clears theirs at any update."""
        return super().body(
            state, properties if properties["type"] in _KEYED else {**properties, "key": None}
        )

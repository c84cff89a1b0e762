"""What the rules of a QoS policy share."""

from collections.abc import Iterable, Mapping

from setpoint.model.capabilities import Naming
from setpoint.model.resource_type import Objection
from setpoint.model.schema import AllowedValues, Property, Range
from setpoint.model.steps import ReadContext
from setpoint.model.values import Json, Properties
from setpoint.resources.neutron.renamed import PassedOnRename
from setpoint.resources.rest_finders import ByUniqueKey

OF_POLICY = {
    "policy": Property(
        "string", "The QoS policy that the rule is part of.", required=True, refers_to="neutron.qos_policy"
    ),
    "tenant_id": Property("string", "The id of the project to make it for, as an administrator."),
}
RATE = Property("integer", required=True, updatable=True, constraints=[Range(min=0)])


def direction(*further: str) -> Property:
    allowed = AllowedValues(["egress", "ingress", *further])
    return Property(
        "string",
        "Which traffic the rule is for, as the server sees it.",
        default="egress",
        updatable=True,
        constraints=[allowed],
    )


class QoSRule(PassedOnRename, Naming):
    """A policy has one rule of each kind for each direction."""

    administrative = True
    extension = "qos"
    finder = ByUniqueKey("direction")

    def unsupported(self, properties: Properties, update_policy: Properties) -> Iterable[Objection]:
        if properties["tenant_id"] is not None:
            yield Objection("Neutron takes no 'tenant_id' for a rule. Set it on the policy", ("tenant_id",))

    async def candidates(self, context: ReadContext, filters: Mapping[str, Json]) -> list[Json]:
        """Neutron cannot filter every kind by direction."""
        return await super().candidates(context, {})

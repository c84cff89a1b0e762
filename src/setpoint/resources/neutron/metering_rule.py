"""OS::Neutron::MeteringRule"""

from collections.abc import Mapping, Sequence

from setpoint.model.capabilities import Naming
from setpoint.model.capture import Found, Project, Reference
from setpoint.model.schema import AllowedValues, Attribute, Property
from setpoint.model.steps import ReadContext, State
from setpoint.model.values import Json, Properties, is_known
from setpoint.resources.capturing import in_neutron
from setpoint.resources.neutron.renamed import PassedOnRename
from setpoint.resources.neutron.subnet import may_overlap
from setpoint.resources.rest_finders import ByUniqueKey


class MeteringRule(PassedOnRename, Naming):
    """A range of addresses whose traffic a metering label counts, or leaves out."""

    name = "OS::Neutron::MeteringRule"
    administrative = True
    extension = "metering"
    properties = {
        "metering_label_id": Property("string", "The id of the label that does the counting.", required=True),
        "remote_ip_prefix": Property("string", "The range of addresses to match, as a CIDR.", required=True),
        "direction": Property(
            "string",
            "Whether incoming or outgoing traffic is matched.",
            default="ingress",
            constraints=[AllowedValues(["ingress", "egress"])],
        ),
        # Heat's schema has this default as text.
        "excluded": Property("boolean", "Whether the range is left out of the count.", default="False"),
    }
    attributes = {
        "metering_label_id": Attribute("string", "The id of its label."),
        "remote_ip_prefix": Attribute("string", "The range that it matches."),
        "direction": Attribute("string", "`ingress` or `egress`."),
        "excluded": Attribute("string", "Whether the range is left out of the count."),
    }
    path, envelope = "/metering/metering-label-rules", "metering_label_rule"
    finder = ByUniqueKey(*properties)

    def delete_first(self, old: State, properties: Properties) -> bool:
        """A label's rules of one sort cannot overlap."""
        sort = ("metering_label_id", "direction", "excluded")
        alike = all(not is_known(properties[key]) or properties[key] == old.properties[key] for key in sort)
        return alike and may_overlap(old.properties["remote_ip_prefix"], properties["remote_ip_prefix"])

    async def candidates(self, context: ReadContext, filters: Mapping[str, Json]) -> list[Json]:
        # A filter would miss a prefix that Neutron spells in another way.
        return await super().candidates(context, {"metering_label_id": filters["metering_label_id"]})

    def is_captured(self) -> bool:
        return True

    async def describe(self, project: Project) -> Sequence[Found]:
        labels = {each["id"] for each in await in_neutron(project, "/metering/metering-labels")}
        rules = await self.listing(project.cloud) if labels else []
        return [
            Found(
                each["id"],
                "",
                self.written(each) | {"metering_label_id": Reference("neutron.label", label)},
                goes_with=[label],
            )
            for each in rules
            if (label := each["metering_label_id"]) in labels
        ]

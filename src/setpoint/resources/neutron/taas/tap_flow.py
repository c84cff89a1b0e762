"""OS::Neutron::TaaS::TapFlow"""

from dataclasses import replace

from setpoint.model.capture import Found, Project
from setpoint.model.requirements import Extension
from setpoint.model.schema import AllowedPattern, AllowedValues, Property
from setpoint.model.values import Json
from setpoint.resources.neutron.taas.base import LABELS, Tap


class TapFlow(Tap):
    """Copies the traffic of one port to a tap service."""

    name = "OS::Neutron::TaaS::TapFlow"
    properties = {
        **LABELS,
        "port": Property("string", "The port that is mirrored.", required=True, refers_to="neutron.port"),
        "tap_service": Property(
            "string", "The service that gets the copies.", required=True, refers_to="neutron.taas.tap_service"
        ),
        "direction": Property(
            "string",
            "Which of the port's traffic is copied.",
            default="BOTH",
            constraints=[AllowedValues(["IN", "OUT", "BOTH"])],
        ),
        "vlan_filter": Property(
            "string",
            "The only VLANs to copy, such as `9,18-20`.",
            constraints=[AllowedPattern(r"^([0-9]+(-[0-9]+)?)(,([0-9]+(-[0-9]+)?))*$")],
            requires=Extension("taas-vlan-filter"),
        ),
    }
    provides = "neutron.taas.tap_flow"
    path, envelope = "/taas/tap_flows", "tap_flow"
    renamed = {"port": "source_port"}

    async def found(self, project: Project, item: Json, plain: Found) -> Found | None:
        return replace(plain, goes_with=[item["tap_service_id"]])

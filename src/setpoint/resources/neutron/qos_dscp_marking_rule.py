"""OS::Neutron::QoSDscpMarkingRule"""

from setpoint.model.schema import AllowedValues, Property
from setpoint.resources.neutron.qos_rules import OF_POLICY, QoSRule
from setpoint.resources.rest_finders import ByUniqueKey


class QoSDscpMarkingRule(QoSRule):
    """The DSCP mark that outgoing packets are given."""

    name = "OS::Neutron::QoSDscpMarkingRule"
    properties = {
        **OF_POLICY,
        "dscp_mark": Property(
            "integer",
            "The code point to write into the IP header.",
            required=True,
            updatable=True,
            constraints=[AllowedValues([0, *range(8, 41, 2), 46, 48, 56])],
        ),
    }
    path, envelope = "/qos/policies/{policy}/dscp_marking_rules", "dscp_marking_rule"
    finder = ByUniqueKey()

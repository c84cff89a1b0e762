"""OS::Neutron::QoSMinimumPacketRateRule"""

from setpoint.resources.neutron.qos_rules import OF_POLICY, RATE, QoSRule, direction


class QoSMinimumPacketRateRule(QoSRule):
    """The packet rate that a port is guaranteed."""

    name = "OS::Neutron::QoSMinimumPacketRateRule"
    extension = "qos-pps-minimum"
    properties = {
        **OF_POLICY,
        "min_kpps": RATE.described("The guarantee, in thousands of packets a second."),
        "direction": direction("any"),
    }
    path, envelope = "/qos/policies/{policy}/minimum_packet_rate_rules", "minimum_packet_rate_rule"

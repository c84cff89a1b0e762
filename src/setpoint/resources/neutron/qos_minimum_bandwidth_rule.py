"""OS::Neutron::QoSMinimumBandwidthRule"""

from setpoint.resources.neutron.qos_rules import OF_POLICY, RATE, QoSRule, direction


class QoSMinimumBandwidthRule(QoSRule):
    """The bandwidth that a port is guaranteed."""

    name = "OS::Neutron::QoSMinimumBandwidthRule"
    extension = "qos-bw-minimum-ingress"
    properties = {
        **OF_POLICY,
        "min_kbps": RATE.described("The guarantee, in kilobits a second."),
        "direction": direction(),
    }
    path, envelope = "/qos/policies/{policy}/minimum_bandwidth_rules", "minimum_bandwidth_rule"

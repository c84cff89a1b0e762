"""OS::Neutron::QoSBandwidthLimitRule"""

from setpoint.model.schema import Property, Range
from setpoint.resources.neutron.qos_rules import OF_POLICY, RATE, QoSRule, direction


class QoSBandwidthLimitRule(QoSRule):
    """The highest rate at which a port may send or receive."""

    name = "OS::Neutron::QoSBandwidthLimitRule"
    extension = "qos-bw-limit-direction"
    properties = {
        **OF_POLICY,
        "max_kbps": RATE.described("The limit, in kilobits a second."),
        "max_burst_kbps": Property(
            "integer",
            "Kilobits that may pass in one burst above the limit.",
            default=0,
            updatable=True,
            constraints=[Range(min=0)],
        ),
        "direction": direction(),
    }
    path, envelope = "/qos/policies/{policy}/bandwidth_limit_rules", "bandwidth_limit_rule"

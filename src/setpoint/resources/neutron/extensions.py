"""The extensions of Neutron's API that the properties of several types need."""

from setpoint.model.requirements import Extension

ADDRESS_PAIRS = Extension("allowed-address-pairs")
BINDING = Extension("binding")
DNS = Extension("dns-integration")
PORT_SECURITY = Extension("port-security")
QOS = Extension("qos")
TAGS = Extension("standard-attr-tag", formerly="tag-ext")
UPLINK_STATUS = Extension("uplink-status-propagation")

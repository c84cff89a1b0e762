"""Neutron's metering plug-in."""

from lab.extras.neutron_plugin import NeutronPlugin


class Metering(NeutronPlugin):
    name = "metering"

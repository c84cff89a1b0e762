"""OS::Octavia::FlavorProfile"""

from setpoint.model.capabilities import Naming
from setpoint.resources.octavia import versions
from setpoint.resources.octavia.base import JSON_TEXT, TEXT, OctaviaType
from setpoint.resources.rest_finders import AmongNewcomers


class FlavorProfile(OctaviaType, Naming):
    """A provider's settings for the load balancers of a flavor."""

    name = "OS::Octavia::FlavorProfile"
    administrative = True
    min_version = versions.FLAVORS.number
    properties = {"name": TEXT, "provider_name": TEXT, "flavor_data": JSON_TEXT}
    provides = "octavia.flavorprofile"
    path, envelope = "/lbaas/flavorprofiles", "flavorprofile"
    finder = AmongNewcomers("name", "provider_name", "flavor_data")

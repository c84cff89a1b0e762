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
    properties = {
        "name": TEXT.described("The profile's name, generated if left out."),
        "provider_name": TEXT.described("The provider driver that reads the settings, such as `amphora`."),
        "flavor_data": JSON_TEXT.described("The settings as JSON text, such as `loadbalancer_topology`."),
    }
    provides = "octavia.flavorprofile"
    path, envelope = "/lbaas/flavorprofiles", "flavorprofile"
    finder = AmongNewcomers("name", "provider_name", "flavor_data")

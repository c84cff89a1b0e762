"""OS::Octavia::AvailabilityZoneProfile"""

from setpoint.model.capabilities import Naming
from setpoint.resources.octavia import versions
from setpoint.resources.octavia.base import JSON_TEXT, TEXT, OctaviaType
from setpoint.resources.rest_finders import AmongNewcomers


class AvailabilityZoneProfile(OctaviaType, Naming):
    """A provider's settings for the load balancers of an availability zone."""

    name = "OS::Octavia::AvailabilityZoneProfile"
    administrative = True
    min_version = versions.ZONES.number
    properties = {
        "name": TEXT.described("The profile's name, generated if left out."),
        "provider_name": TEXT.described("The provider driver that reads the settings, such as `amphora`."),
        "availability_zone_data": JSON_TEXT.described("The settings as JSON text, such as `compute_zone`."),
    }
    provides = "octavia.availabilityzoneprofile"
    path, envelope = "/lbaas/availabilityzoneprofiles", "availability_zone_profile"
    listing_key = "availability_zone_profiles"
    finder = AmongNewcomers("name", "provider_name", "availability_zone_data")

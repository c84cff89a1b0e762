"""OS::Octavia::AvailabilityZone"""

from setpoint.model.capabilities import Naming
from setpoint.model.resource_type import Effect
from setpoint.model.schema import Attribute, Property
from setpoint.model.values import Properties
from setpoint.resources.octavia import versions
from setpoint.resources.octavia.base import DESCRIPTION, ON, TEXT, OctaviaType
from setpoint.resources.rest_finders import ByUniqueKey


class AvailabilityZone(OctaviaType, Naming):
    """The name under which users choose an availability zone profile."""

    name = "OS::Octavia::AvailabilityZone"
    administrative = True
    min_version = versions.ZONES.number
    properties = {
        "name": TEXT.described("The name by which load balancers ask for the zone, generated if left out."),
        "description": DESCRIPTION,
        "enabled": ON.described("Whether new load balancers may use it."),
        "availability_zone_profile": Property(
            "string",
            "The profile with the provider's settings for the zone.",
            required=True,
            refers_to="octavia.availabilityzoneprofile",
        ),
    }
    attributes = {"availability_zone_profile_id": Attribute("string", "The id of its profile.")}
    provides = "octavia.availabilityzone"
    path, envelope = "/lbaas/availabilityzones", "availability_zone"
    listing_key, id_field = "availability_zones", "name"
    finder = ByUniqueKey("name")

    def effect(self, key: str, before: Properties, after: Properties) -> Effect:
        # The name is its id, and Octavia refuses to change that.
        return Effect.REPLACE if key == "name" else super().effect(key, before, after)

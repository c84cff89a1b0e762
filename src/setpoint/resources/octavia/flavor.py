"""OS::Octavia::Flavor"""

from setpoint.model.capabilities import Naming
from setpoint.model.schema import Attribute, Property
from setpoint.resources.octavia import versions
from setpoint.resources.octavia.base import DESCRIPTION, ON, TEXT, OctaviaType
from setpoint.resources.rest_finders import ByUniqueKey


class Flavor(OctaviaType, Naming):
    """The name under which users choose a flavor profile."""

    name = "OS::Octavia::Flavor"
    administrative = True
    min_version = versions.FLAVORS.number
    properties = {
        "name": TEXT.described("The name by which load balancers ask for it, generated if left out."),
        "description": DESCRIPTION,
        "enabled": ON.described("Whether new load balancers may use it."),
        "flavor_profile": Property(
            "string",
            "The profile with the provider's settings for the flavor.",
            required=True,
            refers_to="octavia.flavorprofile",
        ),
    }
    attributes = {"flavor_profile_id": Attribute("string", "The id of its profile.")}
    provides = "octavia.flavor"
    path, envelope = "/lbaas/flavors", "flavor"
    finder = ByUniqueKey("name")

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
        "name": TEXT,
        "description": DESCRIPTION,
        "enabled": ON,
        "flavor_profile": Property("string", required=True, refers_to="octavia.flavorprofile"),
    }
    attributes = {"flavor_profile_id": Attribute("string")}
    provides = "octavia.flavor"
    path, envelope = "/lbaas/flavors", "flavor"
    finder = ByUniqueKey("name")

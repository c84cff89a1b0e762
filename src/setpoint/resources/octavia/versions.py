"""The versions of Octavia's API that brought what its types use."""

from setpoint.model.requirements import ApiVersion
from setpoint.resources.octavia.balancer_lock import SERVICE

TAGS = ApiVersion(SERVICE, "2.5")
FLAVORS = ApiVersion(SERVICE, "2.6")
POOL_TLS = ApiVersion(SERVICE, "2.8")
ALLOWED_CIDRS = ApiVersion(SERVICE, "2.12")
SOURCE_IP_PORT = ApiVersion(SERVICE, "2.13")
ZONES = ApiVersion(SERVICE, "2.14")

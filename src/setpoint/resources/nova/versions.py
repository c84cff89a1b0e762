"""The compute microversions that requests ask for. Each asks for the oldest that can do its job."""

from setpoint.model.cloud import Service
from setpoint.model.requirements import ApiVersion

CONSOLES = "2.8"
KEY_OWNER = "2.10"
SOFT_POLICIES = "2.15"
DELETED_ACTIONS = "2.21"
READ = "2.46"
"""The last in which a server shows the id of its flavor."""
TAGGED_ATTACH = "2.49"
TAGGED_BOOT = "2.52"
REBUILD_USER_DATA = "2.57"
MULTIATTACH = "2.60"
FLAVOR_EXTRA_SPECS = "2.61"
GROUP_RULES = "2.64"
VOLUME_TYPE = "2.67"
PORT_RESOURCES = "2.72"
UPDATE_ATTACHMENT = "2.85"
KEY_NAME_PUNCTUATION = "2.92"
REIMAGE_VOLUME = "2.93"
SERVER_FIELDS = ("2.96", "2.90", "2.73", "2.71", "2.63", TAGGED_BOOT)
"""Those that added to what a server shows, newest first."""


async def newest(compute: Service, *versions: str) -> str:
    """The first of these that the cloud offers, or else the last."""
    for version in versions[:-1]:
        if await compute.supports(version):
            return version
    return versions[-1]


def feature(version: str) -> ApiVersion:
    return ApiVersion("compute", version)

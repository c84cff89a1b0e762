"""Which refusals other work of the same operation may cure."""

import re

from setpoint.model.cloud import CloudError, NoAnswer
from setpoint.model.problems import SetpointError
from setpoint.model.steps import Blocked

# Nova names no kind of error, so its messages have to be read.
_CURABLE_IN_NOVA = re.compile(
    "quota exceeded|maximum number of ports|requires a subnet|requires a fixedip|is still in use"
    "|already in use|no (more )?fixed ip|invalid volume|already attached|invalid key_name"
    "|security.group .*not found|unable to find security.group",
    re.IGNORECASE,
)
_CURABLE_IN_NEUTRON = {
    "ExternalGatewayForFloatingIPNotFound",
    "FloatingIPPortAlreadyAssociated",
    "InvalidIpForNetwork",
    "IpAddressAlreadyAllocated",
    "IpAddressGenerationFailure",
    "IpAddressInUse",
    "MacAddressInUse",
    "OverQuota",
    "PortInUseAsTrunkParent",
}


def as_blocked(error: CloudError) -> SetpointError:
    """`Blocked` if something is missing or in the way, otherwise the error itself."""
    curable = error.kind in _CURABLE_IN_NEUTRON or _CURABLE_IN_NOVA.search(error.message)
    return Blocked(str(error)) if curable and not isinstance(error, NoAnswer) else error

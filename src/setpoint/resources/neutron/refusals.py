"""Tells the refusals that other work can cure from those that are final, and names what is in the way."""

from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, suppress

from setpoint.model.cloud import Cloud, CloudError, Conflict
from setpoint.model.problems import first_few
from setpoint.model.steps import Blocked, Busy
from setpoint.resources.neutron.usages import GATEWAY_OWNER, describe, lasting_ports

_CURABLE_KINDS = {
    "AddressScopePrefixConflict",
    "DuplicateSubPort",
    "ExternalGatewayForFloatingIPNotFound",
    "ExternalIpAddressExhausted",
    "FloatingIPPortAlreadyAssociated",
    "FlowClassifierInConflict",
    "InvalidIpForNetwork",
    "InvalidPortPairGroups",
    "IpAddressAlreadyAllocated",
    "IpAddressGenerationFailure",
    "MeteringLabelRuleOverlaps",
    "OverQuota",
    "PortHasBindingFloatingIP",
    "PortPairEgressNoHost",
    "PortPairIngressNoHost",
    "QoSRuleParameterConflict",
    "QoSRulesConflict",
    "RouterIsNotExternal",
    "SecurityGroupRuleExists",
    "SubnetIsNotConnectedToRouter",
    "SubnetPoolDeleteError",
    "SubnetPoolQuotaExceeded",
}
# Neutron reports these as a plain bad request.
_CURABLE_PHRASES = (
    "already has a port on subnet",
    "associated to a floating ip",
    "does not contain any IPv4 subnet",
    "is not reachable from subnet",
    "nexthop is not connected",
    "overlaps with",
    "port collision",
)
_MOST_NAMED = 5


async def interpret(
    error: CloudError, holders: Callable[[], Awaitable[Sequence[str]]] | None = None
) -> Exception:
    """The error to raise for a refusal. `holders`, given for a delete, names what still uses the object."""
    if error.kind in ("RouterInterfaceAttachmentConflict", "RevisionNumberConstraintFailed"):
        return Busy(str(error))
    if holders and isinstance(error, Conflict):
        names: Sequence[str] = ()
        with suppress(CloudError):
            names = await holders()
        return Blocked(f"In use by {first_few(names, _MOST_NAMED)}. {error}" if names else str(error))
    curable = (
        error.kind in _CURABLE_KINDS
        or "InUse" in error.kind
        or (error.status == 400 and any(phrase in error.message for phrase in _CURABLE_PHRASES))
    )
    return Blocked(str(error)) if curable else error


@asynccontextmanager
async def interpreted(holders: Callable[[], Awaitable[Sequence[str]]] | None = None) -> AsyncIterator[None]:
    try:
        yield
    except CloudError as error:
        raise await interpret(error, holders) from None


async def ports_where(cloud: Cloud, **query: str) -> list[str]:
    """Describes these ports, but not those that Neutron removes by itself, as it does a router's gateway."""
    ports = await lasting_ports(cloud, **query)
    return [
        describe(port) for port in ports if port["device_owner"] != GATEWAY_OWNER or "device_id" not in query
    ]

"""Old releases that the sandbox can play: how far their APIs go, and which extensions Neutron lacks."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Release:
    newest: Mapping[str, int]
    """The minor part of each API's highest version, by the service's name."""
    lacks: frozenset[str]


_AFTER_TRAIN = frozenset(
    {"qos-pps-minimum", "rbac-address-scope", "rbac-subnetpool", "security-groups-normalized-cidr"}
    | {"stateful-security-group", "subnet-external-network", "vpn-aes-ctr"}
)
_AFTER_PIKE = _AFTER_TRAIN | frozenset(
    {"empty-string-filtering", "extraroute-atomic", "filter-validation", "fip-port-details"}
    | {"floating-ip-port-forwarding", "ip-substring-filtering", "port-security-groups-filtering"}
    | {"qos-bw-minimum-ingress", "qos-fip", "qos-gateway-ip", "rbac-security-groups"}
    | {"subnet-segmentid-writable"}
)
RELEASES = {
    "pike": Release({"compute": 53, "volume": 43, "load-balancer": 0}, _AFTER_PIKE),
    "train": Release({"compute": 79, "volume": 59, "load-balancer": 13}, _AFTER_TRAIN),
}

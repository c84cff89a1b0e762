"""The kinds of cloud object that a template may name, spelled as Heat's custom constraints are."""

from dataclasses import KW_ONLY, dataclass
from typing import Literal


@dataclass(frozen=True)
class Kind:
    noun: str
    service: str
    path: str
    _: KW_ONLY
    key: str = ""
    """The key of the list in a listing's body, if that is not the last part of the path."""
    id_field: str = "id"
    name_field: str = "name"
    search: Literal["filter", "catalog", "path", "reference"] = "filter"
    """How to look for one.

    filter: a UUID is fetched, and a name is given to the listing as a filter.
    catalog: there are few, and ids need not be UUIDs, so all are listed.
    path: the API takes the name in place of an id.
    reference: as `path`, but the text may be the object's URL.
    """
    keeps_name: bool = False
    """Whether to resolve to the text as written, because the APIs that use this kind take no id."""
    version: str | None = None
    may_be_private: bool = False
    """Whether a listing hides other projects' objects unless an administrator asks for them."""

    @property
    def plural(self) -> str:
        return self.key or self.path.rpartition("/")[2].replace("-", "_")


def _neutron(noun: str, path: str) -> Kind:
    return Kind(noun, "network", path)


def _octavia(noun: str, path: str, key: str = "") -> Kind:
    return Kind(noun, "load-balancer", f"/lbaas/{path}", key=key)


KINDS = {
    "barbican.container": Kind(
        "container", "key-manager", "/containers", search="reference", keeps_name=True
    ),
    "barbican.secret": Kind("secret", "key-manager", "/secrets", search="reference", keeps_name=True),
    "blazar.reservation": Kind("lease", "reservation", "/leases", search="catalog"),
    "cinder.backup": Kind("volume backup", "block-storage", "/backups"),
    "cinder.qos_specs": Kind("QoS specification", "block-storage", "/qos-specs", search="catalog"),
    "cinder.snapshot": Kind("volume snapshot", "block-storage", "/snapshots"),
    "cinder.volume": Kind("volume", "block-storage", "/volumes"),
    "cinder.vtype": Kind(
        "volume type", "block-storage", "/types", key="volume_types", search="catalog", may_be_private=True
    ),
    "designate.zone": Kind("DNS zone", "dns", "/zones"),
    "glance.image": Kind("image", "image", "/images"),
    "ironic.node": Kind("node", "baremetal", "/nodes", id_field="uuid", search="path", version="1.23"),
    "ironic.portgroup": Kind(
        "port group", "baremetal", "/portgroups", id_field="uuid", search="path", version="1.23"
    ),
    "keystone.domain": Kind("domain", "identity", "/domains"),
    "keystone.group": Kind("group", "identity", "/groups"),
    "keystone.project": Kind("project", "identity", "/projects"),
    "keystone.region": Kind("region", "identity", "/regions", name_field="id", search="path"),
    "keystone.role": Kind("role", "identity", "/roles"),
    "keystone.service": Kind("service", "identity", "/services"),
    "keystone.user": Kind("user", "identity", "/users"),
    "magnum.cluster_template": Kind(
        "cluster template",
        "container-infrastructure-management",
        "/clustertemplates",
        id_field="uuid",
        search="path",
    ),
    "manila.security_service": Kind(
        "security service", "shared-file-system", "/security-services", search="catalog", version="2.13"
    ),
    "manila.share_network": Kind(
        "share network", "shared-file-system", "/share-networks", search="catalog", version="2.13"
    ),
    "manila.share_snapshot": Kind(
        "share snapshot", "shared-file-system", "/snapshots", search="catalog", version="2.13"
    ),
    "manila.share_type": Kind(
        "share type", "shared-file-system", "/types", key="share_types", search="catalog", version="2.13"
    ),
    "mistral.workflow": Kind("workflow", "workflow", "/workflows", search="path", keeps_name=True),
    "neutron.address_scope": _neutron("address scope", "/address-scopes"),
    "neutron.floatingip": Kind("floating IP", "network", "/floatingips", name_field="floating_ip_address"),
    "neutron.flow_classifier": _neutron("flow classifier", "/sfc/flow_classifiers"),
    "neutron.ikepolicy": _neutron("IKE policy", "/vpn/ikepolicies"),
    "neutron.ipsecpolicy": _neutron("IPsec policy", "/vpn/ipsecpolicies"),
    "neutron.l2_gateway": _neutron("L2 gateway", "/l2-gateways"),
    # Octavia has served LBaaS v2 alone since Train.
    "neutron.lbaas.listener": _octavia("listener", "listeners"),
    "neutron.lbaas.loadbalancer": _octavia("load balancer", "loadbalancers"),
    "neutron.lbaas.pool": _octavia("pool", "pools"),
    "neutron.lbaas.provider": Kind(
        "provider", "load-balancer", "/lbaas/providers", id_field="name", search="catalog"
    ),
    "neutron.network": _neutron("network", "/networks"),
    "neutron.port": _neutron("port", "/ports"),
    "neutron.port_pair": _neutron("port pair", "/sfc/port_pairs"),
    "neutron.port_pair_group": _neutron("port pair group", "/sfc/port_pair_groups"),
    "neutron.qos_policy": _neutron("QoS policy", "/qos/policies"),
    "neutron.router": _neutron("router", "/routers"),
    "neutron.security_group": _neutron("security group", "/security-groups"),
    "neutron.segment": _neutron("segment", "/segments"),
    "neutron.subnet": _neutron("subnet", "/subnets"),
    "neutron.subnetpool": _neutron("subnet pool", "/subnetpools"),
    "neutron.taas.tap_flow": _neutron("tap flow", "/taas/tap_flows"),
    "neutron.taas.tap_service": _neutron("tap service", "/taas/tap_services"),
    "neutron.vpnservice": _neutron("VPN service", "/vpn/vpnservices"),
    "nova.flavor": Kind("flavor", "compute", "/flavors", search="catalog", may_be_private=True),
    "nova.host": Kind(
        "host",
        "compute",
        "/os-hypervisors",
        key="hypervisors",
        name_field="hypervisor_hostname",
        search="catalog",
        keeps_name=True,
    ),
    "nova.keypair": Kind(
        "key pair", "compute", "/os-keypairs", key="keypairs", search="path", keeps_name=True
    ),
    "nova.server": Kind("server", "compute", "/servers"),
    "octavia.availabilityzone": Kind(
        "availability zone",
        "load-balancer",
        "/lbaas/availabilityzones",
        key="availability_zones",
        search="path",
        keeps_name=True,
    ),
    "octavia.availabilityzoneprofile": _octavia(
        "availability zone profile", "availabilityzoneprofiles", "availability_zone_profiles"
    ),
    "octavia.flavor": _octavia("load balancer flavor", "flavors"),
    "octavia.flavorprofile": _octavia("flavor profile", "flavorprofiles"),
    "octavia.l7policy": _octavia("L7 policy", "l7policies"),
    "octavia.listener": _octavia("listener", "listeners"),
    "octavia.loadbalancer": _octavia("load balancer", "loadbalancers"),
    "octavia.pool": _octavia("pool", "pools"),
    "trove.flavor": Kind("database flavor", "database", "/flavors", id_field="str_id", search="catalog"),
    "trove.instance": Kind("database instance", "database", "/instances", search="catalog"),
}

UNCHECKED = frozenset({"nova.network", "zaqar.queue"})
"""Constraints that Heat does not check in the cloud: one is obsolete, and a queue is made on first use."""

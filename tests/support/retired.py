"""A template for LBaaS v2, which Heat has retired."""

from tests.support.rig import template
from tests.support.samples import network, ref, resource

LBAAS = "OS::Neutron::LBaaS"
PARTS = ("HealthMonitor", "L7Policy", "L7Rule", "Listener", "LoadBalancer", "Pool", "PoolMember")
TO_OCTAVIA = {f"{LBAAS}::{part}": f"OS::Octavia::{part}" for part in PARTS}


def member():
    """The template `member.yaml`, with the constraint and the attributes that only LBaaS v2 had."""
    pool = {"type": "string", "constraints": [{"custom_constraint": "neutron.lbaas.pool"}]}
    it = resource(f"{LBAAS}::PoolMember", pool={"get_param": "pool"}, address="10.9.0.20", protocol_port=80)
    shown = {name: {"value": {"get_attr": ["it", name]}} for name in ("address", "pool_id")}
    return template({"it": it}, parameters={"pool": pool}, outputs=shown)


def balanced():
    gateway = {"network": "public"}
    address = resource(
        "OS::Neutron::FloatingIP", floating_network="public", port_id={"get_attr": ["lb", "vip_port_id"]}
    )
    return network() | {
        "router": resource("OS::Neutron::Router", external_gateway_info=gateway),
        "interface": resource("OS::Neutron::RouterInterface", router=ref("router"), subnet=ref("subnet")),
        "lb": resource(f"{LBAAS}::LoadBalancer", vip_subnet=ref("subnet")),
        "listener": resource(f"{LBAAS}::Listener", loadbalancer=ref("lb"), protocol="HTTP", protocol_port=80),
        "pool": resource(
            f"{LBAAS}::Pool", listener=ref("listener"), protocol="HTTP", lb_algorithm="ROUND_ROBIN"
        ),
        "monitor": resource(
            f"{LBAAS}::HealthMonitor", pool=ref("pool"), type="HTTP", delay=3, timeout=2, max_retries=3
        ),
        "policy": resource(f"{LBAAS}::L7Policy", listener=ref("listener"), action="REJECT"),
        "rule": resource(
            f"{LBAAS}::L7Rule", l7policy=ref("policy"), type="PATH", compare_type="EQUAL_TO", value="/admin"
        ),
        "member": resource("file:///member.yaml", pool=ref("pool")),
        "address": address,
    }

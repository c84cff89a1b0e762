"""Load balancing v2, as Octavia's amphora provider does it. No traffic flows."""

from setpoint.sandbox.core.api import Refusal, Reply, Service
from setpoint.sandbox.core.store import Row
from setpoint.sandbox.octavia import quotas
from setpoint.sandbox.octavia.balancers import Balancers, Listeners
from setpoint.sandbox.octavia.collection import NEWEST, route, serve
from setpoint.sandbox.octavia.l7 import Policies, Rules
from setpoint.sandbox.octavia.offerings import FlavorProfiles, Flavors, ZoneProfiles, Zones
from setpoint.sandbox.octavia.pools import Members, Monitors, Pools

__all__ = ["SERVICE", "quotas"]

serve(Balancers(), Listeners(), Pools(), Members(), Monitors(), Policies(), Rules())
serve(Flavors(), FlavorProfiles(), Zones(), ZoneProfiles())


def _error_body(refusal: Refusal) -> Row:
    blame = "Client" if refusal.status < 500 else "Server"
    return {"faultcode": blame, "faultstring": refusal.message, "debuginfo": None}


def _versions(root: str, newest: int = NEWEST) -> Reply:
    link = {"rel": "self", "href": root}
    versions = [
        {"id": f"v2.{minor}", "status": "CURRENT" if minor == newest else "SUPPORTED", "links": [link]}
        for minor in range(newest + 1)
    ]
    return Reply(200, {"versions": versions})


SERVICE = Service("load-balancer", "/v2", {"load-balancer": ("octavia", "")}, route, _versions, _error_body)

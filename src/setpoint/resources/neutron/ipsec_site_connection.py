"""OS::Neutron::IPsecSiteConnection"""

from collections.abc import Iterable
from dataclasses import replace
from ipaddress import ip_address

from setpoint.model.capture import Found, Project, Withheld
from setpoint.model.resource_type import Objection
from setpoint.model.schema import AllowedValues, Attribute, Property
from setpoint.model.steps import Context, Failed, State
from setpoint.model.values import Json, Properties, Value, is_known
from setpoint.resources.neutron import vpn
from setpoint.resources.neutron.base import ADMIN_STATE_UP, CIDR, DESCRIPTION, NAME, NeutronType
from setpoint.resources.rest_capturing import changed

_DPD = {
    "actions": Property(
        "string",
        "What is done about a peer that no longer answers.",
        default="hold",
        constraints=[AllowedValues(["clear", "disabled", "hold", "restart", "restart-by-peer"])],
    ),
    "interval": Property("integer", "Seconds between probes.", default=30),
    "timeout": Property("integer", "Seconds without an answer after which the peer is dead.", default=120),
}


class IPsecSiteConnection(NeutronType):
    """An IPsec tunnel from a VPN service to another site.

    It is complete once it is `DOWN`, since the other site may be made later.
    """

    name = "OS::Neutron::IPsecSiteConnection"
    extension = "vpnaas"
    properties = {
        "name": NAME,
        "description": DESCRIPTION,
        "vpnservice_id": Property(
            "string", "The VPN service at this end.", required=True, refers_to="neutron.vpnservice"
        ),
        "ikepolicy_id": Property(
            "string", "The policy for the key exchange.", required=True, refers_to="neutron.ikepolicy"
        ),
        "ipsecpolicy_id": Property(
            "string", "The policy for the traffic.", required=True, refers_to="neutron.ipsecpolicy"
        ),
        "peer_address": Property("string", "The public address or host name of the peer.", required=True),
        "peer_id": Property("string", "The identity that the peer presents.", required=True),
        "peer_cidrs": Property(
            "list", "The ranges behind the peer.", required=True, items=Property("string", constraints=CIDR)
        ),
        "psk": Property("string", "The pre-shared key that both ends know.", required=True, secret=True),
        "initiator": Property(
            "string",
            "Whether this end may open the tunnel, or only answers.",
            default="bi-directional",
            constraints=[AllowedValues(["bi-directional", "response-only"])],
        ),
        "mtu": Property("integer", "The largest packet in the tunnel, in bytes.", default=1500),
        "dpd": Property("map", "How a dead peer is detected.", properties=_DPD),
        "admin_state_up": ADMIN_STATE_UP,
    }
    attributes = {
        **vpn.shown(properties),
        "auth_mode": Attribute("string", "How the ends authenticate: `psk`."),
        "route_mode": Attribute("string", "How the peer's ranges are learnt: `static`."),
        "status": vpn.STATUS,
    }
    path, envelope, carries_traffic = vpn.CONNECTIONS, "ipsec_site_connection", True
    pending = frozenset({"PENDING_CREATE", "PENDING_UPDATE"})
    renamed, blanks = {"actions": "action"}, {"description": ""}
    unreadable = ("psk",)

    def unsupported(self, properties: Properties, update_policy: Properties) -> Iterable[Objection]:
        dpd = properties["dpd"]
        if isinstance(dpd, dict) and is_known(dpd) and dpd["timeout"] <= dpd["interval"]:
            yield Objection("Neutron needs a 'timeout' that is longer than the 'interval'", ("dpd",))

    def loses_data(self, state: State) -> str | None:
        return None if state.properties.get("psk") else "the pre-shared key, which its template lacks"

    def body(self, state: State, properties: Properties) -> dict[str, Json]:
        """Older releases know the action under another name, so the usual one is left out."""
        body = super().body(state, properties)
        if body.get("dpd", {}).get("action") == "hold":
            del body["dpd"]["action"]
        return body

    def attribute(self, state: State, name: str) -> Value:
        value = super().attribute(state, name)
        return {key: each for key, each in value.items() if key != "psk"} if name == "show" else value

    def agrees(self, key: str, live: Json, wanted: Json) -> bool:
        if key == "psk":
            return not wanted or bool(live == wanted)
        if key == "peer_address":
            try:
                ip_address(wanted)
            except ValueError:  # Neutron keeps what a host name resolved to.
                return True
        return super().agrees(key, live, wanted)

    def live_properties(self, state: State) -> Properties:
        live, declared = state.observed.get("psk"), state.properties.get("psk")
        differs = live and not self.agrees("psk", live, declared)
        return {**super().live_properties(state), **({"psk": live} if differs else {})}

    async def prepare(self, context: Context) -> None:
        if not context.properties["psk"]:  # As in a captured template. Neutron would take it.
            raise Failed("Its psk is empty. Give the pre-shared key.")
        await super().prepare(context)

    async def found(self, project: Project, item: Json, plain: Found) -> Found | None:
        properties = changed(plain, psk=Withheld("psk"), peer_cidrs=sorted(item["peer_cidrs"]) or None)
        return replace(plain, properties=properties, goes_with=[item["vpnservice_id"]])

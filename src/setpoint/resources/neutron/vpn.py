"""What the objects of Neutron's VPN service have in common."""

from collections.abc import Iterable, Sequence
from typing import ClassVar

from setpoint.model.capabilities import Naming
from setpoint.model.cloud import CloudError
from setpoint.model.removals import Usage
from setpoint.model.requirements import Extension
from setpoint.model.resource_type import Objection
from setpoint.model.schema import AllowedValues, Attribute, Property, Schema
from setpoint.model.steps import Context, Failed, NeedsReplacement, ReadContext
from setpoint.model.values import Json, Properties
from setpoint.resources.neutron.base import NeutronType

CONNECTIONS = "/vpn/ipsec-site-connections"
OWNER = Attribute("string", "The id of the owning project.")
STATUS = Attribute("string", "Neutron's status for it, such as `ACTIVE` or `DOWN`.", live=True)

_AES = ("aes-128", "aes-192", "aes-256")
_COUNTER_MODE = [f"{aes}-ctr" for aes in _AES]
_AUTHENTICATED = [f"{aes}-{mode}-{tag}" for aes in _AES for mode in ("ccm", "gcm") for tag in (8, 12, 16)]
_LIFETIME = {
    "units": Property(
        "string",
        "What `value` counts. Neutron takes only `seconds`.",
        default="seconds",
        constraints=[AllowedValues(["seconds", "kilobytes"])],
    ),
    "value": Property("integer", "How many of them, at least 60.", default=3600),
}


def cryptography(*, updatable: bool) -> Schema:
    """The properties that both kinds of policy have."""
    return {
        "auth_algorithm": Property(
            "string",
            "The algorithm that proves a packet's integrity. A recent Neutron has no `sha1`.",
            default="sha1",
            updatable=updatable,
            constraints=[AllowedValues(["sha1", "sha256", "sha384", "sha512", "aes-xcbc", "aes-cmac"])],
        ),
        "encryption_algorithm": Property(
            "string",
            "The cipher and the length of its key.",
            default="aes-128",
            updatable=updatable,
            constraints=[AllowedValues(["3des", *_AES, *_AUTHENTICATED, *_COUNTER_MODE])],
            requires=dict.fromkeys(_COUNTER_MODE, Extension("vpn-aes-ctr")),
        ),
        "pfs": Property(
            "string",
            "The Diffie-Hellman group for perfect forward secrecy.",
            default="group5",
            updatable=updatable,
            constraints=[AllowedValues([f"group{number}" for number in (2, 5, *range(14, 32))])],
        ),
        "lifetime": Property(
            "map",
            "How long keys are used before they are renewed.",
            updatable=updatable,
            properties=_LIFETIME,
        ),
    }


def shown(properties: Schema) -> dict[str, Attribute]:
    """An attribute for each property, and one for the owner."""
    return {"tenant_id": OWNER} | {
        key: Attribute(
            each.kind if each.kind in ("map", "list") else "string",
            f"Its `{key}`, as Neutron has it.",
            secret=each.secret,
        )
        for key, each in properties.items()
    }


class ConnectionPart(NeutronType, Naming):
    """A service or a policy, which connections refer to."""

    extension = "vpnaas"
    blanks = {"description": ""}
    frozen: ClassVar[tuple[str, str]]
    """The error with which Neutron refuses any update, and what that means."""

    async def usages(self, context: ReadContext) -> Sequence[Usage]:
        query = {f"{self.envelope}_id": context.id, "fields": "id"}
        found = await context.cloud.network.listing(CONNECTIONS, "ipsec_site_connections", query)
        return [Usage(f"IPsec site connection {each['id']}", (each["id"],)) for each in found]

    async def holders(self, context: Context) -> Sequence[str]:
        return [usage.description for usage in await self.usages(context)]

    async def meaning(self, context: Context, error: CloudError, deleting: bool) -> Exception:
        if context.made and not deleting and error.kind == self.frozen[0]:
            return NeedsReplacement(self.frozen[1])
        return await super().meaning(context, error, deleting)


class Policy(ConnectionPart):
    blanks: ClassVar[dict[str, Json]] = {"description": "", "lifetime": {"units": "seconds", "value": 3600}}

    def unsupported(self, properties: Properties, update_policy: Properties) -> Iterable[Objection]:
        if isinstance(lifetime := properties["lifetime"], dict) and lifetime["units"] == "kilobytes":
            yield Objection("Neutron counts a lifetime only in seconds", ("lifetime", "units"))

    async def post(self, context: Context, body: Json) -> str:
        """A 500 for an old algorithm is final once it has come twice and made nothing."""
        repeated = False
        while True:
            try:
                return await super().post(context, body)
            except CloudError as error:
                if not _suspected_algorithms(context, error) or await self.find(context):
                    raise
                if repeated:
                    raise Failed(str(error)) from None
                repeated = True

    async def meaning(self, context: Context, error: CloudError, deleting: bool) -> Exception:
        if not deleting and (old := _suspected_algorithms(context, error)):
            advice = f"A recent Neutron fails like this for {' and '.join(old)}. Choose a stronger algorithm."
            return type(error)(f"{error.message} {advice}", error.status, error.kind, error.request_id)
        return await super().meaning(context, error, deleting)


def _suspected_algorithms(context: Context, error: CloudError) -> list[str]:
    """The database of release 2026.2 has no room for the old algorithms, which its API still takes."""
    algorithms = {context.properties[f"{each}_algorithm"] for each in ("auth", "encryption")}
    return sorted(algorithms & {"sha1", "3des"}) if error.status == 500 else []

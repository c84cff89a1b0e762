"""What Trove's instances and clusters have in common."""

import ipaddress
from collections.abc import Iterable, Mapping, Sequence
from typing import ClassVar

from setpoint.model.callbacks import CallbackConfig
from setpoint.model.cloud import Cloud, CloudError
from setpoint.model.resource_type import Objection
from setpoint.model.schema import Custom, Length, Property, Range
from setpoint.model.steps import Blocked, Busy, Context, Failed, ReadContext
from setpoint.model.values import Json, Properties, Value, is_known
from setpoint.resources.rest import RestType
from setpoint.resources.rest_fields import maps_in
from setpoint.resources.rest_finders import AmongNewcomers, Finder
from setpoint.resources.rest_requests import segment

TEXT = Property("string", constraints=[Length(max=255)])
SIZE = Property("integer", "The GiB of the volume for the data.", required=True, constraints=[Range(1, 150)])
NETWORKS = Property(
    "list",
    "The network on which it serves. Trove takes only one.",
    default=[],
    items=Property(
        "map",
        properties={
            "network": Property("string", "The network.", refers_to="neutron.network"),
            "port": Property("string", "Refused, since Trove makes its own port.", refers_to="neutron.port"),
            "fixed_ip": Property(
                "string", "Its IPv4 address in that network.", constraints=[Custom("ip_addr")]
            ),
        },
    ),
)
FAILED = frozenset({"ERROR", "FAILED"})
Path = tuple[str | int, ...]


def check_networks(networks: Value, path: Path) -> Iterable[Objection]:
    for index, each in enumerate(maps_in(networks)):
        ends = [each["network"], each["port"]]
        if is_known(ends) and ends.count(None) != 1:
            yield Objection("Give either 'network' or 'port'", (*path, index))


def unsupported_networks(networks: Value, path: Path) -> Iterable[Objection]:
    if len(maps_in(networks)) > 1:
        yield Objection("Trove takes only one network", path)
    if any(each["port"] for each in maps_in(networks)):
        yield Objection("Trove makes its own port, so give 'network' in place of 'port'", path)


def shares_address(old: Value, new: Value) -> bool:
    """Whether both lists of networks are known to ask for the same address."""
    return any(each["fixed_ip"] and each in maps_in(new) for each in maps_in(old))


def networks_at(addresses: Json) -> list[Json] | None:
    """The `networks` that some addresses show. Old releases do not name the network."""
    ids = [each["network"] for each in addresses or () if isinstance(each, dict) and each.get("network")]
    return [{"network": ids[0]}] if ids else None


async def nics(cloud: Cloud, networks: Sequence[Json], *, old: bool) -> dict[str, Json]:
    """The field for some networks. Trove takes an address only with its subnet."""
    if not networks:
        return {}
    network, address = networks[0]["network"], networks[0]["fixed_ip"]
    if not address:
        return {"nics": [{"net-id" if old else "network_id": network}]}
    for subnet in await cloud.network.listing("/subnets", "subnets", {"network_id": network}):
        if ipaddress.ip_address(address) in ipaddress.ip_network(subnet["cidr"]):
            return {"nics": [{"network_id": network, "subnet_id": subnet["id"], "ip_address": address}]}
    raise Blocked(f"No subnet of the network {network} has the address {address}")


def _is_malformed(error: CloudError) -> bool:
    return error.status == 400 and "Validation error" in error.message


class TroveType(RestType):
    service = "database"
    finder: ClassVar[Finder] = AmongNewcomers("name")
    # The answer to a create may hold a password for root.
    answers_in_full = False
    survives_error = True

    async def request(self, context: Context, *, old: bool) -> dict[str, Json]:
        """The body of the create. `old` asks for the form that Train takes."""
        raise NotImplementedError

    async def create(self, context: Context) -> str:
        """Trove has no microversions, but its schema turns the wrong form away before anything is made."""
        body = await self.request(context, old=False)
        try:
            return await self.post(context, body)
        except CloudError as error:
            if not _is_malformed(error) or (older := await self.request(context, old=True)) == body:
                raise
            try:
                return await self.post(context, older)
            except CloudError as second:
                raise (error if _is_malformed(second) else second) from None

    async def candidates(self, context: ReadContext, filters: Mapping[str, Json]) -> list[Json]:
        if context.cloud.login.is_visiting:
            raise Failed(
                f"Trove lists no other project's objects, so only a member can find this {self.noun}"
            )
        return await self.listing(context.cloud)

    async def meaning(self, context: Context, error: CloudError, deleting: bool) -> Exception:
        if deleting and "Detach replicas" in error.message:
            return Blocked(str(error))
        is_busy = error.status == 422 and "not supported" not in error.message
        # A guest may just have made the database or user that a step asked for before it was cut short.
        has_landed = error.status == 400 and "already exists" in error.message
        return Busy(str(error)) if is_busy or has_landed else error

    async def preflight(
        self, cloud: Cloud, properties: Properties, callback_config: CallbackConfig
    ) -> Objection | None:
        """Only the datastore: an object outlives the listing of its version."""
        name = properties["datastore_type"]
        if name and is_known(name) and not await self.api(cloud).get_or_none(f"/datastores/{segment(name)}"):
            return Objection(f"Trove has no datastore '{name}'", ("datastore_type",))
        return None

    async def when_gone(self, context: Context) -> None:
        """A status tells nothing here: an object in `ERROR` may keep it until it is gone."""
        await self.wait_for(context, lambda item: item is None, "deleted")

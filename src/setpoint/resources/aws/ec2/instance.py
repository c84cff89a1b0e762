"""AWS::EC2::Instance."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from setpoint.model.capabilities import (
    Cascading,
    Discoverable,
    Forecast,
    Handover,
    HealthChecks,
    ImplicitDependencies,
    Naming,
    Suspendable,
)
from setpoint.model.cloud import Cloud
from setpoint.model.imported import HeatResource, ImportedState
from setpoint.model.marks import Clues, Listed
from setpoint.model.plans import Action, Disruption
from setpoint.model.removals import Cascaded, Usage
from setpoint.model.resource_type import Objection, ResourceType, Sibling, Siblings
from setpoint.model.schema import AllowedValues, Attribute, Property
from setpoint.model.steps import Context, ReadContext, State, Update
from setpoint.model.values import Json, Properties, Value, is_known
from setpoint.resources.aws.ec2 import launching
from setpoint.resources.aws.ec2.as_server import KEYS, as_server, is_interface, server_properties
from setpoint.resources.cinder import links
from setpoint.resources.nova.server import Server

_SERVER = Server()
_VOLUME = {
    "Device": Property(
        "string", "The device path to ask for in the guest, such as `/dev/vdb`.", required=True
    ),
    "VolumeId": Property("string", "The volume to attach.", required=True, refers_to="cinder.volume"),
}
_ADDRESSES = ("PrivateDnsName", "PublicDnsName", "PrivateIp", "PublicIp")


class Instance(
    ResourceType,
    Cascading,
    Discoverable,
    Forecast,
    Handover,
    HealthChecks,
    ImplicitDependencies,
    Naming,
    Suspendable,
):
    """A Nova server under CloudFormation's names. As in Heat, its four address attributes are the same."""

    name = "AWS::EC2::Instance"
    alias_of, service = Server.name, Server.service
    name_limit, min_version = Server.name_limit, Server.min_version
    properties = {
        **launching.SHARED,
        "ImageId": Property(
            "string", "The image that the server boots.", required=True, refers_to="glance.image"
        ),
        "InstanceType": Property(
            "string",
            "The flavor; a change resizes the server.",
            required=True,
            updatable=True,
            refers_to="nova.flavor",
        ),
        "AvailabilityZone": Property("string", "The Nova zone to boot in."),
        "SecurityGroupIds": Property("list", "Further security groups, added to `SecurityGroups`."),
        "NetworkInterfaces": Property(
            "list", "Ports to attach: ids, or maps of `NetworkInterfaceId` and `DeviceIndex`.", updatable=True
        ),
        "SubnetId": Property(
            "string",
            "The subnet on which a port is made, unless `NetworkInterfaces` is given.",
            updatable=True,
            refers_to="neutron.subnet",
            no_effect="NetworkInterfaces decide on the subnets",
            no_effect_if=lambda instance: instance["NetworkInterfaces"],
        ),
        "Tags": replace(
            launching.PAIRS, description="Pairs that become the server's metadata.", updatable=True
        ),
        "Volumes": Property(
            "list",
            "Existing volumes that are attached once the server has booted.",
            default=[],
            items=Property("map", properties=_VOLUME),
        ),
        **dict.fromkeys(
            ("DisableApiTermination", "PlacementGroupName", "PrivateIpAddress"),
            Property("string", implemented=False),
        ),
        **dict.fromkeys(("Monitoring", "SourceDestCheck"), Property("boolean", implemented=False)),
        "Tenancy": Property(
            "string", implemented=False, constraints=[AllowedValues(["dedicated", "default"])]
        ),
    }
    attributes = {
        "AvailabilityZone": Attribute("string", "The Nova zone that the server is in."),
        "PrivateDnsName": Attribute(
            "string",
            "The same address as `PrivateIp`, not a host name.",
            follows=["NetworkInterfaces", "SubnetId"],
        ),
        "PublicDnsName": Attribute(
            "string",
            "The same address as `PrivateIp`, not a host name.",
            follows=["NetworkInterfaces", "SubnetId"],
        ),
        "PrivateIp": Attribute(
            "string",
            "The server's first address, or `0.0.0.0` if it has none.",
            follows=["NetworkInterfaces", "SubnetId"],
        ),
        "PublicIp": Attribute(
            "string",
            "The same address as `PrivateIp`, which need not be public.",
            follows=["NetworkInterfaces", "SubnetId"],
        ),
    }

    def check(self, properties: Properties) -> Iterable[Objection]:
        yield from launching.check_devices(properties)
        interfaces = properties["NetworkInterfaces"]
        if interfaces and (properties["SecurityGroups"] or properties["SecurityGroupIds"]):
            yield Objection(
                "Security groups cannot be combined with NetworkInterfaces", ("NetworkInterfaces",)
            )
        for index, entry in enumerate(interfaces) if isinstance(interfaces, list) else ():
            if is_known(entry) and not is_interface(entry):
                message = "An interface is a port's id, or a map of NetworkInterfaceId and DeviceIndex"
                yield Objection(message, ("NetworkInterfaces", index))

    def implicit_edges(self, me: Sibling, siblings: Siblings) -> Iterable[Sibling]:
        return _SERVER.implicit_edges(replace(me, properties=server_properties(me.properties)), siblings)

    def delete_first(self, old: State, properties: Properties) -> bool:
        """A volume can be attached to only one of the two."""
        held = {each["VolumeId"] for each in old.properties["Volumes"] or ()}
        volumes = properties["Volumes"] or []
        shared = held and (not is_known(volumes) or held & {each["VolumeId"] for each in volumes})
        return bool(shared) or _SERVER.delete_first(as_server(old), server_properties(properties))

    def loses_data(self, state: State) -> str | None:
        return _SERVER.loses_data(as_server(state))

    def disruption(self, action: Action, old: State, changed: Properties) -> Disruption | None:
        after = server_properties({**old.properties, **changed})
        return _SERVER.disruption(
            action, as_server(old), {KEYS[key]: after[KEYS[key]] for key in changed if key in KEYS}
        )

    async def cascade(self, context: ReadContext) -> Sequence[Cascaded]:
        return await _SERVER.cascade(as_server(context))

    async def usages(self, context: ReadContext) -> Sequence[Usage]:
        return ()

    async def spare(self, context: Context, ids: Sequence[str]) -> None:
        await _SERVER.spare(as_server(context), ids)

    async def demand(self, cloud: Cloud, properties: Properties) -> Mapping[str, int]:
        return await _SERVER.demand(cloud, server_properties(properties))

    def attribute(self, state: State, name: str) -> Value:
        if name in _ADDRESSES:
            return _SERVER.attribute(as_server(state), "first_address") or "0.0.0.0"
        if name == "AvailabilityZone":
            return state.observed.get("OS-EXT-AZ:availability_zone") or state.properties[name]
        return _SERVER.attribute(as_server(state), name)

    def broken(self, state: State) -> str | None:
        return _SERVER.broken(as_server(state))

    def in_use(self, state: State) -> bool:
        return _SERVER.in_use(as_server(state))

    def live_properties(self, state: State) -> Properties:
        drift = _SERVER.live_properties(as_server(state))
        live = {
            ours: drift[key]
            for ours, key in (("InstanceType", "flavor"), ("ImageId", "image"))
            if key in drift
        }
        if "metadata" in drift:
            live["Tags"] = [{"Key": key, "Value": value} for key, value in drift["metadata"].items()]
        if "networks" in drift and state.properties["NetworkInterfaces"]:
            live["NetworkInterfaces"] = [entry["port"] for entry in drift["networks"]]
        elif "networks" in drift:
            live["SubnetId"] = None
        return live

    async def inherit(self, context: ReadContext, heat: HeatResource) -> ImportedState:
        return await _SERVER.inherit(as_server(context), heat)

    async def prepare(self, context: Context) -> None:
        await _SERVER.prepare(as_server(context))

    async def create(self, context: Context) -> str:
        return await _SERVER.create(as_server(context))

    async def existing(self, cloud: Cloud) -> Sequence[Listed]:
        return await _SERVER.existing(cloud)

    async def narrowed(self, cloud: Cloud, clues: Clues) -> Sequence[Listed]:
        return await _SERVER.narrowed(cloud, clues)

    async def find(self, context: ReadContext) -> Sequence[str]:
        return await _SERVER.find(as_server(context))

    async def finish(self, context: Context) -> Mapping[str, Json]:
        server = await _SERVER.finish(as_server(context))
        for volume in context.properties["Volumes"] or ():
            await links.attach(context, links.Link(context.id, volume["VolumeId"], volume["Device"]))
        return server

    async def read(self, context: ReadContext, wanted: frozenset[str]) -> Mapping[str, Json] | None:
        return await _SERVER.read(as_server(context), wanted)

    async def update(self, context: Context, update: Update) -> Mapping[str, Json]:
        keys = frozenset(KEYS[key] for key in update.keys if key in KEYS)
        attempts = [server_properties(each) for each in update.attempts]
        return await _SERVER.update(
            as_server(context), Update(keys, server_properties(update.before), attempts)
        )

    async def release(self, context: Context, successor: Properties) -> None:
        await _SERVER.release(as_server(context), server_properties(successor))

    async def reclaim(self, context: Context) -> None:
        await _SERVER.reclaim(as_server(context))

    async def suspend(self, context: Context) -> None:
        await _SERVER.suspend(as_server(context))

    async def resume(self, context: Context) -> None:
        await _SERVER.resume(as_server(context))

    async def delete(self, context: Context) -> None:
        await _SERVER.delete(as_server(context))

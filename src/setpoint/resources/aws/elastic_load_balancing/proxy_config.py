"""The part of a load balancer's nested stack that writes HAProxy's configuration."""

import asyncio
from collections.abc import Iterator, Mapping, Sequence

from setpoint.model.capabilities import CustomSyntax
from setpoint.model.cloud import Cloud
from setpoint.model.resource_type import ResourceType
from setpoint.model.schema import Attribute, Property
from setpoint.model.steps import Context, Update
from setpoint.model.values import Json
from setpoint.resources.nova.server import api

_START = (
    "global",
    "  daemon",
    "  maxconn 256",
    "defaults",
    "  balance roundrobin",
    "  timeout connect 5s",
    "  timeout client 50s",
    "  timeout server 50s",
)
_HTTP = ("  option forwardfor", "  option http-server-close", "  option httpchk")


class ProxyConfig(ResourceType, CustomSyntax):
    """HAProxy's configuration, with the addresses that the servers had when it last changed."""

    name = "AWS::ElasticLoadBalancing::ProxyConfig"
    local = internal = True
    properties = {
        "Instances": Property("list", "The ids of the servers.", updatable=True),
        "Listeners": Property("list", "The load balancer's listeners.", required=True, updatable=True),
        "HealthCheck": Property("map", "The load balancer's health check.", updatable=True),
    }
    attributes = {"text": Attribute("string", "The content of `haproxy.cfg`.")}

    async def create(self, context: Context) -> str:
        return context.physical_name

    async def finish(self, context: Context) -> Mapping[str, Json]:
        given = context.properties
        ids = dict.fromkeys(str(each) for each in given["Instances"] or () if each)
        addresses = list(filter(None, await asyncio.gather(*(_address(context.cloud, id) for id in ids))))
        sections = (_section(each, given["HealthCheck"], addresses) for each in given["Listeners"])
        return {"text": "\n".join([*_START, *(line for section in sections for line in section), ""])}

    async def update(self, context: Context, update: Update) -> Mapping[str, Json]:
        return await self.finish(context)


async def _address(cloud: Cloud, server_id: str) -> str | None:
    """The first address on the network whose name sorts last, as in Heat. None if there is none."""
    networks = (await api.fetch(cloud, server_id) or {}).get("addresses") or {}
    return next((each["addr"] for name in sorted(networks, reverse=True) for each in networks[name]), None)


def _section(listener: Json, health: Json, addresses: Sequence[str]) -> Iterator[str]:
    port, mode, check = listener["LoadBalancerPort"], listener["Protocol"].lower(), ""
    yield from (f"listen port{port}", f"  bind *:{port}", f"  mode {mode}", *(_HTTP * (mode == "http")))
    if health:
        yield f"  timeout check {health['Timeout']}s"
        check = " check inter {Interval}s rise {HealthyThreshold} fall {UnhealthyThreshold}".format(**health)
    for number, address in enumerate(addresses, 1):
        yield f"  server server{number} {address}:{listener['InstancePort']}{check}"

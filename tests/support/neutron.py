"""Short ways to write Neutron resources, and to see what the cloud made of them."""

import contextlib

from setpoint.engine.refresh.reading import ReadingContext
from tests.support.lab import lab_config
from tests.support.rig import CATALOG


def neutron(kind, **properties):
    return {"type": f"OS::Neutron::{kind}", "properties": properties}


def ref(name):
    return {"get_resource": name}


def network(**subnet):
    return {
        "net": neutron("Net"),
        "subnet": neutron("Subnet", **{"network": ref("net"), "cidr": "10.1.0.0/24", **subnet}),
    }


def routed():
    return network() | {
        "router": neutron("Router", external_gateway_info={"network": "public"}),
        "interface": neutron("RouterInterface", router=ref("router"), subnet=ref("subnet")),
    }


def port(*addresses, **properties):
    fixed = {"fixed_ips": [{"ip_address": address} for address in addresses]} if addresses else {}
    return neutron("Port", network=ref("net"), **fixed, **properties)


async def live(rig, kind, name):
    """The cloud's object for a resource of the stack."""
    return (await rig.request("network", "get", f"/{kind.replace('_', '-')}s/{rig.ids()[name]}"))[kind]


async def foreign(rig, kind, **fields):
    """An object that no stack knows of."""
    return (await rig.request("network", "post", f"/{kind.replace('_', '-')}s", {kind: fields}))[kind]


async def tamper(rig, kind, name, **fields):
    await rig.request("network", "put", f"/{kind}s/{rig.ids()[name]}", {kind: fields})


async def changes_for(rig, source, **options):
    """The requests that change something while `up` applies this."""
    rig.tap.requests.clear()
    await rig.up(source, **options)
    return rig.tap.changes


async def failure(rig, source, name, **options):
    """Why this resource fails."""
    result = await rig.attempt(source, **options)
    assert not result.succeeded
    return [event for event in rig.events(name) if "FAILED" in event["resource_status"]][-1][
        "resource_status_reason"
    ]


async def asked(rig, name, hook):
    """What the resource's type reads from the cloud in this hook, such as `cascade`."""
    instance = rig.instance(name)
    async with rig.stacks() as stacks:
        context = ReadingContext(stacks.context_for(rig.root()), instance)
        return await getattr(CATALOG.get(instance.kind), hook)(context)


@contextlib.contextmanager
def as_admin(rig):
    member = rig.config
    rig.config = rig.sandbox.cloud_config("admin") if rig.sandbox else lab_config("admin")
    try:
        yield
    finally:
        rig.config = member

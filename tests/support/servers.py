"""Templates of one server, and looks at it behind the stack's back."""

PRIVATE = {"network": "private"}


def server(**properties):
    """A property given as None is left out."""
    properties = {"image": "cirros", "flavor": "m1.tiny", "networks": [PRIVATE]} | properties
    return {
        "type": "OS::Nova::Server",
        "properties": {key: value for key, value in properties.items() if value is not None},
    }


def alone(**properties):
    return {"vm": server(**properties)}


def resource(kind, **properties):
    return {"type": f"OS::{kind}", "properties": properties}


def ref(name):
    return {"get_resource": name}


def change_of(plan, name="vm"):
    [change] = [change for change in plan.changes if change.resource == name]
    return change


async def failure(rig, source, name="vm", **options):
    """The command must fail. Gives the resource's reason."""
    result = await rig.attempt(source, **options)
    assert not result.succeeded
    assert not any("IN_PROGRESS" in state for state in rig.states().values())
    failed = [event for event in rig.events(name) if event["resource_status"].endswith("_FAILED")]
    return failed[-1]["resource_status_reason"]


async def show(rig, server_id=None):
    path = f"/servers/{server_id or rig.ids()['vm']}"
    return (await rig.request("compute", "get", path, version="2.46"))["server"]


async def act(rig, action, body=None, until=None):
    await rig.request("compute", "post", f"/servers/{rig.ids()['vm']}/action", {action: body})

    async def state():
        found = await show(rig)
        return found["status"], found["OS-EXT-STS:task_state"]

    if until:
        await rig.eventually(state, (until, None))


async def ports_of(rig, server_id=None):
    """By first address."""
    answer = await rig.request("network", "get", "/ports", {"device_id": server_id or rig.ids()["vm"]})
    return {port["fixed_ips"][0]["ip_address"]: port for port in answer["ports"]}


def actions_sent(rig, name):
    return [request for request in rig.tap.changes if request.body.startswith(f"({{'{name}'")]

"""The kinds of refusal by which the product tells what may pass, asked of the sandbox and the lab alike."""

import pytest

from setpoint.model.cloud import CloudError


async def add(api, kind, **fields):
    return (await api.network.post(f"/{kind.replace('_', '-')}s", {kind: fields}))[kind]


async def kind_of(request):
    with pytest.raises(CloudError) as caught:
        await request
    return caught.value.status, caught.value.kind


async def test_what_is_in_use_is_refused_by_kind(api):
    network, group = await add(api, "network"), await add(api, "security_group", name="web")
    subnet = await add(api, "subnet", network_id=network["id"], cidr="10.5.0.0/29", ip_version=4)
    wish = {"network_id": network["id"], "fixed_ips": [{"ip_address": "10.5.0.3"}]}
    port = await add(api, "port", **wish, security_groups=[group["id"]])
    public = await api.cloud.resolve("neutron.network", "public")
    rule = {"security_group_id": group["id"], "direction": "egress"}

    assert await kind_of(add(api, "port", **wish)) == (409, "IpAddressAlreadyAllocated")
    assert await kind_of(api.network.delete(f"/networks/{network['id']}")) == (409, "NetworkInUse")
    assert await kind_of(api.network.delete(f"/subnets/{subnet['id']}")) == (409, "SubnetInUse")
    assert await kind_of(api.network.delete(f"/security-groups/{group['id']}")) == (409, "SecurityGroupInUse")
    assert await kind_of(add(api, "security_group_rule", **rule)) == (409, "SecurityGroupRuleExists")
    unrouted = add(api, "floatingip", floating_network_id=public, port_id=port["id"])
    assert await kind_of(unrouted) == (404, "ExternalGatewayForFloatingIPNotFound")

    router = await add(api, "router", external_gateway_info={"network_id": public})
    path, interface = f"/routers/{router['id']}", {"subnet_id": subnet["id"]}
    await api.network.put(f"{path}/add_router_interface", interface)
    await add(api, "floatingip", floating_network_id=public, port_id=port["id"])
    assert await kind_of(api.network.delete(path)) == (409, "RouterInUse")
    removal = api.network.put(f"{path}/remove_router_interface", interface)
    assert await kind_of(removal) == (409, "RouterInterfaceInUseByFloatingIP")


async def test_a_description_is_matched_whole_and_a_port_with_no_subnet_has_no_address(api):
    network = await add(api, "network", description="token-1")
    await add(api, "network", description="token-10")
    found = await api.network.listing("/networks", "networks", {"description": "token-1"})
    assert [each["id"] for each in found] == [network["id"]]
    assert (await add(api, "port", network_id=network["id"]))["fixed_ips"] == []

import json
from dataclasses import replace

import pytest

from setpoint.model.problems import InvalidInput
from tests.support.capturing import capture, captured_exactly, text_of, with_new_state
from tests.support.extra_services import needing
from tests.support.rig import actions, bundle
from tests.support.samples import network, ref, resource

pytestmark = pytest.mark.slow

KEY, OTHER_KEY = "a rather long shared key", "the key that replaced it"
CONNECTIONS = "/vpn/ipsec-site-connections"


@pytest.fixture
def private_network():
    return False


@pytest.fixture
async def vpn(any_rig):
    async with any_rig.cloud() as cloud:
        if not await cloud.has_extension("vpnaas"):
            pytest.skip("the lab's Neutron lacks vpnaas")
    async with needing(any_rig, "network"):
        yield any_rig


def site(*, connected=True, **changes):
    ends = {"router": ref("router"), "subnet": ref("subnet")}
    resources = network() | {
        "router": resource("OS::Neutron::Router", external_gateway_info={"network": "public"}),
        "interface": resource("OS::Neutron::RouterInterface", **ends),
        "service": resource("OS::Neutron::VPNService", **ends),
        "ike": resource("OS::Neutron::IKEPolicy", auth_algorithm="sha256"),
        "ipsec": resource("OS::Neutron::IPsecPolicy", auth_algorithm="sha256"),
    }
    if connected:
        resources["tunnel"] = resource(
            "OS::Neutron::IPsecSiteConnection",
            vpnservice_id=ref("service"),
            ikepolicy_id=ref("ike"),
            ipsecpolicy_id=ref("ipsec"),
            peer_address="192.0.2.7",
            peer_id="192.0.2.7",
            peer_cidrs=["10.20.0.0/24"],
            psk=KEY,
        )
    for name, properties in changes.items():
        resources[name]["properties"] |= properties
    return resources


async def test_every_attribute_has_a_value(vpn):
    names = ("service", "ike", "ipsec", "tunnel")
    described = site(**{name: {"description": "one"} for name in names})
    await vpn.up(bundle(described, outputs={name: {"value": {"get_attr": [name]}} for name in names}))
    shown = await vpn.outputs()
    assert [(name, key) for name in names for key, value in shown[name].items() if value is None] == []
    assert {shown[name]["description"] for name in names} == {"one"}
    assert (shown["service"]["status"], shown["tunnel"]["psk"]) == ("ACTIVE", KEY)


async def test_what_neutron_will_not_change_is_replaced_by_the_next_plan(vpn):
    await vpn.up(site(connected=False))
    assert not (await vpn.attempt(site(connected=False, service={"name": "one"}))).succeeded
    assert actions(await vpn.up(site(service={"name": "one"}))) == {"service": "replace", "tunnel": "create"}
    assert actions(await vpn.up(site(service={"name": "two"}))) == {"service": "update"}

    stronger, tunnel = site(service={"name": "two"}, ike={"pfs": "group14"}), vpn.ids()["tunnel"]
    assert not (await vpn.attempt(stronger)).succeeded
    assert vpn.ids()["tunnel"] == tunnel
    plan = await vpn.up(stronger)
    assert {each.resource: (each.action, each.disruption) for each in plan.changes} == {
        "ike": ("replace", None),
        "tunnel": ("replace", "network"),
    }


async def test_a_subnet_that_has_to_go_first_takes_the_stacks_vpn_along_but_no_other(vpn):
    await vpn.up(site())
    wider = site(subnet={"cidr": "10.9.0.0/23"})
    assert actions(await vpn.up(wider)) == dict.fromkeys(
        ("subnet", "interface", "service", "tunnel"), "replace"
    )

    tunnel = vpn.ids()["tunnel"]
    await vpn.edit("forget", "tunnel")
    assert any(tunnel in each for each in (await vpn.plan(site(connected=False))).blockers)
    await vpn.request("network", "delete", f"{CONNECTIONS}/{tunnel}")


async def test_the_key_is_never_shown(vpn):
    plans = [await vpn.up(site())]
    rotated = {"ipsec_site_connection": {"psk": OTHER_KEY}}
    await vpn.request("network", "put", f"{CONNECTIONS}/{vpn.ids()['tunnel']}", rotated)
    [drift] = await vpn.call("drift")
    assert (drift.reason, drift.repair) == ("psk changed", "replace")

    whole = {"all": resource("OS::Heat::Value", value={"get_attr": ["tunnel", "show"]})}
    plans += [await vpn.up(site() | whole), await vpn.plan(site(tunnel={"psk": OTHER_KEY}), refresh=True)]
    everything = repr([plans, drift, vpn.events(), vpn.resources(), await vpn.call("attributes")])
    assert KEY not in everything
    assert OTHER_KEY not in everything


async def test_a_capture_leaves_the_key_in_the_cloud(vpn, tmp_path):
    await vpn.up(site())
    with (rig := with_new_state(vpn, tmp_path / "new")).store:
        found = await captured_exactly(rig)
        assert KEY not in repr([found.bundle, found.plan, await rig.call("attributes")])
        assert "depends_on" in text_of(found)
        [path] = [path for path, each in rig.ids().items() if each == vpn.ids()["tunnel"]]
        assert [each.resource for each in (await rig.plan(None)).changes if "key" in (each.loses or "")] == [
            path
        ]

        assert not (await rig.attempt(found.bundle, replace=[path])).succeeded
        assert "psk is empty" in json.dumps(rig.events(path))
        await rig.up(replace(found.bundle, parameters={f"{path}_psk": KEY}))
        assert rig.ids()[path] == vpn.ids()["tunnel"]
        assert await rig.call("drift") == []


async def test_the_failure_for_an_old_algorithm_is_explained(vpn):
    assert not (await vpn.attempt({"ike": resource("OS::Neutron::IKEPolicy")})).succeeded
    assert "fails like this for sha1" in json.dumps(vpn.events("ike"))
    if vpn.sandbox:
        assert [each.status for each in vpn.sandbox.requests if "ikepolicies" in each.path].count(500) == 2


async def test_a_service_for_endpoint_groups_is_left_out_of_a_capture(rig):
    [router] = (await rig.request("network", "get", "/routers"))["routers"]
    await rig.request("network", "post", "/vpn/vpnservices", {"vpnservice": {"router_id": router["id"]}})
    found = await capture(rig)
    assert "VPNService" not in text_of(found)
    assert any("left out" in each and "subnet" in each for each in found.plan.warnings)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"ike": {"lifetime": {"units": "kilobytes"}}}, "only in seconds"),
        ({"tunnel": {"dpd": {"timeout": 30}}}, "longer than the 'interval'"),
    ],
)
async def test_what_neutron_would_refuse_is_refused_by_the_plan(rig, changes, message):
    with pytest.raises(InvalidInput, match=message):
        await rig.plan(site(**changes))

"""The taps that Neutron deletes with a server's ports. The sandbox has none, so their listings are added."""

import pytest

from setpoint.sandbox import services
from setpoint.sandbox.core.api import Reply
from setpoint.sandbox.neutron.extensions import EXTENSIONS
from tests.support.samples import network, ref, resource
from tests.support.servers import server


@pytest.fixture
def taps(monkeypatch):
    rows, answer = {"tap_services": [], "tap_flows": []}, services.answer

    def with_taps(cloud, url, request, *more):
        reply = answer(cloud, url, request, *more)
        if "/taas/" not in request.path:
            return reply
        key, query = request.path.rpartition("/")[2], request.query.items()
        found = [row for row in rows[key] if all(row[field] in values for field, values in query)]
        return Reply(200, {key: found}, reply.headers)

    monkeypatch.setitem(EXTENSIONS, "taas", {"alias": "taas"})
    monkeypatch.setattr(services, "answer", with_taps)
    return rows


async def test_the_plan_names_the_taps_on_its_own_ports_and_not_on_one_that_it_was_given(taps, rig):
    given = resource("OS::Neutron::Port", network=ref("net")) | {"depends_on": "subnet"}
    staying = network() | {"given": given}
    entries = [{"port": ref("given")}, {"network": ref("net")}, {"subnet": ref("subnet")}]
    await rig.up(staying | {"vm": server(networks=entries)})
    ids, listed = rig.ids(), (await rig.request("network", "get", "/ports"))["ports"]
    one, two = (
        each["id"] for each in listed if each["device_id"] == ids["vm"] and each["id"] != ids["given"]
    )
    taps["tap_services"] += [{"id": "monitor", "port_id": one}, {"id": "other", "port_id": ids["given"]}]
    taps["tap_flows"] += [
        {"id": "to-it", "tap_service_id": "monitor", "source_port": "elsewhere"},
        {"id": "from-it", "tap_service_id": "other", "source_port": two},
        {"id": "unrelated", "tap_service_id": "other", "source_port": ids["given"]},
    ]

    plan = await rig.plan(staying)
    assert not plan.blockers
    [change] = plan.changes
    assert sorted(map(str, change.cascade)) == ["tap flow from-it", "tap flow to-it", "tap service monitor"]

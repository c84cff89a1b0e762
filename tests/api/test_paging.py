"""Every listing gives the same, whether it is read whole, in pages or in many small batches."""

import itertools

import pytest

from setpoint.api import paging as answers
from setpoint.store import paging
from tests.support.groups import group, heat
from tests.support.rig import template

pytestmark = pytest.mark.slow


@pytest.fixture
def settings(state, monkeypatch):
    monkeypatch.setattr(paging, "_MOST_ROWS", 4)
    monkeypatch.setattr(paging, "_MOST_BYTES", 3000)
    monkeypatch.setattr(answers, "_CHUNK_BYTES", 1000)
    return state


def whole(client, path, **query):
    """Checks that pages of three, and the other direction, agree with it."""
    name = path.rpartition("/")[2]
    found, pages = client.get(path, sort_dir="asc", **query)[name], []
    for direction, expected in (("asc", found), ("desc", found[::-1])):
        pages.clear()
        marker = None
        while page := client.get(path, sort_dir=direction, limit=3, marker=marker, **query)[name]:
            pages += page
            marker = page[-1]["id"]
            assert len(page) <= 3
            assert len(pages) <= len(found)
        assert pages == expected
    return found


def test_stacks(demo):
    for name in ("b", "A", "c_1", "c-2", "Z"):
        stack = demo.create({"g": group(1)}, name, tags=name[0].lower())
    demo("PUT", stack, {"template": template({})}, status=202)
    demo.ends(stack, "UPDATE_COMPLETE")
    assert [each["stack_name"] for each in whole(demo, "/stacks", sort_keys="stack_name")] == [
        "A", "b", "c-2", "c_1", "Z",
    ]  # fmt: skip
    for keys in ([], ["updated_time"], ["stack_status", "stack_name"]):
        assert len(whole(demo, "/stacks", sort_keys=keys, show_nested=True)) == 9
    for query, count in (({"not_tags": "c"}, 3), ({"action": "CREATE", "show_nested": True}, 8)):
        assert len(whole(demo, "/stacks", **query)) == count
        assert demo.get("/stacks", limit=1, with_count=True, **query)["count"] == count
    assert [each["stack_name"] for each in demo.get("/stacks/detail")["stacks"]] == demo.names()
    assert demo.names(limit=0) == demo.names(name="\0", id="\0") == []


def test_events(demo):
    stack = demo.create({"g": group(2, group(1)), "a_b": heat("Value", value=1), "aXb": heat("RandomString")})
    path = f"{stack}/events"
    for depth, keys in itertools.product((0, 2), ("event_time", "resource_type")):
        assert len(whole(demo, path, nested_depth=depth, sort_keys=keys)) == (22 if depth else 8)
    everything = whole(demo, path, nested_depth=2)
    for key, value in (
        ("resource_name", "a_b"),
        ("resource_name", "0"),
        ("resource_status", "CREATE_COMPLETE"),
    ):
        expected = [each for each in everything if each[key] == value]
        assert whole(demo, path, nested_depth=2, **{key: value}) == expected
    assert len(whole(demo, path, nested_depth=2, resource_type="OS::Heat::Stack")) == 8


def test_configs_and_deployments_of_stacks_and_of_the_api(demo):
    sent = heat("SoftwareDeployment", server="s", config={"get_resource": "c"}, signal_transport="NO_SIGNAL")
    for n in range(3):
        config = demo("POST", "/software_configs", {"config": "x" * 1000 * n})["software_config"]
        demo("POST", "/software_deployments", {"server_id": "t", "config_id": config["id"]})
        demo.create({"c": heat("SoftwareConfig", config="y"), "d": sent}, f"s{n}")
    configs = whole(demo, "/software_configs")
    shown = [demo.get(f"/software_configs/{each['id']}")["software_config"]["config"] for each in configs]
    assert shown == [text for n in range(3) for text in ("x" * 1000 * n, "y", "y")]
    assert [each["server_id"] for each in whole(demo, "/software_deployments")] == ["t", "s"] * 3
    assert len(whole(demo, "/software_deployments", server_id="s")) == 3

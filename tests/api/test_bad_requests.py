"""Whatever is sent, the answer is not a 500."""

import copy
import json
from urllib.parse import quote

import pytest
from hypothesis import Phase, given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

from tests.support.api_samples import sample_requests
from tests.support.rig import template
from tests.support.samples import resource

ODD = [
    *(None, True, -1, 0, 1.5, 10**30, float("inf"), float("nan")),
    *("", " ", "\0", "\ud800", "é/../%", "x" * 300, "{", "a: [", "*a", "http://[", "a.yaml", "true", "1"),
    *([], [None], [[]], ["env"], ["note"], [{}], {}, {"": None}, {"a": {"b": []}}, {"get_param": "word"}),
]
FIELDS = "template_url environment_files adopt_stack_data converge existing show_nested output_values".split()  # noqa: SIM905
QUERY_KEYS = """
    limit marker sort_dir sort_keys show_deleted show_nested show_hidden tags not_tags_any with_count status
    name id type nested_depth with_detail with_attr resolve_outputs resource_status resource_name
    ignore_errors
    support_status template_type server_id global_tenant disable_rollback timeout_mins with_description
""".split()  # noqa: SIM905
WORDS = ["", "0", "1", "-1", "true", "asc", "stack_name", "\0", "é", "(", "9" * 30, "x" * 300, "0" * 32, "%"]


def places(node, path=()):
    yield path
    if isinstance(node, dict | list):
        for key, item in node.items() if isinstance(node, dict) else enumerate(node):
            yield from places(item, (*path, key))


def mutated(body, random):
    holder = [copy.deepcopy(body)]
    *path, last = random.choice(list(places(holder))[1:])
    node = holder
    for key in path:
        node = node[key]
    odd, how = copy.deepcopy(random.choice(ODD)), random.randrange(8)
    if how == 0 and isinstance(node, dict):
        del node[last]
    elif how == 1 and isinstance(node, dict) and isinstance(odd, str):
        node[odd] = node.pop(last)
    elif how == 2 and isinstance(holder[0], dict):
        holder[0][random.choice(FIELDS)] = odd
    else:
        node[last] = odd
    return holder[0]


@pytest.mark.parametrize("rounds", [2, pytest.param(60, marks=pytest.mark.long)])
@pytest.mark.slow
def test_mutated_bodies_queries_and_paths_get_an_answer_in_heats_form(demo, rounds):
    stack, samples = sample_requests(demo)
    deletions = [each for each in samples if each.method == "DELETE"]

    def send(each, random):
        parts, query, body = each.path.split("/"), {}, each.body
        if body is not None and each.action != "stacks:lookup":
            body = mutated(body, random)
        elif random.randrange(4) == 0:
            parts[random.randrange(1, len(parts))] = quote(random.choice(WORDS), safe="")
        if body is None or random.randrange(4) == 0:
            query = {random.choice(QUERY_KEYS): random.choice(WORDS) for _ in range(3)}
        response = demo.send(each.method, "/".join(parts), query=query, content=json.dumps(body))
        assert response.status_code < 500, (each.method, parts, query, body)
        assert response.ok or response.json()["error"]["message"]
        if response.status_code == 201:  # What was accepted can be shown, and makes room for the next.
            made = response.headers["Location"].removeprefix(demo.url)
            assert all(demo.get(made + part) for part in ("", "/environment", "/export", "/resources"))
            demo("DELETE", made, status=204)

    # The stack changes as they are sent, so a failing example cannot be shrunk.
    @hypothesis_settings(max_examples=rounds, phases=[Phase.generate])
    @given(st.randoms(use_true_random=True))
    def send_each(random):
        for each in samples:
            if each not in deletions:
                send(each, random)
        for part in (
            "",
            "/template",
            "/environment",
            "/export",
            "/resources?with_detail=true&nested_depth=3",
        ):
            demo.get(stack + part)

    @hypothesis_settings(max_examples=2, phases=[Phase.generate])
    @given(st.randoms(use_true_random=True))
    def send_deletions(random):
        for each in deletions:
            send(each, random)

    send_each()
    send_deletions()


@pytest.mark.parametrize("settings", [{"body_bytes": 200_000}])
def test_bodies_that_are_not_json_or_are_too_large_are_refused(demo):
    bomb = "a: &a [1, 1]\n" + "".join(
        f"{'a' * (n + 1)}: &{'a' * (n + 1)} [*{'a' * n}, *{'a' * n}]\n" for n in range(1, 40)
    )
    broken = [
        b"",
        b"{",
        b"[]",
        b"\xff\xfe\xfd",
        b"[" * 100_000,
        b'{"a":' * 200 + b"1" + b"}" * 200,
        b"1" * 9000,
    ]
    broken += [
        json.dumps({"stack_name": "a", "template": bomb}),
        json.dumps({"stack_name": "a", "environment": bomb}),
    ]
    for path in ("/stacks", "/validate"):
        for content in broken:
            assert demo.send("POST", path, content=content).status_code == 400, content[:20]
    for content in (b" " * 300_000, iter([b" " * 100_000] * 3)):
        assert demo.send("POST", "/stacks", content=content).json()["error"]["type"] == "RequestLimitExceeded"
    assert demo.send("PUT", "/stacks").headers["Allow"] == "GET,POST"
    assert demo.get("/stacks/") == {"stacks": []}
    demo.refused("GET", "/nothing", status=404)


def test_data_to_adopt_that_makes_no_sense_spoils_no_view(demo):
    deployment = resource("OS::Heat::SoftwareDeployment", server="s", signal_transport="NO_SIGNAL")
    junk = {"a": {"outputs": 1}, "b": {"round": {"config": 1}}}
    data = {
        "template": template(dict.fromkeys(junk, deployment)),
        "resources": {name: {"resource_id": name, "resource_data": each} for name, each in junk.items()},
    }
    stack = demo.create({}, adopt_stack_data=json.dumps(data), ends="ADOPT_FAILED")
    assert "is not that of a" in demo.resources(stack, with_detail=True)["a"]["resource_status_reason"]
    assert demo.get("/software_deployments") == {"software_deployments": []}
    demo("DELETE", stack, status=204)
    demo.ends(stack, "DELETE_COMPLETE")

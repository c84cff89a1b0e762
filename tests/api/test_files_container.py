"""Requests whose files are in Swift: the sandbox's, and the lab's."""

import contextlib
import json
from urllib.parse import quote

import pytest

from tests.support.api import wait_for
from tests.support.fleet import Fleet
from tests.support.lab import fresh_project
from tests.support.lab_api import lab_client, served_on_the_lab
from tests.support.rig import template
from tests.support.samples import value

ODD_NAME = "notes/50% of café?.txt"
PART = template(
    {"v": value([{"get_param": "word"}, {"get_file": ODD_NAME}, {"get_file": "empty"}])},
    parameters={"word": {"type": "string"}},
    outputs={"said": {"value": {"get_attr": ["v", "value"]}}},
)
OBJECTS = {
    "parts/part.yaml": json.dumps(PART),
    "env.yaml": "resource_registry: {My::Part: parts/part.yaml}\nparameter_defaults: {word: one}",
    ODD_NAME: "déjà",
    "empty": "",
}
BODY = {
    "template": template(
        {"part": {"type": "My::Part"}}, outputs={"said": {"value": {"get_attr": ["part", "said"]}}}
    ),
    "environment_files": ["env.yaml"],
    "files_container": "my files",
}
LIMIT = 100_000


@pytest.fixture
def settings():
    return {"body_bytes": LIMIT}


@contextlib.contextmanager
def container(config):
    """Gives the function that stores an object in a new container."""
    session, paths = Fleet(config).session, []
    if not (root := session.get_endpoint(service_type="object-store")):
        pytest.skip("the lab has no object store; see docs/development/lab-services.md")

    def put(name, content=b"", **headers):
        paths.append(path := f"{root}/{quote(f'my files/{name}')}")
        session.put(
            path, data=content, headers={key.replace("_", "-"): each for key, each in headers.items()}
        )

    put("")
    try:
        for name, text in OBJECTS.items():
            put(name, text.encode())
        yield put
    finally:
        for path in reversed(dict.fromkeys(paths)):
            session.delete(path)


def use_the_container(client, put):
    assert client("POST", "/validate", BODY)["Environment"]["parameter_defaults"] == {"word": "one"}
    assert client("POST", "/stacks/preview", BODY | {"stack_name": "app"})["stack"]["resources"]
    stack = client.create({}, **BODY)
    assert (client.outputs(stack), client.get(f"{stack}/files")) == ({"said": ["one", "déjà", ""]}, OBJECTS)

    put(ODD_NAME, b"later")
    assert client("PUT", f"{stack}/preview", BODY)["resource_changes"]["updated"]
    for method, files, said in (("PUT", {ODD_NAME: "given"}, "given"), ("PATCH", {}, "later")):
        client(method, stack, BODY | {"files": files}, status=202)
        client.ends(stack, "UPDATE_COMPLETE")
        assert client.outputs(stack) == {"said": ["one", said, ""]}

    missing = client.refused("POST", "/validate", BODY | {"files_container": "other"}, status=404)
    assert "the container other" in missing["message"]
    client.refused("POST", "/validate", BODY | {"files_container": "../AUTH_other/files"})
    put("picture", b"\xff\xd8")
    assert "picture is not UTF-8" in client.refused("POST", "/validate", BODY)["message"]
    put("picture", b"x" * LIMIT)
    assert client.refused("POST", "/validate", BODY)["type"] == "DownloadLimitExceeded"
    client("POST", "/validate", BODY | {"files": {"picture": ""}})
    client("DELETE", stack, status=204)
    wait_for(lambda: not client.names())


@pytest.mark.slow
def test_on_the_sandbox(demo, client, sandbox):
    with container(sandbox.cloud_config()) as put:
        client("alt").refused("POST", "/validate", BODY, status=404)
        use_the_container(demo, put)


@pytest.mark.lab
async def test_on_the_lab(tmp_path):
    async with fresh_project(private_network=False) as member:
        with served_on_the_lab(tmp_path, body_bytes=LIMIT) as (address, _), container(member) as put:
            use_the_container(client := lab_client(address, member), put)
            put("picture", b"x" * (LIMIT * 2 // 3))
            client("POST", "/validate", BODY)
            put("segmented", X_Object_Manifest=quote("my files/picture"))
            assert client.refused("POST", "/validate", BODY)["type"] == "DownloadLimitExceeded"

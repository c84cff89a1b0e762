"""Custom constraints and properties that only the cloud can vouch for."""

import json
import os

import pytest

from setpoint.sandbox.server import Sandbox
from setpoint.template.custom_constraints import CLOUD_SIDE
from tests.support.templates import hot, run, save


@pytest.fixture
def no_cloud(monkeypatch, here):
    for name in [name for name in os.environ if name.startswith("OS_")]:
        monkeypatch.delenv(name)


@pytest.fixture
def sandbox(no_cloud, monkeypatch):
    with Sandbox().in_thread() as sandbox:
        for name, text in sandbox.environ().items():
            monkeypatch.setenv(name, text)
        yield sandbox


def naming(kind, default, **keys):
    return {"type": "string", "default": default, "constraints": [{"custom_constraint": kind}], **keys}


def port(network):
    return {"type": "OS::Neutron::Port", "properties": {"network": network}}


def messages(here, template, *words, status):
    save(here, {"main.yaml": template})
    report = json.loads(run("validate", "-t", "main.yaml", "-f", "json", *words, status=status).stdout)
    return [problem["message"] for problem in report["problems"]]


def test_each_name_is_asked_once(sandbox, here):
    ports = {f"port{n}": port({"get_param": "net"}) for n in range(30)}
    template = hot(parameters={"net": naming("neutron.network", "public")}, resources=ports)
    assert messages(here, template, status=0) == []
    assert sum("/networks" in request.path for request in sandbox.requests) == 1


def test_a_wrong_name_is_an_error_unless_offline(sandbox, here):
    template = hot(
        parameters={
            "a": naming("nova.flavor", "huge"),
            "b": naming("glance.image", "opensesame", hidden=True),
        },
        resources={"port": port("pubic")},
    )
    assert messages(here, template, "--offline", status=0) == []
    assert sandbox.requests == []
    assert messages(here, template, status=2) == [
        "The parameter 'a': There is no flavor 'huge'",
        "The parameter 'b' names no single glance.image",
        "The property 'network': There is no network 'pubic'",
    ]


def test_a_name_that_the_stack_makes_is_not_asked(sandbox, here):
    network = {"type": "OS::Neutron::Net", "properties": {"name": "new"}}
    assert messages(here, hot(resources={"net": network, "port": port("new")}), status=0) == []


def test_every_constraint_of_heats_gets_an_answer(sandbox, here):
    template = hot(parameters={kind: naming(kind, "absent") for kind in sorted(CLOUD_SIDE)})
    found = messages(here, template, status=2)
    assert all(message.startswith("The parameter") for message in found)
    assert len(found) > 20


def test_a_failed_login_hides_no_error_of_the_template(sandbox, here, monkeypatch):
    monkeypatch.setenv("OS_PASSWORD", "wrong")
    found = messages(here, hot(resources={"port": port("public"), "other": {}}), status=2)
    assert [message.split()[0] for message in found] == ["The", "Names"]


def test_without_a_cloud_it_says_what_was_not_checked(no_cloud, here):
    (message,) = messages(here, hot(resources={"port": port("public")}), status=0)
    assert message.startswith("No cloud is chosen")

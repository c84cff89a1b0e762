"""A site whose stacks the lab's real Heat runs, and the cut-over from it."""

import contextlib
import json
import subprocess
import uuid

import requests

from lab.settings import url
from tests.support.api import wait_for
from tests.support.command import Command
from tests.support.guests import outputs, ref, resource
from tests.support.lab import environ, lab_config
from tests.support.lab_api import HEAT, connection, lab_client
from tests.support.rig import template
from tests.support.shared import LAB_CLOUDS, ROOT

HEAT_CONFIG = LAB_CLOUDS.parent / "etc/heat.conf"
PASSWORD = "open sesame 4711"
HIDDEN = {"password": {"type": "string", "hidden": True}}
SERVER = {"image": "cirros", "flavor": "m1.tiny", "networks": [{"allocate_network": "none"}]}
_DAEMONS = ("heat-engine", "heat-api", "heat-api-cfn")


def attribute(*path):
    return {"get_attr": list(path)}


def scaling():
    member = {"type": "OS::Heat::RandomString"}
    grow = {"adjustment_type": "change_in_capacity", "scaling_adjustment": 1}
    resources = {
        "pool": resource("AutoScalingGroup", min_size=1, max_size=5, resource=member),
        "grow": resource("ScalingPolicy", auto_scaling_group_id=ref("pool"), **grow),
    }
    shown = outputs(alarm="grow.alarm_url", signal="grow.signal_url", size="pool.current_size")
    return {"template": template(resources, outputs=shown)}


def nested():
    part = template(
        {"salt": resource("RandomString"), "kept": resource("Value", value={"get_param": "password"})},
        parameters=HIDDEN,
        outputs=outputs(salt="salt.value", kept="kept.value"),
    )
    given = {"password": {"get_param": "password"}}
    resources = {
        "one": {"type": "part.yaml", "properties": given},
        "some": resource("ResourceGroup", count=2, resource_def={"type": "part.yaml", "properties": given}),
        "net": resource("OS::Neutron::Net"),
    }
    shown = outputs(one="one.kept", some="some.salt", name="net.name")
    return {
        "template": template(resources, parameters=HIDDEN, outputs=shown),
        "files": {"part.yaml": json.dumps(part)},
        "parameters": {"password": PASSWORD},
        "tags": "blue,green",
        "timeout_mins": 7,
    }


def deployed(polling="POLL_SERVER_CFN", signalling="NO_SIGNAL", script="first"):
    agent = {"user_data_format": "SOFTWARE_CONFIG", "software_config_transport": polling}
    resources = {
        "server": resource("OS::Nova::Server", **SERVER, **agent),
        "config": resource("SoftwareConfig", group="script", config=script, outputs=[{"name": "result"}]),
        "deployment": resource(
            "SoftwareDeployment", config=ref("config"), server=ref("server"), signal_transport=signalling
        ),
    }
    return {"template": template(resources, outputs=outputs(agent="server.os_collect_config"))}


def failing(fail=True):
    resources = {
        "disk": resource("OS::Cinder::Volume", size=1),
        "trouble": resource("TestResource", fail=fail) | {"depends_on": "disk"},
        "later": resource("RandomString") | {"depends_on": "trouble"},
    }
    return {"template": template(resources)}


class Project:
    def __init__(self, keystone):
        name, config = f"setpoint-test-{uuid.uuid4().hex[:8]}", lab_config("admin")
        self.id = keystone.create_project(name=name, domain_id="default").id
        password = config["auth"]["password"]
        self.user_id = keystone.create_user(name=name, domain_id="default", password=password).id
        keystone.assign_project_role_to_user(
            self.id, self.user_id, keystone.find_role("member", ignore_missing=False)
        )
        self.config = config | {"auth": config["auth"] | {"username": name, "project_name": name}}
        self.api = lab_client(HEAT, self.config)

    def begin(self, name, body):
        made = self.api("POST", "/stacks", {"stack_name": name, **body}, status=201)
        return f"/stacks/{name}/{made['stack']['id']}"


class Site:
    """Projects of its own on the lab. Heat and then Setpoint answer at the same addresses."""

    def __init__(self, folder):
        self.folder, self.projects = folder, []
        self.admin, self.cloud = lab_client(HEAT, lab_config("admin")), connection(lab_config("admin"))
        self.setpoint = Command(folder, environ(lab_config("admin")))

    def project(self):
        self.projects.append(project := Project(self.cloud.identity))
        return project

    def stacks(self):
        return self.admin.get("/stacks", tenant=[each.id for each in self.projects])["stacks"]

    def settle(self, seconds=900):
        wait_for(lambda: not any("IN_PROGRESS" in each["stack_status"] for each in self.stacks()), seconds)

    def takeover_words(self, config=HEAT_CONFIG):
        projects = (word for each in self.projects for word in ("--project", each.id))
        return ["admin", "takeover", "--heat-config", config, "--yes", *projects]

    def take_over(self, *words, status=0):
        """The report on each stack, by name."""
        found = self.setpoint.json(*self.takeover_words(), *words, status=status)
        return {each["stack_name"]: each for each in found["stacks"]}

    @contextlib.contextmanager
    def without_heat(self):
        for daemon in _DAEMONS:
            subprocess.run([ROOT / "lab/lab", "stop", daemon], check=True, capture_output=True)
        try:
            yield
        finally:
            for daemon in _DAEMONS:
                subprocess.run([ROOT / "lab/lab", "start", daemon], check=True, capture_output=True)

    @contextlib.contextmanager
    def serving(self):
        """`setpoint serve` on Heat's ports, as another user than Heat's trustee."""
        listen, cfn = (url(each).removeprefix("http://") for each in ("heat-api", "heat-api-cfn"))
        variables = environ(lab_config("alt")) | {"SETPOINT_CFN_LISTEN": cfn}
        with (log := self.folder / "serve.log").open("w") as file:
            process = Command(self.folder, variables).start(
                "serve", "--listen", listen, stdout=file, stderr=file
            )

        def is_up():
            assert process.poll() is None, log.read_text()
            with contextlib.suppress(requests.ConnectionError):
                return requests.get(f"{HEAT}/healthz").ok

        try:
            wait_for(is_up)
            yield
        finally:
            process.terminate()
            process.wait()

    def close(self):
        """Have Heat drop what it still has on record, and delete the projects."""
        for each in self.stacks() if self.projects else ():
            self.admin.send("DELETE", f"/stacks/{each['stack_name']}/{each['id']}")
        if self.projects:
            self.settle()
        for project in self.projects:
            self.cloud.identity.delete_user(project.user_id)
            self.cloud.identity.delete_project(project.id)

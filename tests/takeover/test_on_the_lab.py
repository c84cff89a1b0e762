"""The cut-over of docs/guides/operator/replacing-heat.md, from the real Heat, and the way back."""

import contextlib
import json
import os
import time
from functools import partial
from pathlib import Path

import pytest
import requests

from tests.signals.test_real_guests import NOTIFY, run
from tests.support import heat_site
from tests.support.api import wait_for
from tests.support.command import Command
from tests.support.guests import inputs, outputs, ref, resource
from tests.support.heat_site import PASSWORD, SERVER, Site, attribute, deployed, failing, nested, scaling
from tests.support.lab import environ
from tests.support.lab_api import HEAT, connection, lab_client
from tests.support.rig import template
from tests.support.shared import require

pytestmark = [pytest.mark.lab, pytest.mark.timeout(3000)]

SAME = """
    id stack_name stack_status stack_status_reason creation_time stack_owner tags timeout_mins
    disable_rollback parameters stack_user_project_id
""".split()  # noqa: SIM905


@pytest.fixture
def site(tmp_path):
    require(heat_site.HEAT_CONFIG)
    with contextlib.closing(Site(tmp_path)) as site:
        yield site


def path_of(listed):
    return f"/stacks/{listed['stack_name']}/{listed['id']}"


def status_of(api, stack, name):
    return api.resources(stack).get(name, {}).get("resource_status")


def seen(api, stack):
    """What a client sees of a stack."""
    shown = api.get(stack)["stack"]
    resources = api.get(f"{stack}/resources", nested_depth=5)["resources"]
    events = api.get(f"{stack}/events", nested_depth=5, sort_keys="event_time")["events"]
    return {key: shown[key] for key in SAME} | {
        "tags": sorted(shown["tags"] or ()),
        "outputs": {each["output_key"]: each["output_value"] for each in shown["outputs"]},
        "resources": {
            each["links"][0]["href"].partition("/stacks/")[2]: (
                each["resource_status"],
                each["physical_resource_id"],
            )
            for each in resources
        },
        "events": {
            each["id"]: (each["event_time"], each["resource_name"], each["resource_status"])
            for each in events
        },
    }


def agrees(ours, heats):
    """Heat gives no id to some types that make nothing, and Setpoint does."""
    for key, (status, physical_id) in heats["resources"].items():
        if not physical_id and key in ours["resources"]:
            ours["resources"][key] = ours["resources"][key][0], ""
        assert status
    assert ours == heats


def left_over(site):
    """The objects of the site's projects, and the users and projects that Heat made for their guests."""
    cloud, ids = site.cloud, {each.id for each in site.projects}
    owned = [
        *cloud.compute.servers(all_projects=True),
        *cloud.block_storage.volumes(all_projects=True),
        *cloud.network.networks(),
        *cloud.network.ports(),
    ]
    projects = [each for each in cloud.identity.projects() if each.name[:32] in ids]
    users = [each for each in cloud.identity.users() if each.default_project_id in site.user_projects]
    trusts = [each for each in cloud.identity.trusts() if each.project_id in ids]
    images = [each for each in cloud.image.images() if each.owner in ids]
    return [each for each in owned if each.project_id in ids] + projects + users + trusts + images


def delete_all(site):
    stacks = site.stacks()
    site.user_projects = {each["stack_user_project_id"] for each in stacks} - {None}
    for each in stacks:
        site.admin("DELETE", path_of(each), status=204)
    site.settle()
    assert site.stacks() == []
    with contextlib.suppress(AssertionError):
        wait_for(lambda: not left_over(site), 60)
    assert left_over(site) == []


@pytest.mark.parametrize(
    ("projects", "rounds"),
    [pytest.param(2, 1, marks=pytest.mark.smoke), pytest.param(10, 2, marks=pytest.mark.long)],
)
def test_a_site_moves_whole(site, projects, rounds):
    kinds = {"scaling": scaling(), "nested": nested(), "deployed": deployed(), "failed": failing()}
    kinds |= {"plain": failing(False)} if rounds > 1 else {}
    for number in range(projects):
        project = site.project()
        for name, body in kinds.items():
            for copy in range(rounds):
                project.begin(f"{name}-{number}-{copy}", body)
        site.settle()
    owners = {each.id: each for each in site.projects}
    stacks = {each["stack_name"]: (owners[each["project"]], path_of(each)) for each in site.stacks()}
    before = {name: seen(project.api, stack) for name, (project, stack) in stacks.items()}
    site.cloud.identity.delete_user((orphaned := site.projects[-1]).user_id)

    assert {each["result"] for each in site.take_over("--dry-run").values()} == {"ready"}
    assert "engines are running" in site.setpoint(*site.takeover_words(), status=1).stderr
    refusal = site.setpoint("admin", "register", "http://127.0.0.1:1", "--yes", status=1).stderr
    assert "that this state has not" in refusal

    with site.without_heat():
        with site.setpoint.start(*site.takeover_words()) as killed:
            while "taken over" not in killed.stdout.readline():
                assert killed.poll() is None, killed.stderr.read()
            killed.kill()
        reports = site.take_over()
        assert {each["result"] for each in reports.values()} == {"taken over", "already here"}
        warned = {name: each["warnings"] for name, each in reports.items() if each["warnings"]}
        assert all(stacks[name][0] is orphaned and len(each) == 1 for name, each in warned.items()), warned
        assert PASSWORD.encode() not in (site.folder / "state.db").read_bytes()

        with site.serving():
            for name, (project, stack) in stacks.items():
                api = site.admin if project is orphaned else project.api
                agrees(seen(api, stack), before[name])
                if before[name]["stack_status"] == "CREATE_COMPLETE":
                    changes = api("PATCH", f"{stack}/preview", {}, show_nested=True)["resource_changes"]
                    # Like Heat's, the preview has every nested stack as updated.
                    changed = {
                        it["resource_type"] for key in changes.keys() - {"unchanged"} for it in changes[key]
                    }
                    assert changed <= {"part.yaml", "OS::Heat::ResourceGroup", "OS::Heat::AutoScalingGroup"}
            own = Command(site.folder, environ(site.projects[0].config))
            for name in ("scaling", "nested", "deployed"):
                assert "up to date" in own("plan", f"{name}-0-0", "--existing").stdout

            project, stack = stacks["scaling-0-0"]
            alarm = before["scaling-0-0"]["outputs"]["alarm"]
            assert requests.post(alarm.replace("/grow?", "/pool?")).status_code == 403
            assert requests.post(alarm).status_code == 200
            wait_for(lambda: project.api.outputs(stack)["size"] == 2)
            assert requests.post(before[f"scaling-{projects - 1}-0"]["outputs"]["alarm"]).status_code == 400

            project, stack = stacks["failed-0-0"]
            disk = project.api.resources(stack)["disk"]["physical_resource_id"]
            project.api("PUT", stack, failing(False), status=202)
            project.api.ends(stack, "UPDATE_COMPLETE")
            assert project.api.resources(stack)["disk"]["physical_resource_id"] == disk

            listed = {each["stack_name"]: each for each in site.setpoint.json("admin", "stacks", "list")}
            changed = {name for name, each in listed.items() if each["since_takeover"] != "unchanged"}
            dead = {name for name, each in listed.items() if each["trust"] == "dead"}
            assert changed == {"scaling-0-0", "failed-0-0"}
            assert dead == {name for name, (project, _) in stacks.items() if project is orphaned}
            delete_all(site)
        assert {each["result"] for each in site.take_over().values()} == {"already here"}


class Agent:
    """The real os-collect-config, with the settings that Heat gave the server."""

    def __init__(self, settings, folder):
        self.tools = require(Path(os.environ.get("SETPOINT_GUEST_TOOLS", ".guest-tools")).resolve()) / "bin"
        [self.collector], self.folder = set(settings["collectors"]) - {"ec2", "local"}, folder
        given = (f"{key} = {value}".replace("$", "$$") for key, value in settings[self.collector].items())
        folder.mkdir()
        lines = ["[DEFAULT]", f"collectors = {self.collector}", f"[{self.collector}]", *given]
        (folder / "agent.conf").write_text("\n".join(lines))

    def collect(self):
        places = {"config-file": "agent.conf", "cachedir": "cache", "backup-cachedir": "backup"}
        words = [word for option, name in places.items() for word in (f"--{option}", self.folder / name)]
        printed = run(self.tools / "os-collect-config", *words, "--one-time", "--print", self.collector)
        return json.loads(printed)[self.collector]

    def answer(self, script, collect=None):
        """Wait for the deployment of this script, and answer as the guest's hook does."""
        collect = collect or self.collect
        [deployment] = wait_for(lambda: [it for it in collect()["deployments"] if it["config"] == script])
        given, answer = inputs(deployment), {"result": script, "deploy_status_code": 0}
        if given["deploy_signal_transport"] == "HEAT_SIGNAL":
            run(self.tools / "python", "-c", NOTIFY, given=json.dumps(given | {"answer": answer}).encode())
        else:
            assert requests.request(given["deploy_signal_verb"], given["deploy_signal_id"], json=answer).ok


def test_untouched_guests_go_on_polling_and_signalling(site):
    project, agents = site.project(), {}
    transports = {"POLL_SERVER_CFN": "CFN_SIGNAL", "POLL_SERVER_HEAT": "HEAT_SIGNAL"}
    if site.cloud.has_service("object-store"):
        transports["POLL_TEMP_URL"] = "TEMP_URL_SIGNAL"
    stacks = {
        polling: project.begin(polling, deployed(polling, each)) for polling, each in transports.items()
    }
    handle = {"handle": resource("WaitConditionHandle")}

    def waiting(count):
        wait = resource("WaitCondition", handle=ref("handle"), timeout=300, count=count)
        shown = outputs(
            token="handle.token", endpoint="handle.endpoint", curl="handle.curl_cli", data="wait.data"
        )
        return {"template": template(handle | {"wait": wait}, outputs=shown)}

    waits = project.begin("waits", waiting(1))
    wait_for(lambda: status_of(project.api, waits, "wait") == "CREATE_IN_PROGRESS")
    project.api("POST", f"{waits}/resources/handle/signal", {"data": "one"})

    def from_heat(polling):
        """Not by the agent: under its default policy, Heat 27 refuses a poll of its CloudFormation API."""
        return project.api.get(f"{stacks[polling]}/resources/server/metadata")["metadata"]

    for polling, stack in stacks.items():
        wait_for(lambda it=stack: status_of(project.api, it, "server") == "CREATE_COMPLETE")
        agents[polling] = Agent(from_heat(polling)["os-collect-config"], site.folder / polling)
        agents[polling].answer("first", partial(from_heat, polling))
    site.settle()
    before = {polling: from_heat(polling) for polling in agents}
    servers = {polling: project.api.resources(stack)["server"] for polling, stack in stacks.items()}
    issued = project.api.outputs(waits)

    with site.without_heat():
        assert [each["warnings"] for each in site.take_over().values()] == [[]] * (len(stacks) + 1)
        with site.serving():
            for polling, stack in stacks.items():
                assert agents[polling].collect() == before[polling]  # So it runs nothing again.
                project.api("PUT", stack, deployed(polling, transports[polling], "second"), status=202)
                agents[polling].answer("second")
                project.api.ends(stack, "UPDATE_COMPLETE")
                assert (
                    project.api.resources(stack)["server"]["physical_resource_id"]
                    == (servers[polling]["physical_resource_id"])
                )
                assert agents[polling].collect()["os-collect-config"] == before[polling]["os-collect-config"]

            assert project.api.outputs(waits) == issued
            project.api("PUT", waits, waiting(2), status=202)
            token, own = {"X-Auth-Token": issued["token"]}, issued["endpoint"]
            another = f"{own.partition('/stacks/')[0]}{stacks['POLL_SERVER_HEAT']}/resources/server/metadata"
            for other in (
                another,
                own.removesuffix("/resources/handle/signal"),
                own.replace("/signal", "/metadata"),
                own.replace("/handle/", "/wait/"),
            ):
                assert requests.get(other, headers=token).status_code in (403, 405)
            assert requests.post(own, json={"data": "two"}, headers=token).status_code == 200
            project.api.ends(waits, "UPDATE_COMPLETE")
            assert json.loads(project.api.outputs(waits)["data"]) == {"1": "one", "2": "two"}
            delete_all(site)
    if "POLL_TEMP_URL" in stacks:
        assert list(connection(project.config).object_store.containers()) == []


def test_stacks_move_as_they_are_and_can_go_back(site):
    project, box = site.project(), {"box": resource("OS::Nova::Server", **SERVER)}
    api, key = project.api, "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIPRnaU63xEajd7GEtuTL21UGF1jGUMlXoeFuXWw0d2b0"

    def version(number, fail=False):
        """The second grows one volume and drops two. Its failure keeps it from all three."""
        disk = resource("OS::Cinder::Volume", size=1)
        resources = {
            "salt": resource("RandomString", length=8 + number),
            "trouble": resource("TestResource", value=attribute("salt", "value"), fail=fail),
            "late": resource("OS::Cinder::Volume", size=number, name={"get_param": "password"})
            | {"depends_on": ["trouble", *["dropped", "retained"] * (number == 1)]},
            **({"dropped": disk, "retained": disk | {"deletion_policy": "Retain"}} if number == 1 else {}),
        }
        return {
            "template": template(resources, parameters=heat_site.HIDDEN),
            "parameters": {"password": PASSWORD},
        }

    inner = json.dumps(template({"salt": resource("RandomString")}, outputs=outputs(salt="salt.value")))
    broken = resource(
        "OS::Nova::Server",
        **SERVER | {"networks": [{"subnet": ref("subnet")}]},
        metadata={"lab:fail": "spawn"},
    )
    bodies = {
        "halfway": version(1),
        "suspended": {"template": template(box)},
        "saved": {"template": template(box)},
        "untouched": scaling(),
        "holed": {
            "template": template({"net": resource("OS::Neutron::Net")}, outputs=outputs(name="net.name"))
        },
        "outer": {
            "template": template(
                {
                    "inner": resource("OS::Heat::Stack", template=inner),
                    "key": resource("OS::Nova::KeyPair", name="k", public_key=key),
                },
                outputs=outputs(inner="inner.outputs"),
            )
        },
        "unborn": {
            "template": template(
                {
                    "net": resource("OS::Neutron::Net"),
                    "subnet": resource("OS::Neutron::Subnet", network=ref("net"), cidr="10.9.0.0/24"),
                    "some": resource("ResourceGroup", count=1, resource_def=broken),
                }
            )
        },
    }
    stacks = {name: project.begin(name, body) for name, body in bodies.items()}
    site.settle()
    api.send("PUT", stacks["halfway"], version(2, fail=True)).raise_for_status()
    api("POST", f"{stacks['suspended']}/actions", {"suspend": None})
    snapshot = api("POST", f"{stacks['saved']}/snapshots", {"name": "before"})["id"]
    api.ends(stacks["suspended"], "SUSPEND_COMPLETE"), api.ends(stacks["saved"], "SNAPSHOT_COMPLETE")
    api.ends(stacks["halfway"], "UPDATE_FAILED")
    config = api("POST", "/software_configs", {"name": "loose", "group": "script", "config": "x"})[
        "software_config"
    ]
    site.cloud.network.delete_network(api.resources(stacks["holed"])["net"]["physical_resource_id"])
    before = {name: seen(api, stack) for name, stack in stacks.items()}
    volumes = {name: each["physical_resource_id"] for name, each in api.resources(stacks["halfway"]).items()}

    with site.without_heat():
        reports = site.take_over()
        assert {name for name, each in reports.items() if each["warnings"]} == {"holed"}, reports
    # The way back. Heat then changes a stack, which the next takeover reads again.
    assert requests.post(before["untouched"]["outputs"]["alarm"]).status_code == 200
    wait_for(lambda: api.outputs(stacks["untouched"])["size"] == 2)
    wait_for(
        lambda: (
            not api.get(f"{stacks['untouched']}/resources/pool/metadata")["metadata"]["scaling_in_progress"]
        )
    )
    time.sleep(1)
    before["untouched"] = seen(api, stacks["untouched"])

    with site.without_heat():
        assert {name for name, each in site.take_over().items() if each["result"] == "taken over"} == {
            "untouched"
        }
        with site.serving():
            for name in ("suspended", "saved", "untouched", "holed", "unborn"):
                agrees(seen(api, stacks[name]), before[name])
            assert api.outputs(stacks["outer"]) == before["outer"]["outputs"]
            assert api.get(f"/software_configs/{config['id']}")["software_config"] == config

            setpoint = Command(site.folder, environ(project.config))
            plan = setpoint("plan", "halfway", "--existing", "-f", "json").stdout
            actions = {(each["resource"], each["action"]) for each in json.loads(plan)["changes"]}
            assert {("late", "update"), ("dropped", "delete"), ("retained", "retain")} <= actions
            assert PASSWORD not in plan
            api("PUT", stacks["halfway"], version(2), status=202)
            api.ends(stacks["halfway"], "UPDATE_COMPLETE")
            assert site.cloud.block_storage.get_volume(volumes["late"]).size == 2
            site.cloud.block_storage.delete_volume(volumes["retained"], ignore_missing=False)

            api("POST", f"{stacks['suspended']}/actions", {"resume": None})
            api.ends(stacks["suspended"], "RESUME_COMPLETE")
            server = api.resources(stacks["saved"])["box"]["physical_resource_id"]
            api("POST", f"{stacks['saved']}/snapshots/{snapshot}/restore", status=202)
            api.ends(stacks["saved"], "RESTORE_COMPLETE")
            [image] = site.cloud.image.images(owner=project.id)
            assert site.cloud.compute.get_server(server).image.id == image.id

            # With its user and its project gone, a stack can still be given a trust or be deleted.
            keystone, untouched = site.cloud.identity, stacks["untouched"].rpartition("/")[2]
            keystone.delete_user(project.user_id)
            assert (
                "no member"
                in site.setpoint("admin", "stacks", "retrust", untouched, "--yes", status=2).stderr
            )
            keystone.assign_project_role_to_user(
                project.id, site.cloud.current_user_id, keystone.find_role("member", ignore_missing=False)
            )
            site.setpoint("admin", "stacks", "retrust", untouched, "--yes")
            assert requests.post(before["untouched"]["outputs"]["alarm"]).status_code == 200
            site.admin = lab_client(HEAT, heat_site.lab_config("admin"))
            wait_for(lambda: site.admin.outputs(stacks["untouched"])["size"] == 3)
            keystone.delete_project(project.id)
            site.setpoint("admin", "stacks", "delete", "outer", "--yes")
            assert list(site.cloud.compute.keypairs(user_id=project.user_id)) == []
            delete_all(site)


def test_a_failed_replacement_is_undone_and_heat_lets_go_on_the_way_back(site):
    project = site.project()
    api, setpoint = project.api, Command(site.folder, environ(project.config))

    def wired(data="one", mac="fa:16:3e:00:47:01", fail=False):
        return template(
            {
                "net": resource("OS::Neutron::Net"),
                "subnet": resource("OS::Neutron::Subnet", network=ref("net"), cidr="10.9.0.0/24"),
                "nic": resource("OS::Neutron::Port", network=ref("net")) | {"depends_on": "subnet"},
                "spare": resource(
                    "OS::Neutron::Port",
                    network=ref("net"),
                    fixed_ips=[{"subnet": ref("subnet"), "ip_address": "10.9.0.200"}],
                    value_specs={"mac_address": mac},
                    replacement_policy="REPLACE_ALWAYS" if fail else "AUTO",
                ),
                "box": resource(
                    "OS::Nova::Server", **SERVER | {"networks": [{"port": ref("nic")}]}, user_data=data
                ),
                "trouble": resource("TestResource", value=data, fail=fail) | {"depends_on": ["box", "spare"]},
            }
        )

    disk = resource("OS::Cinder::Volume", size=1)
    parts = {
        "inner": resource("OS::Heat::Stack", template=json.dumps(template({"disk": disk}))),
        "some": resource("ResourceGroup", count=1, resource_def=disk),
    }
    bodies = {"wired": {"template": wired()}, "parted": {"template": template(parts)}, "scaled": scaling()}
    stacks = {name: project.begin(name, body) for name, body in bodies.items()}
    site.settle()
    ids = {name: each["physical_resource_id"] for name, each in api.resources(stacks["wired"]).items()}
    api.send(
        "PUT", stacks["wired"], {"template": wired("two", "fa:16:3e:00:47:02", fail=True)}
    ).raise_for_status()
    api.ends(stacks["wired"], "UPDATE_FAILED")
    alarm = api.outputs(stacks["scaled"])["alarm"]

    with site.without_heat():
        site.take_over()
        with site.serving():
            api("PUT", stacks["wired"], {"template": wired()}, status=202)
            api.ends(stacks["wired"], "UPDATE_COMPLETE")
            assert "add --force" in setpoint("import", "parted", "--release", "--yes", status=1).stderr
    assert site.cloud.network.get_port(ids["nic"]).device_id == ids["box"]
    assert [each["ip_address"] for each in site.cloud.network.get_port(ids["spare"]).fixed_ips] == [
        "10.9.0.200"
    ]

    assert "up to date" in setpoint("plan", "scaled", "--existing").stdout
    requests.post(alarm).raise_for_status()
    wait_for(lambda: api.outputs(stacks["scaled"])["size"] == 2)
    assert "since that was taken over" in setpoint("destroy", "scaled", "--yes", status=1).stdout

    for name in ("parted", "wired"):
        setpoint("import", name, "--release", "--yes")
    assert {each["stack_name"][:6] for each in api.get("/stacks", show_nested=True)["stacks"]} == {"scaled"}
    assert len(list(connection(project.config).block_storage.volumes())) == 2
    for name in ("parted", "wired"):
        setpoint("destroy", name, "--yes")
    assert list(connection(project.config).block_storage.volumes()) == []

    user_id = api.resources(stacks["scaled"])["grow"]["physical_resource_id"]
    assert site.cloud.identity.find_user(user_id)
    setpoint("import", "scaled", "--release", "--force", "--yes")
    assert site.cloud.identity.find_user(user_id) is None

"""`setpoint serve` on the lab, beside its Heat."""

import contextlib
import uuid

import openstack

from lab.settings import url
from tests.support.api import Client, api_process
from tests.support.lab import environ, lab_config

HEAT = url("heat-api")


def connection(config):
    return openstack.connect(load_yaml_config=False, load_envvars=False, **config)


def served_on_the_lab(folder, **settings):
    """It logs in as Heat's own user, as a replacement would."""
    config = lab_config("admin")
    config["auth"] |= {"username": "heat", "project_name": "service"}
    variables = {f"SETPOINT_{name.upper()}": str(each) for name, each in settings.items()}
    return api_process(folder, environ(config) | variables)


def lab_client(address, config):
    cloud = connection(config)
    return Client(address, cloud.auth_token, cloud.current_project_id)


@contextlib.contextmanager
def own_region(address):
    """Gives the name of a copy of the lab's region, in which only the orchestration endpoint differs."""
    config, name = lab_config("admin"), f"setpoint-test-{uuid.uuid4().hex[:8]}"
    keystone = connection(config).identity
    [orchestration] = keystone.services(type="orchestration")
    with contextlib.ExitStack() as undo:
        undo.callback(keystone.delete_region, keystone.create_region(id=name))
        for each in list(keystone.endpoints(interface="public", region_id=config["region_name"])):
            link = f"{address}/v1/%(project_id)s" if each.service_id == orchestration.id else each.url
            made = keystone.create_endpoint(
                service_id=each.service_id, interface="public", region_id=name, url=link
            )
            undo.callback(keystone.delete_endpoint, made)
        yield name

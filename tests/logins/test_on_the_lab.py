"""Each way of logging in, with the real `openstack` client and with Setpoint, against a real Keystone."""

import json
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

from lab.settings import BIN, ETC
from tests.logins.account import Account
from tests.logins.identity_provider import IdentityProvider
from tests.logins.ways import NAMES, Ways
from tests.support.lab import lab_config

pytestmark = pytest.mark.lab
IN_CI = (
    "openrc_with_no_domain",
    "horizons_clouds_yaml_asks",
    "os_tenant_id_over_a_name",
    "os_project_name_under_an_id",
    "password_and_totp_asked_for",
    "oidc_device_code",
)


@pytest.fixture(scope="module")
def ways(tmp_path_factory):
    """The lab's Keystone has neither TOTP nor a web server for OpenID Connect, so a second one is started."""
    folder = tmp_path_factory.mktemp("keystone")
    # A token has its methods as positions in this list, and the lab's Keystone must still understand them.
    methods = "totp,password,token,oauth1,mapped,application_credential"
    (folder / "more.conf").write_text(f"[DEFAULT]\nlog_file = {folder}/log\n[auth]\nmethods = {methods}\n")
    files = ["--config-file", ETC / "keystone.conf", "--config-file", folder / "more.conf"]
    with Account(lab_config("admin")) as account, IdentityProvider().running() as provider:
        account.fill().federate()
        program = [BIN / "python", Path(__file__).with_name("federated_keystone.py"), provider.url, *files]
        with subprocess.Popen(program, stdout=subprocess.PIPE, text=True) as keystone:
            try:
                port = next(line.split()[1] for line in keystone.stdout if line.startswith("port "))
                url = f"http://127.0.0.1:{port}/v3"
                yield Ways(account, provider, url, url)
            finally:
                keystone.kill()


def issued(person, way):
    return json.loads(person.run(way, BIN / "openstack", "token", "issue", "-f", "json"))


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.smoke] * (name in IN_CI)) for name in NAMES]
)
def test_both_clients_reach_the_same_project(ways, person, name):
    way = getattr(ways, name)()
    expected = ways.account.projects[way.project], way.asked
    assert (issued(person, way)["project_id"], person.asked) == expected
    cloud = person.plan(getattr(ways, name)())
    assert (cloud["project_id"], person.asked) == expected
    assert cloud["overridden_by"] == list(way.overridden_by)


def test_one_sign_in_serves_both_clients_until_it_is_revoked(ways, person):
    way, main = replace(ways.oidc_device_code(), cache=True), ways.account.projects["main"]
    assert (person.plan(way)["project_id"], person.asked) == (main, ("visit",))
    assert (issued(person, way)["project_id"], person.asked) == (main, ())
    assert (person.plan(way)["project_id"], person.asked) == (main, ())

    [entry] = json.loads((person.folder / "keyring.json").read_text()).values()
    ways.account.call("DELETE", "/auth/tokens", subject=json.loads(entry)["auth_token"])
    assert (person.plan(way)["project_id"], person.asked) == (main, ("visit",))


def test_a_user_who_needs_two_factors_is_told_so(ways, person):
    way = ways.horizons_openrc()
    way.variables = way.variables | {"auth_url": ways.totp_url}
    ways.account.change(options={"multi_factor_auth_rules": [["password", "totp"]]})
    try:
        person.setpoint(way, "plan", status=2)
        assert "use auth_type v3multifactor" in person.shown
        assert person.plan(ways.password_and_totp_asked_for())["project_name"] == ways.main
    finally:
        ways.account.change(options={"multi_factor_auth_rules": None})

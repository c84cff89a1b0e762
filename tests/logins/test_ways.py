"""Each way of logging in reaches its project on the sandbox, and a way that cannot says why."""

import json
import sys
from dataclasses import replace

import pytest
from openstack.config import cloud_region

import setpoint
from setpoint.cloud.connect import connect
from setpoint.model.problems import InvalidInput
from tests.logins.keyring_in_a_file import keyring
from tests.logins.ways import NAMES, Way


async def login_of(name):
    async with connect(name) as cloud:
        await cloud.network.get("/networks")
        return cloud.login


async def refusal_of(name):
    with pytest.raises(InvalidInput) as refusal:
        await login_of(name)
    [problem] = refusal.value.problems
    return f"{problem.message} {problem.suggestion or ''}"


@pytest.mark.parametrize("name", NAMES)
async def test_it_reaches_the_project(ways, use, name):
    way = getattr(ways, name)()
    login = await login_of(use(way))
    assert (login.project_id, tuple(use.asked)) == (ways.account.projects[way.project], way.asked)
    assert login.source.overridden_by == way.overridden_by


async def test_a_name_that_loses_to_an_id_is_pointed_out(ways, use):
    login = await login_of(use(ways.os_project_name_under_an_id()))
    assert login.source.warnings() == ["OS_PROJECT_NAME has no effect, because cloud mine gives an id."]


async def test_a_refusal_names_the_variable_that_may_have_caused_it(ways, use):
    told = await refusal_of(use(Way("", {"username": "other"}, ways.complete)))
    assert "refused the credentials" in told and "OS_USERNAME overrides the settings of cloud mine" in told


async def test_what_another_openrc_left_does_no_harm(ways, use):
    way = replace(ways.oidc_device_code(), variables={"user_domain_name": "Default", "token": "old"})
    assert (await login_of(use(way))).project_name == ways.main
    assert (await login_of(use(Way("main", {}, ways.complete)))).project_name == ways.main


async def test_variables_alone_need_no_file(ways, use, tmp_path, monkeypatch):
    use(ways.horizons_openrc())
    (tmp_path / "config.yaml").write_text("clouds: [")
    assert (await login_of(None)).project_name == ways.main
    monkeypatch.setenv("OS_CLIENT_CONFIG_FILE", str(tmp_path / "absent.yaml"))
    assert (await login_of(None)).project_name == ways.main


async def test_with_no_terminal_nothing_is_asked_or_sent(ways, use, sandbox, monkeypatch):
    name, sent = use(ways.horizons_clouds_yaml_asks()), len(sandbox.requests)
    monkeypatch.setattr(sys.stdin, "isatty", lambda: False)
    assert "have no password Set OS_PASSWORD" in await refusal_of(name)
    assert (use.asked, len(sandbox.requests)) == ([], sent)


async def test_given_settings_never_ask(ways, use):
    with pytest.raises(InvalidInput, match="have no password"):
        async with connect(config=ways.horizon):
            pass
    assert use.asked == []


@pytest.mark.parametrize("spelling", ["auth-url", "os_auth_url"])
async def test_given_settings_have_one_address(ways, spelling):
    with pytest.raises(InvalidInput, match="auth_url twice"):
        async with connect(config={"auth": ways.complete["auth"] | {spelling: ways.federated_url}}):
            pass


async def test_a_second_factor_is_checked_and_demanded(ways, use):
    way = ways.password_and_totp_in_variables()
    ways.account.change(options={"multi_factor_auth_rules": [["password", "totp"]]})
    try:
        assert "wants password and totp" in await refusal_of(use(ways.horizons_openrc()))
        assert (await login_of(use(way))).project_name == ways.main
        assert "refused" in await refusal_of(use(Way("", way.variables | {"passcode": "wrong"})))
    finally:
        ways.account.change(options={})


async def test_a_declined_sign_in_is_told_in_the_providers_words(ways, use, monkeypatch):
    monkeypatch.setattr(ways.provider, "verdict", "access_denied")
    assert "provider did not log you in: access denied" in await refusal_of(use(ways.oidc_device_code()))
    assert use.asked == ["visit"]


async def test_a_provider_that_answers_nonsense_is_one_line(ways, use, monkeypatch):
    answer = ways.provider.answer
    monkeypatch.setattr(
        ways.provider, "answer", lambda path, *rest: (200, {}) if path == "/device" else answer(path, *rest)
    )
    assert "the auth plugin failed (KeyError)" in await refusal_of(use(ways.oidc_device_code()))


async def test_a_service_provider_is_logged_in_to_instead(ways, use, sandbox, monkeypatch):
    """The provider's server plays both SAML ends. The home project must never be taken for the remote one."""
    answer, url = ways.provider.answer, ways.provider.url
    remote = {"id": "far", "auth_url": f"{url}/v3/OS-FEDERATION/far", "sp_url": f"{url}/ecp"}

    def with_saml(path, headers, body):
        if path == "/v3":
            return 200, {
                "version": {"id": "v3.14", "status": "stable", "links": [{"rel": "self", "href": url + path}]}
            }
        if path.endswith("/saml2/ecp"):
            return 200, "<assertion/>"
        if path == "/ecp":
            return answer("/v3/auth/tokens", headers, json.dumps(ways.account.password_login("unscoped")))
        status, document, token = answer(path, headers, body)
        return status, {"token": document["token"] | {"service_providers": [remote]}}, token

    monkeypatch.setattr(ways.provider, "answer", with_saml)
    home = ways.openrc | {"auth_url": ways.federated_url, "auth_type": "v3password"}
    far = {"service_provider": "far", "remote_project_id": ways.account.projects["second"]}
    assert (await login_of(use(Way("second", home | far)))).project_name == ways.second


async def test_an_option_that_the_plugin_needs_is_named(ways, use):
    way = ways.oidc_password()
    del way.variables["client_secret"]
    assert "have no client_secret" in await refusal_of(use(way))


@pytest.mark.parametrize(
    ("auth_type", "told"),
    [
        ("v3kerberos", "needs the package requests-kerberos"),
        ("v3fedkerb", "pip install 'keystoneauth1[kerberos]'"),
        ("v3samlpassword", "needs the package lxml"),
        ("v3oauth1", "needs the package oauthlib"),
        ("v3oidcdevice", "Did you mean 'v3oidcdeviceauthz'?"),
    ],
)
async def test_a_missing_package_is_named(ways, use, auth_type, told):
    assert told in await refusal_of(use(Way("", cloud=ways.complete | {"auth_type": auth_type})))


class TestTokenCache:
    @pytest.fixture(autouse=True)
    def entries(self, ways, tmp_path, monkeypatch):
        monkeypatch.setattr(cloud_region, "keyring", keyring)
        monkeypatch.setenv("KEYRING_FILE", str(tmp_path / "keyring.json"))
        yield tmp_path / "keyring.json"
        ways.account.log_admin_in()  # These tests let all tokens expire.

    async def test_one_sign_in_serves_every_project_until_it_is_revoked(self, ways, use, sandbox):
        way = replace(ways.oidc_device_code(), cache=True)
        assert (await login_of(use(way))).project_name == ways.main
        way.variables = {"project_id": ways.account.projects["second"]}
        assert ((await login_of(use(way))).project_name, use.asked) == (ways.second, ["visit"])
        sandbox.expire_tokens()
        assert ((await login_of(use(way))).project_name, use.asked) == (ways.second, ["visit"] * 2)
        await login_of(use(way))
        assert use.asked == ["visit"] * 2

    async def test_a_cached_token_spares_keystone_and_is_for_one_project(self, ways, use, sandbox):
        async def logins(way):
            sandbox.requests.clear()
            assert (await login_of(use(way))).project_id == ways.account.projects[way.project]
            return sum((each.service, each.method) == ("identity", "POST") for each in sandbox.requests)

        way = Way("main", cloud=ways.complete, cache=True)
        assert [await logins(way), await logins(way)] == [1, 0]
        sandbox.expire_tokens()
        assert [await logins(way), await logins(way)] == [1, 0]
        assert await logins(replace(ways.os_project_name_over_a_name(), cache=True)) == 1

    async def test_nothing_is_kept_unless_it_is_turned_on(self, ways, use, entries):
        await login_of(use(ways.oidc_device_code()))
        assert not entries.exists()

    async def test_a_broken_or_missing_keyring_is_only_warned_of(
        self, ways, use, entries, caplog, monkeypatch
    ):
        name = use(Way("main", cloud=ways.complete, cache=True))
        entries.write_text("damaged")
        assert (await login_of(name)).project_name == ways.main
        monkeypatch.setattr(cloud_region, "keyring", None)
        assert (await login_of(name)).project_name == ways.main
        assert "the keyring failed" in caplog.text and "install the package keyring" in caplog.text


def test_a_plan_in_python_says_where_it_applies(ways, use, tmp_path):
    (path := tmp_path / "stack.yaml").write_text("heat_template_version: wallaby\n")
    cloud = setpoint.Cloud(use(ways.os_project_name_over_a_name()), state=tmp_path / "state.db")
    plan = setpoint.plan("web", path, cloud=cloud)
    assert (plan.cloud_name, plan.region, plan.project_name) == ("mine", "RegionOne", ways.second)
    assert plan.warnings == ("OS_PROJECT_NAME overrides the settings of cloud mine.",)

import asyncio
import json
import socket
import subprocess
import sys

import pytest

from setpoint.cloud.connect import connect
from setpoint.cloud.identity import normal_auth_url
from setpoint.model.cloud import CloudError
from setpoint.model.problems import InvalidInput


@pytest.fixture
def clouds_file(tmp_path, monkeypatch):
    path = tmp_path / "clouds.yaml"
    monkeypatch.setenv("OS_CLIENT_CONFIG_FILE", str(path))
    return path


async def login_of(name=None, **options):
    async with connect(name, **options) as cloud:
        return cloud.login


async def test_a_named_cloud_wins_over_os_cloud(sandbox, clouds_file, monkeypatch):
    clouds = {"mine": sandbox.cloud_config("demo"), "theirs": sandbox.cloud_config("alt")}
    clouds_file.write_bytes(json.dumps({"clouds": clouds}, indent=1).replace("\n", "\r\n").encode())
    monkeypatch.setenv("OS_CLOUD", "theirs")
    assert (await login_of()).project_id == sandbox.project_id("alt")
    login = await login_of("mine")
    assert (login.project_name, login.user_id, login.region) == ("demo", sandbox.user_id(), "RegionOne")
    assert "member" in login.roles


async def test_variables_alone_are_enough(sandbox, monkeypatch):
    for name, value in sandbox.environ().items():
        monkeypatch.setenv(name, value)
    assert (await login_of()).project_id == sandbox.project_id()


async def test_given_settings_ignore_the_users_own(sandbox, clouds_file, monkeypatch):
    clouds_file.write_text("clouds: [")
    monkeypatch.setenv("OS_CLOUD", "absent")
    monkeypatch.setenv("OS_REGION_NAME", "Elsewhere")
    assert (await login_of(config=sandbox.cloud_config())).region == "RegionOne"


async def test_an_application_credential_and_a_token_log_in(sandbox):
    credential = sandbox.application_credential()
    ways = {
        "v3applicationcredential": {
            "application_credential_id": credential["id"],
            "application_credential_secret": credential["secret"],
        },
        "token": {"token": sandbox.token(), "project_id": sandbox.project_id()},
    }
    for auth_type, auth in ways.items():
        login = await login_of(
            config={"auth_type": auth_type, "auth": {"auth_url": sandbox.auth_url, **auth}}
        )
        assert login.project_id == sandbox.project_id()


async def test_one_cloud_has_one_login_however_it_is_written(sandbox):
    plain, terse = sandbox.cloud_config(), sandbox.cloud_config()
    terse["auth"]["auth_url"] = sandbox.auth_url.removesuffix("v3")
    del terse["region_name"]
    assert await login_of(config=terse) == await login_of(config=plain)


@pytest.mark.parametrize(
    "url",
    ["https://a.test/id", "https://A.test:443/id/v3/", "https://me:pw@a.test/id/v2.0", "https://a.test/id/"],
)
def test_auth_urls_are_normalised(url):
    assert normal_auth_url(url) == "https://a.test/id"


async def test_a_wrong_password_is_one_line_and_is_tried_once(sandbox, pace):
    config = sandbox.cloud_config()
    config["auth"]["password"] = "hunter2"
    with pytest.raises(InvalidInput, match=r"^http\S+ refused the credentials: [^\n]+$") as refusal:
        await login_of(config=config, pace=pace)
    assert "hunter2" not in str(refusal.value)
    assert [request.method for request in sandbox.requests].count("POST") == 1


async def test_an_unreachable_cloud_is_one_line(sandbox, pace):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        config = sandbox.cloud_config()
        config["auth"]["auth_url"] = f"http://127.0.0.1:{closed.getsockname()[1]}/v3"
        with pytest.raises(CloudError, match=r"^Cannot reach the cloud at http\S+: Connection refused$"):
            await login_of(config=config, pace=pace)


async def test_a_login_outlasts_a_hiccup(sandbox, pace):
    sandbox.inject("error_before", "identity", "POST", count=2)
    assert (await login_of(config=sandbox.cloud_config(), pace=pace)).project_name == "demo"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (None, "which is not a file"),
        ("clouds:\n  mine:\n    auth: {password: hunter2: x}\n", "cannot be parsed at line 3"),
        ("clouds:\n  mien: {auth: {password: hunter2}}\n", "There is no cloud 'mine' in"),
        ("clouds: [hunter2]\n", "settings"),
        ("clouds:\n  mine: hunter2\n", "settings"),
        ("clouds:\n  mine:\n", "settings"),
        ("clouds:\n  mine: {auth: {password: hunter2}}\n", "auth_url"),
        ("clouds:\n  mine: {auth: {auth_url: a.test, password: hunter2}}\n", "must start with https://"),
        ("clouds:\n  mine: {auth_type: magic}\n", "magic"),
        ("clouds:\n  mine: {auth_type: none}\n", "does not log in to a project"),
        (
            "clouds:\n  mine: {cacert: /absent, auth: {auth_url: 'https://a.test'}}\n",
            "does not exist: /absent",
        ),
    ],
)
async def test_bad_settings_are_named_without_the_password(clouds_file, text, message):
    if text:
        clouds_file.write_text(text)
    with pytest.raises(InvalidInput, match=message) as refusal:
        await login_of("mine")
    assert "hunter2" not in str(refusal.value)
    assert "\n" not in str(refusal.value)


async def test_with_several_clouds_one_must_be_chosen(sandbox, clouds_file):
    clouds_file.write_text(json.dumps({"clouds": {"a": sandbox.cloud_config(), "b": sandbox.cloud_config()}}))
    with pytest.raises(InvalidInput, match="--os-cloud or OS_CLOUD: a, b"):
        await login_of()


async def test_a_region_or_interface_that_the_catalog_lacks_is_named(log_in):
    for settings in ({"region_name": "Mars"}, {"interface": "Mars"}):
        cloud = await log_in(**settings)
        with pytest.raises(CloudError, match=r"no network service .*'Mars'"):
            await cloud.network.get("/networks")


async def test_many_requests_share_one_renewal(sandbox, cloud):
    sandbox.expire_tokens()
    await asyncio.gather(*(cloud.network.post("/networks", {"network": {"name": "n"}}) for _ in range(30)))
    assert sum(request.service == "identity" for request in sandbox.requests) == 1
    assert sum(network["name"] == "n" for network in sandbox.inventory()["network"]) == 30


def test_the_way_in_loads_no_heavy_library():
    code = "import sys, setpoint.cloud.connect, setpoint.cloud.kinds; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"aiohttp", "keystoneauth1", "openstack", "requests"} & set(loaded.split())

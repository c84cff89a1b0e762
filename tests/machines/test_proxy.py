"""Outgoing requests through a real forward proxy. tests/operator has those to Kubernetes."""

import contextlib
import ssl
import threading
from http.server import ThreadingHTTPServer

import pytest
import trustme
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from setpoint.api.errors import Refused
from setpoint.api.fetching import Fetcher
from setpoint.client.download import download
from setpoint.cloud.connect import connect
from setpoint.cloud.proxies import proxy_for
from setpoint.model.problems import InvalidInput
from tests.api.test_fetching import SOUND, Pages
from tests.support.api import api_process, sandbox_client
from tests.support.command import Command
from tests.support.middlemen import forward_proxy
from tests.support.rig import template
from tests.support.samples import network, port


@pytest.fixture
def proxy(monkeypatch):
    with forward_proxy() as proxy:
        monkeypatch.setenv("HTTP_PROXY", proxy.url)
        monkeypatch.setenv("HTTPS_PROXY", proxy.url)
        yield proxy


@pytest.fixture
def tls(tmp_path, monkeypatch):
    """A server's context, with a certificate that clients trust."""
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(path := str(tmp_path / "ca.pem"))
    for name in ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE"):
        monkeypatch.setenv(name, path)
    return context


@contextlib.contextmanager
def site(tls=None):
    with ThreadingHTTPServer(("127.0.0.1", 0), Pages) as server:
        server.asked, server.address = [], f"127.0.0.1:{server.server_port}"
        server.url = f"{'https' if tls else 'http'}://{server.address}"
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def sent_directly(sandbox):
    assert {"identity", "network"} <= {each.service for each in sandbox.requests}
    return [each for each in sandbox.requests if "tinyproxy" not in each.headers.get("via", "")]


@pytest.mark.parametrize(
    ("excluded", "url", "is_direct"),
    [
        ("", "https://api.example.org", False),
        ("*", "https://api.example.org", True),
        (".example.org", "https://api.example.org:5000/v3", True),
        ("other.example, example.org", "http://api.example.org", True),
        ("example.org", "https://example.org.example.net", False),
        ("192.0.2.0/24", "https://192.0.2.1:443", True),
        ("192.0.2.0/24", "https://198.51.100.1", False),
    ],
)
def test_no_proxy_takes_names_domains_and_networks(monkeypatch, excluded, url, is_direct):
    monkeypatch.setenv("ALL_PROXY", "proxy.example:3128")
    monkeypatch.setenv("NO_PROXY", excluded)
    assert proxy_for(url) == (None if is_direct else "http://proxy.example:3128")


@pytest.mark.slow
def test_a_command_sends_everything_through_it_but_to_its_own_sandbox(proxy, sandbox, tmp_path, tls):
    with site(tls) as templates:
        command = Command(tmp_path, sandbox.environ())
        stack = template(network() | {"port": port(), "part": {"type": f"{templates.url}/part.yaml"}})
        command("up", "web", "-t", command.write("stack.yaml", stack), "--yes")
    assert sent_directly(sandbox) == []
    assert f"CONNECT {templates.address}" in (asked := proxy.requests())
    command("up", "web", "-t", command.write("stack.yaml", template(network())), "--yes", "--sandbox")
    assert proxy.requests() == asked


@pytest.mark.slow
def test_the_service_sends_everything_through_it(proxy, sandbox, tmp_path, tls):
    with site(tls) as templates:
        variables = sandbox.environ("service") | {"SETPOINT_FETCH_ALLOWED": templates.url}
        with api_process(tmp_path, variables) as (address, _):
            demo = sandbox_client(address, sandbox)
            stack = demo.create(network() | {"part": {"type": f"{templates.url}/part.yaml"}})
            demo("DELETE", stack, status=204)
            demo.ends(stack, "DELETE_COMPLETE")
    assert sent_directly(sandbox) == []
    assert f"CONNECT {templates.address}" in proxy.requests()
    assert "open-sesame" not in (tmp_path / "serve.log").read_text()


async def test_a_cloud_is_reached_over_tls_through_a_tunnel(proxy, sandbox, tls):
    async def headers(request):
        return web.json_response([name.lower() for name in request.headers])

    server = RawTestServer(headers)
    await server.start_server(ssl=tls)
    config = sandbox.cloud_config() | {"network_endpoint_override": str(server.make_url(""))}
    async with server, connect(config=config) as cloud:
        seen = await cloud.network.get("/x")
        assert f"CONNECT 127.0.0.1:{server.port}" in proxy.requests()
    assert ("x-auth-token" in seen, "proxy-authorization" in seen) == (True, False)


async def test_the_service_asks_the_proxy_only_for_what_it_may_fetch(proxy):
    with site() as allowed, site() as other:
        fetcher = Fetcher([public := f"{allowed.url}/public"])
        for url in (other.url, f"{public}/../a", f"{public}/a?to={other.url}/public", f"{public}/a?to=/b"):
            with pytest.raises(Refused, match="may not fetch"):
                await fetcher.text(url)
        assert await fetcher.text(f"{public}/a?to=b") == SOUND.decode()
    assert (other.asked, len(allowed.asked), len(proxy.requests())) == ([], 4, 4)
    assert all(each.startswith(f"GET {public}/") for each in proxy.requests())


async def test_each_redirect_chooses_its_own_way(proxy, monkeypatch):
    with site() as far, site() as near:
        by_name = near.url.replace("127.0.0.1", "localhost")
        monkeypatch.setenv("NO_PROXY", "localhost")
        for url in (f"{far.url}/a?to={by_name}/b", f"{by_name}/a?to={far.url}/b"):
            assert download(url) == SOUND
            assert await Fetcher([far.url, by_name]).text(url) == SOUND.decode()
    assert [each.startswith(f"GET {far.url}/") for each in proxy.requests()] == [True] * 4


async def test_a_proxy_that_refuses_is_named_but_its_password_is_not(proxy, monkeypatch, tls):
    monkeypatch.setenv("HTTPS_PROXY", proxy.url.replace("open-sesame", "hunter22"))
    with site(tls) as templates:
        with pytest.raises(InvalidInput, match=r"the proxy failed: .* 40[17]") as downloading:
            download(templates.url)
        with pytest.raises(Refused, match=r"proxy answered 40[17]") as fetching:
            await Fetcher([templates.url]).text(templates.url)
    assert ("hunter22" in f"{downloading.value} {fetching.value}", templates.asked) == (False, [])

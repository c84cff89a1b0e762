import json
import ssl

import pytest
import trustme
from aiohttp import web
from hypothesis import given
from hypothesis import strategies as st

from setpoint import __version__
from setpoint.cloud.endpoints import versioned_root
from setpoint.cloud.errors import error_from
from setpoint.model.cloud import CloudError, Conflict, NoAnswer, NotFound


async def echo(request):
    return {"url": request.raw_path, "headers": dict(request.headers)}


@pytest.mark.parametrize(
    ("service", "listed", "root"),
    [
        ("network", "http://h:9696/", "http://h:9696/v2.0"),
        ("network", "http://h/networking/v2.0/", "http://h/networking/v2.0"),
        ("image", "http://v1/image", "http://v1/image/v2"),
        ("compute", "http://h/v2/abc", "http://h/v2.1/abc"),
        ("block-storage", "http://h/volume", "http://h/volume/v3/P"),
        ("block-storage", "http://h/volume/v3", "http://h/volume/v3"),
        ("placement", "http://h/placement/", "http://h/placement"),
    ],
)
def test_catalog_entries_become_versioned_roots(service, listed, root):
    assert versioned_root(listed, service, "P") == root


async def test_a_first_request_needs_no_discovery(sandbox, cloud):
    assert await cloud.image.listing("/images", "images")
    assert await cloud.volume.listing("/types", "volume_types")
    assert len(sandbox.requests) == 2


async def test_microversions_are_chosen_per_request(log_in, serve):
    url = await serve(echo)
    cloud = await log_in(compute_endpoint_override=url, volumev3_endpoint_override=url)
    assert (await cloud.compute.get("/x", version="2.52"))["headers"][
        "OpenStack-API-Version"
    ] == "compute 2.52"
    assert (await cloud.volume.get("/x", version="3.42"))["headers"]["OpenStack-API-Version"] == "volume 3.42"
    headers = (await cloud.compute.get("/x"))["headers"]
    assert "OpenStack-API-Version" not in headers
    assert headers["User-Agent"] == f"setpoint/{__version__}"


async def test_offered_microversions_are_asked_once_and_compared_as_numbers(sandbox, cloud):
    assert [await cloud.compute.supports(version) for version in ("2.9", "2.52", "2.999")] == [
        True,
        True,
        False,
    ]
    assert [await cloud.volume.supports(version) for version in ("3.8", "3.999")] == [True, False]
    assert len(sandbox.requests) == 2


async def test_text_in_a_path_or_query_stays_text(log_in, serve):
    cloud = await log_in(network_endpoint_override=await serve(echo))
    answer = await cloud.network.get("/a%2Fb/c d?#é", {"name": "x&y=z+", "id": ["1", "2"]})
    assert answer["url"] == "/v2.0/a%2Fb/c%20d%3F%23%C3%A9?name=x%26y%3Dz%2B&id=1&id=2"
    assert await cloud.network.get_or_none("/ports/..") is None


async def test_every_page_is_read_in_each_services_style(sandbox, cloud):
    for _ in range(2):
        await cloud.volume.post("/volumes", {"volume": {"size": 1}})
    for service, key in [
        (cloud.compute, "flavors"),
        (cloud.network, "networks"),
        (cloud.image, "images"),
        (cloud.volume, "volumes"),
    ]:
        whole = await service.listing(f"/{key}", key)
        paged = await service.listing(f"/{key}", key, {"limit": 1})
        assert len(whole) > 1
        assert sorted(item["id"] for item in paged) == sorted(item["id"] for item in whole)


async def test_volume_types_are_paged_too(log_in):
    cinder = (await log_in("admin")).volume
    await cinder.post("/types", {"volume_type": {"name": "second"}})
    assert "volume_type_links" in await cinder.get("/types", {"limit": 1})
    assert len(await cinder.listing("/types", "volume_types", {"limit": 1})) == 2


async def test_an_endpoint_in_the_settings_may_name_the_project(log_in, serve):
    cloud = await log_in(block_storage_endpoint_override=f"{await serve(echo)}/v3/%(project_id)s")
    assert (await cloud.volume.get("/x"))["url"] == f"/v3/{cloud.login.project_id}/x"


async def test_a_gateways_404_does_not_mean_that_something_is_gone(log_in, serve):
    async def gateway(request):
        return web.Response(status=404, text="default backend - 404")

    cloud = await log_in(compute_endpoint_override=await serve(gateway))
    for ask in (cloud.compute.get_or_none, cloud.compute.delete):
        with pytest.raises(CloudError, match="in front of it answered 404"):
            await ask("/servers/x")
    assert await cloud.compute.get_or_none("/flavors/a%2Fb") is None


async def test_neither_a_next_link_nor_a_redirect_takes_the_token_elsewhere(log_in, serve):
    strays = []

    async def other(request):
        strays.append(request)
        return {"zones": []}

    async def handler(request):
        if request.path.endswith("/moved"):
            return web.Response(status=307, headers={"Location": elsewhere})
        if "marker" in request.query:
            return {"zones": [dict(request.query)], "links": {"next": None}}
        return {"zones": [1], "links": {"next": f"{elsewhere}/v2/zones?marker=m"}}

    elsewhere = await serve(other)
    dns = (await log_in(dns_endpoint_override=await serve(handler))).service("dns")
    assert await dns.listing("/zones", "zones", {"name": "n"}) == [1, {"name": "n", "marker": "m"}]
    with pytest.raises(CloudError, match="307"):
        await dns.get("/moved")
    assert strays == []


async def test_a_listing_that_loops_is_an_error(log_in, serve):
    async def handler(request):
        return {"images": [1], "next": "/v2/images?marker=1"}

    cloud = await log_in(image_endpoint_override=await serve(handler))
    with pytest.raises(CloudError, match="circles"):
        await cloud.image.listing("/images", "images")


async def test_a_filter_with_no_values_matches_nothing(cloud):
    assert await cloud.network.listing("/networks", "networks", {"id": []}) == []


async def test_a_success_that_is_not_json_proves_nothing(log_in, serve):
    async def handler(request):
        return web.Response(text="<html>Please sign in</html>")

    cloud = await log_in(network_endpoint_override=await serve(handler))
    with pytest.raises(NoAnswer, match="not JSON"):
        await cloud.network.post("/networks", {})


async def test_errors_carry_the_clouds_message_kind_and_request_id(cloud):
    with pytest.raises(NotFound, match=r"Network x could not be found.* \(request id req-") as failure:
        await cloud.network.get("/networks/x")
    assert failure.value.kind == "NetworkNotFound"
    with pytest.raises(Conflict):
        await cloud.network.delete("/networks/" + await cloud.resolve("neutron.network", "private"))


@pytest.mark.parametrize(
    "body",
    [
        '{"badRequest": {"code": 400, "message": "No good"}}',
        '{"error": {"title": "Bad Request", "message": "No good"}}',
        '{"faultcode": "Client", "faultstring": "No good"}',
        '{"errors": [{"title": "Bad Request", "detail": "No good"}]}',
        "<html><head><title>400</title></head><body>No<br />good</body></html>",
        "No\n\x07good\n",
    ],
)
def test_each_services_error_format_is_understood(body):
    assert str(error_from("any", 400, {}, body.encode())) == "No good"


JSON = st.recursive(
    st.none() | st.integers() | st.text(),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["message", "type", "error"]), inner)
    ),
    max_leaves=5,
)


@given(st.binary() | JSON.map(lambda value: json.dumps(value).encode()))
@pytest.mark.slow
def test_any_error_body_gives_one_printable_line(body):
    message = str(error_from("any", 400, {}, body))
    assert message
    assert message.isprintable()


async def test_tls_trusts_the_given_authority_and_shows_the_clients_certificate(log_in, serve, tmp_path):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.configure_trust(context)
    context.verify_mode = ssl.CERT_OPTIONAL
    client, files = (
        authority.issue_cert("client.test"),
        {key: str(tmp_path / key) for key in ("cacert", "cert", "key")},
    )
    authority.cert_pem.write_to_path(files["cacert"])
    client.cert_chain_pems[0].write_to_path(files["cert"])
    client.private_key_pem.write_to_path(files["key"])

    async def handler(request):
        return bool(request.transport.get_extra_info("peercert"))

    async def client_was_known(**settings):
        return await (await log_in(network_endpoint_override=url, **settings)).network.get("/x")

    url = await serve(handler, ssl=context)
    assert await client_was_known(**files) is True
    assert await client_was_known(cacert=files["cacert"]) is False
    assert await client_was_known(insecure=True) is False
    with pytest.raises(CloudError, match=r"securely: .*certificate verify failed"):
        await client_was_known()
    trustme.CA().cert_pem.write_to_path(files["cacert"])
    with pytest.raises(CloudError, match=r"securely: .*certificate verify failed"):
        await client_was_known(cacert=files["cacert"])


async def test_the_proxy_of_the_environment_is_used_unless_it_is_excluded(log_in, serve, monkeypatch):
    async def proxy(request):
        return "through the proxy"

    url = await serve(echo)
    through, direct = [await log_in(network_endpoint_override=url) for _ in range(2)]
    monkeypatch.setenv("http_proxy", await serve(proxy))
    assert await through.network.get("/x") == "through the proxy"
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    assert (await direct.network.get("/x"))["url"] == "/v2.0/x"

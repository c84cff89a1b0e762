"""What a tenant can make the server read. Both web servers here are the test's own."""

import asyncio
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from setpoint.api.errors import Refused
from setpoint.api.fetching import Fetcher
from setpoint.template.limits import Limits, enforcing
from tests.support.rig import template
from tests.support.samples import value

SOUND = json.dumps(template({"v": value(1)})).encode()


class Pages(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        target = self.path.partition("?to=")[2] or ("loop" if self.path.endswith("loop") else "")
        self.send_response(302 if target else 200)
        self.send_header("Location", target)
        self.end_headers()
        try:
            self.wfile.write(SOUND)
            while self.path.endswith(("endless", "slow")):
                self.wfile.write(b" " * (1 if self.path.endswith("slow") else 65536))
                time.sleep(0.005)
        except ConnectionError:
            pass

    def log_message(self, *_):
        pass


def web_server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Pages) as server:
        server.asked, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


allowed, other = pytest.fixture(web_server, name="allowed"), pytest.fixture(web_server, name="other")


@pytest.fixture
def settings(allowed):
    return {"fetch_allowed": (f"{allowed.url}/public",), "body_bytes": 200_000}


def test_only_what_is_allowed_is_fetched(demo, allowed, other, tmp_path):
    def refusal(**fields):
        return demo.refused("POST", "/stacks", {"stack_name": "app", **fields})["message"]

    (local := tmp_path / "local.yaml").write_bytes(SOUND)
    public = f"{allowed.url}/public"
    for url in (
        local.as_uri(),
        str(local),
        f"{other.url}/public/a.yaml",
        f"{allowed.url}/publicity/a.yaml",
        f"{public}/../private/a.yaml",
        f"{public}/%2e%2e/private/a.yaml",
        f"{public}/..%2fprivate/a.yaml",
        f"{allowed.url}@{other.url.removeprefix('http://')}/public/a.yaml",
    ):
        assert "may not fetch" in refusal(template_url=url)
        for resources in ({"a": {"type": url}}, {"a": value({"get_file": url})}):
            assert "not among the stack's files" in refusal(template=template(resources))
        assert "not among the stack's files" in refusal(template=template({}), environment_files=[url])
    assert allowed.asked == []
    for target in (f"{other.url}/public/a.yaml", "/private/a.yaml", local.as_uri()):
        assert "redirects to an address" in refusal(template_url=f"{public}/a?to={target}")
    assert "redirects more than" in refusal(template_url=f"{public}/loop")
    assert "over the limit of 200,000 bytes" in refusal(template_url=f"{public}/endless")
    assert other.asked == []
    assert all(path.startswith("/public/") for path in allowed.asked)

    demo("POST", "/stacks", {"stack_name": "moved", "template_url": f"{public}/a?to=b"}, status=201)
    stack = demo.create({"part": {"type": f"{public}/part.yaml"}})
    assert demo.resources(stack, nested_depth=1).keys() == {"part", "v"}


async def test_nothing_is_fetched_by_default_and_a_slow_server_is_given_up(allowed):
    assert not Fetcher(()).allows(f"{allowed.url}/a.yaml")
    with enforcing(Limits(fetch_seconds=0.2)), pytest.raises(Refused, match=r"limit of 0\.2 s"):
        await asyncio.wait_for(Fetcher([allowed.url]).text(f"{allowed.url}/slow"), 60)

"""A stack behind a real nginx, with its rate limit, and through stops of it. Each test runs its own."""

import asyncio
import json
import socket
import ssl
import subprocess
import time
from collections import Counter
from contextlib import closing
from http.client import HTTPSConnection

import pytest

from lab.extras import gateway
from setpoint.cloud.connect import connect
from tests.support.command import Command
from tests.support.lab import fresh_project
from tests.support.rig import template
from tests.support.samples import group, server
from tests.support.shared import require

SERVERS, STOP = 20, 60


class Nginx:
    def __init__(self, folder, status):
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.folder, self.address = folder, free.getsockname()
        gateway.configure(folder, self.address[1], status)

    def start(self):
        self._process = subprocess.Popen(gateway.command(self.folder))
        while self._process.poll() is None:
            with socket.socket() as probe:
                if not probe.connect_ex(self.address):
                    return
            time.sleep(0.05)
        pytest.fail((self.folder / "error.log").read_text())

    def stop(self):
        self._process.terminate()
        self._process.wait()

    def use_up_the_limit(self):
        """As another client at the same address would. A slow lab would never let a stack reach the limit."""
        tls = ssl.create_default_context(cafile=self.folder / "ca.pem")
        with closing(HTTPSConnection(*self.address, context=tls)) as connection:
            for _ in range(25):
                connection.request("GET", "/other")
                connection.getresponse().read()

    def requests(self):
        """The method, URI and status of each of Setpoint's."""
        lines = (self.folder / "access.log").read_text().splitlines()
        return [line.split("\t")[1:4] for line in lines if "/other" not in line]

    def done(self, method):
        return sum(
            sent == method and "/servers" in uri and status[0] == "2" for sent, uri, status in self.requests()
        )


def through_a_stop(setpoint, nginx, method, *words):
    """Run a command, and stop nginx once it has passed on a third of the changes to servers."""
    began, log = time.monotonic(), setpoint.folder / "output"

    def runs_until(condition):
        due = 0
        while process.poll() is None and not condition():
            if time.monotonic() > due:
                nginx.use_up_the_limit()
                due = time.monotonic() + 5
            time.sleep(0.1)
        return process.poll() is None

    with log.open("w") as output, setpoint.start(*words, "--yes", stdout=output, stderr=output) as process:
        try:
            assert runs_until(lambda: nginx.done(method) >= SERVERS // 3), log.read_text()
            nginx.stop()
            time.sleep(STOP)
            assert process.poll() is None, log.read_text()
            nginx.start()
            runs_until(lambda: time.monotonic() > began + 1200)
            assert process.poll() == 0, log.read_text()
        finally:
            process.kill()
    assert "Slowing down" in log.read_text()
    print(f"{words[0]} took {time.monotonic() - began:.0f} s")


@pytest.mark.lab
@pytest.mark.long
@pytest.mark.timeout(3000)
@pytest.mark.parametrize("status", [503, 429])
async def test_servers_come_and_go_through_a_rate_limit_and_a_stop(tmp_path, status):
    require(gateway.NGINX)
    nginx = Nginx(tmp_path / "gateway", status)
    async with fresh_project() as direct, connect(config=direct) as cloud:
        behind = json.loads((nginx.folder / "clouds.yaml").read_text())["clouds"]["gateway-demo"]
        behind["auth"] = direct["auth"] | {"auth_url": behind["auth"]["auth_url"]}
        setpoint = Command(
            tmp_path, {"OS_CLOUD": "behind", "OS_CLIENT_CONFIG_FILE": str(tmp_path / "c.yaml")}
        )
        setpoint.write("c.yaml", {"clouds": {"behind": behind}})
        file = setpoint.write("t.yaml", template({"fleet": group(SERVERS, server())}))
        ports = await cloud.network.listing("/ports", "ports")
        nginx.start()
        try:
            await asyncio.to_thread(through_a_stop, setpoint, nginx, "POST", "up", "web", "-t", file)
            servers = await cloud.compute.listing("/servers/detail", "servers")
            assert [each["status"] for each in servers] == ["ACTIVE"] * SERVERS
            await asyncio.to_thread(through_a_stop, setpoint, nginx, "DELETE", "destroy", "web")
        finally:
            nginx.stop()
        # A busy Nova shows a server as deleted for some seconds before it drops it.
        assert {each["status"] for each in await cloud.compute.listing("/servers/detail", "servers")} <= {
            "DELETED"
        }
        assert await cloud.network.listing("/ports", "ports") == ports
    answers = Counter(answer for *_, answer in nginx.requests())
    print("nginx answered", dict(answers))
    assert 0 < answers[str(status)] < answers.total() / 2

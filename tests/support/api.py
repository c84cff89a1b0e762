"""Heat's API on a loopback port, and a client for it."""

import asyncio
import contextlib
import json
import threading
import time
from concurrent.futures import Future

import requests

from setpoint.api.app import heat_app
from setpoint.api.hosting import listen_on, server_for
from setpoint.api.monitoring import Monitored
from setpoint.service.settings import Settings
from tests.support.command import Command
from tests.support.rig import template
from tests.support.service import running_service


@contextlib.contextmanager
def api_in_thread(sandbox, folder, **settings):
    """Gives its address."""
    started = Future()

    async def serve(listener):
        async with running_service(sandbox, folder, **settings) as service:
            started.set_result(server := server_for(Monitored(heat_app(service), service), service))
            await server.serve([listener])

    with listen_on(Settings(listen="127.0.0.1:0")) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        (thread := threading.Thread(target=asyncio.run, args=[serve(listener)], daemon=True)).start()
        server = started.result(60)
        try:
            yield url
        finally:
            server.should_exit = True
            thread.join()


@contextlib.contextmanager
def api_process(folder, variables):
    """`setpoint serve`, logging to `serve.log`. Gives its address and its process."""
    with (log := folder / "serve.log").open("w") as file:
        process = Command(folder, variables).start(
            "serve", "--listen", "127.0.0.1:0", stdout=file, stderr=file
        )

    def port():
        assert process.poll() is None, log.read_text()
        lines = (json.loads(line) for line in log.read_text().split("\n")[:-1] if '"started"' in line)
        return next((line["port"] for line in lines), None)

    try:
        yield f"http://127.0.0.1:{wait_for(port)}", process
    finally:
        process.kill()
        process.wait()


def wait_for(condition, seconds=90):
    deadline, pause = time.monotonic() + seconds, 0.01
    while not (found := condition()):
        assert time.monotonic() < deadline, "It did not happen."
        time.sleep(pause := min(pause * 1.3, 0.3))
    return found


class Client:
    """Paths are relative to the project. A stack is known by its path."""

    def __init__(self, address, token, project_id):
        self.url, self.session = f"{address}/v1/{project_id}", requests.Session()
        self.session.headers.update({"X-Auth-Token": token, "Content-Type": "application/json"})
        self.session.trust_env = False

    def send(self, method, path, body=None, *, query=None, content=None):
        content = content if body is None else json.dumps(body)
        return self.session.request(
            method, self.url + path, data=content, params=query, allow_redirects=False
        )

    def __call__(self, method, path, body=None, *, status=200, **query):
        response = self.send(method, path, body, query=query)
        assert response.status_code == status, response.text
        return response.json() if response.content else None

    def get(self, path, **query):
        return self("GET", path, **query)

    def refused(self, method, path, body=None, *, status=400, **query):
        return self(method, path, body, status=status, **query)["error"]

    def begin(self, resources, name="app", *, sections=None, **fields):
        body = {"stack_name": name, "template": template(resources, **sections or {}), **fields}
        return f"/stacks/{name}/{self('POST', '/stacks', body, status=201)['stack']['id']}"

    def create(self, resources, name="app", *, ends="CREATE_COMPLETE", **fields):
        self.ends(stack := self.begin(resources, name, **fields), ends)
        return stack

    def ends(self, stack, state):
        def ended():
            shown = self.get(stack)["stack"]
            return not shown["stack_status"].endswith("IN_PROGRESS") and shown

        shown = wait_for(ended)
        assert shown["stack_status"] == state, shown["stack_status_reason"]
        return shown

    def names(self, **query):
        return [each["stack_name"] for each in self.get("/stacks", **query)["stacks"]]

    def resources(self, stack, **query):
        return {each["resource_name"]: each for each in self.get(f"{stack}/resources", **query)["resources"]}

    def outputs(self, stack):
        return {each["output_key"]: each["output_value"] for each in self.get(stack)["stack"]["outputs"]}

    def nested(self, stack, name):
        links = self.resources(stack)[name]["links"]
        return next(link["href"] for link in links if link["rel"] == "nested").removeprefix(self.url)


def sandbox_client(address, sandbox, user="demo"):
    return Client(address, sandbox.token(user), sandbox.project_id("demo" if user == "auditor" else user))

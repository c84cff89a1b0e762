"""Heat's API on the history's own state. It shows no plan, so one is made of its preview and the request."""

import contextlib
import json
import threading
from dataclasses import replace

import pytest
from structlog.testing import capture_logs

from setpoint.engine.operations.runner import Runner
from tests.model.terminal import Run
from tests.support.api import api_in_thread, sandbox_client, wait_for
from tests.support.rig import SANDBOX

_FATES = {"added": "create", "updated": "update", "replaced": "replace", "deleted": "delete"}
_READS = (
    *("", "/environment", "/files", "/template", "/outputs", "/outputs/secret", "/export"),
    *("/events?nested_depth=3", "/resources?nested_depth=3&with_detail=true"),
)


class Rest:
    def __init__(self, history, address):
        self._history, self._address = history, address
        self._client = sandbox_client(address, history.sandbox, history.user)

    def url(self, stack):
        return f"/stacks/{stack}/{self._history.state.status(stack)['id']}"

    def nested_url(self, stack, path):
        stack_id = self._history.state.resources(stack)[path]["physical_resource_id"]
        return (
            self._client.send("GET", f"/stacks/{stack_id}").headers["Location"].removeprefix(self._client.url)
        )

    def send(self, method, path, body=None):
        """Gives the answer once the service has done what it promised."""
        response = self._client.send(method, path, body)
        wait_for(lambda: not self._history.state.store.operations.busy_stacks())
        return response

    def change(self, stack, method, path, body, plan, within=""):
        response = self.send(method, path, body)
        self._history.terminal.kill_after = None
        if not response.ok:
            crash = response.text if response.status_code == 500 else ""
            return Run(2, err=response.text, crash=crash)
        status = self._history.state.status_at(stack, within)
        succeeded = status.endswith("_COMPLETE") and not status.startswith("ROLLBACK")
        return Run(0 if succeeded else 1, response.text, plans=[plan] if plan else [])

    def preview(self, stack, url, method, body):
        """The changes as a plan has them, and the whole answer."""
        response = self._client.send(method, f"{url}/preview?show_nested=true", body)
        found = response.json()["resource_changes"] if response.ok else {}
        rows = self._history.state.resources(stack)
        parents = {row["physical_resource_id"]: f"{path}/" for path, row in rows.items()}
        changes = [
            implied(parents.get(each["stack_identity"]["stack_id"], "") + each["resource_name"], action)
            for fate, action in _FATES.items()
            for each in found.get(fate, ())
        ]
        return changes, response.text

    def seen_by_reader(self, stack, paths=_READS, url=None):
        reader, url = sandbox_client(self._address, self._history.sandbox, "auditor"), url or self.url(stack)
        return [(f"GET {path} by a reader", reader.send("GET", url + path).text) for path in paths]


def implied(path, action):
    """Whoever sends the request has agreed to all that comes of it."""
    return {"resource": path, "action": action, "data_loss": True, "implied": True}


def request_body(folder):
    """The template and the environment that were last written there, as a client sends them."""
    files = {path.as_uri(): path.read_text() for path in folder.glob("*.yaml")}
    template = json.loads(files.pop((folder / "main.yaml").as_uri()))
    return {"template": template, "files": files, "environment_files": [(folder / "env.yaml").as_uri()]}


@contextlib.contextmanager
def serving(history):
    """Its workers can be killed, and are soon taken over."""
    run, pace = Runner.run, replace(SANDBOX, recovery=0.05, shortest_park=0.05)

    def mortal_run(runner):
        in_worker = threading.current_thread() is not threading.main_thread()
        return history.terminal.mortal(run(runner)) if in_worker else run(runner)

    with capture_logs() as log, pytest.MonkeyPatch.context() as patch:
        patch.setattr(Runner, "run", mortal_run)
        with api_in_thread(history.sandbox, history.state.path.parent, pace=pace) as address:
            # It first closes the operation of a command that was killed.
            store = history.state.store
            wait_for(
                lambda: (
                    not store.operations.due(0)
                    and not any(store.lock(each.key).is_held() for each in store.roots())
                )
            )
            yield Rest(history, address)
    history.search([("the service's log", str(log))])

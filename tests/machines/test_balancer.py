"""What a load balancer in front of the service relies on."""

import http.client
import resource
import subprocess
import sys
import time

import pytest
import requests

from tests.support.api import api_in_thread
from tests.support.shared import LAB_CLOUDS, require

HEAT = "http://127.0.0.1:28004"
JSON = "application/json"
ASKED = [
    ("GET", "/healthcheck", "*/*", 200, "text/plain"),
    ("OPTIONS", "/healthcheck", "", 200, "text/plain"),
    ("GET", "/healthcheck/", JSON, 200, JSON),
    ("POST", "/healthcheck/more", f"text/*;q=0.5, {JSON}", 200, JSON),
    ("GET", "/healthcheck", "text/html,*/*;q=0.8", 200, "text/html"),
    ("GET", "/healthcheck", "image/png", 200, "text/plain"),
    ("GET", "/healthcheck", f"{JSON};q=much", 200, "text/plain"),
    ("HEAD", "/healthcheck", JSON, 204, ""),
]


@pytest.fixture
def address(sandbox, tmp_path):
    with api_in_thread(sandbox, tmp_path) as address:
        yield address


def check_answers(address):
    for method, path, accept, *expected in ASKED:
        answer = requests.request(method, address + path, headers={"Accept": accept})
        kind = answer.headers.get("Content-Type", "").partition(";")[0]
        assert [answer.status_code, kind] == expected, (method, path, accept)
        if kind == JSON:
            assert answer.json() == {"detailed": False, "reasons": []}
        elif kind != "text/html":
            assert answer.text == ""
    assert requests.get(f"{address}/healthchecks").status_code == 404


def test_the_healthcheck_needs_no_token_and_fails_with_the_state(address, tmp_path):
    check_answers(address)
    (tmp_path / "state.db.key").unlink()
    answer = requests.get(url := f"{address}/healthcheck")
    assert (answer.status_code, answer.text) == (503, "the state is out of reach")
    assert requests.head(url).status_code == requests.get(f"{address}/healthz").status_code == 503


@pytest.mark.lab
def test_heat_gives_the_same_answers():
    require(LAB_CLOUDS)
    check_answers(HEAT)


@pytest.mark.slow
def test_an_idle_connection_is_kept_and_does_not_hold_up_a_shutdown(sandbox, tmp_path):
    with api_in_thread(sandbox, tmp_path, shutdown_seconds=3600) as address:
        connection = http.client.HTTPConnection(address.removeprefix("http://"))
        for pause in (5.5, 0):  # Uvicorn's own default is five seconds.
            connection.request("GET", "/healthcheck")
            assert connection.getresponse().read() == b""
            time.sleep(pause)
    assert connection.sock.recv(1) == b""
    connection.close()


@pytest.mark.slow
def test_the_service_raises_a_low_limit_on_open_files():
    hard = min(resource.getrlimit(resource.RLIMIT_NOFILE)[1], 4096)
    program = f"""
from resource import *
from setpoint.api.hosting import allow_more_open_files
setrlimit(RLIMIT_NOFILE, (256, {hard}))
allow_more_open_files()
print(getrlimit(RLIMIT_NOFILE)[0])"""
    assert int(subprocess.check_output([sys.executable, "-c", program])) == hard

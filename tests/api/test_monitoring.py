"""What the service tells about itself, and at which address."""

import json

import pytest
import requests

from setpoint.cloud.connect import log_in
from setpoint.cloud.settings import load_settings
from setpoint.engine.operations.importing.heat import Orchestrator, who_answers
from setpoint.store.store import Store
from tests.support.api import api_process


@pytest.mark.slow
def test_metrics_are_served_only_at_their_own_address(sandbox, tmp_path):
    variables = sandbox.environ("service") | {"SETPOINT_METRICS_LISTEN": "127.0.0.1:0"}
    with api_process(tmp_path, variables) as (address, _), requests.Session() as http:
        http.trust_env = False
        [started] = (line for line in (tmp_path / "serve.log").read_text().split("\n") if '"started"' in line)
        private = f"http://127.0.0.1:{json.loads(started)['metrics_port']}"
        assert "setpoint_operations 0" in http.get(f"{private}/metrics").text
        asked = (f"{address}/metrics", f"{private}/", f"{address}/healthz", f"{private}/healthz")
        assert [http.get(url).status_code for url in asked] == [404, 404, 200, 200]


async def test_the_build_info_tells_this_states_service_from_anothers(demo, sandbox, tmp_path):
    assert {key: list(each) for key, each in demo.get("/build_info").items()} == {
        "api": ["revision"],
        "engine": ["revision"],
    }
    settings = sandbox.cloud_config() | {"orchestration_endpoint_override": demo.url}
    with Store(tmp_path / "state.db") as store:
        async with log_in(load_settings(None, settings)) as cloud:
            assert await who_answers(cloud, store.keyring.state_id) is Orchestrator.THIS_STATE
            assert await who_answers(cloud, "0123456789ab") is Orchestrator.ANOTHER_STATE

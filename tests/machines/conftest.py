import os

import pytest

from setpoint.sandbox.server import Sandbox


@pytest.fixture(autouse=True)
def plain_environment(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    for name in list(os.environ):
        if name.lower().endswith(("_proxy", "_ca_bundle")):
            monkeypatch.delenv(name)


@pytest.fixture
def sandbox():
    with Sandbox().in_thread() as sandbox:
        yield sandbox

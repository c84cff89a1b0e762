import getpass
import logging
import os
import sys
from types import SimpleNamespace

import pytest
import requests

from setpoint.sandbox.server import Sandbox
from tests.logins.account import Account
from tests.logins.identity_provider import IdentityProvider
from tests.logins.person import Person
from tests.logins.ways import Ways


@pytest.fixture(autouse=True)
def plain_environment(monkeypatch):
    for name in list(os.environ):
        if name.startswith("OS_") or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)


@pytest.fixture(scope="module")
def sandbox():
    with Sandbox().in_thread() as sandbox:
        yield sandbox


@pytest.fixture(scope="module")
def ways(sandbox):
    account = Account(sandbox.cloud_config("admin")).fill()
    with IdentityProvider().running() as provider:
        provider.stands_for = account
        yield Ways(account, provider, account.auth_url, f"{provider.url}/v3")


@pytest.fixture
def person(ways, tmp_path):
    return Person(ways.account, tmp_path)


@pytest.fixture
def use(ways, tmp_path, monkeypatch):
    """Sets this process up for a way of logging in. Returns the cloud's name, and notes what is `asked`."""

    def type_secret(prompt):
        use.asked.append("password" if prompt.endswith("Password: ") else "passcode")
        return ways.account.password if use.asked[-1] == "password" else ways.account.passcode()

    def visit(record):
        if record.msg.startswith("To authenticate"):
            use.asked.append("visit")
            requests.get(record.getMessage().split()[-1])
        return True

    def use(way):
        for name, value in way.environ(tmp_path).items():
            monkeypatch.setenv(name, value)
        return "mine" if way.cloud else None

    use.asked = []
    monkeypatch.setattr(sys, "stdin", SimpleNamespace(isatty=lambda: True))
    monkeypatch.setattr(getpass, "getpass", type_secret)
    monkeypatch.setattr(logging.getLogger("keystoneauth.identity.v3.oidc"), "filters", [visit])
    return use

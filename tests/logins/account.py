"""A user with several projects and every kind of credential, on the sandbox or the lab."""

import base64
import contextlib
import secrets
import time

import requests
from cryptography.hazmat.primitives.hashes import SHA1
from cryptography.hazmat.primitives.twofactor.totp import TOTP


class Account(contextlib.ExitStack):
    """Its projects are `main`, `second` and its `default`. A namesake in another domain has a `foreign` one.

    `foreign` has the same name as `main`. Closing it deletes everything.
    """

    password = "pass {word} #1: é"

    def __init__(self, admin):
        super().__init__()
        self.auth_url, self.name = admin["auth"]["auth_url"], f"setpoint-test-{secrets.token_hex(4)}"
        self._admin_password, self._seed = admin["auth"]["password"], secrets.token_bytes(20)

    def fill(self):
        self.log_admin_in()
        self.domain = self.add("domain", name=self.name)["id"]
        self.callback(self.call, "PATCH", f"/domains/{self.domain}", domain={"enabled": False})
        self.projects = {
            key: self.add("project", name=f"{self.name}-{key}", domain_id="default")["id"]
            for key in ("main", "second", "default")
        }
        person = {"name": self.name, "password": self.password}
        self.user = self.add(
            "user", **person, domain_id="default", default_project_id=self.projects["default"]
        )
        self.user = self.user["id"]
        self.role = self.call("GET", "/roles?name=member")["roles"][0]["id"]
        for project in self.projects.values():
            self.grant(project, f"users/{self.user}")
        self.projects["foreign"] = self.add("project", name=f"{self.name}-main", domain_id=self.domain)["id"]
        self.namesake = self.add("user", **person, domain_id=self.domain)["id"]
        self.grant(self.projects["foreign"], f"users/{self.namesake}")
        self.add("credential", type="totp", user_id=self.user, blob=base64.b32encode(self._seed).decode())
        path = f"/users/{self.user}/application_credentials"
        made = self.call("POST", path, self.token(), application_credential={"name": "ci"})
        self.credential = made["application_credential"]
        return self

    def log_admin_in(self):
        admin = {"name": "admin", "domain": {"id": "default"}}
        self._admin = self._token(_login(admin | {"password": self._admin_password}, {"project": admin}))

    def federate(self):
        """Let the identity provider's users into `main`, under the provider id `self.name`."""
        group = self.add("group", name=self.name, domain_id=self.domain)["id"]
        self.grant(self.projects["main"], f"groups/{group}")
        rule = {
            "remote": [{"type": "OIDC-sub"}],
            "local": [{"user": {"name": "{0}"}, "group": {"id": group}}],
        }
        provider = f"/OS-FEDERATION/identity_providers/{self.name}"
        for path, body in (
            (f"/OS-FEDERATION/mappings/{self.name}", {"mapping": {"rules": [rule]}}),
            (provider, {"identity_provider": {"enabled": True, "domain_id": self.domain}}),
            (f"{provider}/protocols/mapped", {"protocol": {"mapping_id": self.name}}),
        ):
            self.call("PUT", path, **body)
            self.callback(self.call, "DELETE", path)

    def trust(self):
        """The id of a trust with which the namesake acts in `main`."""
        parties = {"trustor_user_id": self.user, "trustee_user_id": self.namesake, "impersonation": True}
        trust = parties | {"project_id": self.projects["main"], "roles": [{"id": self.role}]}
        return self.call("POST", "/OS-TRUST/trusts", self.token(), trust=trust)["trust"]["id"]

    def token(self):
        return self._token(self.password_login({"project": {"id": self.projects["main"]}}))

    def password_login(self, scope):
        return _login({"id": self.user, "password": self.password}, scope)

    def passcode(self):
        return TOTP(self._seed, 6, SHA1(), 30).generate(time.time()).decode()

    def change(self, **fields):
        self.call("PATCH", f"/users/{self.user}", user=fields)

    def grant(self, project, holder):
        self.call("PUT", f"/projects/{project}/{holder}/roles/{self.role}")

    def add(self, kind, **fields):
        made = self.call("POST", f"/{kind}s", **{kind: fields})[kind]
        self.callback(self.call, "DELETE", f"/{kind}s/{made['id']}")
        return made

    def call(self, method, path, token=None, subject="", **body):
        headers = {"X-Auth-Token": token or self._admin} | ({"X-Subject-Token": subject} if subject else {})
        answer = requests.request(method, self.auth_url + path, json=body or None, headers=headers)
        assert answer.ok, answer.text
        return answer.json() if answer.content else None

    def _token(self, login):
        return requests.post(f"{self.auth_url}/auth/tokens", json=login).headers["X-Subject-Token"]


def _login(user, scope):
    return {"auth": {"identity": {"methods": ["password"], "password": {"user": user}}, "scope": scope}}

"""An OpenID Connect provider with one user, for the device, password and client credentials grants."""

import contextlib
import json
import secrets
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl

import requests

USER, PASSWORD, CLIENT, CLIENT_SECRET = "ada", "provider-password", "terminal", "client-{secret}"


class IdentityProvider(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.sign_ins, self.verdict = 0, "approved"
        self.stands_for = None
        """The sandbox has no federation. Given an `Account` there, this server stands in front of it."""
        self._devices, self._tokens = {}, set()

    @contextlib.contextmanager
    def running(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        with self:
            yield self
            self.shutdown()

    def access_token(self):
        self._tokens.add(token := secrets.token_urlsafe())
        return token

    def answer(self, path, headers, body):
        if path == "/.well-known/openid-configuration":
            endpoints = {"token_endpoint": "/token", "device_authorization_endpoint": "/device"}
            return 200, {name: self.url + end for name, end in endpoints.items()}
        if path == "/device":
            self._devices[code := secrets.token_hex(8)] = "authorization_pending"
            addresses = {
                "verification_uri": self.url,
                "verification_uri_complete": f"{self.url}/visit/{code}",
            }
            return 200, {"device_code": code, "user_code": code, "expires_in": 60, "interval": 0, **addresses}
        if path.startswith("/visit/"):
            self._devices[path.removeprefix("/visit/")] = self.verdict
            self.sign_ins += 1
            return 200, {}
        if path == "/token":
            return self._grant(dict(parse_qsl(body.decode())), headers)
        known = headers.get("Authorization", "").removeprefix("Bearer ") in self._tokens
        if path == "/userinfo":
            return (200, {"sub": USER}) if known else (401, {"error": "invalid_token"})
        if path.startswith("/v3/OS-FEDERATION/"):
            if not known:
                return 401, {"error": "invalid_token"}
            body = json.dumps(self.stands_for.password_login("unscoped"))
        passed = requests.post(
            f"{self.stands_for.auth_url}/auth/tokens", body, headers={"Content-Type": "application/json"}
        )
        return passed.status_code, passed.json(), passed.headers.get("X-Subject-Token", "")

    def _grant(self, form, headers):
        if form["grant_type"] == "password":
            state = (
                "approved" if (form["username"], form["password"]) == (USER, PASSWORD) else "invalid_grant"
            )
        elif form["grant_type"] == "client_credentials":
            expected = requests.auth._basic_auth_str(CLIENT, CLIENT_SECRET)
            state = "approved" if headers["Authorization"] == expected else "invalid_client"
        else:
            time.sleep(0.02)  # The client polls without a pause.
            state = self._devices[form["device_code"]]
        if state == "approved":
            return 200, {"access_token": self.access_token()}
        return 400, {"error": state, "error_description": state.replace("_", " ")}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        sent = self.rfile.read(int(self.headers.get("Content-Length") or 0))
        status, document, *token = self.server.answer(self.path, self.headers, sent)
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("X-Subject-Token", "".join(token))
        self.end_headers()
        self.wfile.write(json.dumps(document).encode())

    do_GET = do_POST

    def log_message(self, *_):
        pass

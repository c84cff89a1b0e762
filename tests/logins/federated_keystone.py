"""Run by the lab's Python: one more Keystone on the lab's database, behind what mod_auth_openidc would do.

Its arguments are the identity provider's URL and the configuration files. It prints its port.
"""

import json
import sys
import urllib.error
import urllib.request
from socketserver import ThreadingMixIn
from wsgiref.simple_server import WSGIServer, make_server

provider = sys.argv.pop(1)
from keystone.wsgi.api import application  # noqa: E402


class Server(ThreadingMixIn, WSGIServer):
    daemon_threads = True


def with_claims(environ, start_response):
    if bearer := environ.get("HTTP_AUTHORIZATION"):
        try:
            asked = urllib.request.Request(f"{provider}/userinfo", headers={"Authorization": bearer})
            with urllib.request.urlopen(asked) as answer:
                environ["OIDC-sub"] = json.load(answer)["sub"]
        except urllib.error.HTTPError:
            start_response("401 Unauthorized", [])
            return []
    return application(environ, start_response)


server = make_server("127.0.0.1", 0, with_claims, Server)
print("port", server.server_port, flush=True)
server.serve_forever()

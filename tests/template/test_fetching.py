"""Templates and files at http URLs, from a server that each test starts."""

import contextlib
import json
import ssl
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import trustme

from setpoint.client.inputs import read_bundle
from setpoint.template.limits import Limits, enforcing
from tests.support.templates import hot, outcome, problems_of, save


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        self.server.authorizations.append(self.headers["Authorization"])
        page = self.server.pages.get(self.path)
        with contextlib.suppress(ConnectionError):
            if callable(page):
                page(self.wfile.write)
            elif page is None:
                self.send_error(404)
            else:
                text = page if isinstance(page, str) else json.dumps(page)
                self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n" + text.encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def site(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.pages, server.asked, server.url = {}, [], f"http://127.0.0.1:{server.server_port}"
        server.authorizations = []
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def reading(name):
    return hot(outputs={"o": {"value": {"get_file": name}}})


def redirect(url):
    return lambda write: write(f"HTTP/1.0 302 Found\r\nLocation: {url}\r\n\r\n".encode())


def test_names_are_relative_to_the_url_and_each_is_fetched_once(site):
    nested = {"type": "../parts/inner.yaml"}
    site.pages = {
        "/a/main.yaml": reading("caf é.txt") | {"resources": {"one": nested, "two": nested}},
        "/a/caf%20%C3%A9.txt": "text",
        "/parts/inner.yaml": reading("/a/caf é.txt"),
    }
    assert problems_of("-t", f"{site.url}/a/main.yaml") == []
    assert sorted(site.asked) == sorted(site.pages)


def test_base_url_and_a_redirect(site, here):
    site.pages = {"/lib/app.yaml": redirect("/moved.yaml"), "/moved.yaml": hot()}
    environment = {"resource_registry": {"base_url": f"{site.url}/lib", "My::App": "app.yaml"}}
    save(here, {"main.yaml": hot(resources={"r": {"type": "My::App"}}), "env.yaml": environment})
    assert problems_of("-t", "main.yaml", "-e", "env.yaml") == []
    assert site.asked == ["/lib/app.yaml", "/moved.yaml"]


def test_a_local_template_reads_a_remote_file(site, here):
    site.pages = {"/boot.sh": "é\r\n"}
    save(here, {"main.yaml": reading(f"{site.url}/boot.sh")})
    assert outcome(read_bundle("main.yaml"))["outputs"] == {"o": "é\r\n"}


def test_a_remote_template_reads_no_local_file(site, here):
    save(here, {"private.txt": "private"})
    site.pages = {"/main.yaml": reading((here / "private.txt").as_uri())}
    (problem,) = problems_of("-t", f"{site.url}/main.yaml")
    assert "may not read the local file" in problem["message"]


def endless(write):
    write(b"HTTP/1.0 200 OK\r\n\r\n")
    while True:
        write(b"#" * 4096)


def dripping(start):
    def send(write):
        write(start)
        for _ in range(25):
            time.sleep(0.02)
            write(b"a")

    return send


@pytest.mark.parametrize(
    "page, seconds, words",
    [
        (None, 30, "answered 404"),
        (endless, 30, "limit of 1 MiB a file"),
        (dripping(b"HTTP/1.0 200 OK\r\n\r\n"), 0.2, "limit of 0.2 s"),
        (dripping(b"HTTP/1.0 200 OK\r\nSlow: "), 0.2, "limit of 0.2 s"),
        (
            lambda write: write(b"HTTP/1.0 200 OK\r\nContent-Length: 9\r\n\r\nhalf"),
            30,
            "closed before the end",
        ),
        (lambda write: write(b"nonsense\r\n"), 30, "nonsense"),
        (redirect("/file"), 30, "redirects too many times"),
    ],
    ids=["missing", "endless", "slow body", "slow headers", "cut short", "not http", "loop"],
)
def test_a_failed_download_is_an_error_where_the_file_is_named(site, here, page, seconds, words):
    site.pages = {"/file": page}
    save(here, {"main.yaml": reading(f"{site.url}/file")})
    with enforcing(Limits(file_bytes=2**20, fetch_seconds=seconds)):
        (problem,) = problems_of("-t", "main.yaml")
    assert words in problem["message"]
    assert "/file" in problem["source"]


def test_the_body_of_a_redirect_is_not_read(site):
    def endless_redirect(write):
        redirect("/moved.yaml")(write)
        endless(write)

    site.pages = {"/main.yaml": endless_redirect, "/moved.yaml": hot()}
    with enforcing(Limits(fetch_seconds=2)):
        assert problems_of("-t", f"{site.url}/main.yaml") == []


def test_a_login_in_netrc_is_not_sent(site, tmp_path, monkeypatch):
    (netrc := tmp_path / "netrc").write_text("machine 127.0.0.1 login me password opensesame")
    monkeypatch.setenv("NETRC", str(netrc))
    site.pages = {"/main.yaml": redirect("/moved.yaml"), "/moved.yaml": hot()}
    assert problems_of("-t", f"{site.url}/main.yaml") == []
    assert site.authorizations == [None, None]


def test_https_trusts_the_authorities_of_the_system(site, tmp_path, monkeypatch):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    site.socket = context.wrap_socket(site.socket, server_side=True)
    site.pages, url = {"/main.yaml": hot()}, site.url.replace("http", "https") + "/main.yaml"
    (problem,) = problems_of("-t", url)
    assert "certificate verify failed" in problem["message"]
    assert "ConnectionPool" not in problem["message"]

    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    assert problems_of("-t", url) == []


def test_a_redirect_stays_on_the_web(site):
    site.pages = {"/main.yaml": redirect(site.url.replace("http", "ftp"))}
    (problem,) = problems_of("-t", f"{site.url}/main.yaml")
    assert "other than http" in problem["message"]


def test_a_password_in_a_url_is_not_shown(site):
    (problem,) = problems_of("-t", site.url.replace("//", "//me:opensesame@") + "/main.yaml")
    assert "not supported" in problem["message"]
    assert "opensesame" not in json.dumps(problem)

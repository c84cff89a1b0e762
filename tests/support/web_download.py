"""The lab's Glance does not download. A second API on its database does, from loopback only."""

import contextlib
import fcntl
import functools
import http.server
import socket
import subprocess
import threading
import time

from tests.support.shared import LAB_CLOUDS, require

IMAGE_PORT = 8206
IMAGE_URL = f"http://127.0.0.1:{IMAGE_PORT}/disk.raw"
_SETTINGS = f"""
[DEFAULT]
enabled_import_methods = [web-download]
[import_filtering_opts]
allowed_hosts = [127.0.0.1]
allowed_ports = [{IMAGE_PORT}]
"""


@contextlib.contextmanager
def downloading_glance(folder):
    """Gives its URL, and serves `IMAGE_URL`."""
    lab = require(LAB_CLOUDS).parent
    (folder / "disk.raw").write_bytes(bytes(2**20))
    (folder / "glance-api.conf").write_text((lab / "etc/glance-api.conf").read_text() + _SETTINGS)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [
        lab / "venv/bin/python",
        "-m",
        "lab_wsgi",
        "glance.wsgi.api",
        str(port),
        "1",
        folder / "access.log",
    ]
    files = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with (
        _port_to_ourselves(lab),
        http.server.ThreadingHTTPServer(("127.0.0.1", IMAGE_PORT), files) as web,
        (folder / "glance.log").open("w") as log,
        subprocess.Popen(command, stdout=log, stderr=log, env={"OS_GLANCE_CONFIG_DIR": folder}) as glance,
    ):
        threading.Thread(target=web.serve_forever, daemon=True).start()
        try:
            while not _listens(port):
                assert glance.poll() is None, (folder / "glance.log").read_text()
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}"
        finally:
            glance.terminate()
            web.shutdown()


@contextlib.contextmanager
def _port_to_ourselves(lab):
    """The image's port is written in templates, so tests in several processes take turns."""
    with (lab / "web-download.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def _listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0

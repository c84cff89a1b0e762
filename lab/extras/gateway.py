"""nginx in front of the APIs, as in a public cloud: TLS from a private CA, path prefixes and a rate limit.

It rewrites the addresses in the answers, the catalog's too, so the lab itself is not changed.
"""

import json
import os
from pathlib import Path

from lab.extras.extra import Extra
from lab.install import install_debian_packages, write_if_changed
from lab.processes import Command, Daemon, run, start, stop
from lab.settings import HOME, IP, PASSWORD, REGION, USERS, url

NGINX = Path("/usr/sbin/nginx")
PORT = 28443
FOLDER = HOME / "gateway"
PREFIXES = {
    "keystone": "identity",
    "placement": "placement",
    "glance": "image",
    "neutron": "network",
    "nova-api": "compute",
    "cinder-api": "volume",
    "heat-api": "orchestration",
}
_KEY = "req -x509 -days 3650 -nodes -newkey ec -pkeyopt ec_paramgen_curve:prime256v1"
_CERTIFICATES = (
    f"{_KEY} -subj /CN=lab-ca -keyout ca.key -out ca.pem -addext keyUsage=critical,keyCertSign",
    f"{_KEY} -subj /CN=lab-gateway -keyout server.key -out server.pem -CA ca.pem -CAkey ca.key"
    f" -addext basicConstraints=CA:FALSE -addext subjectAltName=IP:{IP}",
)
_CONFIGURATION = """\
daemon off;
pid nginx.pid;
{user}
events {{}}
http {{
    log_format requests '$msec\\t$request_method\\t$request_uri\\t$status\\t$body_bytes_sent';
    access_log access.log requests;
    {temporary}
    limit_req_zone $binary_remote_addr zone=clients:1m rate=200r/m;
    server {{
        listen {address} ssl;
        ssl_certificate server.pem;
        ssl_certificate_key server.key;
        limit_req zone=clients burst=20 nodelay;
        limit_req_status {status};
        sub_filter_types application/json;
        sub_filter_once off;
        proxy_set_header Accept-Encoding "";
        {routes}
    }}
}}
"""


def configure(folder: Path, port: int, status: int = 503) -> None:
    """Write all that nginx needs, and a clouds.yaml. `status` is its answer to a request over the limit."""
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / "server.pem").exists():
        for arguments in _CERTIFICATES:
            run(["openssl", *arguments.split()], cwd=folder)
    address = f"{IP}:{port}"
    routes = (
        f"location /{prefix}/ {{ proxy_pass {url(service)}/; }}\n        "
        f"sub_filter {url(service)} https://{address}/{prefix};"
        for service, prefix in PREFIXES.items()
    )
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    text = _CONFIGURATION.format(
        user="" if os.geteuid() else "user root;",  # Or its workers could not enter the folder.
        temporary=" ".join(f"{kind}_temp_path {kind};" for kind in kinds),
        address=address,
        status=status,
        routes="\n        ".join(routes),
    )
    write_if_changed(folder / "nginx.conf", text)
    clouds = {f"gateway-{user}": _cloud(user, address, folder) for user in USERS}
    write_if_changed(folder / "clouds.yaml", json.dumps({"clouds": clouds}, indent=2))


def _cloud(user: str, address: str, folder: Path) -> dict[str, object]:
    auth = {
        "auth_url": f"https://{address}/identity/v3",
        "username": user,
        "password": PASSWORD,
        "project_name": user,
        "user_domain_name": "Default",
        "project_domain_name": "Default",
    }
    return {"auth": auth, "region_name": REGION, "cacert": str(folder / "ca.pem")}


def command(folder: Path) -> Command:
    return [NGINX, "-p", folder, "-c", "nginx.conf", "-e", folder / "error.log"]


class Gateway(Extra):
    name = "gateway"
    in_all = False

    def daemons(self) -> list[Daemon]:
        return [Daemon("gateway", command(FOLDER), PORT)]

    def install(self) -> None:
        install_debian_packages({"nginx": NGINX, "openssl": Path("/usr/bin/openssl")})

    def up(self) -> None:
        configure(FOLDER, PORT)
        start(self.daemons())

    def down(self) -> None:
        stop(self.daemons(), grace=3)

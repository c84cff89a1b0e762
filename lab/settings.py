"""The lab's folders, addresses and credentials."""

import os
from pathlib import Path

from lab.releases import LATEST, RELEASES

SOURCE = Path(__file__).resolve().parent
_ASKED = os.environ.get("LAB_RELEASE") or ""
_SUFFIX = "" if _ASKED in ("", LATEST.name) else f"-{_ASKED}"
HOME = Path(os.environ.get("LAB_HOME") or f"~/.cache/openstack-lab{_SUFFIX}").expanduser().resolve()
RELEASE_FILE = HOME / "release"
"""Names the release in the folder, unless that is the latest."""
HELD = RELEASE_FILE.read_text().strip() if RELEASE_FILE.exists() else LATEST.name
RELEASE = RELEASES[_ASKED or HELD]
VENV, ETC, DATA, LOG, RUN, SEED = (HOME / name for name in ("venv", "etc", "data", "log", "run", "seed"))
BIN = VENV / "bin"
OVERRIDES = HOME / "overrides"

IP = "127.0.0.1"
PASSWORD = "lab-password"
REGION = "RegionOne"
USERS = ("admin", "demo", "alt")
COMPUTES = ("cmp1", "cmp2", "cmp3")
SMALL_COMPUTES = tuple(f"small{number}" for number in range(1, 9))
PORTS = {
    "mariadb": 23306,
    "memcached": 21211,
    "epmd": 24369,
    "rabbitmq": 25673,
    "rabbitmq-dist": 25674,
    "keystone": 25000,
    "placement": 28778,
    "glance": 29292,
    "neutron": 29696,
    "nova-api": 28774,
    "cinder-api": 28776,
    "heat-api": 28004,
    "heat-api-cfn": 28000,
}
MEMCACHED = f"{IP}:{PORTS['memcached']}"
TRANSPORT = f"rabbit://lab:{PASSWORD}@{IP}:{PORTS['rabbitmq']}/"


def url(service: str, path: str = "") -> str:
    return f"http://{IP}:{PORTS[service]}{path}"


AUTH_URL = url("keystone", "/v3")


def database_url(name: str) -> str:
    return f"mysql+pymysql://lab:{PASSWORD}@{IP}:{PORTS['mariadb']}/{name}?charset=utf8"


def wanted_file(extra: str) -> Path:
    """It exists while the extra, such as Heat, is a part of the running lab."""
    return RUN / f"{extra}-wanted"

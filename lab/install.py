"""Installs Debian's packages, OpenStack, and the lab's plug-ins."""

import contextlib
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from lab.daemons import RABBIT_BIN
from lab.processes import LabError, remove, run, say
from lab.releases import LATEST
from lab.settings import BIN, RELEASE, RELEASE_FILE, SOURCE, VENV

REQUIREMENTS = SOURCE / RELEASE.requirements
START_POLICY = Path("/usr/sbin/policy-rc.d")
UV = "uv==0.13.15"
DEBIAN_PACKAGES = {
    "mariadb-server-core": Path("/usr/sbin/mariadbd"),
    "mariadb-client": Path("/usr/bin/mariadb-dump"),
    "rabbitmq-server": RABBIT_BIN / "rabbitmq-server",
    "memcached": Path("/usr/bin/memcached"),
}
ENTRY_POINTS = """\
[magnum.drivers]
lab = lab_magnum:Driver

[neutron.ml2.mechanism_drivers]
lab = lab_network:Mechanism

[octavia.network.drivers]
lab = lab_octavia:Driver
"""


@contextlib.contextmanager
def _daemons_held_back() -> Iterator[None]:
    """Keep apt from starting what it installs."""
    if START_POLICY.exists():
        if subprocess.run([START_POLICY, "rabbitmq-server", "start"]).returncode != 101:
            packages = " ".join(DEBIAN_PACKAGES)
            raise LabError(f"{START_POLICY} lets daemons start; install by hand: {packages}")
        yield
        return
    START_POLICY.write_text("#!/bin/sh\nexit 101\n")
    try:
        START_POLICY.chmod(0o755)
        yield
    finally:
        START_POLICY.unlink()


def install_debian_packages(packages: Mapping[str, Path] = DEBIAN_PACKAGES) -> None:
    missing = [name for name, program in packages.items() if not program.exists()]
    if not missing:
        return
    if os.geteuid():
        raise LabError(f"run as root, or install first: {' '.join(missing)}")
    say(f"installing {' '.join(missing)}")
    env = {**os.environ, "DEBIAN_FRONTEND": "noninteractive"}
    apt = ["apt-get", "-qq", "-o", "DPkg::Lock::Timeout=300"]
    run([*apt, "update"], env=env)
    with _daemons_held_back():
        run([*apt, "install", "-y", "--no-install-recommends", *missing], env=env)
    for name in {"rabbitmq-server", "memcached", "nginx", "redis-server"} & set(missing):
        run(["update-rc.d", name, "disable"])


def _installer_environment() -> dict[str, str]:
    """The caller's, with pip's settings under the names that uv reads."""
    env = dict(os.environ)
    for uvs, pips in (("SSL_CERT_FILE", "PIP_CERT"), ("UV_DEFAULT_INDEX", "PIP_INDEX_URL")):
        if pips in env:
            env.setdefault(uvs, env[pips])
    return env


def _python() -> str:
    """The version that the requirements were frozen for."""
    name = f"python{RELEASE.python}"
    if found := sys.executable if sys.version.startswith(f"{RELEASE.python}.") else shutil.which(name):
        return found
    raise LabError(f"OpenStack is installed with Python {RELEASE.python}, and {name} is not on PATH")


def is_installed(venv: Path, wanted: str) -> bool:
    stamp = venv / "installed.txt"
    return stamp.exists() and stamp.read_text() == wanted


def install_openstack() -> None:
    if not is_installed(VENV, wanted := REQUIREMENTS.read_text()):
        say("installing OpenStack")
        (_install_latest if RELEASE is LATEST else _install_old)(_installer_environment())
        (VENV / "installed.txt").write_text(wanted)


def _install_latest(env: dict[str, str]) -> None:
    run([_python(), "-m", "venv", VENV], env=env)
    run([BIN / "pip", "install", UV], env=env)
    run([BIN / "uv", "pip", "install", "-p", VENV, "-r", REQUIREMENTS], env=env)


def _install_old(env: dict[str, str]) -> None:
    """With a Python that Debian no longer has."""
    if not shutil.which("micromamba"):
        raise LabError(f"Python {RELEASE.python} comes from conda-forge, and micromamba is not on PATH")
    RELEASE_FILE.write_text(f"{RELEASE.name}\n")
    remove(VENV)
    channel = ["--override-channels", "-c", "conda-forge"]
    run(["micromamba", "create", "-y", "-p", VENV, *channel, f"python={RELEASE.python}", "pip"], env=env)
    # Some packages come only as source, which no setuptools since 58 can build.
    run([BIN / "pip", "install", "-c", REQUIREMENTS, "setuptools", "wheel", "pbr"], env=env)
    run([BIN / "pip", "install", "--no-build-isolation", "--no-deps", "-r", REQUIREMENTS], env=env)


def install_beside(venv: Path, packages: Sequence[str], without_dependencies: Sequence[str] = ()) -> None:
    """Into an environment of their own, with the lab's versions of the libraries."""
    if not is_installed(venv, wanted := " ".join([*packages, *without_dependencies])):
        say(f"installing {packages[0]}")
        env, pip = _installer_environment(), [BIN / "uv", "pip", "install", "-p", venv, "-c", REQUIREMENTS]
        run([BIN / "uv", "venv", "--clear", "--python", BIN / "python", venv], env=env)
        run([*pip, *packages], env=env)
        if without_dependencies:
            run([*pip, "--no-deps", *without_dependencies], env=env)
        (venv / "installed.txt").write_text(wanted)


def install_into_core(project: str, version: str) -> None:
    """A plug-in of a core service, which already has the libraries that it needs."""
    if not (site_packages(VENV) / f"{project.replace('-', '_')}-{version}.dist-info").exists():
        say(f"installing {project}")
        pip = [BIN / "uv", "pip", "install", "-p", VENV, "--no-deps"]
        run([*pip, f"{project}=={version}"], env=_installer_environment())


def site_packages(venv: Path) -> Path:
    return next(venv.glob("lib/python3*/site-packages"))


def write_if_changed(path: Path, text: str) -> None:
    """A running service may be about to read the file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if not path.exists() or path.read_text() != text:
        path.write_text(text)


def install_plugins(venv: Path) -> None:
    """They are copied, so that a running lab does not depend on the checkout."""
    files = {path.name: path.read_text() for path in (SOURCE / "plugins").glob("*.py")} | {
        "lab.pth": "import lab_loopback\n",
        "lab-1.dist-info/METADATA": "Metadata-Version: 2.1\nName: lab\nVersion: 1\n",
        "lab-1.dist-info/entry_points.txt": ENTRY_POINTS,
    }
    if venv == VENV:
        files["nova/virt/lab.py"] = "from lab_compute import Driver\n"  # Nova looks nowhere else.
    for name, text in files.items():
        write_if_changed(site_packages(venv) / name, text)

"""Drives Horizon with heat-dashboard against `setpoint serve` on the lab, and saves screenshots.

    scripts/run python -m scripts.horizon.check FOLDER

It needs the lab up, and `chromium` on the PATH. Horizon is installed in FOLDER on first use.
"""

import asyncio
import os
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from tests.support.api import wait_for
from tests.support.lab import environ, fresh_project
from tests.support.lab_api import lab_client, own_region, served_on_the_lab

HERE = Path(__file__).resolve().parent
PACKAGES = ("horizon==27.0.0", "heat-dashboard==16.0.0", "playwright")


def install(folder):
    if not (done := folder / "installed").exists():
        subprocess.run([sys.executable, "-m", "venv", folder / "venv"], check=True)
        subprocess.run([folder / "venv/bin/python", "-m", "pip", "install", "--quiet", *PACKAGES], check=True)
        done.touch()
    [packages] = folder.glob("venv/lib/*/site-packages")
    shutil.copy(HERE / "local_settings.py", packages / "openstack_dashboard/local")
    for panel in packages.glob("heat_dashboard/enabled/_[0-9]*.py"):
        shutil.copy(panel, packages / "openstack_dashboard/local/enabled")
    return folder / "venv/bin/python"


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def check(folder, python, member):
    with ExitStack() as undo:
        address, _ = undo.enter_context(
            served_on_the_lab(Path(undo.enter_context(tempfile.TemporaryDirectory())))
        )
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        variables = os.environ | environ(member | {"region_name": undo.enter_context(own_region(address))})
        variables["DJANGO_SETTINGS_MODULE"] = "openstack_dashboard.settings"
        options = {"env": variables, "cwd": folder}
        log = undo.enter_context((folder / "horizon.log").open("w"))
        django = [python, "-m", "django"]
        for step in (["collectstatic", "--noinput"], ["compress", "--force"]):
            if not (folder / "static/dashboard/manifest.json").exists():
                subprocess.run([*django, *step], check=True, stdout=log, stderr=log, **options)
        serve = [*django, "runserver", "--noreload", "--insecure", f"127.0.0.1:{port}"]
        horizon = undo.enter_context(subprocess.Popen(serve, stdout=log, stderr=log, **options))
        undo.callback(horizon.terminate)
        wait_for(lambda: listens(port), 300)
        status = subprocess.run(
            [python, HERE / "browse.py", f"http://127.0.0.1:{port}"], **options
        ).returncode
        client = lab_client(address, member)
        # It was this service that Horizon spoke to.
        return status or int((client.names(), client.names(show_deleted=True)) != ([], ["shop"]))


async def main(folder):
    python = install(folder)
    async with fresh_project() as member:
        return await asyncio.to_thread(check, folder, python, member)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    sys.exit(asyncio.run(main(Path(sys.argv[1]).resolve())))

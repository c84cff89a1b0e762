"""Stores a state that this version made, for every later one to open. Run it once for each release:

python -m tests.release.make_state
"""

import asyncio
import hashlib
import json
import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import setpoint
from setpoint.client.session import open_session
from setpoint.client.signals import Signals
from setpoint.client.target import Target
from setpoint.engine.preflight.requests import Request
from tests.support.rig import bundle, template
from tests.support.samples import resource, server
from tests.support.tap import Tap

STATES = Path(__file__).with_name("states")
PASSWORD = "correct horse battery"
MEMBER = template(
    {
        "secret": resource("OS::Heat::RandomString"),
        "box": server(user_data={"get_param": "password"}, user_data_format="RAW"),
        "disk": resource("OS::Cinder::Volume", size=1),
        "link": resource(
            "OS::Cinder::VolumeAttachment",
            instance_uuid={"get_resource": "box"},
            volume_id={"get_resource": "disk"},
        ),
    },
    parameters={"password": {"type": "string", "hidden": True}},
    outputs={"secret": {"value": {"get_attr": ["secret", "value"]}}},
)


def shop(count):
    member = resource("member.yaml", password={"get_param": "password"})
    return bundle(
        {
            "key": resource("OS::Nova::KeyPair", name="shop", save_private_key=True),
            "members": resource("OS::Heat::ResourceGroup", count=count, resource_def=member),
        },
        files={"member.yaml": MEMBER},
        values={"password": PASSWORD},
        parameters={"password": {"type": "string", "hidden": True}},
        outputs={
            "secrets": {"value": {"get_attr": ["members", "secret"]}},
            "private_key": {"value": {"get_attr": ["key", "private_key"]}},
            "password": {"value": {"get_param": "password"}},
        },
    )


def digests(outputs):
    return {name: hashlib.sha256(json.dumps(value).encode()).hexdigest() for name, value in outputs.items()}


async def grow_and_die(folder):
    """It dies when the cloud has made the second server, and before the answer is stored."""

    async def die(request, phase):
        if (request.method, request.path, phase) == ("post", "/servers", "after"):
            os._exit(0)

    async with open_session(Target(None, True, str(folder / "state.db")), Signals()) as session:
        stacks, tap = session.stacks, Tap()
        await stacks.apply(await stacks.plan(Request("shop", shop(1))))
        outputs = {output.name: output.value for output in await stacks.outputs("shop")}
        (folder / "outputs.json").write_text(json.dumps(digests(outputs), indent=1) + "\n")
        tap.around(stacks.context_for(stacks.require("shop")).cloud)
        tap.watcher = die
        await stacks.apply(await stacks.plan(Request("shop", shop(2))))
    sys.exit("The update was not interrupted.")


def main():
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([sys.executable, "-m", __spec__.name, folder], check=True)
        for database in Path(folder).glob("*/*.db"):
            with closing(sqlite3.connect(database)) as connection:
                connection.execute("VACUUM")
        shutil.copytree(folder, STATES / setpoint.__version__, ignore=shutil.ignore_patterns("*.locks"))


if __name__ == "__main__":
    asyncio.run(grow_and_die(Path(sys.argv[1]))) if sys.argv[1:] else main()

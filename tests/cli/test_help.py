"""Help, completion, and how little is loaded to give them."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import click
import pytest

import setpoint
from setpoint.cli import commands
from setpoint.cli.main import main
from setpoint.sandbox.server import Sandbox
from setpoint.store.keys import Keyring
from setpoint.store.sqlite import SqliteDatabase
from tests.support.command import Command
from tests.support.lab import environ
from tests.support.rig import template
from tests.support.samples import value
from tests.support.states import migrated_state


def leaves(command=main, path=()):
    if not isinstance(command, click.Group):
        return [(path, command)]
    names = command.list_commands(None)
    return [leaf for name in names for leaf in leaves(command.get_command(None, name), (*path, name))]


@pytest.fixture(scope="module")
def command(tmp_path_factory):
    """With the stacks `web` and `database`."""
    command = Command(tmp_path_factory.mktemp("help"))
    cloud = setpoint.Cloud(sandbox=True, state=command.folder / "state.db")
    for name in ("web", "database"):
        setpoint.apply(setpoint.plan(name, command.write("main.yaml", template({})), cloud=cloud))
    return command


def test_every_module_is_a_listed_command():
    modules = {
        path.stem for path in Path(commands.__file__).parent.iterdir() if not path.name.startswith("_")
    }
    assert {name.removesuffix("_") for name in modules} == set(commands.SUMMARIES)


def test_every_command_has_an_example_that_parses():
    for path, leaf in leaves():
        examples = re.findall(rf"(?m)^ +setpoint {' '.join(path)}\b([^>|\n]*)", leaf.help)
        assert examples, path
        for example in examples:
            _, left_over, _ = leaf.make_parser(click.Context(leaf)).parse_args(shlex.split(example))
            assert left_over == [], example


def test_the_version(command):
    assert command("--version").stdout == f"setpoint {setpoint.__version__}\n"


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("setpoint dest", ["plain,destroy"]),
        ("setpoint up web --conv", ["plain,--converge"]),
        ("setpoint up web -t ex", ["file,ex"]),
        ("setpoint outputs --sandbox w", ["plain,web"]),
    ],
)
def test_completion(command, line, offered):
    asked = {"_SETPOINT_COMPLETE": "bash_complete", "COMP_WORDS": line, "COMP_CWORD": str(line.count(" "))}
    assert Command(command.folder, asked)().stdout.split() == offered


def test_completion_does_not_migrate_an_older_state(tmp_path):
    database = SqliteDatabase(tmp_path / "state.db", 1)
    database.migrate(Keyring(database.key_file, "id", bytes), "0004")
    asked = {"_SETPOINT_COMPLETE": "bash_complete", "COMP_WORDS": "setpoint show w", "COMP_CWORD": "2"}
    assert Command(tmp_path, asked)().stdout.split() == []
    assert database.schema_version() == "0004"


@pytest.mark.parametrize(
    ("words", "heavy"),
    [(["--help"], "sqlalchemy|asyncio"), (["list", "--sandbox"], "alembic")],
)
def test_help_and_list_load_no_library_that_they_do_not_use(command, words, heavy):
    program = [sys.executable, "-X", "importtime", "-m", "setpoint", *words]
    done = subprocess.run(program, env=command.environ, capture_output=True, text=True, check=True)
    assert "web" in done.stdout
    assert not re.search(rf"\| +({heavy}|aiohttp|openstack|yaml)\b", done.stderr)


def test_a_run_that_sends_nothing_loads_no_http_client_and_no_other_database(tmp_path):
    with Sandbox().in_thread() as sandbox:
        command = Command(tmp_path, environ(sandbox.cloud_config()))
        migrated_state(tmp_path)
        path = command.write("main.yaml", template({"greeting": value("hello")}))
        program = [sys.executable, "-X", "importtime", "-m", "setpoint", "up", "web", "-t", path, "--yes"]
        done = subprocess.run(program, env=command.environ, capture_output=True, text=True, check=True)
    assert "CREATE_COMPLETE" in done.stdout
    unused = "aiohttp|openstack.compute|oslo_(policy|messaging)|sqlalchemy.dialects.postgresql"
    assert not re.search(rf"\| +({unused})\b", done.stderr)


@pytest.mark.slow
def test_a_plug_in_still_finds_the_whole_sdk():
    script = """
from setpoint.cli.startup import prepare_process
prepare_process()
import openstack.config
import openstack
assert openstack.exceptions.SDKException and not hasattr(openstack, "nonsense")
from openstack import connect
assert isinstance(connect(load_yaml_config=False, auth_type="none"), openstack.connection.Connection)
"""
    subprocess.run([sys.executable, "-c", script], check=True)

"""Settings, keys and purging."""

import time
from dataclasses import fields

import pytest

from setpoint.model.problems import InvalidInput
from setpoint.service.settings import Settings, read_settings
from setpoint.store.store import Store
from tests.support.command import Command
from tests.support.samples import resource, value


def test_options_win_over_the_environment_which_wins_over_the_file(tmp_path, monkeypatch):
    file = tmp_path / "setpoint.toml"
    file.write_bytes(
        '\ufeff# café\r\n\r\nlisten = "a:1"\r\noperations = 3\r\nlog_level = "error"\r\n'.encode()
    )
    monkeypatch.setenv("SETPOINT_OPERATIONS", "4")
    monkeypatch.setenv("SETPOINT_FETCH_ALLOWED", "http://a, http://b")
    settings = read_settings(file, listen="[::1]:2", os_cloud=None)
    assert (settings.address, settings.operations, settings.log_level) == (("::1", 2), 4, "error")
    assert (settings.fetch_allowed, Settings().address) == (("http://a", "http://b"), ("127.0.0.1", 8004))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b'\n\nlisen = "a:1"', "setpoint.toml:3: unknown setting 'lisen'"),
        (b"\noperations = 0", "setpoint.toml:2: operations must be a whole number above 0"),
        (b"operations = true", "operations must be a whole number"),
        (b"lease_seconds = nan", "lease_seconds must be a number above 0"),
        (b'fetch_allowed = "a"', "fetch_allowed must be a list"),
        (b'\r\nfetch_allowed = ["a"]', "setpoint.toml:2: fetch_allowed must be a list of URLs"),
        (b'log_level = "loud"', "setpoint.toml:1: log_level must be one of debug, info, warning, error"),
        (b'public_url = "heat.example.org"', "setpoint.toml:1: public_url must be a URL"),
        (b'operations = "3"', "operations must be a whole number"),
        (b"\nlisten = ", "line 2|end of document"),
        ("work = true".encode("utf-16"), "not UTF-8"),
        ("work = true\r\n\r\n# café".encode("cp1252"), "setpoint.toml:3: The file is not UTF-8"),
    ],
)
def test_a_bad_config_file_is_refused_with_its_place(tmp_path, content, message):
    (file := tmp_path / "setpoint.toml").write_bytes(content)
    with pytest.raises(InvalidInput, match=message):
        read_settings(file)


@pytest.mark.parametrize("key", [field.name for field in fields(Settings)])
def test_each_setting_says_what_it_must_be(tmp_path, key):
    (file := tmp_path / "setpoint.toml").write_text(f"[{key}]")
    with pytest.raises(InvalidInput, match=f"setpoint.toml:1: {key} must be "):
        read_settings(file)


def test_a_variable_is_converted_or_refused_by_its_name(monkeypatch):
    monkeypatch.setenv("SETPOINT_WORK", "True")
    monkeypatch.setenv("SETPOINT_LEASE_SECONDS", "1.5")
    assert read_settings(None) == Settings(lease_seconds=1.5)
    monkeypatch.setenv("SETPOINT_OPERATIONS", "0")
    with pytest.raises(InvalidInput, match="SETPOINT_OPERATIONS: operations must be a whole number above 0"):
        read_settings(None)


async def test_the_key_is_rotated_under_a_running_service(demo, tmp_path):
    stack = {"secret": resource("OS::Heat::RandomString")}
    await demo.ends(demo.create(stack))
    key_file = tmp_path / "state.db.key"
    [old], before = key_file.read_text().split(), demo.service.store.read_stack(demo.root).instances[0].data

    Command(tmp_path)("admin", "rotate-key", "--yes")

    new, kept = key_file.read_text().split()
    assert kept == old != new
    key_file.write_text(new)
    await demo.ends(demo.update(stack | {"more": value(1)}), "UPDATE_COMPLETE")
    assert before in [each.data for each in demo.service.store.read_stack(demo.root).instances]


async def test_a_purge_removes_only_what_is_old_enough(demo, tmp_path):
    await demo.ends(demo.create({"v": value(1)}))
    await demo.ends(demo.delete())
    deleted = demo.root
    await demo.ends(demo.create({"v": value(1)}))

    with Store(tmp_path / "state.db") as store:
        assert store.upkeep.purge_stacks(deleted.deleted_at) == 0
        assert store.upkeep.purge_stacks(time.time()) == 1
        assert (store.events(deleted), store.roots()) == ([], [demo.root])
        events = store.events(demo.root)
        assert store.upkeep.purge_events(events[-1].time) == len(events) - 1
        assert store.events(demo.root) == events[-1:]
    assert demo.states() == {"v": "CREATE_COMPLETE"}

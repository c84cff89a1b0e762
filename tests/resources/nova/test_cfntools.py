"""The HEAT_CFNTOOLS archive, with its helper parts run as cloud-init runs them, under a temporary root."""

import email
import json
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from setpoint.resources.nova.server.cfntools import archive


def parts_of(text):
    return {
        part.get_filename(): (part.get_content_type(), part.get_payload(decode=True).decode())
        for part in email.message_from_string(text).get_payload()
    }


def boot(root, script, metadata=None):
    (root / "var/log").mkdir(parents=True)
    parts = parts_of(archive(script, metadata))
    handler = {}
    exec(parts["part-handler.py"][1].replace("/var/", f"{root}/var/"), handler)
    handler["handle_part"](None, "__begin__", None, None)
    for name, (content_type, text) in parts.items():
        if content_type in handler["list_types"]():
            handler["handle_part"](None, content_type, name, text)
    runner = parts["loguserdata.py"][1].replace("/var/", f"{root}/var/")
    return subprocess.run(["sh", "-c", runner], capture_output=True, text=True, check=False)


def test_the_script_is_run_and_logged_and_the_metadata_stored(tmp_path):
    done = boot(tmp_path, "#!/bin/sh\necho déjà vu\n", {"AWS::CloudFormation::Init": {}})

    assert done.returncode == 0
    assert "déjà vu" in done.stdout
    log = tmp_path / "var/log/heat-provision.log"
    assert "déjà vu" in log.read_text()
    assert log.stat().st_mode & 0o077 == 0
    assert (tmp_path / "var/lib/heat-cfntools/provision-finished").exists()
    for folder in ("var/lib/heat-cfntools", "var/lib/cloud/data"):
        stored = json.loads((tmp_path / folder / "cfn-init-data").read_text())
        assert stored == {"AWS::CloudFormation::Init": {}}


@pytest.mark.parametrize(("script", "status"), [("#!/bin/sh\nexit 3\n", 3), ("", 0), ("exit 3\n", 0)])
def test_only_a_script_that_fails_fails_the_provisioning(tmp_path, script, status):
    assert boot(tmp_path, script).returncode == status
    assert (tmp_path / "var/lib/heat-cfntools/provision-finished").exists() == (status == 0)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.sampled_from(["From x", "--", "\n", " ", "é", "=", "\t", "x" * 999])).map("".join))
def test_any_script_arrives_unchanged(script):
    assert parts_of(archive(script, None))["cfn-userdata"] == ("text/x-cfninitdata", script)


def test_a_script_saved_with_crlf_runs_as_it_does_with_heat(tmp_path):
    assert boot(tmp_path, "#!/bin/sh\r\nexit 3\r\n").returncode == 3

"""`--debug` shows requests and tracebacks, and no secret."""

import re
import subprocess
import sys

import pytest

from setpoint.cli.debug import masked_traceback
from setpoint.model.log_masking import LogMasker
from tests.cli.test_help import leaves
from tests.support.rig import template
from tests.support.samples import resource

SECRETS = {"key": "s3cret-key-name", "net": "private", "pair": "first/part,second=part"}


def run(setpoint, *words, status=0):
    with setpoint.start(*words, "--debug") as process:
        out, err = process.communicate()
    assert process.returncode == status, out + err
    return out, err


def test_every_command_has_it():
    for path, leaf in leaves():
        assert [option.opts for option in leaf.params].count(["--debug"]) == 1, path


@pytest.mark.slow
def test_each_request_is_logged_with_no_token_password_or_hidden_parameter(setpoint, sandbox):
    resources = {
        "login": resource("OS::Nova::KeyPair", name={"get_param": "key"}),
        "port": resource("OS::Neutron::Port", network={"get_param": "net"}),
        "other": resource("OS::Neutron::Net", name={"str_split": [",", {"get_param": "pair"}, 1]}),
    }
    hidden = {name: {"type": "string", "hidden": True} for name in SECRETS}
    given = ("-t", setpoint.write("s.yaml", template(resources, parameters=hidden)))
    given += ("-e", setpoint.write("e.yaml", {"parameters": SECRETS}))
    for words in (
        ("validate", *given),
        ("up", "web", *given, "-y"),
        ("drift", "web"),
        ("destroy", "web", "-y"),
    ):
        sandbox.requests.clear()
        out, err = run(setpoint, *words)
        logged = re.findall(r"(?m)^\S+  debug: ([A-Z]+) http://\S+ (\d{3}) \d+ms req-[\w-]+$", err)
        assert sorted(logged) == sorted((each.method, str(each.status)) for each in sandbox.requests)
        assert "debug:" not in out and "******" in err
        for secret in ("s3cret", "private", "second", setpoint.environ["OS_PASSWORD"], *sandbox.cloud.tokens):
            assert secret not in err, words


@pytest.mark.slow
def test_an_error_gets_a_traceback_that_quotes_no_secret(setpoint, tmp_path):
    setpoint.environ["OS_CLIENT_CONFIG_FILE"] = str(
        setpoint.write("clouds.yaml", "clouds: {mine: {auth: {password: *hunter2}}}")
    )
    _, err = run(setpoint, "list", "--os-cloud", "mine", status=2)
    assert "Traceback" in err and "cannot be parsed at line 1" in err
    assert "hunter2" not in err


def test_a_traceback_has_the_message_of_the_last_exception_alone():
    secret = "hunter" + "2"
    try:
        try:
            raise ExceptionGroup(secret, [ValueError(secret)])
        except ExceptionGroup:
            raise KeyError(f"postgresql://me:{secret}@db/state") from None
    except KeyError as error:
        shown = masked_traceback(error)
    assert "ValueError\n" in shown and shown.endswith("KeyError: 'postgresql://******@db/state'")
    assert secret not in shown


def test_a_crash_without_it_quotes_no_secret():
    program = "from setpoint.cli.startup import prepare_process; prepare_process(); int('hunter' + '2')"
    crashed = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=False)
    assert crashed.returncode == 1 and "ValueError\nThis is a bug" in crashed.stderr
    assert "hunter2" not in crashed.stderr


def test_credentials_in_a_url_are_masked_without_being_known():
    masked = LogMasker().mask("/o?temp_url_sig=abc&name=web&X-Amz-Signature=def&private_token=ghi")
    assert masked == "/o?temp_url_sig=******&name=web&X-Amz-Signature=******&private_token=******"

"""clouds.yaml as editors save it, and as people mistype it."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from setpoint.cloud.settings import load_settings
from setpoint.model.problems import InvalidInput

FILE = """\
# Für Zoë
clouds:
  mine:
    auth:
      auth_url: https://cloud.test:5000/v3
      username: zoë
      password: hunter2
      project_name: café
    region_name: RegionOne
"""


@pytest.fixture
def load(tmp_path, monkeypatch):
    def load(content, name="clouds.yaml"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        monkeypatch.setenv("OS_CLIENT_CONFIG_FILE", str(tmp_path / name))
        return load_settings("mine", None, may_ask=False).config["auth"]

    return load


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_encodings_and_line_ends_make_no_difference(load, encoding, newline):
    auth = load(FILE.replace("\n", newline).encode(encoding))
    assert (auth["username"], auth["password"], auth["project_name"]) == ("zoë", "hunter2", "café")


def test_json_may_have_a_byte_order_mark_and_has_lines_too(load):
    text = '{"clouds": {"mine": {"auth":\n{"auth_url": "https://a.test", "password": "é"}}}}'
    assert load(text.encode("utf-8-sig"), "clouds.json")["password"] == "é"
    with pytest.raises(InvalidInput, match=r"clouds\.json cannot be parsed at line 2"):
        load(text.replace(",", ""), "clouds.json")


@pytest.mark.parametrize(
    ("content", "told"),
    [
        (FILE.encode("cp1252"), " cannot be parsed at line 1"),
        (FILE.replace("      password", "\tpassword"), " cannot be parsed at line 7"),
        (FILE.replace("hunter2", "'hunter2"), " cannot be parsed at line 7"),
        (FILE.replace("hunter2", "*hunter2"), " cannot be parsed at line 7"),
        (FILE.replace("hunter2", "!hunter2"), " cannot be parsed at line 7"),
        (FILE.replace("hunter2", "2024-13-01"), " cannot be parsed at line 7"),
        (FILE.replace("password: ", "password:"), " cannot be parsed at line 7"),
        (FILE.replace("hunter2", "hunter2\0"), " cannot be parsed at line 7"),
        (FILE.replace("auth_url: ", "auth_url:\xa0"), " cannot be parsed at line 5"),
        (FILE.replace("hunter2", "{hunter2}"), ", line 7: 'password' must be text"),
        (FILE.replace("password", "pasword"), ", line 7: 'pasword' is not a setting"),
        (FILE.replace("project_name", "projet_name"), ", line 8: 'projet_name' is not a setting"),
        (FILE.replace("auth_url", "auth_uri"), ", line 5: 'auth_uri' is not a setting"),
        (FILE.replace("https://", ""), ", line 5: auth_url must start with https://"),
        (FILE.replace("cloud.test", "[cloud.test"), ", line 5: auth_url must start with https://"),
        (FILE.replace("      password: hunter2\n", ""), ", line 3: The cloud's settings have no password"),
        (FILE + "    api_timeout: soon\n", ", line 10: api_timeout must be a number"),
        (FILE + "    api_timeout: -1\n", ", line 10: api_timeout must be a number"),
        (FILE + "    cacert: /absent\n", ", line 10: The cloud's 'cacert' file does not exist"),
        (FILE + "    networks: 1\n", ", line 3: The cloud's settings are malformed"),
        ("clouds:\n  mine:\n    auth:\n    - password: hunter2\n", ", line 3: 'auth' must be a map"),
        ("export OS_PASSWORD=hunter2\n", ", line 1: the file must be a map"),
    ],
)
def test_a_mistake_has_its_file_and_line_and_no_password(load, content, told):
    with pytest.raises(InvalidInput) as refusal:
        load(content)
    assert f"clouds.yaml{told}" in str(refusal.value)
    assert "hunter2" not in repr(refusal.value.problems)


def test_a_key_with_no_value_is_unset(load):
    assert "project_id" not in load(FILE.replace("      password", "      project_id:\n      password"))


def test_a_mistake_in_another_cloud_does_not_matter(load):
    assert load(FILE + "  theirs: nonsense\n")["username"] == "zoë"


@pytest.mark.slow
def test_no_slip_of_the_keyboard_gives_a_traceback_or_shows_the_password(load):
    @settings(max_examples=60)
    @given(st.integers(0, len(FILE)), st.integers(0, 3), st.text(" \t\n:-{}[]#'\"&*!%?|1", max_size=2))
    def slip(at, dropped, typed):
        try:
            load(FILE[:at] + typed + FILE[at + dropped :])
        except InvalidInput as refusal:
            assert "hunter2" not in repr(refusal.problems)

    slip()

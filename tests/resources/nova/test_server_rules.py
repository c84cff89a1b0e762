"""Heat's rules across a server's properties, and what each change costs."""

import pytest

from setpoint.model.resource_type import Effect
from setpoint.model.values import Unknown
from setpoint.resources.nova.server import Server

pytestmark = pytest.mark.slow

SERVER = Server()
REFERENCE, ATTRIBUTE = Unknown("other"), Unknown("other", "value")
V1, V2 = "block_device_mapping", "block_device_mapping_v2"


def server(**given):
    defaults = {key: declared.default for key, declared in SERVER.properties.items()}
    return defaults | {"image": "cirros", "flavor": "1"} | given


@pytest.mark.parametrize(
    "given",
    [
        {},
        {"image": ATTRIBUTE, "networks": ATTRIBUTE, "security_groups": ["web"]},
        {"image": None, V1: [{"device_name": "vda", "volume_id": REFERENCE}]},
        {"image": None, V2: ATTRIBUTE},
        {"image": None, V2: [{"image": "cirros"}, {"volume_id": "v", "boot_index": -1}, {"swap_size": 1}]},
        {V2: [{"ephemeral_size": 1, "ephemeral_format": "xfs"}]},
        {"networks": [{"allocate_network": "none", "port": None}]},
        {"networks": [{"subnet": "s", "floating_ip": "f"}, ATTRIBUTE]},
        {"networks": [{"port": REFERENCE, "fixed_ip": ATTRIBUTE}]},
    ],
)
def test_accepted(given):
    assert list(SERVER.check(server(**given))) == []


@pytest.mark.parametrize(
    ("given", "path", "words"),
    [
        ({"image": None}, (), "nothing to boot from"),
        ({"image": None, V1: [{"device_name": "vdb", "volume_id": "v"}]}, (), "nothing to boot from"),
        ({V2: [{"volume_id": REFERENCE}]}, (V2,), "more than one"),
        ({V1: [{"device_name": "vdb"}]}, (V1, 0), "exactly one"),
        ({V2: [{"device_name": "vdb"}]}, (V2, 0), "needs one of"),
        ({V2: [{"swap_size": 1, "ephemeral_size": 1}]}, (V2, 0), "one source"),
        ({V1: [{"device_name": "vdb", "volume_id": "v"}], V2: [{"swap_size": 1}]}, (V2,), "not both"),
        ({"networks": [{"fixed_ip": "10.0.0.5"}]}, ("networks", 0), "needs one of"),
        ({"networks": [{"allocate_network": "auto", "tag": "a"}]}, ("networks", 0), "other keys"),
        ({"networks": [{"network": "n"}, {"allocate_network": "auto"}]}, ("networks", 1), "only entry"),
        ({"networks": [{"port": REFERENCE, "fixed_ip": "10.0.0.5"}]}, ("networks", 0), "fixed_ip"),
        ({"networks": [{"network": "n", "floating_ip": REFERENCE}]}, ("networks", 0), "floating_ip"),
        ({"networks": [{"port": "p"}], "security_groups": [REFERENCE]}, ("security_groups",), "port"),
    ],
)
def test_refused(given, path, words):
    [objection] = SERVER.check(server(**given))
    assert objection.path == path
    assert words in objection.message


@pytest.mark.parametrize(("key", "value"), [("reservation_id", "r")])
def test_what_cannot_be_run_is_refused_by_name(key, value):
    [objection] = SERVER.unsupported(server(**{key: value}), {})
    assert key in objection.message


@pytest.mark.parametrize(
    ("key", "policy", "effect"),
    [
        ("flavor", "RESIZE", Effect.UPDATE),
        ("flavor", "REPLACE", Effect.REPLACE),
        ("flavor", ATTRIBUTE, Effect.REPLACE),
        ("image", "REBUILD", Effect.REBUILD),
        ("image", "REBUILD_PRESERVE_EPHEMERAL", Effect.REBUILD),
        ("image", "REPLACE", Effect.REPLACE),
        ("user_data", "IGNORE", Effect.UPDATE),
        ("user_data", "REBUILD", Effect.REBUILD),
        ("user_data", "REPLACE", Effect.REPLACE),
    ],
)
def test_the_new_policy_decides_what_a_change_costs(key, policy, effect):
    assert SERVER.effect(key, server(), server(**{key: "new", f"{key}_update_policy": policy})) is effect

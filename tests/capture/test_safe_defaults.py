"""What a capture refuses to take, to write, or to pass off as done."""

import pytest

from setpoint.client.capturing import CaptureFiles
from setpoint.engine.operations.capture.proposal import capture_project
from setpoint.model.problems import InvalidInput, SetpointError
from setpoint.resources.capturing import public_part
from tests.capture.by_hand import Hands
from tests.capture.test_projects import edited, resources_of
from tests.capture.test_recovery import app
from tests.support.capturing import capture, captured_exactly, with_new_state
from tests.support.rig import actions
from tests.support.samples import resource, volume


@pytest.fixture
async def empty(rig, elsewhere):
    return await elsewhere(rig, "alt")


async def by_marks(rig, *only):
    async with rig.stacks() as stacks:
        files, engine = CaptureFiles.of(rig.state.parent, "mine"), stacks.context_for(stacks.root("mine"))
        return await capture_project(engine, files.bundle, only, (), by_marks=True)


@pytest.mark.slow
async def test_what_another_state_manages_is_left_out(empty, tmp_path):
    await empty.up(app(1))
    await empty.up({"group": resource("OS::Neutron::SecurityGroup")}, stack="other")
    theirs = (await empty.inventory())["volume"].popitem()[1]
    await Hands(empty).volume("clone", metadata=theirs["metadata"])
    with (other := with_new_state(empty, tmp_path / "second")).store:
        found = await by_marks(other)
        taken = {name: each["type"] for name, each in resources_of(found).items()}
        assert [name for name, kind in taken.items() if kind != "OS::Nova::KeyPair"] == ["clone"]
        assert "belong to a stack of another state" in found.plan.warnings[0]
        with pytest.raises(InvalidInput, match="belongs to a stack of another state"):
            await by_marks(other, f"volume:{theirs['id']}")


async def test_what_this_state_has_let_go_is_taken(empty):
    await empty.up({"data": volume(name="data") | {"deletion_policy": "Retain"}})
    await empty.destroy()
    assert list((await by_marks(empty)).added) == ["data"]


@pytest.mark.slow
async def test_what_kubernetes_manages_is_left_out_with_its_links(empty):
    hands = Hands(empty)
    claim = await hands.volume("pvc-1", metadata={"cinder.csi.openstack.org/cluster": "kubernetes"})
    await hands.attach(await hands.server("node", "none"), claim)
    await hands.neutron(
        "floatingip",
        floating_network_id=await hands.named("neutron.network", "public"),
        description="Floating IP for Kubernetes external service default/web from cluster kubernetes",
    )
    found = await by_marks(empty)
    assert (list(found.added), "belong to Kubernetes" in found.plan.warnings[0]) == (["node"], True)


async def test_only_plain_values_are_written(empty):
    hands, secrets = Hands(empty), ["Zx81kQp0LmA7", "hunter2!", "9f86d081884c7d659a2feaa0c55ad015"]
    await hands.volume("a", description=f"root password is {secrets[1]}", metadata={"db": secrets[0]})
    await hands.neutron("network", name="b", description=f"join with {secrets[2]}")
    await hands.neutron("network", name="c", description="Front end (shop), since 2024-03-01")
    found = await captured_exactly(empty)
    written = str(found.bundle.files) + " ".join(found.plan.warnings)
    assert [each for each in secrets if each in written] == []
    assert "Front end (shop)" in written and "keeps its description" in written


def test_ordinary_metadata_is_plain():
    plain = {
        "a": "web",
        "b": "v1.28.3",
        "c": "Ubuntu 22.04 LTS",
        "d": "x86_64",
        "e": 3,
        "f": "",
        "g": ["k8s"],
    }
    others = {"h": "s3cr3tpw", "i": "a$b", "j": {"k": "QWxhZGRpbg=="}, "l": "83920174", "m": "a" * 100_000}
    assert public_part(plain | others) == plain


@pytest.mark.slow
async def test_a_replacement_does_not_come_up_without_what_could_not_be_read(empty):
    await Hands(empty).server("box", "none", user_data="IyEvYmluL3NoCg==")
    body = {"name": "key", "payload": "hunter2!", "payload_content_type": "text/plain"}
    await empty.request("key-manager", "post", "/secrets", body)
    found = await capture(empty)
    for name, change, missing in (
        ("box", {"config_drive": True}, "user_data"),
        ("key", {"name": "b"}, "payload"),
    ):
        [blocker] = (await empty.plan(edited(found, name, **change))).blockers
        assert f"would lack the {missing}" in blocker
        for plan in (
            await empty.plan(edited(found, name, **change, **{missing: "x"})),
            await empty.plan(edited(found, name, **change), replace=[name]),
        ):
            assert (actions(plan), plan.blockers) == ({name: "replace"}, ())


async def test_an_object_that_was_asked_for_is_not_left_out(empty):
    hands = Hands(empty)
    group = await hands.neutron("security_group", name="odd")
    rule = await hands.rule(group, protocol="tcp")
    empty.sandbox.set_fields(rule, ethertype="IPv9")
    await hands.volume("data")
    with pytest.raises(SetpointError, match="security_group:odd cannot be captured"):
        await capture(empty, "security_group:odd", "volume:data")

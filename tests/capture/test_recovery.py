"""`capture -t`: the way back from a lost state."""

import contextlib

import pytest

from setpoint.client.inputs import read_bundle
from setpoint.model.problems import SetpointError
from tests.capture.by_hand import Hands
from tests.support.capturing import recover, with_new_state
from tests.support.rig import actions, bundle, template
from tests.support.samples import ref, resource, server, value, volume
from tests.support.shared import WORKLOADS
from tests.workloads.test_app import app_census


@pytest.fixture
def lose(tmp_path):
    with contextlib.ExitStack() as exits:

        def state_of(rig):
            other = with_new_state(rig, tmp_path / "new")
            exits.enter_context(other.store)
            return other

        yield state_of


def app(count):
    return read_bundle(str(WORKLOADS / "app.yaml"), [], [f"count={count}"], [])


def objects(rig):
    return {path: id_ for path, id_ in rig.ids().items() if path.count("/") != 1 and path != "nodes"}


@pytest.mark.parametrize(
    "count", [pytest.param(2, marks=pytest.mark.smoke), pytest.param(10, marks=pytest.mark.slow)]
)
async def test_the_app_is_recovered_grown_and_destroyed(any_rig, lose, count):
    before = await any_rig.census()
    await any_rig.up(app(count))
    rig = lose(any_rig)
    assert "setpoint capture test -t FILE" in " ".join((await rig.plan(app(count))).blockers)
    found = await recover(rig, app(count))
    assert (rig.tap.changes, found.plan.warnings, objects(rig)) == ([], (), objects(any_rig))
    plan = await rig.plan(app(count), refresh=True)
    assert (plan.changes, plan.drift) == ((), ())
    await rig.up(app(count + 1))
    assert await rig.census() == before + app_census(count + 1)
    await rig.destroy()
    await rig.eventually(rig.census, before)


@pytest.mark.slow
async def test_an_old_backup_is_brought_up_to_date(rig, lose):
    await rig.up(app(1))
    restored = lose(rig)
    await recover(restored, app(1))
    await rig.up(app(2), replace=["nodes/0/server"])
    found = await recover(restored, app(2))
    assert ("nodes/0/server" in found.added, "nodes/0/volume" in found.added) == (True, False)
    arrived = []

    async def note(request, _phase):
        arrived.append(request)

    rig.sandbox.intercept = note
    await restored.up(app(2))
    assert ([each for each in arrived if each.changes], objects(restored)) == ([], objects(rig))


async def test_generated_values_are_named_and_replace_nothing(rig, lose):
    source = bundle(
        {
            "password": resource("OS::Heat::RandomString"),
            "zone": value("nova"),
            "key": resource("OS::Nova::KeyPair", name="key", save_private_key=True),
            "data": volume(availability_zone={"get_attr": ["zone", "value"]}),
            "box": server(user_data={"get_attr": ["password", "value"]}, key_name=ref("key")),
        }
    )
    await rig.up(source)
    new = lose(rig)
    said = " ".join((await recover(new, source)).plan.warnings)
    assert "the value of password" in said and "generated private_key" in said
    assert actions(await new.up(source)) == {"password": "create", "zone": "create", "box": "update"}
    assert new.tap.changes == []
    assert not (await new.plan(source)).changes


@pytest.mark.slow
async def test_lookalikes_are_told_apart_by_what_refers_to_them(rig, lose):
    source = {}
    for each in "abc":
        source |= {
            f"box_{each}": server(),
            f"data_{each}": volume(name="data"),
            f"mount_{each}": resource(
                "OS::Cinder::VolumeAttachment",
                instance_uuid=ref(f"box_{each}"),
                volume_id=ref(f"data_{each}"),
            ),
        }
    await rig.up(source)
    await recover(new := lose(rig), bundle(source))
    assert new.ids() == rig.ids()


@pytest.mark.parametrize("is_one_gone", [False, True])
async def test_an_ambiguous_match_is_listed_and_never_guessed(rig, lose, is_one_gone):
    source = bundle({"a": volume(name="data"), "b": volume(name="data")})
    await rig.up(source)
    ids, new = rig.ids(), lose(rig)
    if is_one_gone:
        await rig.request("volume", "delete", f"/volumes/{ids['a']}")
    with pytest.raises(SetpointError, match=ids["b"]):
        await recover(new, source)
    assert not new.store.roots()
    await recover(new, source, b=ids["b"])
    assert new.ids() == ({"b": ids["b"]} if is_one_gone else ids)


async def test_a_strangers_namesake_is_not_taken(rig, lose):
    source, stranger = (
        bundle({"data": volume(name="data"), "logs": volume()}),
        await Hands(rig).volume("data"),
    )
    await rig.up(source)
    await rig.request("volume", "delete", f"/volumes/{rig.ids()['data']}")
    with pytest.raises(SetpointError, match=f"{stranger}: has its name, but not the stack's mark"):
        await recover(new := lose(rig), source)
    assert "No object was found for data" in (await recover(new, source, data="")).plan.warnings[0]


async def test_what_another_stack_made_is_not_taken(rig, lose):
    await rig.up({"data": volume(), "files": resource("OS::Swift::Container", name="files")}, stack="test-db")
    source = bundle({"db-data": volume(), "files": resource("OS::Swift::Container", name="files")})
    assert not (await recover(lose(rig), source)).added


async def test_an_unmarked_object_that_contradicts_the_template_is_only_listed(rig, lose):
    await rig.up({"group": resource("OS::Nova::ServerGroup", name="a", policies=["affinity"])})
    with pytest.raises(SetpointError, match="has no mark, and differs in policies"):
        await recover(lose(rig), bundle({"group": resource("OS::Nova::ServerGroup", name="a")}))


async def test_a_successor_that_an_old_state_lacks_is_named(rig, lose):
    source, old = bundle({"data": volume() | {"deletion_policy": "Retain"}}), lose(rig)
    await rig.up(source)
    await recover(old, source)
    await rig.up(source, replace=["data"])
    assert rig.ids()["data"] in " ".join((await recover(old, source)).plan.warnings)
    with pytest.raises(SetpointError, match="already stands for"):
        await recover(old, source, data=rig.ids()["data"])


@pytest.mark.slow
@pytest.mark.parametrize("member", [volume(), {"type": "node.yaml"}], ids=["plain", "nested"])
async def test_the_members_of_a_scaling_group_are_found_by_their_objects_names(rig, lose, member):
    def source(size):
        group = resource(
            "OS::Heat::AutoScalingGroup", resource=member, min_size=1, max_size=9, desired_capacity=size
        )
        files = {"node.yaml": template({"disk": volume(), "box": server()})}
        return bundle({"pool": group, "spare": volume()}, files=files)

    def disks(of):
        return {path: id_ for path, id_ in of.ids().items() if id_ in made}

    await rig.up(source(4))
    await rig.up(source(2))  # The first two are gone.
    made, new = (await rig.inventory())["volume"], lose(rig)
    found = await recover(new, source(2))
    assert (disks(new), len(made), found.plan.warnings) == (disks(rig), 3, ())
    assert not (await new.plan(source(2))).changes
    await new.up(source(5))
    assert (disks(new), (await new.census())["volume"]) == (disks(rig), 6)
    await new.destroy()
    assert (await new.census())["volume"] == 0


async def test_no_output_shows_a_new_password_that_the_server_does_not_have(rig, lose):
    password = {"get_attr": ["password", "value"]}
    resources = {
        "password": resource("OS::Heat::RandomString"),
        "config": resource("OS::Heat::CloudConfig", cloud_config={"password": password}),
        "box": server(user_data=ref("config"), user_data_format="RAW"),
    }
    source = bundle(resources, outputs={"login": {"value": password}})
    await rig.up(source)
    await recover(new := lose(rig), source)
    [blocker] = (await new.plan(source)).blockers
    assert "output login, but box would keep" in blocker
    assert (await new.plan(bundle(resources))).blockers == ()
    await new.up(source, replace=["box"])
    assert new.ids()["box"] != rig.ids()["box"]


async def test_a_name_alone_proves_nothing(rig, lose):
    source = bundle({"group": resource("OS::Nova::ServerGroup", name="a")})
    await rig.up(source)
    with pytest.raises(SetpointError, match=f"{rig.ids()['group']}: has its name, but no room for a mark"):
        await recover(new := lose(rig), source)
    await recover(new, source, **rig.ids())
    assert new.ids() == rig.ids()

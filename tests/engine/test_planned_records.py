"""An operation starts from the records that its plan read, unless they are no longer those stored."""

from dataclasses import replace

from tests.support.rig import bundle
from tests.support.samples import resource, value

NET = resource("OS::Neutron::Net")


def uses_again(store, earlier):
    return store.claim(earlier.root, None, earlier)[1].instances is earlier.instances


async def test_a_plan_hands_on_what_it_read(rig):
    await rig.up(bundle({"net": NET}))
    earlier = (await rig.propose(bundle({"net": NET, "v": value(1)}))).stored
    assert uses_again(rig.store, earlier)
    assert not uses_again(rig.store, earlier)  # The first claim's owner may have changed them.


async def test_a_policy_that_the_plan_rehearsed_is_stored(rig):
    await rig.up(bundle({"net": NET}))
    retained = bundle({"net": NET | {"deletion_policy": "Retain"}})
    assert (await rig.propose(retained)).stored is None
    await rig.up(retained)
    assert rig.instance("net").deletion_policy == "Retain"


async def test_a_commit_of_the_owner_during_the_plan_is_seen(rig):
    await rig.up(bundle({"net": NET}))
    claim, owned = rig.store.claim(rig.root())
    earlier = rig.store.read_stack(rig.root())
    claim.commit(claim.batch([replace(owned.instances[0], deletion_policy="Retain")], (), ()))
    assert not uses_again(rig.store, earlier)


async def test_a_row_that_another_stack_has_taken_is_missed(rig):
    await rig.up(bundle({"net": NET}))
    await rig.up(bundle({"v": value(1)}), stack="target")
    earlier = rig.store.read_stack(rig.root())
    claim, _ = rig.store.claim(target := rig.root("target"))
    claim.commit(claim.batch([replace(earlier.instances[0], stack_id=target.id)], (), ()))
    assert rig.store.claim(earlier.root, None, earlier)[1].instances == []

"""No byte of a state holds a secret, or a digest that a guess could be tried against."""

import hashlib

from tests.support.rig import bundle
from tests.support.servers import resource

SECRET = "zebra-crossing-77"


async def test_ids_and_checked_names_from_hidden_parameters_are_not_in_the_file(rig):
    hidden = {"type": "string", "hidden": True}
    name = {"list_join": ["-", ["key", {"get_param": "word"}]]}
    stack = bundle(
        {
            "key": resource("Nova::KeyPair", name=name) | {"deletion_policy": "Retain"},
            "box": resource("Swift::Container", name={"get_param": "word"}),
        },
        parameters={
            "word": hidden,
            "image": hidden | {"constraints": [{"custom_constraint": "glance.image"}]},
        },
        values={"word": SECRET, "image": "cirros"},
    )
    guessable = hashlib.sha256(b"glance.image:cirros").hexdigest()[:32]

    def leaks():
        raw = b"".join(path.read_bytes() for path in rig.state.parent.glob("state.db*") if path.is_file())
        return [text for text in (SECRET, guessable) if text.encode() in raw]

    await rig.up(stack)
    assert rig.instance("key").physical_id == f"key-{SECRET}"
    assert (rig.store.read_stack(rig.root()).root.validated_names, leaks()) == ([guessable], [])
    await rig.destroy()
    assert (rig.store.was_retained(f"key-{SECRET}"), leaks()) == (True, [])

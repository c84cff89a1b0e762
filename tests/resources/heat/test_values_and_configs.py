"""The types that make nothing in the cloud."""

import email
import string

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from setpoint.model.problems import InvalidInput
from setpoint.resources.heat.random_string import CLASSES, generate
from tests.support.rig import actions, bundle
from tests.support.servers import failure, ref, resource


def heat(kind, **properties):
    return resource(f"Heat::{kind}", **properties)


def showing(attribute, **resources):
    """Has one output: that attribute of `subject`."""
    return bundle(resources, outputs={"it": {"value": {"get_attr": ["subject", attribute]}}})


async def value_of(rig, source):
    await rig.up(source)
    return (await rig.outputs())["it"]


@given(
    st.dictionaries(st.sampled_from(list(CLASSES)), st.integers(1, 5)), st.text(min_size=1), st.integers(0, 9)
)
def test_a_random_string_has_its_length_minimums_and_no_other_characters(classes, sequence, spare):
    length = sum(classes.values()) + 2 + spare
    text = generate(
        {
            "length": length,
            "character_classes": [{"class": name, "min": least} for name, least in classes.items()],
            "character_sequences": [{"sequence": sequence, "min": 2}],
        }
    )
    alphabets = [(sequence, 2), *((CLASSES[name], least) for name, least in classes.items())]
    assert len(text) == length
    assert all(sum(letter in alphabet for letter in text) >= least for alphabet, least in alphabets)
    assert set(text) <= {letter for alphabet, _ in alphabets for letter in alphabet}


async def test_a_random_string_is_kept_until_its_salt_changes(rig):
    first = await value_of(rig, showing("value", subject=heat("RandomString")))
    assert len(first) == 32
    assert await value_of(rig, showing("value", subject=heat("RandomString"), more=heat("None"))) == first
    assert await value_of(rig, showing("value", subject=heat("RandomString", salt="new"))) != first
    assert first not in repr(rig.events())


async def test_the_old_sequence_property_names_a_class(rig):
    text = await value_of(rig, showing("value", subject=heat("RandomString", sequence="digits")))
    assert set(text) <= set(string.digits)


@pytest.mark.parametrize(
    ("subject", "message"),
    [
        (heat("RandomString", length=2, character_classes=[{"class": "digits", "min": 3}]), "minimums"),
        (heat("Value", type="number", value="many"), "must be a number"),
        (heat("Value", type="json", value=[1]), "must be a map"),
    ],
)
async def test_contradictions_are_bad_input(rig, subject, message):
    with pytest.raises(InvalidInput, match=message):
        await rig.plan({"subject": subject})


async def test_a_value_passes_a_change_on_in_place(rig):
    def source(name):
        net = resource("Neutron::Net", name={"get_attr": ["subject", "value", "name"]})
        return showing("value", subject=heat("Value", value={"name": name}), net=net)

    await rig.up(source("one"))
    assert actions(await rig.up(source("two"))) == {"subject": "update", "net": "update"}
    assert (await rig.inventory())["network"][rig.ids()["net"]]["name"] == "two"


async def test_none_takes_anything_and_never_changes(rig):
    assert await value_of(rig, showing("whatever", subject=heat("None", a=1))) is None
    assert actions(await rig.plan(showing("whatever", subject=heat("None", b=2)))) == {}


async def test_a_structured_config_shows_its_inputs_and_outputs(rig):
    declared = {"group": "ansible", "config": {"a": [1]}, "options": {"o": 1}}
    subject = heat("StructuredConfig", **declared, inputs=[{"name": "i"}], outputs=[{"name": "o"}])
    shown = await value_of(rig, showing("show", subject=subject))
    assert declared.items() <= shown.items()
    assert shown["inputs"] == [{"name": "i", "type": "String", "description": ""}]
    assert shown["outputs"] == [{"name": "o", "type": "String", "description": "", "error_output": False}]


async def test_an_inputs_default_must_be_of_its_type(rig):
    subject = heat("SoftwareConfig", inputs=[{"name": "n", "type": "Number", "default": "many"}])
    assert "inputs[0]" in await failure(rig, {"subject": subject}, "subject")


async def test_a_mime_message_holds_configs_texts_and_other_messages_and_follows_them(rig):
    def source(package):
        parts = [
            {"config": ref("cloud")},
            {"config": "héllo", "filename": "x-shellscript.sh"},
            {"config": ref("inner"), "type": "multipart"},
        ]
        return showing(
            "config",
            cloud=heat("CloudConfig", cloud_config={"packages": [package]}),
            inner=heat("MultipartMime", parts=[{"config": "inside", "subtype": "cloud-boothook"}]),
            subject=heat("MultipartMime", parts=parts),
        )

    for package in ("git", "vim"):
        parts = email.message_from_string(await value_of(rig, source(package))).get_payload()
        cloud, *texts = (part.get_payload(decode=True).decode() for part in parts)
        assert (cloud.splitlines()[0], yaml.safe_load(cloud)) == ("#cloud-config", {"packages": [package]})
        assert texts == ["héllo", "inside"]
        assert [part.get_content_subtype() for part in parts] == ["plain", "x-shellscript", "cloud-boothook"]


async def test_a_filename_cannot_add_a_header(rig):
    subject = heat("MultipartMime", parts=[{"config": "x", "filename": "a\nContent-Type: text/other"}])
    assert "line breaks" in await failure(rig, {"subject": subject}, "subject")

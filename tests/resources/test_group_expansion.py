"""The pure half of ResourceGroup: which members there are, and what each is given."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from setpoint.model.groups import GroupState
from setpoint.model.problems import InvalidInput
from setpoint.model.values import Secret, Unknown
from setpoint.resources.heat.resource_group import ResourceGroup

GROUP = ResourceGroup()
LATER = Unknown("other", "value")


def group(count=2, remove=(), mode="append", given=None, **overrides):
    return {
        "count": count,
        "index_var": "%index%",
        "resource_def": {"type": "OS::Heat::None", "properties": given, "metadata": {"n": "%index%"}},
        "removal_policies": [{"resource_list": list(remove)}],
        "removal_policies_mode": mode,
        **overrides,
    }


def expand(properties, data, existing):
    return GROUP.expand(properties, GroupState(data, existing))


def references(expansion):
    return {member.name: f"id-{member.name}" for member in expansion.members}


def test_the_index_goes_into_values_only_and_nulls_are_dropped():
    given = {"%index%": ["a%index%", {"b": Secret("%index%!")}, 3, LATER], "unset": None}
    member = expand(group(given=given), {}, {}).members[1]
    assert member.properties == {"%index%": ["a1", {"b": Secret("1!")}, 3, LATER]}
    assert member.metadata == {"n": "%index%"}


def test_a_definition_that_is_secret_as_a_whole_stays_secret():
    definition = Secret({"type": "OS::Heat::Value", "properties": {"value": "p%index%"}, "metadata": None})
    [member] = expand(group(count=Secret(1), resource_def=definition), {}, {}).members
    assert (member.type_name, member.properties) == ("OS::Heat::Value", {"value": Secret("p0")})


@pytest.mark.parametrize(
    "unknown",
    [
        {"count": LATER},
        {"remove": [LATER]},
        {"mode": LATER},
        {"given": LATER},
        {"index_var": LATER},
        {"resource_def": LATER},
        {"removal_policies": Secret(LATER)},
    ],
)
def test_members_are_not_guessed(unknown):
    assert expand(group(**unknown), {}, {}) is None
    assert GROUP.sample(group(**unknown))[1] == (0 if "count" in unknown else 2)


def test_an_empty_group_has_no_member_to_validate():
    assert GROUP.sample(group(count=0)) == (None, 0)


def test_an_absurd_count_is_refused_without_building_it():
    properties = group(count=10**15)
    assert GROUP.sample(properties)[1] == 10**15
    assert [objection.path for objection in GROUP.check(properties)] == [("count",)]
    with pytest.raises(InvalidInput, match="limit"):
        expand(properties, {}, {})


entries = st.one_of(st.integers(0, 8), st.integers(0, 8).map(str), st.integers(0, 8).map("id-{}".format))
edits = st.tuples(st.integers(0, 6), st.lists(entries, max_size=4), st.sampled_from(["append", "update"]))


@given(st.lists(edits, min_size=1, max_size=5))
def test_applying_the_same_properties_again_changes_nothing(history):
    data, existing = {}, {}
    for count, listed, mode in history:
        # Nobody can know the id of a member that does not exist yet.
        remove = [each for each in listed if not str(each).startswith("id") or each in existing.values()]
        first = expand(group(count, remove, mode), data, existing)
        assert len(first.members) == count
        assert not references(first).keys() & {str(entry) for entry in remove}
        half_done = {**existing, **references(first)}
        data, existing = first.data, references(first)
        for members in (half_done, existing):
            assert expand(group(count, remove, mode), data, members).members == first.members

"""What each template version allows: its sections, keys and functions."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NoReturn

from setpoint.template.expressions import Function
from setpoint.template.functions import logic, references, repeat, structures, text
from setpoint.template.values import Refusal

HOT = "heat_template_version"


@dataclass(frozen=True)
class Dialect:
    """Sections and keys are listed in HOT's spelling; `spell` gives the one that is written."""

    version: str
    hot: bool
    sections: frozenset[str]
    resource_keys: frozenset[str]
    parameter_keys: frozenset[str]
    constraints: tuple[str, ...]
    functions: Mapping[str, Function]
    condition_functions: Mapping[str, Function]

    def spell(self, key: str) -> str:
        return key if self.hot else key.title().replace("_", "")

    @property
    def has_conditions(self) -> bool:
        return "conditions" in self.sections

    @cached_property
    def in_conditions(self) -> Mapping[str, Function]:
        """The condition functions, and a refusal for each of the others."""
        hint = f"A condition can use {', '.join(self.condition_functions)}."
        refused = _refusing("this function cannot be used in a condition", hint)
        return {
            **dict.fromkeys(self.functions, replace(refused, shape=refused.check)),
            **self.condition_functions,
        }


def _refusing(message: str, suggestion: str) -> Function:
    def refuse(*_: object) -> NoReturn:
        raise Refusal(message, suggestion=suggestion)

    return Function(refuse, check=refuse)


def _removed(instead: str) -> Function:
    return _refusing("this template version no longer has this function", f"Use {instead} instead.")


_CFN_IN_HOT = {
    "Ref": references.REF_PARAMETER,
    "Fn::GetAZs": references.GET_AZS,
    "Fn::Select": structures.SELECT,
    "Fn::Join": text.JOIN_TEXT,
    "Fn::Split": text.CFN_SPLIT,
    "Fn::Replace": text.CFN_REPLACE,
    "Fn::Base64": text.BASE64,
    "Fn::MemberListToMap": structures.MEMBER_LIST_TO_MAP,
    "Fn::ResourceFacade": references.CFN_FACADE,
}
_RESOURCE_KEYS = frozenset(
    {"type", "properties", "metadata", "depends_on", "deletion_policy", "update_policy", "description"}
)

# Each HOT version, with the functions that it adds or changes.
_HOT_FUNCTIONS: dict[str, dict[str, Function]] = {
    "2013-05-23": {
        **_CFN_IN_HOT,
        "get_param": references.GET_PARAM,
        "get_resource": references.GET_RESOURCE,
        "get_attr": references.GET_ATTR_THEN_SELECT,
        "get_file": references.GET_FILE,
        "resource_facade": references.FACADE,
        "list_join": text.JOIN_TEXT,
        "str_replace": text.REPLACE_TEXT,
    },
    "2014-10-16": {
        "get_attr": references.GET_ATTR,
        "Ref": _removed("get_param or get_resource"),
        "Fn::GetAZs": _removed("a parameter"),
        "Fn::Join": _removed("list_join"),
        "Fn::Split": _removed("str_split, from 2015-10-15,"),
        "Fn::Replace": _removed("str_replace"),
        "Fn::Base64": _removed("the text itself"),
        "Fn::MemberListToMap": _removed("a json parameter"),
        "Fn::ResourceFacade": _removed("resource_facade"),
    },
    "2015-04-30": {"repeat": repeat.OVER_LISTS, "digest": text.DIGEST},
    "2015-10-15": {
        "get_attr": references.GET_ATTR_OR_ALL,
        "list_join": text.JOIN,
        "str_replace": text.REPLACE,
        "str_split": text.SPLIT,
        "Fn::Select": _removed("a path in get_param or get_attr"),
    },
    "2016-04-08": {"map_merge": structures.MAP_MERGE},
    "2016-10-14": {
        "repeat": repeat.OVER_MAPS,
        "yaql": structures.YAQL,
        "map_replace": structures.MAP_REPLACE,
        "if": logic.IF,
    },
    "2017-02-24": {"filter": structures.FILTER, "str_replace_strict": text.REPLACE_STRICT},
    "2017-09-01": {
        "repeat": repeat.PAIRWISE,
        "make_url": text.MAKE_URL,
        "list_concat": structures.CONCAT,
        "list_concat_unique": structures.CONCAT_UNIQUE,
        "str_replace_vstrict": text.REPLACE_VERY_STRICT,
        "contains": structures.CONTAINS,
    },
    "2018-03-02": {},
    "2018-08-31": {},
    "2021-04-16": {"if": logic.IF_OPTIONAL},
}
_RELEASES = {
    "newton": "2016-10-14",
    "ocata": "2017-02-24",
    "pike": "2017-09-01",
    "queens": "2018-03-02",
    "rocky": "2018-08-31",
    "wallaby": "2021-04-16",
}


def _hot(version: str) -> Dialect:
    functions = {
        name: function
        for since, changes in _HOT_FUNCTIONS.items()
        if since <= version
        for name, function in changes.items()
    }
    sections = {HOT, "description", "parameter_groups", "parameters", "resources", "outputs"}
    resource_keys = _RESOURCE_KEYS
    parameter_keys = {
        "type",
        "description",
        "default",
        "schema",
        "constraints",
        "hidden",
        "label",
        "immutable",
    }
    constraints: tuple[str, ...] = (
        "range",
        "length",
        "allowed_values",
        "allowed_pattern",
        "custom_constraint",
    )
    in_conditions: dict[str, Function] = {}
    if version >= _RELEASES["newton"]:
        sections.add("conditions")
        resource_keys |= {"condition", "external_id"}
        in_conditions = {"get_param": references.GET_PARAM, "equals": logic.EQUALS}
        in_conditions |= {"not": logic.NOT, "and": logic.AND, "or": logic.OR}
    if version >= _RELEASES["ocata"]:
        constraints = ("modulo", *constraints)
    if version >= _RELEASES["pike"]:
        in_conditions |= {"yaql": structures.YAQL, "contains": structures.CONTAINS}
    if version >= _RELEASES["queens"]:
        parameter_keys.add("tags")
    return Dialect(
        version,
        hot=True,
        sections=frozenset(sections),
        resource_keys=resource_keys,
        parameter_keys=frozenset(parameter_keys),
        constraints=constraints,
        functions=functions,
        condition_functions=in_conditions,
    )


_HEAT_CFN = Dialect(
    "2012-12-12",
    hot=False,
    sections=frozenset({"description", "mappings", "parameters", "resources", "outputs"}),
    resource_keys=_RESOURCE_KEYS,
    parameter_keys=frozenset(
        {"type", "default", "no_echo", "description", "constraint_description", "label"}
        | {"allowed_values", "allowed_pattern", "min_length", "max_length", "min_value", "max_value"}
    ),
    constraints=(),
    functions={**_CFN_IN_HOT, "Fn::FindInMap": structures.FIND_IN_MAP, "Fn::GetAtt": references.CFN_GET_ATT},
    condition_functions={},
)
_AWS_CFN = replace(
    _HEAT_CFN,
    version="2010-09-09",
    sections=_HEAT_CFN.sections | {"conditions"},
    resource_keys=_RESOURCE_KEYS | {"condition"},
    functions={**_HEAT_CFN.functions, "Fn::If": logic.IF},
    condition_functions={
        "Ref": references.REF_PARAMETER,
        "Fn::FindInMap": structures.FIND_IN_MAP,
        "Fn::Equals": logic.EQUALS,
        "Fn::Not": logic.CFN_NOT,
        "Fn::And": logic.AND,
        "Fn::Or": logic.OR,
    },
)

_DATED = {version: _hot(version) for version in _HOT_FUNCTIONS}
LATEST = _DATED[_RELEASES["wallaby"]]
DIALECTS: Mapping[str, Mapping[str, Dialect]] = {
    HOT: _DATED | {name: _DATED[version] for name, version in _RELEASES.items()},
    "AWSTemplateFormatVersion": {_AWS_CFN.version: _AWS_CFN},
    "HeatTemplateFormatVersion": {_HEAT_CFN.version: _HEAT_CFN},
}

FIRST_VERSION = {name: since for since, changes in reversed(_HOT_FUNCTIONS.items()) for name in changes}
"""The HOT version that introduced each function."""

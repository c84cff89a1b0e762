"""Writes the template and the environment file for some objects of a project."""

import asyncio
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from graphlib import TopologicalSorter
from textwrap import indent

from setpoint.engine.operations.capture.inventory import Item
from setpoint.engine.operations.capture.naming import UniqueNames, resource_names, slug
from setpoint.engine.operations.capture.references import Index, marked_properties
from setpoint.engine.operations.capture.yaml_text import Call, as_yaml
from setpoint.model.capture import AddressOf, Name, OwnAddress, Reference, UniqueName, Withheld
from setpoint.model.cloud import Cloud, UnresolvedName
from setpoint.model.values import Json, Value, leaves
from setpoint.template.dialects import FIRST_VERSION

_ORIGINAL, _ADDRESSES = "original", "addresses"
_ORIGINAL_PARAMETER = {
    "type": "boolean",
    "default": False,
    "immutable": True,
    "description": "True for the captured stack, which keeps its addresses and names. False makes a copy.",
}
_ADDRESSES_PARAMETER = {
    "type": "json",
    "default": {},
    "description": "The fixed addresses of the captured stack.",
}
_NOUNS = {"vtype": "volume_type", "keypair": "key_pair"}


@dataclass(frozen=True)
class Written:
    template: str
    environment: str
    items: dict[str, Item]
    """By resource name, in the template's order."""
    first_lines: list[int]
    """The line at which each of them begins."""


@dataclass(frozen=True)
class _Outside:
    """An object that the template refers to and does not have."""

    name: str | None
    is_unique: bool
    """Its name means this very object."""


async def write(cloud: Cloud, items: Sequence[Item]) -> Written:
    index = Index(items)
    places = (
        *(marked_properties(item) for item in items),
        *(list(map(list, item.found.attributes.values())) for item in items),
    )
    outside = list(
        dict.fromkeys(
            leaf for leaf in leaves(list(places)) if isinstance(leaf, Reference) and not index.find(leaf)
        )
    )
    found = await asyncio.gather(*(_look_up(cloud, each) for each in outside))
    return _Writer(items, index, dict(zip(outside, found, strict=True))).write()


async def _look_up(cloud: Cloud, reference: Reference) -> _Outside:
    name = await cloud.name_of(reference.kind, reference.id)
    with suppress(UnresolvedName):
        if name and reference.takes_name:
            return _Outside(
                name, name == reference.id or await cloud.resolve(reference.kind, name) == reference.id
            )
    return _Outside(name, False)


class _Writer:
    def __init__(self, items: Sequence[Item], index: Index, outside: dict[Reference, _Outside]) -> None:
        self._items, self._index, self._outside = items, index, outside
        # Heat lets no resource have a parameter's name.
        self._taken, self._address_names = UniqueNames(), UniqueNames()
        for each in (_ORIGINAL, _ADDRESSES):
            self._taken.take(each)
        self._names = resource_names(items, index, self._taken)
        self._kinds = Counter(each.kind for each in outside)
        self._parameters: dict[str, Json] = {}
        self._values: dict[str, Json] = {}
        self._addresses: dict[str, str] = {}
        self._references: dict[Reference, str] = {}
        self._mentioned = {each for item in items for each in self._literals(item)}

    def _literals(self, item: Item) -> Iterator[str]:
        """Its texts. An address that one names, as a route does its next hop, is part of the design."""
        for leaf in leaves(dict(item.found.properties)):
            if isinstance(leaf, str):
                yield re.sub(r"/(32|128)$", "", leaf)
            elif isinstance(leaf, AddressOf) and not self._index.find(leaf):
                yield leaf.address

    def write(self) -> Written:
        ordered = self._in_order()
        blocks = [indent(as_yaml({self._names[each]: self._resource(each)}), "  ", bool) for each in ordered]
        if self._addresses:
            self._parameters[_ADDRESSES], self._values[_ADDRESSES] = _ADDRESSES_PARAMETER, self._addresses
        output_names = UniqueNames()
        outputs = {
            output_names.take(f"{self._names[item]}_{end}"): {
                "value": Call(get_attr=[self._names[item], attribute])
            }
            for item in ordered
            for end, attribute in item.found.outputs.items()
        }
        conditions = {_ORIGINAL: Call(get_param=_ORIGINAL)} if _ORIGINAL in self._parameters else {}
        sections = {
            "heat_template_version": "wallaby",
            "parameters": self._parameters,
            "conditions": conditions,
        }
        head = "\n".join(as_yaml({key: each}) for key, each in sections.items() if each) + "\nresources:\n"
        first_lines, line = [], head.count("\n") + 1
        for block in blocks:
            first_lines.append(line)
            line += block.count("\n") + 1
        text = head + "\n".join(blocks) + ("\n" + as_yaml({"outputs": outputs}) if outputs else "")
        items = {self._names[each]: each for each in ordered}
        return Written(text, as_yaml({"parameters": self._values}), items, first_lines)

    def _in_order(self) -> list[Item]:
        """Each after all that it needs, and otherwise by type and name."""
        places = {item: place for place, item in enumerate(self._items)}
        sorter = TopologicalSorter({item: self._needs(item) for item in self._items})
        sorter.prepare()
        ordered: list[Item] = []
        while ready := sorted(sorter.get_ready(), key=places.__getitem__):
            ordered += ready
            sorter.done(*ready)
        return ordered

    def _needs(self, item: Item) -> set[Item]:
        return {*self._index.referred_to(item), *self._index.items(item.found.after)}

    def _resource(self, item: Item) -> dict[str, Json]:
        resource: dict[str, Json] = {"type": item.type.name}
        if unnamed := self._needs(item) - set(self._index.referred_to(item)):
            resource["depends_on"] = sorted(self._names[each] for each in unnamed)
        if properties := {key: self._value(item, each) for key, each in marked_properties(item).items()}:
            resource["properties"] = properties
        return resource

    def _value(self, item: Item, value: Value) -> Json:
        match value:
            case list():
                return [self._value(item, each) for each in value]
            case dict() if len(value) == 1 and next(iter(value)) in FIRST_VERSION:
                # A map with only such a key would be taken for that function.
                return self._parameter(f"{self._names[item]}_map", {"type": "json", "default": value})
            case dict():
                return {key: self._value(item, each) for key, each in value.items()}
            case Name(text):
                return text
            case Withheld(name):
                declaration = {"type": "string", "hidden": True, "default": ""}
                return self._parameter(f"{self._names[item]}_{name}", declaration)
            case UniqueName(text):
                return self._if_original(
                    text, Call(list_join=["-", [Call(get_param="OS::stack_name"), text]])
                )
            case OwnAddress(address, subnet) if address in self._mentioned and self._index.find(subnet):
                return address
            case OwnAddress(address):
                self._addresses[key := self._address_names.take(self._names[item])] = address
                return self._if_original(Call(get_param=[_ADDRESSES, key]))
            case Reference() | AddressOf():
                return self._reference(item, value)
        return value

    def _if_original(self, *branches: Json) -> Json:
        self._parameters[_ORIGINAL], self._values[_ORIGINAL] = _ORIGINAL_PARAMETER, True
        return Call({"if": [_ORIGINAL, *branches]})

    def _reference(self, item: Item, value: Reference | AddressOf) -> Json:
        if place := self._index.find(value):
            name, path = self._names[place[0]], place[1]
            return Call(get_attr=[name, *self._value(item, list(path))]) if path else Call(get_resource=name)
        if isinstance(value, AddressOf):
            return value.address
        if value not in self._references:
            outside, noun = self._outside[value], value.kind.rpartition(".")[2]
            noun = _NOUNS.get(noun, noun)
            own = slug(outside.name or "")
            is_plain = not own or (self._kinds[value.kind] == 1 and not value.kind.startswith("neutron."))
            default = {"default": outside.name} if outside.name and value.takes_name else {}
            call = self._parameter(
                noun if is_plain else f"{own}_{noun}" if own[0].isalpha() else f"{noun}_{own}",
                {"type": "string", **default},
            )
            self._references[value] = call["get_param"]
            self._values |= {} if outside.is_unique else {call["get_param"]: value.id}
        return Call(get_param=self._references[value])

    def _parameter(self, wish: str, declaration: Json) -> Call:
        self._parameters[name := self._taken.take(wish)] = declaration
        return Call(get_param=name)

"""What the captured objects refer to, and so what `--only` takes along."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from setpoint.engine.operations.capture.inventory import Inventory, Item
from setpoint.engine.plan.graph import reached
from setpoint.engine.plan.pins import map_references
from setpoint.model.capabilities import Capturable, Naming
from setpoint.model.capture import AddressOf, Reference
from setpoint.model.problems import InvalidInput, Problem, did_you_mean
from setpoint.model.values import Value, leaves


def marked_properties(item: Item) -> dict[str, Value]:
    """The properties in the schema's order, with a `Reference` for each value that names an object."""
    schema, properties = item.type.properties, item.found.properties
    ordered = {key: properties[key] for key in schema if key in properties}
    return map_references(
        schema,
        ordered,
        lambda kind, value, _: Reference(kind, value, True) if isinstance(value, str) else value,
    )


class Index:
    """Finds the item that an id or an address belongs to, and the attribute that has it."""

    def __init__(self, items: Sequence[Item]) -> None:
        self._places: dict[str, list[tuple[Item, Sequence[Value]]]] = defaultdict(list)
        for item in items:
            # A container's id is its name, which a key pair may have too. Nothing refers to a container.
            is_named = item.found.id == item.found.name and not Naming.of(item.type).provides
            if not (Capturable.of(item.type).is_link or is_named):
                self._places[item.found.id].append((item, ()))
            for key, path in item.found.attributes.items():
                self._places[key] += [(item, path)] if path else []

    def find(self, value: str | Reference | AddressOf) -> tuple[Item, Sequence[Value]] | None:
        """None also if several have it, as they may have an address."""
        key = value if isinstance(value, str) else value.id if isinstance(value, Reference) else value.key
        found = self._places.get(key, ())
        return found[0] if len(found) == 1 else None

    def referred_to(self, item: Item) -> Iterator[Item]:
        for leaf in leaves(marked_properties(item)):
            if isinstance(leaf, Reference | AddressOf) and (place := self.find(leaf)):
                yield place[0]

    def items(self, ids: Sequence[str]) -> list[Item]:
        return [place[0] for each in ids if (place := self.find(each))]


def select(inventory: Inventory, only: Sequence[str]) -> list[Item]:
    """The objects that these `KIND:NAME` choose, with all that they need."""
    items = inventory.unmanaged
    if not only:
        return items
    index, numbers = Index(items), {item: str(number) for number, item in enumerate(items)}
    edges: dict[str, set[str]] = defaultdict(set)
    for item, number in numbers.items():
        edges[number] |= {
            numbers[each] for each in (*index.referred_to(item), *index.items(item.found.after))
        }
        for whole in index.items(item.found.goes_with):
            edges[numbers[whole]].add(number)
    chosen = {numbers[named(inventory, each)] for each in only}
    chosen |= reached(chosen, edges)
    return [item for item, number in numbers.items() if number in chosen]


def _kinds(item: Item) -> set[str]:
    provided = (Naming.of(item.type).provides or "").rpartition(".")[2]
    return {_plain(each) for each in (item.noun, item.type.name, provided) if each}


def _plain(kind: str) -> str:
    return "".join(filter(str.isalnum, kind)).lower()


def named(inventory: Inventory, text: str) -> Item:
    """The object that one `KIND:NAME` means."""
    steps = text.split("::")
    last, colon, name = steps.pop().partition(":") if text.startswith("OS::") else text.partition(":")
    kind = "::".join([*steps, last]) if text.startswith("OS::") else last
    if not (colon and name):
        raise InvalidInput(
            Problem(f"--only {text} is not of the form KIND:NAME.", None, "For example: server:web.")
        )

    def is_meant(item: Item) -> bool:
        return _plain(kind) in _kinds(item) and name in (item.found.id, item.found.name)

    if len(found := list(filter(is_meant, inventory.unmanaged))) == 1:
        return found[0]
    if found:
        ids = ", ".join(each.found.id for each in found)
        raise InvalidInput(
            Problem(f"More than one {kind} is named {name!r}.", None, f"Give its id instead: {ids}")
        )
    for item, owner in (each for each in inventory.owned if is_meant(each[0])):
        advice = "Its mark says so. If nothing manages it any more, add --ignore-marks."
        is_marked = item.found.id in inventory.marked
        raise InvalidInput(
            Problem(f"The {kind} {name!r} belongs to {owner}.", None, advice if is_marked else None)
        )
    known = {f"{each.noun}:{each.found.name}" for each in inventory.unmanaged if each.found.name}
    hint = did_you_mean(text, known) or "`setpoint unmanaged` lists what there is."
    raise InvalidInput(Problem(f"The project has no {kind} {name!r}.", None, hint))

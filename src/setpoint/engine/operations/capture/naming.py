"""Names for the resources and parameters of a captured template."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

from setpoint.engine.operations.capture.inventory import Item
from setpoint.engine.operations.capture.references import Index
from setpoint.engine.state.names import GENERATED_NAME

_LONGEST = 40


def slug(name: str) -> str:
    """The name in lower-case ASCII letters, digits and `_`. It is empty if the name has none of them."""
    if GENERATED_NAME.fullmatch(name) and re.search(r"[2-7][a-z2-7]*$", name):
        name = re.sub(r"-(?=[a-z]*[2-7])[a-z2-7]{12}\b", "", name)
    letters = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode().lower()
    return "_".join(re.findall("[a-z0-9]+", letters))[:_LONGEST].rstrip("_")


class UniqueNames:
    def __init__(self) -> None:
        self._taken: set[str] = set()
        self._counts = Counter[str]()

    def take(self, wish: str) -> str:
        name = wish
        while name in self._taken:
            self._counts[wish] += 1
            name = f"{wish}_{self._counts[wish] + 1}"
        self._taken.add(name)
        return name


def resource_names(items: Sequence[Item], index: Index, unique: UniqueNames) -> dict[Item, str]:
    """An object with no name is called after the nearest one that it is tied to."""
    users: dict[Item, Item] = {}
    for item in items:
        for each in index.referred_to(item):
            users.setdefault(each, item)

    def wish(item: Item) -> str:
        if own := slug(item.found.name):
            return f"{item.noun}_{own}" if own[0].isdigit() else own
        tied = [*reversed(list(index.referred_to(item))), *([users[item]] if item in users else [])]
        stem = next(filter(None, (slug(each.found.name) for each in tied if not item.found.name)), "")
        return f"{stem}_{item.noun}" if stem[:1].isalpha() else item.noun

    wishes = {item: wish(item) for item in items}
    kinds = Counter(name for name, _ in {(name, item.noun) for item, name in wishes.items()})
    return {
        item: unique.take(name if kinds[name] == 1 or name.endswith(item.noun) else f"{name}_{item.noun}")
        for item, name in wishes.items()
    }

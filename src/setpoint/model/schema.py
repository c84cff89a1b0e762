"""How a resource type declares its properties and attributes. `template/` does the checking."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Literal, TypeAlias

from setpoint.model.requirements import Feature
from setpoint.model.values import Json

Kind: TypeAlias = Literal["string", "integer", "number", "boolean", "list", "map", "any"]
Status: TypeAlias = Literal["supported", "deprecated", "hidden", "unsupported", "retired"]


@dataclass(frozen=True)
class Range:
    min: float | None = None
    max: float | None = None
    description: str | None = None


@dataclass(frozen=True)
class Length:
    min: int | None = None
    max: int | None = None
    description: str | None = None


@dataclass(frozen=True)
class Modulo:
    step: int
    offset: int
    description: str | None = None


@dataclass(frozen=True)
class AllowedValues:
    values: Sequence[Json]
    description: str | None = None


@dataclass(frozen=True)
class AllowedPattern:
    pattern: str
    description: str | None = None


@dataclass(frozen=True)
class Custom:
    """One of Heat's custom constraints that needs no cloud, such as `ip_addr`."""

    name: str
    description: str | None = None


Constraint: TypeAlias = Range | Length | Modulo | AllowedValues | AllowedPattern | Custom


@dataclass(frozen=True)
class Property:
    """The schema of one property, or of a key or an item inside one."""

    kind: Kind
    description: str = field(default="", compare=False, repr=False)
    """One short sentence for users. The items of a list need none."""
    _: KW_ONLY
    required: bool = False
    default: Json = None
    updatable: bool = False
    """A change is made in place. Otherwise it replaces the resource."""
    immutable: bool = False
    """A change is refused."""
    constraints: Sequence[Constraint] = ()
    properties: "Mapping[str, Property] | None" = None
    """The keys of a map."""
    items: "Property | None" = None
    """The elements of a list."""
    refers_to: str | None = None
    """The value names a cloud object of this kind, spelled as Heat's constraint is: `glance.image`.

    The engine swaps the name for the id, and pins it, before a type sees it.
    """
    moves_to: str | None = None
    """An old spelling: the value is moved to this sibling property before it is checked."""
    secret: bool = False
    """The value is masked even when the template gives it as plain text."""
    status: Status = "supported"
    implemented: bool = True
    """False where Heat itself refuses the property."""
    no_effect: str | None = None
    """Why the property does nothing, here as in Heat. A template that sets it gets a warning."""
    no_effect_if: Callable[[Mapping[str, Json]], object] | None = None
    """A condition for `no_effect`, which is given the map that holds the property."""
    requires: Feature | Mapping[str, Feature] | None = None
    """What the cloud must offer for the property to be set, or for each of some values."""
    update_requires: Feature | None = None
    """What it must offer for a change in place."""
    implied: Json = None
    """The value that a cloud without `requires` behaves as, where that is not the default."""

    def described(self, description: str) -> "Property":
        """The same rule for another purpose."""
        return replace(self, description=description)

    def asks_nothing(self, value: Json) -> bool:
        """Whether a cloud that does not know the property already does what this value says."""
        return value in (None, "", [], {}, self.default, self.implied)


@dataclass(frozen=True)
class Attribute:
    """The schema of one value that `get_attr` can ask for."""

    kind: Kind = "any"
    description: str = field(default="", compare=False, repr=False)
    """One short sentence for users."""
    _: KW_ONLY
    live: bool = False
    """The value is read from the cloud when it is used. Otherwise it comes from the state."""
    secret: bool = False
    follows: Sequence[str] = ()
    """Properties, besides the one of the same name, whose update in place may change it."""
    status: Status = "supported"


Schema: TypeAlias = Mapping[str, Property]

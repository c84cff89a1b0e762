"""How a type describes the objects of a live project, so that a template can be written from them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from setpoint.model.cloud import Cloud
from setpoint.model.values import Json, Properties


@dataclass(frozen=True)
class Reference:
    """Another object's id. It becomes `get_resource` or `get_attr`, or a parameter if that is not captured.

    The value of a property that has `refers_to` is taken for one.
    """

    kind: str
    id: str
    takes_name: bool = False
    """The property would take the object's name as well."""


@dataclass(frozen=True)
class Name:
    """Text that means the right object in every project, as `default` does for a security group."""

    text: str


@dataclass(frozen=True)
class UniqueName:
    """A name that no other project can use at the same time, so a copy puts its stack's name before it."""

    text: str


@dataclass(frozen=True)
class Withheld:
    """A secret that a property requires. It becomes a hidden parameter, which is empty."""

    name: str


@dataclass(frozen=True)
class OwnAddress:
    """An address that the object was given. It goes in the environment file, and a copy gets another."""

    address: str
    subnet: str


@dataclass(frozen=True)
class AddressOf:
    """An address that another object has. It becomes `get_attr`, if that is captured."""

    address: str
    place: str
    """The id of its subnet or its port, if known."""

    @property
    def key(self) -> str:
        return f"{self.place} {self.address}"


@dataclass(frozen=True)
class Found:
    """One object, as the resource that it would be."""

    id: str
    name: str
    properties: Properties
    """Without defaults. The classes above may stand at any depth."""
    created: str = ""
    token: str | None = None
    implicit: Properties = field(default_factory=dict)
    """The values of the properties that are left out, so that writing one down later replaces nothing."""
    after: Sequence[str] = ()
    """The ids of what it needs and does not refer to."""
    goes_with: Sequence[str] = ()
    """Choosing any of these objects with `--only` chooses this one."""
    part_of: Sequence[str] = ()
    """If stacks own all of these, it counts as theirs, though they do not list it."""
    attributes: Mapping[str, Sequence[Json]] = field(default_factory=dict)
    """The attribute's path for each id, or key of an `AddressOf`, that it stands for.

    An object with such an id is not captured by itself.
    """
    outputs: Mapping[str, str] = field(default_factory=dict)
    """By the end of each output's name, its attribute."""
    caveats: Sequence[str] = ()
    """What the template lacks, each as a sentence that follows the resource's name."""
    data: Mapping[str, Json] = field(default_factory=dict)
    observed: Mapping[str, Json] = field(default_factory=dict)
    """These two are as in `ImportedState`."""
    manager: str | None = None
    """The other tool whose mark it has."""
    lacks: Sequence[str] = ()
    """The properties that the template lacks, and without which a successor would not do its job."""


class Project(Protocol):
    """The project that is being read. Its cloud sends no request twice, so types may share listings."""

    @property
    def cloud(self) -> Cloud: ...

    def offers(self, service_type: str) -> bool:
        """Whether the cloud has this service, and the user has not asked to ignore it."""

    def is_owned(self, object_id: str) -> bool:
        """Whether a stack of this state or of Heat has it."""

    async def found(self, kind: str) -> Sequence[Found]:
        """The objects of the type that `provides` this kind, owned or not."""

"""Finds a resource type by its name, importing only the module that holds it.

`OS::Neutron::FloatingIP` is looked for in `neutron/floating_ip`, and `AWS::EC2::Volume` in `aws/ec2/volume`:
one folder or module for each part of the name, ignoring case, underscores and a leading `OS`.
"""

import importlib
import pkgutil
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, cached_property
from types import ModuleType
from typing import TYPE_CHECKING

import setpoint.resources
from setpoint.model.capabilities import CustomSyntax, with_capabilities
from setpoint.model.problems import InvalidInput
from setpoint.model.resource_type import ResourceType
from setpoint.model.software import SoftwareTypes
from setpoint.resources import heat_names
from setpoint.resources.heat.none import retired
from setpoint.resources.unserved import REASONS, unserved

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

ENTRY_POINT_GROUP = "setpoint.resources"


class Catalog:
    """The built-in types, and those that installed packages register under their type names."""

    def __init__(self) -> None:
        self._found: dict[str, ResourceType] = {}

    @property
    def software(self) -> SoftwareTypes:
        from setpoint.resources.heat.software_types import HeatSoftware

        return HeatSoftware()

    def get(self, name: str) -> ResourceType | None:
        # A miss is not kept, or tenants' templates could fill the service's memory with them.
        if name not in self._found and (found := _built_in(name) or self._registered(name)):
            self._found.setdefault(name, found())
        return self._found.get(name)

    def names(self) -> Sequence[str]:
        """Every type that can be used, so not those that are retired or that no release serves."""
        return sorted({*_built_in_names(), *self._entry_points})

    def is_planned(self, name: str) -> bool:
        return name in heat_names.WORKING and self.get(name) is None

    @cached_property
    def _entry_points(self) -> Mapping[str, "EntryPoint"]:
        from importlib.metadata import entry_points

        return {entry.name: entry for entry in entry_points(group=ENTRY_POINT_GROUP)}

    def _registered(self, name: str) -> type[ResourceType] | None:
        entry = self._entry_points.get(name)
        if entry is None:
            return None
        try:
            found: object = entry.load()
        except Exception as error:
            raise InvalidInput(f"The plug-in for {name} ({entry.value}) cannot be loaded: {error}") from error
        if not _is_type(found) or getattr(found, "name", None) != name:
            raise InvalidInput(f"The plug-in {entry.value} is not a resource type named {name}")
        assert isinstance(found, type)
        complete = with_capabilities(found)
        if lacking := sorted(getattr(complete, "__abstractmethods__", ())):
            raise InvalidInput(
                f"The plug-in for {name} ({entry.value}) must also define {', '.join(lacking)}"
            )
        return complete


@cache
def _built_in_names() -> frozenset[str]:
    declared = {
        kind.name
        for module in _modules(setpoint.resources)
        for kind in _types_in(module)
        if not (issubclass(kind, CustomSyntax) and kind.internal)
    }
    return frozenset(filter(_built_in, declared))


def _built_in(name: str) -> type[ResourceType] | None:
    if name in heat_names.RETIRED:
        return retired(name)
    if name in REASONS:
        return unserved(name)
    module: ModuleType = setpoint.resources
    for part in name.removeprefix("OS::").split("::"):
        child = next((child for child in _children(module) if child.replace("_", "") == part.lower()), None)
        if child is None:
            return None
        module = importlib.import_module(f"{module.__name__}.{child}")
    return next((kind for kind in _types_in(module) if kind.name == name), None)


@cache
def _children(module: ModuleType) -> list[str]:
    return [child.name for child in pkgutil.iter_modules(getattr(module, "__path__", []))]


def _modules(package: ModuleType) -> Iterator[ModuleType]:
    for child in _children(package):
        module = importlib.import_module(f"{package.__name__}.{child}")
        yield module
        yield from _modules(module)


def _is_type(value: object) -> bool:
    return isinstance(value, type) and issubclass(value, ResourceType) and hasattr(value, "name")


def _types_in(module: ModuleType) -> list[type[ResourceType]]:
    return [value for value in vars(module).values() if _is_type(value)]

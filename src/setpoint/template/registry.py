"""The resource registry: what a type's name stands for, in one stack of the tree."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase

from setpoint.model.problems import did_you_mean
from setpoint.model.resource_type import ResourceType, TypeCatalog
from setpoint.model.values import Json
from setpoint.template import limits
from setpoint.template.documents import TEMPLATE_SUFFIXES
from setpoint.template.values import Refusal

SCALED_RESOURCE = "OS::Heat::ScaledResource"
"""The type of the members that a launch configuration describes."""
DEFAULT_ALIASES = {
    "OS::Quantum*": "OS::Neutron*",
    "OS::Metering::Alarm": "OS::Aodh::Alarm",
    **{
        f"OS::Ceilometer::{kind}Alarm": f"OS::Aodh::{kind}Alarm"
        for kind in (
            "",
            "Combination",
            "GnocchiResources",
            "GnocchiAggregationByMetrics",
            "GnocchiAggregationByResources",
        )
    },
}


@dataclass(frozen=True, slots=True)
class Target:
    """A built-in type, or the URL of a template, or the name of a type of Heat's that is not implemented."""

    name: str
    type: ResourceType | None = None
    planned: bool = False
    entry: str | None = None
    """The stack-wide entry that named the template."""

    @property
    def is_template(self) -> bool:
        return self.type is None and not self.planned


class Registry:
    def __init__(self, catalog: TypeCatalog, types: Mapping[str, str], resources: Mapping[str, Json]) -> None:
        self._catalog, self._types, self._resources = catalog, types, resources
        self._wildcards = [key for key in types if key.endswith("*")]
        self._patterns = [key for key in resources if any(sign in key for sign in "*?[")]
        self._resolved: dict[tuple[str, str | None], list[Target]] = {}
        self._children: dict[tuple[str | None, tuple[str, ...]], Registry] = {}

    @property
    def entries(self) -> dict[str, Json]:
        """As an environment's `resource_registry` has them."""
        return {**self._types, "resources": dict(self._resources)}

    def resolve(self, name: str, resource: str) -> Target:
        targets = self._targets(name, resource)
        if not targets:
            raise self._unknown(name)
        if targets[0].planned:
            message = f"The resource type '{targets[0].name}' is not yet supported"
            raise Refusal(message, code=("unavailable type", targets[0].name, "planned"))
        return targets[0]

    def find(self, name: str) -> str | None:
        """The type or the template that a name stands for, whether or not it is implemented."""
        return next((target.name for target in self._targets(name, "")), None)

    def overridden(self, name: str, resource: str) -> Target | None:
        """What the name would stand for without the entry that won."""
        first, *others = self._targets(name, resource)
        return next((target for target in others if target.name != first.name), None)

    def settings(self, resource: str, key: str) -> frozenset[str]:
        """The `hooks` or `restricted_actions` of a resource."""
        if not self._resources:
            return frozenset()
        values = (self._resources[pattern].get(key) or () for pattern in self._matching(resource))
        return frozenset(item for value in values for item in ([value] if isinstance(value, str) else value))

    def child(self, resource: str, target: Target) -> "Registry":
        """The registry inside a resource. A template that stands in for a type may use the real one."""
        key = (target.entry, self._matching(resource))
        if target.entry is None and not self._resources:
            return self
        if key not in self._children:
            inner = {
                name: value
                for pattern in key[1]
                for name, value in self._resources[pattern].items()
                if isinstance(value, dict)
            }
            types = {name: value for name, value in self._types.items() if name != target.entry}
            self._children[key] = Registry(self._catalog, types, inner)
        return self._children[key]

    def _matching(self, resource: str) -> tuple[str, ...]:
        if not self._resources:
            return ()
        patterns = tuple(pattern for pattern in self._patterns if fnmatchcase(resource, pattern))
        return (*patterns, resource) if resource in self._resources else patterns

    def _targets(self, name: str, resource: str) -> list[Target]:
        key = (name, resource if resource in self._resources else None)
        if key not in self._resolved:
            self._resolved[key] = list(self._candidates(name, self._resources.get(resource, {}), set()))
        return self._resolved[key]

    def _candidates(self, name: str, own: Mapping[str, Json], used: set[tuple[int, str]]) -> Iterator[Target]:
        """In Heat's order: the resource's own entry, the user's entries sorted by key, what is built in."""
        is_file = name.endswith(TEMPLATE_SUFFIXES)
        entries = [(0, name, own[name])] if isinstance(own.get(name), str) and not is_file else []
        keys = {key for key in self._wildcards if covers(key, self._types[key], name)}
        keys |= {name} if name in self._types and not is_file else set()
        entries += [(1, key, self._types[key]) for key in sorted(keys)]
        for layer, key, value in entries:
            if (layer, key) in used:
                continue
            used.add((layer, key))
            if len(used) > limits.CHAIN:
                raise Refusal(f"The registry maps this type beyond the limit of {limits.CHAIN} steps")
            if value.endswith(TEMPLATE_SUFFIXES):
                yield Target(value, entry=key if layer == 1 else None)
            else:
                yield from self._candidates(mapped(key, value, name), own, used)
        if name == SCALED_RESOURCE:
            yield from self._candidates("AWS::EC2::Instance", own, used)
        if is_file:
            yield Target(name)
            return
        # Heat's own aliases lead straight to its own types, past the user's entries.
        name = unaliased(name)
        if (kind := self._catalog.get(name)) is not None:
            yield Target(name, kind)
        elif self._catalog.is_planned(name):
            yield Target(name, planned=True)

    def _unknown(self, name: str) -> Refusal:
        entry = self._types.get(name)
        if (entry or name).endswith((".yml", ".json", ".YAML", ".YML", ".JSON", ".TEMPLATE")):
            hint = "The name of a nested template must end in .yaml or .template."
        else:
            others = [known for known in (*self._catalog.names(), *self._types) if known != name]
            hint = did_you_mean(entry or name, others) or "Map it in an environment's resource_registry."
        via = f", which the registry maps to '{entry}'" if entry else ""
        return Refusal(f"Unknown resource type '{name}'{via}", suggestion=hint, code=("unknown type", name))


def unaliased(name: str) -> str:
    aliases = (item for item in DEFAULT_ALIASES.items() if item[0] == name or covers(*item, name))
    return next((mapped(*alias, name) for alias in aliases), name)


def mapped(key: str, value: str, name: str) -> str:
    return value[:-1] + name[len(key) - 1 :] if key.endswith("*") and value.endswith("*") else value


def covers(key: str, value: str, name: str) -> bool:
    """Heat applies no wildcard that leads to a template, or to the very name that is sought."""
    usable = key.endswith("*") and value != name and not value.endswith(TEMPLATE_SUFFIXES)
    return usable and name.startswith(key[:-1])

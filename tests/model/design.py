"""A stack as its author thinks of it: features with their settings, and what is laid over them."""

import copy
import json
from dataclasses import dataclass, field

from tests.model import secrets
from tests.model.declared import KINDS
from tests.model.features import FEATURES, KEYS, template, when
from tests.support.samples import resource, server, volume

PARAMETERS = {
    "note": {"type": "string", "default": "none"},
    "enabled": {"type": "boolean"},
    "secret": {"type": "string", "hidden": True},
}
TROUBLES = {
    "server fails": server(metadata={"lab:fail": "spawn"}),
    "secret is refused": volume(metadata={"key": {"get_param": "secret"}}),
    "name is taken": resource("OS::Nova::KeyPair", name="taken", public_key=KEYS[0]),
}
"""Resources that cannot be made."""


@dataclass
class Design:
    """Resources are known here by the names that their features give them."""

    settings: dict = field(default_factory=dict)
    nested: set = field(default_factory=set)
    """The features that are in a nested stack."""
    renamed: set = field(default_factory=set)
    dropped: set = field(default_factory=set)
    optional: set = field(default_factory=set)
    """Those that have the condition `enabled`."""
    policies: dict = field(default_factory=dict)
    extra: dict = field(default_factory=dict)
    """Further resources at the top."""
    values: dict = field(default_factory=lambda: {"note": "a", "enabled": True, "secret": secrets.VALUES[0]})

    def copy(self):
        return copy.deepcopy(self)

    def edit(self, random):
        """Change one thing, and say which."""
        feature = random.choice(sorted(self.settings))
        parts = FEATURES[feature].resources(self.settings[feature])
        name, dice = random.choice(sorted(parts)), random.random()
        if dice < 0.5:
            key = random.choice(sorted(choices := FEATURES[feature].choices))
            others = [each for each in choices[key] if each != self.settings[feature][key]]
            self.settings[feature][key] = random.choice(others)
            return f"{feature}.{key} = {self.settings[feature][key]}"
        if dice < 0.67:
            self.policies[name] = random.choice(["Retain", "Retain", "Snapshot", None])
            return f"policy of {name} = {self.policies[name]}"
        if dice < 0.78:
            options = {"note": "abc", "enabled": [True, False], "secret": secrets.VALUES}
            key = random.choice(sorted(options))
            self.values[key] = random.choice(options[key])
            return f"parameter {key} = {self.values[key]!r:.30}"
        which = random.choice(["renamed", "renamed", "renamed", "dropped", "dropped", "optional", "nested"])
        getattr(self, which).symmetric_difference_update({feature if which == "nested" else name})
        return f"{which} = {sorted(getattr(self, which))}"

    def name_of(self, name):
        return f"{name}2" if name in self.renamed else name

    def places(self):
        """The path of each of the features' resources, with its feature and its name there."""
        return {
            f"{feature.lower()}_/" * (feature in self.nested) + self.name_of(name): (feature, name)
            for feature, settings in self.settings.items()
            for name in FEATURES[feature].resources(settings)
        }

    def documents(self):
        """The template, as `main.yaml`, and the files that it names."""
        files, top = {}, dict(self.extra)
        sections = {"parameters": PARAMETERS, "conditions": {"enabled": {"get_param": "enabled"}}}
        for feature, settings in self.settings.items():
            files |= FEATURES[feature].files(settings)
            parts = self._dressed(FEATURES[feature].resources(settings))
            if feature in self.nested:
                files[name := f"{feature.lower()}.yaml"] = template(parts, **sections)
                passed = {key: {"get_param": key} for key in PARAMETERS}
                parts = {f"{feature.lower()}_": resource(name, **passed)}
            top |= parts
        if "trouble" in top:
            top["trouble"] = top["trouble"] | {"depends_on": sorted(top.keys() - {"trouble"})}
        outputs = {"secret": {"value": {"get_param": "secret"}}}
        return files | {"main.yaml": template(top, outputs=outputs, **sections)}

    def _dressed(self, parts):
        dropped, optional = _with_dependants(parts, self.dropped), _with_dependants(parts, self.optional)
        dressed = {}
        for name in (name for name in parts if name not in dropped):
            kind, policy = KINDS.get(parts[name]["type"]), self.policies.get(name)
            takes_policy = kind in ("server", "volume") if policy == "Snapshot" else kind and policy
            dressed[self.name_of(name)] = (
                self._renaming(parts[name])
                | when(takes_policy and "external_id" not in parts[name], deletion_policy=policy)
                | when(name in optional, condition="enabled")
            )
        return dressed

    def _renaming(self, value, key=None):
        if isinstance(value, dict):
            return {key: self._renaming(each, key) for key, each in value.items()}
        if key == "get_attr":
            return [self.name_of(value[0]), *value[1:]]
        if isinstance(value, list):
            return [self._renaming(each, key) for each in value]
        return self.name_of(value) if key in ("get_resource", "depends_on") else value


def any_design(random, features):
    settings = {
        name: {key: random.choice(values) for key, values in FEATURES[name].choices.items()} | fixed
        for name, fixed in features.items()
    }
    design = Design(settings, nested={name for name in features if random.random() < 0.25})
    for _, name in design.places().values():
        if random.random() < 0.15:
            design.policies[name] = random.choice(["Retain", "Retain", "Snapshot"])
        if random.random() < 0.05:
            design.optional.add(name)
    return design


def _with_dependants(parts, names):
    found = names & parts.keys()
    while more := {name for name in parts.keys() - found if any(_needs(parts[name], each) for each in found)}:
        found |= more
    return found


def _needs(definition, name):
    return name in definition.get("depends_on", ()) or f'"get_resource": "{name}"' in json.dumps(definition)

"""A template file with its structure checked and its expressions compiled, ready for any number of stacks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from setpoint.model.problems import InvalidInput, Position, Problem, did_you_mean
from setpoint.model.values import Json
from setpoint.template.dialects import DIALECTS, FIRST_VERSION, HOT, LATEST, Dialect
from setpoint.template.documents import remembered, template_document
from setpoint.template.expressions import Call, Compiler, Expression, outermost
from setpoint.template.functions import references
from setpoint.template.parameters import Parameter, check_groups, read_parameter
from setpoint.template.pseudo_parameters import CFN_PSEUDO, HOT_PSEUDO
from setpoint.template.reading import Reader
from setpoint.template.source import Map, Seq, plain
from setpoint.template.values import kind_name, quoted

# What may be written under each key of a resource, and what to call that.
_FIELDS: dict[str, tuple[tuple[type, ...], str]] = {
    "type": ((str,), "text"),
    "description": ((str,), "text"),
    "depends_on": ((str, list), "a name or a list of names"),
    "properties": ((dict, Call), "a map"),
    "metadata": ((dict, Call), "a map"),
    "update_policy": ((dict, Call), "a map"),
    "deletion_policy": ((str, Call), "text"),
    "external_id": ((str, Call), "text"),
    "condition": ((str, bool, Call), "a condition"),
}


@dataclass(slots=True)
class ResourceSource:
    """A compiled resource. `type` is empty if it is too broken to use. `node` gives positions."""

    name: str
    position: Position
    node: Map
    type: str = ""
    description: str = ""
    depends_on: Sequence[tuple[str, Position]] = ()
    properties: Expression = None
    metadata: Expression = None
    update_policy: Expression = None
    deletion_policy: Expression = None
    external_id: Expression = None
    condition: Expression = None
    calls: Sequence[Call] = ()


@dataclass(frozen=True)
class OutputSource:
    position: Position
    value: Expression
    description: str | None
    condition: Expression
    condition_position: Position


@dataclass
class Template:
    url: str
    dialect: Dialect = LATEST
    description: str = ""
    parameters: Mapping[str, Parameter] = field(default_factory=dict)
    mappings: Json = None
    conditions: dict[str, tuple[Expression, Position]] = field(default_factory=dict)
    resources: dict[str, ResourceSource] = field(default_factory=dict)
    outputs: dict[str, OutputSource] = field(default_factory=dict)
    uses_facade: bool = False
    is_written: bool = True
    """False for the template that is made up for a group's members."""
    problems: Sequence[Problem] = ()
    parameter_problems: Sequence[Problem] = ()
    """Those of `problems` that Heat also finds in a template that no resource uses."""
    stray_output_keys: Sequence[Problem] = ()
    """Heat refuses these in a nested template only."""

    @property
    def pseudo_parameters(self) -> Sequence[str]:
        return HOT_PSEUDO if self.dialect.hot else CFN_PSEUDO


@remembered
def compile_template(url: str, text: str) -> Template:
    """Raises `InvalidInput` only if nothing can be made of the file; other problems are in the result."""
    document = template_document(url, text)
    return _TemplateReader(document.data, _dialect(document.data)).read()


def _dialect(data: Map) -> Dialect:
    keys = [key for key in DIALECTS if key in data]
    if not keys:
        message = "The template does not say which version it is" if data else "The template is empty"
        misspelt = next((key for key in data if did_you_mean(key, [HOT]) and "version" in key.lower()), None)
        at = data.key_at(misspelt) if misspelt else Position(data.file)
        raise InvalidInput(Problem(message, at, f"Start it with '{HOT}: wallaby'."))
    if len(keys) > 1:
        raise InvalidInput(Problem(f"The template has both {keys[0]} and {keys[1]}", data.key_at(keys[1])))
    version, known = data[keys[0]], DIALECTS[keys[0]]
    if not isinstance(version, str) or version not in known:
        # A date is close to every other date, so only a release's name is suggested.
        close = did_you_mean(str(version).lower(), filter(str.isalpha, known))
        hint = close or f"There are: {', '.join(known)}."
        message = f"Unknown template version {quoted(version)}"
        raise InvalidInput(Problem(message, data.at(keys[0]), hint, code=("unknown version",)))
    return known[version]


class _TemplateReader(Reader):
    def __init__(self, data: Map, dialect: Dialect) -> None:
        super().__init__()
        self.data, self.dialect = data, dialect
        self.template = Template(data.file, dialect)
        self.compiler = Compiler(dialect.functions, dialect.in_conditions)
        if dialect.hot:
            self.compiler.elsewhere = frozenset(FIRST_VERSION.keys() - dialect.functions.keys())
        self.resource_keys = {dialect.spell(key): key for key in dialect.resource_keys}

    def read(self) -> Template:
        data, dialect, template = self.data, self.dialect, self.template
        parameters = self._section("parameters")
        template.parameters = {name: read_parameter(parameters, name, dialect, self) for name in parameters}
        template.parameter_problems = tuple(self.problems)
        sections = {dialect.spell(name) for name in dialect.sections} | (data.keys() & DIALECTS.keys())
        self.only(data, sections, "section", LATEST.sections if dialect.hot else ())
        if dialect.hot:
            check_groups(data, {*parameters, *HOT_PSEUDO}, self)
        template.description = str(data.get(dialect.spell("description")) or "No description")
        template.mappings = plain(self._section("mappings"))
        self._read_conditions()
        resources = self._section("resources")
        template.resources = {name: self._resource(resources, name) for name in resources}
        self._read_outputs()
        if "Ref" in self.compiler.used:
            for resource in template.resources.values():
                self._bind_refs(resource.calls)
            self._bind_refs(outermost([output.value for output in template.outputs.values()]))
        for name, at in self.compiler.lookalikes:
            message = f"'{name}' is not a function in version {dialect.version}, so this is a plain map"
            self.report(message, at, f"It needs {HOT} {FIRST_VERSION[name]} or later.", warning=True)
        template.uses_facade = bool(self.compiler.used & {"resource_facade", "Fn::ResourceFacade"})
        template.problems = tuple(self.problems)
        return template

    def _section(self, name: str) -> Map:
        if name not in self.dialect.sections:
            return Map(self.data.file)
        return self.section(self.data, self.dialect.spell(name))

    def _bind_refs(self, calls: Sequence[Call]) -> None:
        """`Ref` means a resource if there is one of that name, and otherwise a parameter."""
        for call in calls:
            names_resource = isinstance(call.args, str) and call.args in self.template.resources
            if call.function is references.REF_PARAMETER and names_resource:
                call.function = references.GET_RESOURCE
            self._bind_refs(call.inner)

    def _read_conditions(self) -> None:
        key = self.dialect.spell("conditions")
        if self.dialect.has_conditions and self.data.get(key, {}) in (None, [], "", 0):
            self.report(f"'{key}' is empty", self.data.key_at(key), "Remove it, or write {}.")
        section = self._section("conditions")
        for name, node in section.items():
            self.template.conditions[name] = (self.compiler.compile(node, condition=True), section.at(name))

    def _resource(self, section: Map, name: str) -> ResourceSource:
        node = self.entry(section, name, "resource")
        source = ResourceSource(name, section.key_at(name), Map(section.file) if node is None else node)
        if node is None:
            return source
        hot = self.dialect.hot
        self.only(
            node, self.resource_keys, "resource key", LATEST.resource_keys if hot else (), warning=not hot
        )
        sound = True
        for written, value in node.items():
            key = self.resource_keys.get(written)
            if key is None:
                continue
            if key not in ("type", "description", "depends_on"):
                value = self.compiler.compile(value, condition=key == "condition")
            kinds, expected = _FIELDS[key]
            if not isinstance(value, kinds):
                hint = "Remove it, or indent what belongs under it." if value is None else None
                self.report(f"'{written}' must be {expected}, not {kind_name(value)}", node.at(written), hint)
                sound = sound and key not in ("type", "properties", "condition")
            else:
                setattr(source, key, self._dependencies(node, written) if key == "depends_on" else value)
        if node.get(self.dialect.spell("type"), "") == "":
            self.report(f"The resource '{name}' has no type", source.position)
        if not sound:
            source.type = ""
        source.calls = outermost([source.properties, source.metadata, source.update_policy])
        return source

    def _dependencies(self, node: Map, key: str) -> list[tuple[str, Position]]:
        names = node[key]
        if not isinstance(names, Seq):
            return [(names, node.at(key))]
        for index, name in enumerate(names):
            if not isinstance(name, str):
                message = f"'{key}' lists names of resources, and this is {kind_name(name)}"
                self.report(message, names.at(index), "Write the name alone, without a function.")
        return [(name, names.at(index)) for index, name in enumerate(names) if isinstance(name, str)]

    def _read_outputs(self) -> None:
        section, spell, stray = self._section("outputs"), self.dialect.spell, Reader()
        keys = ["value", "description", *(["condition"] if self.dialect.has_conditions else [])]
        for name in section:
            node, at = self.entry(section, name, "output"), section.key_at(name)
            if node is None:
                continue
            stray.only(node, [spell(key) for key in keys], "output key", warning=True)
            if spell("value") not in node:
                self.report(f"The output '{name}' has no '{spell('value')}'", at)
                continue
            condition = node.get(spell("condition")) if self.dialect.has_conditions else None
            description = node.get(spell("description"))
            self.template.outputs[name] = OutputSource(
                at,
                self.compiler.compile(node[spell("value")]),
                None if description is None else str(description),
                self.compiler.compile(condition, condition=True),
                at if condition is None else node.at(spell("condition")),
            )
        self.template.stray_output_keys = tuple(stray.problems)

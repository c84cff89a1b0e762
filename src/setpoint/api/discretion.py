"""What a caller may see of a stack's secrets. A member sees what Heat shows, and a reader sees none."""

from collections.abc import Iterable
from typing import Self

from setpoint.api import policy
from setpoint.api.call import Call
from setpoint.engine.operations.admission import latest_bundle
from setpoint.engine.runtime.context import EngineContext
from setpoint.engine.state.own_templates import own_template
from setpoint.engine.state.redaction import Redactor
from setpoint.model.bundle import Bundle
from setpoint.model.resource_type import TypeCatalog
from setpoint.model.values import MASK, Json, Secret, Value, displayable, reveal
from setpoint.template.library import Library


class Discretion:
    """Shows everything. That is for members, who could as well change the stack to print its secrets."""

    def value(self, value: Value) -> Json:
        return reveal(value)

    def undeclared(self, value: Json) -> Json:
        """A value that was given with no template, so that nothing says whether it is secret."""
        return value

    def files(self, bundle: Bundle, names: Iterable[str]) -> dict[str, str]:
        return {name: bundle.files[name] for name in names}

    def environment(self, environment: dict[str, Json], library: Library) -> dict[str, Json]:
        return environment


class _Readers(Discretion):
    def __init__(self, catalog: TypeCatalog) -> None:
        self._catalog, self._redactor = catalog, Redactor()

    def knowing(self, engines: Iterable[EngineContext]) -> Self:
        for engine in engines:
            self._redactor.note_stored(engine.tree, engine.catalog)
            owns = filter(None, map(own_template, engine.tree.nested.values()))
            for bundle in filter(None, (latest_bundle(engine), *(each.bundle for each in owns))):
                self._redactor.note(Secret(list(Library(bundle, self._catalog).secrecy.texts)))
            self._redactor.scrub("")  # Reads the secrets now, so that the stack need not be kept.
        return self

    def value(self, value: Value) -> Json:
        return self._redactor.scrub_data(displayable(value))

    def undeclared(self, value: Json) -> Json:
        return dict.fromkeys(value, MASK) if isinstance(value, dict) else None if value is None else MASK

    def files(self, bundle: Bundle, names: Iterable[str]) -> dict[str, str]:
        library = Library(bundle, self._catalog)
        masked = {name: library.secrecy.masked_file(name) for name in names}
        # A template must still parse, so what is left to scrub in one is scrubbed once it is data.
        return {
            name: text if name in library.documents else self._redactor.scrub(text)
            for name, text in masked.items()
        }

    def environment(self, environment: dict[str, Json], library: Library) -> dict[str, Json]:
        return environment | {
            section: {
                name: MASK if library.secrecy.withholds(name) else self.value(value)
                for name, value in environment[section].items()
            }
            for section in ("parameters", "parameter_defaults")
        }


MEMBERS = Discretion()


def about_stack(call: Call, engine: EngineContext) -> Discretion:
    return MEMBERS if policy.sees_secrets(call.caller) else _Readers(engine.catalog).knowing([engine])


def about_project(call: Call) -> Discretion:
    """The discretion for all the project's stacks, since one may use another's configs. It blocks."""
    if policy.sees_secrets(call.caller):
        return MEMBERS
    roots = call.service.roots(living=True, project_id=call.reach)
    engines = (call.service.read_stored(call.caller, root) for root in roots)
    return _Readers(call.service.context.catalog).knowing(engines)

"""Keeps a stack's secrets out of what is shown or stored in the clear, such as a cloud's error."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import lru_cache

from setpoint.engine.state.tree import Tree
from setpoint.model.callbacks import CREDENTIAL
from setpoint.model.capabilities import Callbacks
from setpoint.model.log_masking import log_masker
from setpoint.model.masking import SHORT, Masker
from setpoint.model.plans import Change, Plan
from setpoint.model.problems import InvalidInput, Problem, SetpointError
from setpoint.model.records import ResourceInstance
from setpoint.model.resource_type import REMOTE_TEMPLATE, ResourceType, TypeCatalog
from setpoint.model.values import MASK, Json, Secret, Value, marked_like, secret_texts


class Redactor:
    def __init__(self) -> None:
        self._masker = Masker()
        self._unread: list[Callable[[], Iterable[str]]] = []

    def note(self, value: Value) -> None:
        self._masker.add(secret_texts(value))

    def note_texts(self, texts: Iterable[str]) -> None:
        self._masker.add(texts)

    def note_stored(self, tree: Tree, catalog: TypeCatalog) -> None:
        """Register the secrets of all stored instances. They are collected at the first `scrub`."""
        self._unread.append(lambda: _stored_secrets(tree, catalog))
        log_masker.add(_stored_secrets(tree, catalog))

    def scrub(self, text: str, *, short: bool = True) -> str:
        while self._unread:
            self._masker.add(self._unread.pop()())
        return CREDENTIAL.sub(MASK, self._masker.mask(text, short=short))

    def scrub_data(self, data: Json, *, short: bool = True) -> Json:
        if isinstance(data, dict):
            # A secret may well be spelt like a key that the reader needs, such as `name`.
            keys = (
                self.scrub(key) if isinstance(key, str) and len(key) >= 2 * SHORT else key for key in data
            )
            return dict(zip(keys, self.scrub_data(list(data.values()), short=short), strict=True))
        if isinstance(data, list | tuple):
            return [self.scrub_data(item, short=short) for item in data]
        if isinstance(data, str):
            return self.scrub(data, short=short)
        is_number = isinstance(data, int | float) and not isinstance(data, bool)
        return MASK if is_number and self.scrub(str(data), short=short) == MASK else data

    def scrub_plan(self, plan: Plan) -> Plan:
        """Mask a plan's reasons, warnings and blockers. Its differences are masked already."""

        def scrubbed(change: Change) -> Change:
            reason, loses = self.scrub(change.reason), change.loses and self.scrub(change.loses)
            is_clean = (reason, loses) == (change.reason, change.loses)
            return change if is_clean else replace(change, reason=reason, loses=loses)

        return replace(
            plan,
            changes=tuple(map(scrubbed, plan.changes)),
            warnings=tuple(map(self.scrub, plan.warnings)),
            blockers=tuple(map(self.scrub, plan.blockers)),
        )

    @contextmanager
    def scrubbing_problems(self) -> Iterator[None]:
        try:
            yield
        except InvalidInput as error:
            raise InvalidInput(*map(self._scrub_problem, error.problems)) from None
        except SetpointError as error:
            error.args = (self.scrub(str(error)),)
            raise

    def _scrub_problem(self, problem: Problem) -> Problem:
        message, hint = self.scrub(problem.message), problem.suggestion
        if message != problem.message:
            hint = None  # It may be a near miss of the secret.
        code = (*problem.code[:1], *map(self.scrub, problem.code[1:]))
        return replace(problem, message=message, suggestion=hint and self.scrub(hint), code=code)


@lru_cache(maxsize=8)  # The members of a group share their secrets.
def redactor_of(secrets: tuple[str, ...]) -> Redactor:
    """A redactor for just these secrets. It is cached and shared, so do not add to it."""
    redactor = Redactor()
    redactor.note(Secret(list(secrets)))
    redactor.scrub("")  # Builds its index before another thread can use it.
    return redactor


def with_secrets(instance: ResourceInstance) -> dict[str, Value]:
    """An instance's stored properties, with the secrets marked again."""
    return {
        key: marked_like(value, instance.masked.get(key, MASK), instance.secrets)
        if key in instance.secret_keys
        else value
        for key, value in instance.properties.items()
    }


def shown_id(instance: ResourceInstance) -> str | None:
    """The physical id with secrets masked. It may be made from one, as a key pair's is from its name."""
    shown = instance.physical_id
    if shown is None or not (instance.secret_keys or instance.secrets):
        return shown
    given = dict.fromkeys(instance.secrets, MASK) | dict(_secret_values(with_secrets(instance)))
    if shown in given:
        return given[shown]
    # A link's id is made of those of its ends. A URL is the cloud's own, whatever it may have in it.
    for text in given if "://" not in shown else ():
        if len(text) >= SHORT and text in shown:
            shown = re.sub(rf"(?<![\w-]){re.escape(text)}(?![\w-])", MASK, shown)
    return shown


def _secret_values(value: Value) -> Iterator[tuple[str, str]]:
    """Each text that has a secret in it, and how it may be shown."""
    if isinstance(value, Secret) and isinstance(value.value, dict | list):
        yield from ((text, MASK) for text in secret_texts(value))
    elif isinstance(value, Secret):
        yield str(value.value), str(value.masked)
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _secret_values(item)


def _given_secrets(instance: ResourceInstance) -> Iterator[str]:
    yield from instance.secrets
    for key in instance.secret_keys:
        applied = instance.properties.get(key)
        attempted = (each.get(key) for each in instance.attempts if each.get(key) != applied)
        for value in (applied, *attempted) if key != REMOTE_TEMPLATE else ():
            yield from secret_texts(marked_like(value, instance.masked.get(key, MASK), instance.secrets))


def _issued_secrets(instance: ResourceInstance, kind: ResourceType, attributes: list[str]) -> Iterator[str]:
    if callback := instance.callback:
        yield from (callback.secret, callback.token.rpartition(".")[2])
    for name in attributes if instance.made else ():
        with suppress(SetpointError):
            yield from secret_texts(issued(instance.inherited.get(name) or kind.attribute(instance, name)))


def _secret_attributes(kind: ResourceType) -> list[str]:
    """A config is left out: it is secret for the sake of its parts, which are noted where they are given."""
    others = ("config", *Callbacks.of(kind).url_attributes)
    return [
        name
        for name, schema in kind.attributes.items()
        if schema.secret and schema.kind == "string" and not schema.live and name not in others
    ]


def issued(value: Value) -> Secret:
    """Mark a value that a resource gives out as secret. For a signed URL, the signature is what is sought."""
    signatures = CREDENTIAL.findall(value) if isinstance(value, str) else None
    return Secret(value, sources=tuple(signatures) if signatures else None)


def _stored_secrets(tree: Tree, catalog: TypeCatalog) -> Iterator[str]:
    for name, instances in tree.by_kind().items():
        kind = catalog.get(name)
        attributes = _secret_attributes(kind) if kind else []
        for instance in instances:
            if instance.secrets or instance.secret_keys:
                yield from _given_secrets(instance)
            if kind and (attributes or instance.credentials):
                yield from _issued_secrets(instance, kind, attributes)

"""Working with values that may be unknown, secret or too large."""

import hashlib
import json
import re
from dataclasses import dataclass

from setpoint.model.masking import SHORT, Masker
from setpoint.model.values import (
    COLLECTIONS,
    MASK,
    Secret,
    Unknown,
    Value,
    first_unknown,
    has_secret,
    reveal,
    same,
    secret_texts,
)
from setpoint.template import limits


class Refusal(Exception):
    """A value is wrong. `detail` may quote it, and is left out if the value is secret."""

    def __init__(
        self, message: str, detail: str = "", suggestion: str | None = None, code: tuple[str, ...] = ()
    ) -> None:
        super().__init__(message)
        self.message, self.detail, self.suggestion, self.code = message, detail, suggestion, code

    def wording(self, secret: bool) -> tuple[str, str | None]:
        if secret:
            return self.message, None
        return f"{self.message}: {self.detail}" if self.detail else self.message, self.suggestion


class TooMuch(Refusal):
    """A limit is exceeded."""


@dataclass(slots=True)
class Measurement:
    values: int = 0
    characters: int = 0
    unknown: bool = False
    secret: bool = False


def measure(value: Value) -> Measurement:
    """Count a value's parts, and note unknowns and secrets. Shared parts count each time, up to a limit."""
    found, most = Measurement(values=1), limits.current()
    level = [value]
    for _ in range(limits.DATA_DEPTH + 1):
        below: list[Value] = []
        for item in level:
            while type(item) is Secret:
                found.secret, item = True, item.value
            if isinstance(item, str):
                found.characters += len(item)
            elif isinstance(item, COLLECTIONS):
                found.values += len(item)
                if found.values > most.result_values:
                    check_size(values=found.values)
                below += item
                if isinstance(item, dict):
                    below += item.values()
            elif type(item) is Unknown:
                found.unknown = True
        if not below:
            check_size(characters=found.characters)
            return found
        level = below
    raise TooMuch(f"the value is nested beyond the limit of {limits.DATA_DEPTH} levels")


def check_size(*, values: int = 0, characters: int = 0) -> None:
    most = limits.current()
    if values > most.result_values:
        raise TooMuch(f"the result is over the limit of {most.result_values:,} values")
    if characters > most.result_characters:
        raise TooMuch(f"the result is over the limit of {most.result_characters:,} characters")


def conceal(value: Value, secret: bool = True) -> Value:
    return Secret(reveal(value)) if secret else value


def concealed_like(given: Value, value: Value, secret: bool) -> Value:
    """`value`, the checked form of `given`, marked secret. If it is unchanged, so is its secret part."""
    return given if isinstance(given, Secret) and same(given.value, value) else conceal(value, secret)


def partly_concealed(value: Value, masked: Value, inputs: Value) -> Secret:
    """A value in which the secrets of `inputs` stand where `masked` has masks."""
    sources = secret_texts(inputs)
    if masked == MASK or isinstance(value, Unknown):
        return Secret(value)
    if isinstance(value, str):
        # A short secret is not sought inside a word, so the word that it has become part of is one too.
        words = (word for word, hit in zip(value.split(), masked.split(), strict=False) if MASK in hit)
        if any(len(each) < SHORT for each in sources) and len(value.split()) == len(masked.split()):
            sources += words
    return Secret(value, masked, tuple(dict.fromkeys(sources)))


def opened(value: Value) -> tuple[Value, bool]:
    """The value without its outer wrapper, and whether it had one."""
    return (reveal(value), True) if isinstance(value, Secret) else (value, False)


def derive(operation: str, inputs: Value, kind: str = "any") -> Unknown:
    """The result of an operation on inputs that hold an unknown. Equal inputs give equal results."""
    source = first_unknown(inputs)
    assert source is not None
    digest = hashlib.sha256(ascii((operation, reveal(inputs))).encode()).hexdigest()[:24]
    return Unknown(source.path, source.attribute, f"{kind}:{digest}")


def is_reference(value: Unknown) -> bool:
    return value.attribute is None and not value.derivation


def expected_kind(value: Unknown) -> str:
    """What an unknown will be, as far as the function that made it tells: `string`, `list`, `map`, `any`."""
    kind, _, digest = value.derivation.partition(":")
    return kind if kind in ("string", "list", "map") and digest.isalnum() else "any"


def kind_name(value: Value) -> str:
    if isinstance(value, Secret):
        return kind_name(value.value)
    if isinstance(value, Unknown) and is_reference(value):
        return "a resource's id"
    names = {
        bool: "a boolean",
        int: "a number",
        float: "a number",
        str: "text",
        list: "a list",
        dict: "a map",
    }
    return next((name for kind, name in names.items() if isinstance(value, kind)), "null")


def quoted(value: Value) -> str:
    """A short spelling for a message."""
    if has_secret(value):
        return MASK
    text = f"'{value}'" if isinstance(value, str) else json.dumps(value, default=str, ensure_ascii=False)
    return text if len(text) <= 80 else f"{text[:77]}..."


def shown_name(name: str) -> str:
    """A key as a message may show it: a value that a typo has joined to it is masked."""
    return re.sub(r"(?s)((?<!:):(?!:)|=|(?<=\w)\s(?=\S)).+", rf"\1{MASK}", name)


def scrub(message: str, value: Value) -> str:
    """Mask, in a message that others wrote, whatever is secret in `value`."""
    return Masker(secret_texts(value)).mask(message)


def to_number(value: Value) -> int | float:
    if isinstance(value, int | float):
        return value
    if isinstance(value, str) and len(value) <= limits.NUMBER_DIGITS:
        for convert in (int, float):
            try:
                return convert(value)
            except ValueError:
                continue
    raise Refusal("must be a number", quoted(value))


def to_boolean(value: Value) -> bool:
    """The generous reading that parameters get. Properties take only true and false."""
    word = str(value).strip().lower()
    if word in ("1", "t", "true", "on", "y", "yes"):
        return True
    if word in ("0", "f", "false", "off", "n", "no"):
        return False
    raise Refusal("must be true or false", quoted(value))


def from_json(text: str) -> Value:
    try:
        value = json.loads(text)
    except RecursionError:
        raise TooMuch(f"the value is nested beyond the limit of {limits.DATA_DEPTH} levels") from None
    except ValueError as error:
        raise Refusal("must be valid JSON", str(error)) from None
    measure(value)
    return value

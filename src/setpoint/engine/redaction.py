"""Keeps secrets out of text that others wrote, such as a cloud error that quotes its input."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from setpoint.model.callbacks import CREDENTIAL
from setpoint.model.problems import InvalidInput
from setpoint.model.values import MASK, Value, secret_leaves

_SHORT = 6


class Redactor:
    def __init__(self) -> None:
        self._secrets: set[str] = set()

    def note(self, value: Value) -> None:
        for leaf in secret_leaves(value):
            if isinstance(leaf, str | int | float) and not isinstance(leaf, bool) and leaf != "":
                self._secrets.add(str(leaf))

    def hide(self, text: str | None) -> str | None:
        return MASK if text in self._secrets else text

    def scrub(self, text: str) -> str:
        for secret in sorted(self._secrets, key=len, reverse=True):
            for spelling in {secret, repr(secret)[1:-1]}:
                if len(spelling) >= _SHORT:
                    text = text.replace(spelling, MASK)
                elif spelling in text:  # Only as a word: a secret `1` should not shred every id.
                    text = re.sub(rf"(?<![\w-]){re.escape(spelling)}(?![\w-])", MASK, text)
        return CREDENTIAL.sub(MASK, text)

    @contextmanager
    def scrubbing_problems(self) -> Iterator[None]:
        try:
            yield
        except InvalidInput as error:
            scrubbed = (replace(each, message=self.scrub(each.message)) for each in error.problems)
            raise InvalidInput(*scrubbed) from None

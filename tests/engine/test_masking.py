"""Secrets in text that others wrote."""

import base64
import html
import json
import shlex
import textwrap
import time
from urllib.parse import quote, quote_plus

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from setpoint.cloud.errors import error_from, one_line
from setpoint.model.masking import Masker

MARK = "Zq7Xk"
SPELLINGS = {
    "plain": str,
    "repr": repr,
    "bytes": lambda text: repr(text.encode()),
    "json": json.dumps,
    "json in repr": lambda text: repr(json.dumps(text)),
    "json in json": lambda text: json.dumps(json.dumps(text)),
    "html": html.escape,
    "repr in html": lambda text: html.escape(repr(text)),
    "url": quote,
    "form": quote_plus,
    "shell": shlex.quote,
    "yaml": lambda text: yaml.safe_dump({"a": {"b": text}}, width=20),
    "wrapped": lambda text: textwrap.fill(text, 17),
    "one line": one_line,
    "cut": lambda text: f"{text[: len(text) // 2 + 3]}...",
    "cut in the middle": lambda text: f"{text[:7]}...{text[-7:]}",
}
fillers = st.lists(st.text("ab19 \n\t'\"\\&<>%+/=é€😀", max_size=6), min_size=1, max_size=150)


@pytest.mark.parametrize("spelling", SPELLINGS)
@settings(max_examples=25, derandomize=True, deadline=None)
@given(fillers)
def test_a_secret_is_masked_in_any_spelling(spelling, pieces):
    secret = MARK + MARK.join(pieces) + MARK
    masked = Masker([secret]).mask(f"Invalid value: {SPELLINGS[spelling](secret)} is too long")
    assert MARK not in masked
    assert masked.startswith("Invalid value:") and masked.endswith(" is too long")


@pytest.mark.parametrize("encode", [base64.b64encode, base64.encodebytes, base64.urlsafe_b64encode])
@pytest.mark.parametrize("padding", [0, 1, 2, 50])
def test_user_data_with_a_secret_in_it_is_masked(encode, padding):
    encoded = encode(f"#!/bin/sh\n{'#' * padding}\necho hunter22 | passwd\n".encode()).decode()
    for text in (encoded.strip(), repr(encoded.strip())[1:-1]):
        assert Masker(["hunter22"]).mask(f"Value: {text}. Too long") == "Value: ******. Too long"
        assert Masker(["another"]).mask(text) == text


def test_a_short_secret_is_masked_only_as_a_word():
    assert Masker(["1", "a&b"]).mask("Port 41c1-1 has 1, a&amp;b") == "Port 41c1-1 has ******, ******"


def test_a_long_error_keeps_its_reason_and_no_part_of_a_secret():
    for length in range(600, 720):
        body = {"badRequest": {"message": f"{'x' * length} correct horse battery {'y ' * 400}is too long"}}
        message = error_from("compute", 400, {}, json.dumps(body).encode()).message
        masked = Masker(["correct horse battery"]).mask(message)
        assert masked.endswith("is too long") and len(masked) < 1010
        assert not any(word in masked for word in ("cor", "hor", "bat"))


def test_the_work_does_not_grow_with_the_number_of_secrets():
    masker, began = Masker(), time.process_time()
    for number in range(1500):
        masker.add([f"password-{number:04}"])
        assert masker.mask(f"It refused password-{number:04}.") == "It refused ******."
    assert time.process_time() - began < 5

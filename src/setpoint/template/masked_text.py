"""The text of a file with its secret values masked, and all else as it was written."""

import json
from collections.abc import Collection, Iterator
from typing import Any

import yaml

from setpoint.model.masking import SHORT, Masker, Span
from setpoint.model.problems import Position
from setpoint.model.values import MASK


def masked_text(text: str, values: Collection[Position], secrets: Collection[str]) -> str:
    """Mask the values that begin at these positions, and the `secrets` elsewhere, such as in a comment."""
    text = text.removeprefix("\ufeff")
    starts = {(at.line - 1, at.column - 1) for at in values}
    pieces, done = [], 0
    try:
        for start, end in sorted(
            _spans(text, starts) if starts else (), key=lambda span: (span[0], -span[1])
        ):
            if start >= done:
                written = text[start:end]
                anchor = f"{written.split()[0]} " if written.startswith("&") else ""
                pieces += [text[done:start], anchor, json.dumps(MASK)]
                done = start + len(written.rstrip())
    except yaml.YAMLError:
        return MASK
    return Masker(each for each in secrets if len(each) >= SHORT).mask("".join(pieces) + text[done:])


def _spans(text: str, starts: Collection[tuple[int, int]]) -> Iterator[Span]:
    anchors: dict[str, Span] = {}
    opened: list[Any] = []
    end = 0
    event: Any
    # Unlike JSON, YAML allows no tab between tokens. The Python parser's marks count characters.
    for event in yaml.parse(text.replace("\t", " "), yaml.SafeLoader):
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append(event)
        elif isinstance(event, yaml.NodeEvent | yaml.CollectionEndEvent):
            first: Any = opened.pop() if isinstance(event, yaml.CollectionEndEvent) else event
            if first is event or first.flow_style:  # A block's end is where the next thing begins.
                end = getattr(event.end_mark, "index", end)
            span, wanted = (
                (first.start_mark.index, end),
                (first.start_mark.line, first.start_mark.column) in starts,
            )
            if type(first) is yaml.AliasEvent:
                span = anchors.get(str(first.anchor), span)
            elif first.anchor:
                anchors[first.anchor] = span
            if wanted and span[0] < span[1]:
                yield span

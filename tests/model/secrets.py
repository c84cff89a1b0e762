"""Marked secrets. Every line has the mark, so that it shows however a secret is cut, folded or escaped."""

HIDDEN = "HUSHhidden"
"""In the values of hidden parameters."""
LITERAL = "HUSHliteral"
"""In secret properties that are written in the template, which a reader may therefore see there."""

VALUES = [f"{HIDDEN}-short", f"{HIDDEN} 'one'\n  \"two\" \\ {HIDDEN}\n", f"{HIDDEN}é" * 30]
TOO_LONG = [HIDDEN * 120, f"{HIDDEN}\n" * 30, f'it\'s "{HIDDEN}"\t\\  ' * 20]
"""For the metadata of a volume, which Cinder refuses and quotes."""


def leaks(texts, marks=(HIDDEN, LITERAL)):
    """`texts` has pairs of a place and what is there."""
    for place, text in texts:
        for mark in marks:
            if (at := text.find(mark)) >= 0:
                yield f"secret: {place} has {text[max(at - 90, 0) : at + 30]!r}"

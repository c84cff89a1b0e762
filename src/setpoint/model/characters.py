"""Characters that do not show, or that look like others. Text copied from a web page often has them."""

import re
import unicodedata

_LOOK_ALIKES = dict(
    zip(
        "\u0430\u0441\u0435\u043e\u0440\u0445\u0443\u0456\u0458\u0455\u0501\u04bb\u051b\u051d\u0261\u0131"
        "\u0410\u0412\u0421\u0415\u041d\u0406\u041a\u041c\u041e\u0420\u0405\u0422\u0425"
        "\u03bf\u03bd\u03b1\u03c1\u0391\u0392\u0395\u0397\u0399\u039a\u039c\u039d\u039f\u03a1\u03a4\u03a7"
        "\u2018\u2019\u201c\u201d\u201e\u2212\u2236\u02d0",
        'aceopxyijsdhqwgiABCEHIKMOPSTXovapABEHIKMNOPTX\'\'"""-::',
        strict=True,
    )
)
_BLANKS = re.compile("[\u034f\u115f\u1160\u2800\u3164\ufe00-\ufe0f\uffa0]")


def is_invisible(character: str) -> bool:
    unprintable = not character.isprintable() and character not in "\t\r\n"
    return unprintable or bool(_BLANKS.match(character))


def _look_alike(character: str) -> str:
    if is_invisible(character):
        return ""
    if unicodedata.category(character) == "Pd":
        return "-"
    alike = _LOOK_ALIKES.get(character) or unicodedata.normalize("NFKC", character)
    return alike if alike.isascii() else character


def as_it_looks(text: str) -> str:
    return "".join(map(_look_alike, text))


def deceptive(text: str) -> str | None:
    """Describes the first invisible or look-alike character. Words wholly in another alphabet are fine."""
    for word in re.split(r"[ \t\r\n]+", text) if not (text.isascii() and text.isprintable()) else ():
        mixed = any(each.isascii() and each.isalpha() for each in word)
        for character in word:
            if (alike := _look_alike(character)) != character and (mixed or not character.isalpha()):
                name = (
                    f"U+{ord(character):04X} ({unicodedata.name(character, 'a control character').lower()})"
                )
                return f"{name}, which looks like '{alike}'" if alike else f"the invisible character {name}"
    return None

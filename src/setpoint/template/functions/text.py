"""Functions that make or split text."""

import hashlib
import json
import math
import sys
from functools import partial
from urllib.parse import quote, urlencode, urlunsplit

from setpoint.model.problems import did_you_mean
from setpoint.model.values import Unknown, Value, is_known
from setpoint.template import limits
from setpoint.template.expressions import Call, Expression, Function, Undecided, on_values
from setpoint.template.functions.arguments import allow_keys, as_list, as_map, as_text, list_of, require_keys
from setpoint.template.values import Refusal, TooMuch, check_size, kind_name, quoted


def _is_decided(value: Value) -> bool:
    return not isinstance(value, Unknown)


def _require_known(args: Value) -> None:
    """Called once the known parts are checked, so that an unknown hides no mistake beside it."""
    if not is_known(args):
        raise Undecided


def _json(value: Value) -> str:
    try:
        return json.dumps(value, sort_keys=True, default=str)
    except TypeError:
        raise Refusal("a map whose keys are of mixed types cannot be written as JSON") from None


def _join(args: Value, *, structures: bool) -> str:
    delimiter = as_text(args[0], "the delimiter")
    pieces = []
    for items in filter(_is_decided, args[1:]):
        for item in as_list((items or None) if structures else items, "what is joined"):
            if structures and isinstance(item, dict | list):
                pieces.append(_json(item))
            elif _is_decided(item):
                pieces.append("" if item is None else as_text(item, "each item"))
    _require_known(args)
    check_size(characters=sum(map(len, pieces)) + len(delimiter) * len(pieces))
    return delimiter.join(pieces)


def _replacement(key: str, value: Value, structures: bool, allow_empty: bool) -> str:
    if not allow_empty and value in (None, "", [], {}):
        raise Refusal("a param has no value", quoted(key))
    if not isinstance(value, dict | list):
        return "" if value is None else str(value)
    if not structures:
        hint = "Maps and lists are written as JSON from heat_template_version 2015-10-15."
        raise Refusal(f"a param must be text or a number, not {kind_name(value)}", quoted(key), hint)
    return _json(value)


def _replace(args: Value, *, structures: bool = True, strict: bool = False, allow_empty: bool = True) -> str:
    text, params = as_text(args["template"], "the template"), args["params"]
    if params is None:
        raise Refusal("params must be a map, not null")
    params = as_map(params, "params")
    if not all(key and isinstance(key, str) for key in params):
        raise Refusal("each placeholder must be text, and not empty")
    if len(text) * len(params) > limits.current().replace_work:
        raise TooMuch(f"characters times placeholders is over the limit of {limits.current().replace_work:,}")
    # Longer placeholders go first, and what was put in is never searched. So each placeholder gives way to
    # one character that occurs nowhere else, and those are all exchanged at the end.
    taken = set(text).union(*params)
    spare = (code for code in range(sys.maxunicode, 0, -1) if chr(code) not in taken)
    table, size, absent = {}, len(text), []
    for key in sorted(params, key=lambda key: (-len(key), key)):
        value = _replacement(key, params[key], structures, allow_empty)
        if count := text.count(key):
            code = next(spare, None)
            if code is None:
                raise TooMuch("the text is over the limit of a million different characters")
            table[code], text = value, text.replace(key, chr(code))
            size += count * (len(value) - len(key))
        else:
            absent.append(key)
    if strict and absent:
        raise Refusal("some params are not in the template", ", ".join(map(quoted, absent[:10])))
    _require_known(params)
    check_size(characters=size)
    return text.translate(table)


def _replace_shape(args: Expression) -> None:
    require_keys(args, "template", "params")
    if not isinstance(args["params"], dict | Call):
        raise Refusal(f"params must be a map, not {kind_name(args['params'])}")


def _cfn_replace_shape(args: Expression) -> None:
    list_of("[map of placeholders, text]", 2)(args)
    _replace_shape({"params": args[0], "template": args[1]})


def _cfn_replace(args: Value) -> str:
    return _replace({"params": args[0], "template": args[1]}, structures=False)


def _pieces(delimiter: Value, text: Value) -> list[str]:
    text = as_text(text, "what is split")
    if delimiter is not None and not as_text(delimiter, "the delimiter"):
        raise Refusal("the delimiter is empty")
    pieces: list[str] = text.split(delimiter, limits.current().result_values)
    check_size(values=len(pieces))
    return pieces


_SPLIT_USAGE = "[delimiter, text] or [delimiter, text, index]"


def _split_shape(args: Expression) -> None:
    if isinstance(args, str | dict):
        raise Refusal(f"the arguments must be {_SPLIT_USAGE}")


def _split(args: Value) -> Value:
    list_of(_SPLIT_USAGE, 2, math.inf)(args)
    if args[1] is None:
        return None
    pieces = _pieces(args[0], args[1])
    if len(args) == 2:
        return pieces
    try:
        return pieces[int(args[2])]
    except (ValueError, TypeError, OverflowError):
        raise Refusal("the index must be a whole number", quoted(args[2])) from None
    except IndexError:
        raise Refusal("the index is out of range", f"{args[2]} of {len(pieces)} pieces, from 0") from None


def _digest(args: Value) -> str:
    list_of("[algorithm, text]", 2)(args)
    algorithm, text = as_text(args[0], "the algorithm").lower(), as_text(args[1], "the value")
    known = sorted(name for name in hashlib.algorithms_available if not name.startswith("shake"))
    if algorithm not in known:
        raise Refusal("there is no such algorithm", quoted(algorithm), did_you_mean(algorithm, known))
    try:
        return hashlib.new(algorithm, text.encode("latin-1"), usedforsecurity=False).hexdigest()
    except UnicodeEncodeError:
        raise Refusal("the value has a character outside Latin-1") from None
    except ValueError:
        raise Refusal("this Python cannot run the algorithm", quoted(algorithm)) from None


_URL_PARTS = ("scheme", "username", "password", "host", "port", "path", "query", "fragment")


def _check_url(args: Expression) -> None:
    if not isinstance(args, dict):
        raise Refusal("the arguments must be a map of the URL's parts")
    allow_keys(args, *_URL_PARTS)
    for part, value in args.items():
        if isinstance(value, Call):
            continue
        if part == "port":
            try:
                valid = 0 < int(value) < 2**16
            except (ValueError, TypeError, OverflowError):
                valid = False
            if not valid:
                raise Refusal("the port must be a number from 1 to 65535", quoted(value))
        elif part == "query" and not isinstance(value, dict):
            raise Refusal(f"the query must be a map, not {kind_name(value)}")
        elif part != "query":
            as_text(value, f"the {part}")


def _url(args: Value) -> str:
    _check_url(args)
    scheme, host = args.get("scheme", ""), args.get("host", "")
    if ":" in scheme:
        raise Refusal("the scheme must not contain ':'")
    try:
        user, password = (quote(args.get(part, ""), safe="") for part in ("username", "password"))
        host = quote(host[1:-1] if host.startswith("[") and host.endswith("]") else host, safe=":")
        query = urlencode(as_map(args.get("query"), "the query")).replace("%2F", "/")
        path, fragment = quote(args.get("path", "")), quote(args.get("fragment", ""))
    except UnicodeError:
        raise Refusal("a part is not valid Unicode") from None
    login = f"{user}:{password}@" if password else f"{user}@" if user else ""
    port = f":{args['port']}" if "port" in args else ""
    location = login + (f"[{host}]" if ":" in host else host) + port
    return str(urlunsplit((scheme, location, path, query, fragment)))


def _replacing(**options: bool) -> Function:
    return Function(
        on_values(partial(_replace, **options), "string", partial=True, fixed=True, verbatim=True),
        _replace_shape,
    )


JOIN_TEXT = Function(
    on_values(partial(_join, structures=False), "string", partial=True, fixed=True, verbatim=True),
    list_of("[delimiter, list]", 2),
)
JOIN = Function(
    on_values(partial(_join, structures=True), "string", partial=True, fixed=True, verbatim=True),
    list_of("[delimiter, list, ...]", 2, math.inf),
)
REPLACE_TEXT = _replacing(structures=False)
REPLACE = _replacing()
REPLACE_STRICT = _replacing(strict=True)
REPLACE_VERY_STRICT = _replacing(strict=True, allow_empty=False)
CFN_REPLACE = Function(on_values(_cfn_replace, "string", partial=True, verbatim=True), _cfn_replace_shape)
SPLIT = Function(on_values(_split), _split_shape)
CFN_SPLIT = Function(
    on_values(lambda args: _pieces(as_text(args[0], "the delimiter"), args[1]), "list"),
    list_of("[delimiter, text]", 2),
)
DIGEST = Function(on_values(_digest, "string"))
MAKE_URL = Function(on_values(_url, "string"), check=_check_url)
# Heat leaves the text as it is: the compute client does the encoding.
BASE64 = Function(on_values(lambda args: as_text(args, "the argument"), "string", verbatim=True))

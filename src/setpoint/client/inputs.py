"""Turns the command line's paths, URLs and parameters into a `Bundle`."""

import io
import os
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from urllib.parse import quote, unquote, urljoin

from setpoint.client.checkouts import check_readable
from setpoint.model.bundle import Bundle
from setpoint.model.problems import InvalidInput, Problem, did_you_mean
from setpoint.model.values import MASK, Json
from setpoint.template import limits
from setpoint.template.collect import collect, collect_over


def read_bundle(
    template: str | None,
    environments: Sequence[str] = (),
    parameters: Sequence[str] = (),
    parameter_files: Sequence[str] = (),
    *,
    existing: Bundle | None = None,
    values: Mapping[str, Json] | None = None,
) -> Bundle:
    """Read a template and all that it names.

    With `existing`, the input is laid over that bundle, and `template` is optional. `values` are parameters
    that need no parsing.
    """
    for name in filter(None, (template, *environments)):
        if (slip := re.match(r"[\w-]+=", name)) and not os.path.exists(name):  # noqa: PTH110
            hint = "A parameter is given with --parameter."
            raise InvalidInput(Problem(f"Cannot read '{slip[0]}{MASK}': there is no such file", None, hint))
    template_url = None if template is None else to_url(template)
    environment_urls = [to_url(name) for name in environments]
    base = template_url or (existing.template if existing else "")
    values = {**(values or {}), **read_parameters(parameters, parameter_files, base)}
    if existing is not None:
        return collect_over(existing, template_url, environment_urls, values, fetch, check_link)
    if template_url is None:
        raise InvalidInput(Problem("No template is given", suggestion="Name one with -t FILE."))
    return collect(template_url, environment_urls, values, fetch, check_link)


def read_parameters(parameters: Sequence[str], files: Sequence[str], template_url: str) -> dict[str, Json]:
    # As in the OpenStack client, a lone option may hold several parameters: a=1;b=2.
    pieces = parameters[0].split(";") if len(parameters) == 1 else ()
    typed = pieces if pieces and all("=" in piece for piece in pieces) else parameters
    read = _pairs(files, "--parameter-file", lambda name: _parameter_file(name, template_url))
    return _pairs(typed, "--parameter", str) | read


def to_url(name: str) -> str:
    if name.startswith(("http://", "https://", "file://")):
        return name
    # Links are not followed: files are named relative to where the template appears to be.
    return Path(os.path.normpath(Path(name).absolute())).as_uri()


def to_path(url: str) -> Path | None:
    if not url.startswith("file:"):
        return None
    return Path(
        unquote(
            url.removeprefix("file:").removeprefix("//localhost").removeprefix("//"), errors="surrogateescape"
        )
    )


def check_link(url: str, named_in: str) -> None:
    if (path := to_path(url)) and (source := to_path(named_in)):
        check_readable(path, source)


def fetch(url: str) -> bytes:
    """The content of a file or URL. Reading stops one byte past the limit, which is enough to refuse it."""
    if (path := to_path(url)) is not None:
        return _read(path)
    if url.startswith(("http://", "https://")):
        from setpoint.client.download import download

        return download(url)
    raise InvalidInput("only files and http or https URLs can be read")


def read_text(url: str) -> str:
    """A text file as an editor shows it: with no byte order mark, and with plain line breaks."""
    try:
        return io.TextIOWrapper(io.BytesIO(_fetch_whole(url)), "utf-8-sig").read()
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InvalidInput(Problem(f"line {line} is not UTF-8 text", None, "Save it as UTF-8.")) from None
    except OSError as error:
        raise InvalidInput(str(error.strerror)) from None


def _fetch_whole(url: str) -> bytes:
    """As `fetch`, but a file that is over the limit is refused."""
    content, most = fetch(url), limits.current().file_bytes
    if len(content) > most:
        raise InvalidInput(f"it is over the limit of {limits.size(most)} a file")
    return content


def _read(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(limits.current().file_bytes + 1)
    except FileNotFoundError:
        neighbours = [entry.name for entry in path.parent.glob("*")]
        raise InvalidInput(
            Problem("there is no such file", None, did_you_mean(path.name, neighbours))
        ) from None
    except ValueError:
        raise InvalidInput("that is not a possible name for a file") from None


def _pairs(options: Sequence[str], flag: str, read: Callable[[str], str]) -> dict[str, Json]:
    """Parse NAME=VALUE options. A name that is given more than once gets a list."""
    found: dict[str, list[str]] = {}
    for number, option in enumerate(options, 1):
        name, equals, value = option.partition("=")
        if not (name and equals):
            # The text is not shown: it may be a password whose name was forgotten.
            raise InvalidInput(f"{flag} number {number} is not of the form NAME=VALUE")
        if any("\ud800" <= character <= "\udfff" for character in option):
            raise InvalidInput(f"{flag} number {number} is not UTF-8 text")
        found.setdefault(name, []).append(read(value))
    return {name: values[0] if len(values) == 1 else values for name, values in found.items()}


def _parameter_file(name: str, template_url: str) -> str:
    """Read a --parameter-file: beside the template, as the OpenStack client does, or else in this folder."""
    url = to_url(name)
    if "://" not in name:
        beside = urljoin(template_url, quote(name))
        path = to_path(beside)
        if os.path.exists(path) if path else not os.path.exists(name):  # noqa: PTH110
            url = beside
    try:
        return _fetch_whole(url).decode("utf-8-sig")
    except UnicodeDecodeError:
        hint = "Save it as UTF-8, or encode it in base64 if it is binary."
        raise InvalidInput(Problem(f"Cannot read '{name}': it is not UTF-8 text", None, hint)) from None
    except OSError as error:
        raise InvalidInput(f"Cannot read {_file_named(name, url)}: {error.strerror}") from None
    except InvalidInput as error:
        message = f"Cannot read {_file_named(name, url)}: {error}"
        raise InvalidInput(Problem(message, None, error.problems[0].suggestion)) from None


def _file_named(name: str, url: str) -> str:
    """How an error names the file.

    What does not look like a file name is hidden: it may be the secret itself.
    """
    path = to_path(url)
    if (path and os.path.exists(path)) or re.fullmatch(r"[\w ./:~-]+\.[a-z]{2,5}", name):  # noqa: PTH110
        return f"'{name}'"
    return "the file of a --parameter-file"

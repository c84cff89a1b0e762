"""Reading the files that a site's settings name, with errors that give the file and the line."""

from collections.abc import Iterable
from pathlib import Path
from urllib.parse import unquote, urlsplit

from setpoint.model.problems import InvalidInput, Problem


def read_text(file: Path, encoding: str = "utf-8-sig") -> str:
    try:
        return file.read_text(encoding)
    except OSError as error:
        raise InvalidInput(f"Cannot read {file}: {error.strerror}.") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InvalidInput(f"{file}:{line}: The file is not UTF-8 text. Save it as UTF-8.") from None


def files_in(folder: Path) -> list[Path]:
    """The files that are not hidden, in the order of their names."""
    try:
        found = sorted(folder.absolute().iterdir())
        return [each for each in found if not each.name.startswith(".") and not each.is_dir()]
    except OSError as error:
        raise InvalidInput(f"Cannot read {folder}: {error.strerror}.") from None


def path_of(url: str) -> Path:
    return Path(unquote(urlsplit(url).path))


def described(problem: Problem) -> str:
    """The problem as one line of a log."""
    at = problem.position
    place = f"{path_of(at.file)}:{at.line}: " if at else ""
    return f"{place}{problem.message.rstrip('.')}. {problem.suggestion or ''}".rstrip()


def refuse_errors(problems: Iterable[Problem]) -> None:
    if errors := [problem for problem in problems if not problem.warning]:
        raise InvalidInput(*errors)

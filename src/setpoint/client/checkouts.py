"""Keeps the files of a Git checkout from naming files outside it.

CI plans the templates of pull requests and publishes the plans, so a template could print CI's credentials.
"""

import os
from pathlib import Path

from setpoint.model.problems import InvalidInput, Problem

_ALLOWED = "SETPOINT_READ_ALLOWED"


def check_readable(path: Path, named_in: Path) -> None:
    """Refuse a file that is outside the checkout of the one that names it, or is one of Git's own."""
    if "\0" in str(path):  # Reading it reports that.
        return
    folder, real = Path(os.path.realpath(named_in.parent)), Path(os.path.realpath(path))
    # The outermost, so that a submodule may use the files of the checkout that has it.
    checkouts = (each for each in (*reversed(folder.parents), folder) if os.path.lexists(each / ".git"))
    if (checkout := next(checkouts, None)) is None:
        return
    is_inside = real.is_relative_to(checkout)
    if is_inside and ".git" not in (part.lower() for part in real.relative_to(checkout).parts):
        return
    allowed = filter(None, os.environ.get(_ALLOWED, "").split(os.pathsep))
    if not any(real.is_relative_to(os.path.realpath(each)) for each in allowed):
        where = "one of Git's own files" if is_inside else f"outside the Git checkout {checkout}"
        advice = f"If you trust the template, name {real} or a folder above it in {_ALLOWED}."
        raise InvalidInput(Problem(f"it is {where}", None, advice))

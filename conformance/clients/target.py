"""The project in which a client works, and how its results are told."""

import subprocess
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from lab.configuration import login_variables
from lab.processes import ENV, Command, LabError

STACKS = Path(__file__).with_name("stacks")
"""The templates that the clients send."""
_LONGEST_SECONDS = 1200

Results = dict[str, str]
"""By case, why it failed. Empty text is a pass."""


@dataclass(frozen=True)
class Target:
    name: str
    """That of the region, the user, the project and its network."""
    folder: Path

    def run(self, command: Command, variables: Mapping[str, str] | None = None) -> str:
        """Run a program as the project's member, and log it. Returns its output, or raises `LabError`."""
        login = login_variables(self.name) | {"OS_REGION_NAME": self.name}
        del login["OS_CLIENT_CONFIG_FILE"]
        words, env = (
            [str(each) for each in command],
            {**ENV, **login, "HOME": str(self.folder), **(variables or {})},
        )
        try:
            done = subprocess.run(
                words,
                input="",
                env=env,
                cwd=self.folder,
                capture_output=True,
                text=True,
                timeout=_LONGEST_SECONDS,
            )
        except subprocess.TimeoutExpired as error:
            raise LabError(str(error)) from None
        with (self.folder / "client.log").open("a") as log:
            log.write(f"$ {' '.join(words)}\n{done.stdout}{done.stderr}\n")
        if done.returncode:
            raise LabError(f"exit status {done.returncode}: {done.stdout}{done.stderr}")
        return done.stdout


Client = Callable[[Target], Results]


def in_turn(cases: Mapping[str, Callable[[], object]]) -> Results:
    """Run cases that each build on the one before. A case fails by raising `LabError`."""
    results, failed = {}, ""
    for name, case in cases.items():
        try:
            results[name] = failed and f"it was not run, since {failed} failed"
            if not failed:
                case()
        except LabError as error:
            results[name], failed = str(error), name
    return results


def expect(what: str, found: object, wanted: object) -> None:
    if found != wanted:
        raise LabError(f"{what}: {found!r}, not {wanted!r}")

"""The files that `capture --out` writes."""

import os
from dataclasses import dataclass
from pathlib import Path

from setpoint.client.inputs import to_url
from setpoint.model.bundle import Bundle
from setpoint.model.problems import InvalidInput, Problem
from setpoint.template.collect import collect


@dataclass(frozen=True)
class CaptureFiles:
    template: Path
    environment: Path

    @classmethod
    def of(cls, folder: Path, stack: str) -> "CaptureFiles":
        return cls(folder / f"{stack}.yaml", folder / f"{stack}.env.yaml")

    def bundle(self, template: str, environment: str) -> Bundle:
        """What reading the files will give, once they have these texts."""
        texts = {to_url(str(self.template)): template, to_url(str(self.environment)): environment}
        first, second = texts
        return collect(first, [second], {}, lambda url: texts[url].encode())

    def write(self, bundle: Bundle) -> None:
        """A file that exists is never changed. It may have this very text, as after a dry run."""
        texts = {path: bundle.files[to_url(str(path))].encode() for path in (self.template, self.environment)}
        try:
            for path, text in texts.items():
                if os.path.lexists(path) and not (path.is_file() and path.read_bytes() == text):
                    raise InvalidInput(
                        Problem(f"{path} exists, and is never overwritten.", None, "Choose another folder.")
                    )
            self.template.parent.mkdir(parents=True, exist_ok=True)
            for path, text in texts.items():
                if not path.exists():
                    with path.open("xb") as file:
                        file.write(text)
        except OSError as error:
            raise InvalidInput(f"Cannot write to {self.template.parent}: {error.strerror}.") from None

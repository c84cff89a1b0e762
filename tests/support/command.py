"""The `setpoint` command, run as a user runs it."""

import json
import os
import subprocess
import sys

from tests.support.shared import ROOT

PROGRAM = [sys.executable, "-m", "setpoint"]


class Command:
    """`variables` choose the cloud. The user's own settings and state are kept out."""

    def __init__(self, folder, variables=None):
        inherited = {
            k: v
            for k, v in os.environ.items()
            if not k.startswith(("OS_", "SETPOINT_", "NO_COLOR", "COLUMNS"))
        }
        self.folder = folder
        self.environ = inherited | {"SETPOINT_STATE": str(folder / "state.db")} | (variables or {})

    def start(self, *words, **options):
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(
            [*PROGRAM, *map(str, words)], env=self.environ, cwd=ROOT, text=True, **streams | options
        )

    def __call__(self, *words, status=0):
        with self.start(*words) as process:
            out, err = process.communicate()
        assert process.returncode == status, out + err
        assert "Traceback" not in err
        return subprocess.CompletedProcess(words, status, out, err)

    def json(self, *words, status=0):
        return json.loads(self(*words, "-f", "json", status=status).stdout)

    def ids(self, stack):
        return {row["resource_name"]: row["physical_resource_id"] for row in self.json("resources", stack)}

    def write(self, name, document):
        path = self.folder / name
        path.write_text(document if isinstance(document, str) else json.dumps(document, indent=1))
        return path

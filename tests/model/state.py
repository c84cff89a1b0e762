"""The state as `show`, `resources` and `events` print it, read without the cost of a command."""

import shutil
import sqlite3
from contextlib import closing

from setpoint.engine.views import reports
from setpoint.store.store import Store


class State:
    def __init__(self, path):
        self.path, self.store = path, Store(path)

    def copy_to(self, path):
        with closing(sqlite3.connect(self.path)) as source, closing(sqlite3.connect(path)) as target:
            source.backup(target)
        shutil.copy(f"{self.path}.key", f"{path}.key")

    def copy_as_another(self, path):
        """A copy with an id of its own, whose service is not taken for this state's."""
        self.copy_to(path)
        own, keys = self.store.keyring.state_id, path.with_name(f"{path.name}.key")
        with closing(sqlite3.connect(path)) as copy, copy:
            copy.execute("UPDATE state SET id = ?", [other := "0" * len(own)])
        keys.write_text(keys.read_text().replace(f"{own}:", f"{other}:"))

    def switch_to(self, path):
        self.close()
        self.path, self.store = path, Store(path)

    def close(self):
        self.store.__exit__()

    def status(self, stack):
        return self._report(reports.stack_report, stack) or {"stack_status": "", "description": ""}

    def status_at(self, stack, path):
        """That of the stack, or of the nested stack at this path."""
        return self.resources(stack)[path]["resource_status"] if path else self.status(stack)["stack_status"]

    def exists(self, stack):
        status = self.status(stack)
        return bool(status["stack_status"]) and not status["deletion_time"]

    def resources(self, stack):
        return {row["resource_name"]: row for row in self._report(reports.resources_report, stack)}

    def events(self, stack):
        return self._report(reports.events_report, stack)

    def raw(self):
        """Each of its files, with the bytes as text."""
        files = self.path.parent.glob(f"{self.path.name}*")
        return [(file.name, _read(file)) for file in files if file.is_file()]

    def _report(self, report, stack):
        roots = self.store.roots(name=stack)
        return report(self.store, roots[-1]) if roots else []


def _read(file):
    return file.read_bytes().decode("latin-1")

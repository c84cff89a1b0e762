"""Cuts a command in this process short at one of its commits, as a kill or a full disk would."""

import contextlib
from dataclasses import dataclass

import pytest

from setpoint.store.database import Database
from setpoint.store.errors import StoreError


@dataclass
class Death:
    commits_left: int
    has_struck: bool = False


@contextlib.contextmanager
def dying_after(commits, state):
    """The state file takes this many commits of any kind, and then no more."""
    death, transaction = Death(commits), Database.transaction

    def counted(database, *, write=False):
        if write and database.name == str(state.resolve()):
            if not death.commits_left:
                death.has_struck = True
                raise StoreError("killed")
            death.commits_left -= 1
        return transaction(database, write=write)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Database, "transaction", counted)
        yield death

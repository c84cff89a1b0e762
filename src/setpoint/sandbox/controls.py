"""Direct access to the cloud's contents, with no HTTP and no log entry."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from setpoint.sandbox import keystone, seed
from setpoint.sandbox.core.api import Refusal, as_service
from setpoint.sandbox.core.clock import Clock, Delays
from setpoint.sandbox.core.cloud import Cloud, new_id
from setpoint.sandbox.core.holdings import Holding
from setpoint.sandbox.core.quotas import QUOTAS
from setpoint.sandbox.core.releases import RELEASES
from setpoint.sandbox.core.schedule import FALLIBLE
from setpoint.sandbox.core.store import Row, Table, public
from setpoint.sandbox.neutron import COLLECTIONS
from setpoint.sandbox.nova import states
from setpoint.sandbox.nova.fleet import hosts

OTHER_KINDS = (
    "server",
    "server_group",
    "keypair",
    "volume",
    "volume_attachment",
    "snapshot",
    "backup",
    "image",
)


class Controls:
    def __init__(self, path: Path | None, clock: Clock, delays: Delays) -> None:
        self.clock, self.delays = clock, delays
        self.cloud = Cloud(path, clock, delays)
        with self.edit() as cloud:
            if not cloud.store.newest():
                seed.populate(cloud)

    @contextlib.contextmanager
    def edit(self) -> Iterator[Cloud]:
        """The cloud, up to date and inside a transaction."""
        with self.cloud.store.transaction():
            self.cloud.catch_up()
            yield self.cloud

    def play(self, release: str) -> None:
        """Offer no more than an old release does. What the cloud holds stays as it is."""
        self.cloud.newest = dict(RELEASES[release].newest)
        self.cloud.withheld |= RELEASES[release].lacks

    def project_id(self, project: str = "demo") -> str:
        return keystone.PROJECTS[project]

    def user_id(self, user: str = "demo") -> str:
        return keystone.USERS[user]

    def inventory(self, project: str = "demo") -> dict[str, list[Row]]:
        """A copy of all that the project owns, by kind, oldest first."""
        with self.edit() as cloud:
            call, tables = as_service(cloud, keystone.PROJECTS[project]), cloud.tables()
            result = {}
            for collection in COLLECTIONS:
                table = collection.table(cloud)
                result[table.kind] = [
                    collection.view(call, row) for row in table.find("project_id", call.project_id)
                ]
            for kind in OTHER_KINDS:
                result[kind] = [public(row) for row in tables[kind].find("project_id", call.project_id)]
            return result

    def rows(self) -> list[tuple[str, Row]]:
        """A copy of all that the cloud stores, of every project, each with its kind."""
        with self.edit() as cloud:
            return cloud.store.rows()

    def losses(self) -> list[Holding]:
        """Every object, disk, public address, grant and link that has ceased to exist, in order."""
        with self.edit() as cloud:
            return cloud.store.losses()

    def settle(self) -> None:
        """Finish every transition now."""
        with self.edit() as cloud:
            cloud.catch_up(everything=True)

    def reset(self) -> None:
        """Go back to the starting contents."""
        with self.cloud.store.transaction():
            self.cloud.store.clear()
            seed.populate(self.cloud)

    def set_quota(self, name: str, limit: int, project: str = "demo") -> None:
        """`name` is like `compute.cores`, `network.port` or `volume.gigabytes`; -1 means no limit."""
        service, _, resource = name.partition(".")
        if resource not in QUOTAS.get(service, ()):
            raise ValueError(f"there is no quota named {name}")
        with self.edit() as cloud:
            cloud.set_quota(keystone.PROJECTS[project], name, limit)

    def quotas(self, project: str = "demo") -> dict[str, int]:
        names = [f"{service}.{resource}" for service in QUOTAS for resource in QUOTAS[service]]
        with self.edit() as cloud:
            return {name: cloud.quota(keystone.PROJECTS[project], name) for name in names}

    def fail_next(self, transition: str, count: int = 1) -> None:
        """Make the next transitions of this name, such as `server.create`, end badly."""
        if transition not in FALLIBLE:
            raise ValueError(f"{transition!r} is not one of {', '.join(sorted(FALLIBLE))}")
        self.cloud.schedule.doomed[transition] += count

    def set_error(self, id: str) -> None:
        """Put the object with this id in its error state."""
        with self.edit() as cloud:
            table, row = _locate(cloud, id)
            if "status" not in row:
                raise ValueError(f"a {table.kind} has no status")
            if table is cloud.servers:
                states.put_in_error(cloud, row, "The host lost the instance.")
            else:
                table.save(row, status="error" if table.kind in ("volume", "snapshot", "backup") else "ERROR")

    def set_fields(self, id: str, **fields: object) -> None:
        """Overwrite stored fields of the object with this id, with no check and no side effect."""
        with self.edit() as cloud:
            table, row = _locate(cloud, id)
            table.save(row, **fields)

    def stop_host(self, name: str) -> None:
        """Stop its nova-compute, which shows as down at once."""
        with self.edit() as cloud:
            hosts.stop(cloud, name)

    def start_host(self, name: str) -> None:
        """Start its nova-compute. One whose service was deleted registers anew."""
        with self.edit() as cloud:
            hosts.start(cloud, name)

    def token(self, user: str = "demo") -> str:
        with self.edit() as cloud:
            project_id = self.project_id(keystone.READERS.get(user, user))
            return keystone.issue_token(cloud, self.user_id(user), project_id)

    def expire_tokens(self) -> None:
        self.cloud.tokens.clear()

    def application_credential(self, user: str = "demo", name: str = "sandbox") -> Row:
        """A new credential, with its `id` and `secret`."""
        with self.edit() as cloud:
            return keystone.add_credential(cloud, self.user_id(user), self.project_id(user), name)

    def add(self, kind: str, name: str, **details: object) -> str:
        """Add one of `seed.ADDERS`, such as an `image` or a `flavor`, and return its id."""
        with self.edit() as cloud:
            if any(table.get(details["id"]) for table in cloud.tables().values() if "id" in details):
                raise ValueError(f"the id {details['id']} is taken")
            try:
                return str(seed.ADDERS[kind](cloud, name, **details)["id"])
            except Refusal as refusal:
                raise ValueError(refusal.message) from None

    def names(self) -> dict[str, dict[str, str]]:
        """For each kind that `add` takes, the names that a template can use, by id."""
        with self.edit() as cloud:
            return seed.names(cloud)

    def rename(self, kind: str, name: str, new_name: str) -> None:
        """Rename an object, such as an `image` or a `flavor`, given its name or id."""
        with self.edit() as cloud:
            table = cloud.tables()[kind]
            table.save(_named(table, name), name=new_name)

    def retire(self, kind: str, name: str) -> None:
        """Delete an `image` or a `flavor`. Servers that use it keep running."""
        if kind not in ("image", "flavor"):
            raise ValueError("only an image or a flavor can be retired")
        with self.edit() as cloud:
            table = cloud.tables()[kind]
            table.remove(_named(table, name))

    def reupload(self, kind: str, name: str) -> str:
        """Replace an `image` or a `flavor` by its like under a new id, and return that."""
        with self.edit() as cloud:
            table = cloud.tables()[kind]
            old = _named(table, name)
            table.remove(old)
            return str(table.add(public(old) | {"id": new_id()})["id"])


def _named(table: Table, name: str) -> Row:
    return table.first("name", name) or table[name]


def _locate(cloud: Cloud, id: str) -> tuple[Table, Row]:
    for table in cloud.tables().values():
        if table not in (cloud.deleted_servers, cloud.consumers) and (row := table.get(id)):
            return table, row
    raise KeyError(f"nothing has the id {id}")

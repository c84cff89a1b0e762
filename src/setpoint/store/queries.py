"""What the API looks up across a cloud's stacks, without reading each of them whole."""

from collections.abc import Collection, Iterator

from sqlalchemy import ColumnElement, select

from setpoint.model.cloud import Login
from setpoint.model.records import NestedStack, ResourceInstance
from setpoint.store import rows, tables
from setpoint.store.database import Database
from setpoint.store.keys import Keyring
from setpoint.store.paging import Key, Page, scan
from setpoint.store.usage import size_in

_ROOTS = tables.root_stacks
_SERVED = _ROOTS.alias("served")
_SERVED_URLS = select(_SERVED.c.auth_url).where(
    _SERVED.c.id.in_(
        select(tables.trusts.c.id).union(
            select(tables.operations.c.root_id).where(tables.IS_IN_QUEUE, ~tables.operations.c.by_command)
        )
    )
)


class Queries:
    """Queries within the cloud and region of a login, `cloud`. A `project_id` of None means all projects."""

    def __init__(self, database: Database, keyring: Keyring) -> None:
        self._database, self._keyring = database, keyring

    def addresses(self, cloud: Login) -> set[str]:
        """The auth URLs under which the cloud's stacks are recorded."""
        query = select(_ROOTS.c.auth_url).where(*within(cloud, None)).distinct()
        with self._database.transaction() as connection:
            return set(connection.scalars(query))

    def nested_stacks(
        self, cloud: Login, project_id: str | None, **equal: str
    ) -> list[tuple[str, NestedStack]]:
        """The nested stacks whose `id` or `name` is as given, each with the id of its root."""
        table = tables.nested_stacks
        query = select(table).join(_ROOTS, _ROOTS.c.id == table.c.root_id).where(*within(cloud, project_id))
        query = query.where(*(table.c[name] == value for name, value in equal.items()))
        with self._database.transaction() as connection:
            return [
                (row["root_id"], rows.nested_stack(row, self._keyring))
                for row in connection.execute(query).mappings()
            ]

    def instances(
        self,
        cloud: Login,
        project_id: str | None,
        kinds: Collection[str],
        page: Page,
        *,
        deploying: bool = False,
        by_round: bool = False,
        **equal: str | None,
    ) -> Iterator[tuple[Key, tuple[str, ResourceInstance]]]:
        """The instances of these types that have a physical id, by age, each with its project's id.

        `equal` may give the `physical_id`, the `guest`, or the `round`: the id of a deployment's latest
        config. `deploying` selects those that have such a config, and `by_round` sorts them by its age.
        """
        table = tables.instances
        query = select(table, _ROOTS.c.project_id).join(_ROOTS, _ROOTS.c.id == table.c.root_id)
        query = query.where(
            *within(cloud, project_id),
            table.c.kind.in_(kinds),
            table.c.physical_id_digest.is_not(None),
            *([table.c.round_digest.is_not(None)] if deploying else []),
            *(
                table.c[f"{name}_digest"] == self._keyring.digest(value)
                for name, value in equal.items()
                if value is not None
            ),
        )
        order = [table.c.round_began_at if by_round else table.c.created_at, table.c.id]
        for key, row in scan(self._database, query, order, page, size_in(table)):
            yield key, (row.pop("project_id"), rows.instance(row, self._keyring))


def within(cloud: Login, project_id: str | None) -> list[ColumnElement[bool]]:
    """The conditions for a cloud's stacks: those of a project, or under an auth URL that the service used."""
    if project_id is not None:
        return [_ROOTS.c.region == cloud.region, _ROOTS.c.project_id == project_id]
    known = (_ROOTS.c.auth_url == cloud.auth_url) | _ROOTS.c.auth_url.in_(_SERVED_URLS)
    return [_ROOTS.c.region == cloud.region, known]

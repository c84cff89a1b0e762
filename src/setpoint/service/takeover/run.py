"""A takeover of all of a Heat's stacks, or of some projects'. Each stack is stored whole or not at all."""

import asyncio
import logging
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import partial

from setpoint.cloud.connect import log_in
from setpoint.engine.operations.importing.shared_ownership import is_forced
from setpoint.engine.operations.takeover.changes import heat_digest
from setpoint.engine.operations.takeover.proposal import ChangedHere
from setpoint.model.cloud import Cloud
from setpoint.model.heat import HeatStack, Takeover
from setpoint.model.problems import InvalidInput, Problem, SetpointError, with_place
from setpoint.model.usage import StateFull
from setpoint.model.values import Json
from setpoint.service.administration import acting_on, command_for, stacks_for
from setpoint.service.context import ServiceContext
from setpoint.service.global_environments import GlobalEnvironments
from setpoint.service.takeover import software
from setpoint.service.takeover.config import HeatConfig
from setpoint.service.takeover.database import DatabaseError, HeatDatabase, Row, Unreadable
from setpoint.service.takeover.engines import EnginesRunning, require_stopped, wait_until_stopped
from setpoint.service.takeover.issued import Issuer
from setpoint.service.takeover.stacks import StackReader
from setpoint.store.errors import StoreError
from setpoint.template.limits import enforcing

log = logging.getLogger(__name__)

_AT_ONCE = 4


class Result(StrEnum):
    TAKEN = "taken over"
    READY = "ready"
    """For a dry run: it can be taken over."""
    HERE = "already here"
    REFUSED = "refused"


@dataclass
class StackReport:
    id: str
    stack_name: str
    project: str
    stack_status: str
    result: Result = Result.REFUSED
    problems: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


class SiteTakeover:
    def __init__(
        self, context: ServiceContext, config: HeatConfig, database: HeatDatabase, *, dry_run: bool
    ) -> None:
        self._context, self._config, self._database, self._dry_run = context, config, database, dry_run
        self._store, self._region = context.store, context.tenants.own.region
        self._issuer, self._globals = Issuer(), GlobalEnvironments.read(config.environment_dir)
        self._logins = {"trustee": config.trustee, "domain_admin": config.domain_admin}
        self._roots: list[Row] = []
        self._users_by_project: dict[str, list[str]] = {}
        self.problems: list[str] = []
        self.warnings: list[str] = []
        """Like `problems`, about the site rather than one stack."""

    async def prepare(self, projects: Collection[str], tell: Callable[[str], None]) -> list[Row]:
        """Check all that is the same for every stack, and give the stacks to take. Nothing is stored."""
        config, tenants = self._config, self._context.tenants
        if config.region not in (None, "", self._region):
            raise InvalidInput(
                f"Heat serves the region {config.region}, and this login is for {self._region}."
            )
        tenants.heat_logins = lambda: self._logins
        if config.trustee:
            await asyncio.to_thread(tenants.check_heat_trustee)
        async with log_in(tenants.own_settings()) as cloud:
            self._issuer = await self._find_issuer(cloud)
            if not self._dry_run:
                await wait_until_stopped(self._database, cloud, tell)
        if not config.environment_dir.is_dir():
            self.warnings.append(f"Heat's environment_dir, {config.environment_dir}, is not on this machine.")
        self._roots, orphans = self._database.root_stacks(), self._database.orphans()
        if unknown := sorted(set(projects) - {row["tenant"] for row in (*self._roots, *orphans)}):
            raise InvalidInput(
                Problem(f"Heat has no stack in project {', '.join(unknown)}.", None, "Give its id.")
            )
        self._warn_of_deleted(projects)
        self.warnings += [_left_behind(row) for row in orphans if not projects or row["tenant"] in projects]
        return [row for row in self._roots if row["tenant"] in (projects or [row["tenant"]])]

    async def run(
        self, roots: Sequence[Row], projects: Collection[str], tell: Callable[[StackReport], None]
    ) -> list[StackReport]:
        if not self._dry_run:
            self._store.site.set("heat logins", self._region, self._logins)
            self._store.site.set("heat stacks", self._region, {row["id"]: row["name"] for row in self._roots})
        reports = [
            StackReport(row["id"], row["name"], row["tenant"], f"{row['action']}_{row['status']}")
            for row in roots
        ]
        waiting = iter(reports)

        async def work() -> None:
            for report in waiting:
                await self._report_on(report)
                tell(report)

        workers = [asyncio.ensure_future(work()) for _ in range(_AT_ONCE)]
        try:
            await asyncio.gather(*workers)
        finally:
            for worker in workers:
                worker.cancel()
            await asyncio.wait(workers)
        if not self._dry_run:
            self._take_software(projects)
        return reports

    async def _find_issuer(self, cloud: Cloud) -> Issuer:
        config, tenants = self._config, self._context.tenants
        listed = cloud.service("cloudformation").root if cloud.offers("cloudformation") else ""
        signal_url, metadata_url = (
            (url or listed).rstrip("/").removesuffix("/waitcondition").removesuffix("/v1")
            for url in (config.waitcondition_url, config.metadata_url)
        )
        issuer = Issuer(signal_url, metadata_url, f"{tenants.own.auth_url}/v3", self._region)
        if not config.domain_admin:
            self.warnings.append(
                "Heat has no stack domain, so the users that it made for guests are never deleted."
            )
            return issuer
        domain_id, users = await asyncio.to_thread(tenants.stack_users)
        for user in users.values():
            self._users_by_project.setdefault(user.get("default_project_id"), []).append(user["id"])
        return replace(issuer, domain_id=domain_id, users=users)

    def _warn_of_deleted(self, projects: Collection[str]) -> None:
        in_heat = {row["id"] for row in self._roots}
        for each in self._store.site.takeovers().values():
            is_asked = each.region == self._region and each.project_id in (projects or [each.project_id])
            is_gone = each.id not in in_heat and not each.is_released
            if is_asked and is_gone and self._store.roots(id=each.id, living=True):
                self.warnings.append(
                    f"Heat no longer has {each.name} ({each.id}), which was taken over. "
                    f"If it was deleted there, drop it here with {self._forget(each.id)}. "
                    f"If it was abandoned, run {self._release(each.id, each.project_id, '--force')}."
                )

    def _forget(self, stack_id: str) -> str:
        settings = self._context.settings
        login = ["--os-cloud", settings.os_cloud] if settings.os_cloud else []
        return f"`{command_for(settings, 'admin', 'stacks', 'forget', stack_id, *login)}`"

    def _release(self, stack_id: str, project_id: str, *options: str) -> str:
        command = command_for(self._context.settings, "import", stack_id, "--release", *options)
        return f"`{command}` with a login in project {project_id}"

    async def _report_on(self, report: StackReport) -> None:
        try:
            with enforcing(self._context.settings.limits_for(report.project)):
                await self._take(await asyncio.to_thread(self._read, report.id), report)
        except (DatabaseError, EnginesRunning, StoreError):
            raise
        except ChangedHere as error:
            report.problems = [
                f"{error} To go by Heat's records, drop these with {self._forget(report.id)}. "
                f"To go by these, run {self._release(report.id, report.project, '--force')}."
            ]
        except InvalidInput as error:
            said = (" ".join(filter(None, [with_place(each), each.suggestion])) for each in error.problems)
            report.problems = list(dict.fromkeys(said))
        except SetpointError as error:
            report.problems = [str(error)]
        except Exception as error:  # Its text may hold a secret. One odd stack must not hold up the others.
            log.debug("Stack %s cannot be taken over.", report.id, exc_info=True)
            report.problems = [f"Reading it failed with {type(error).__name__}. --debug shows where."]

    def _read(self, stack_id: str) -> HeatStack:
        with self._database.reading() as heat:
            with_globals = partial(self._globals.under, catalog=self._context.catalog)
            return StackReader(heat, self._issuer, with_globals).root(stack_id)

    async def _take(self, source: HeatStack, report: StackReport) -> None:
        context, settings = self._context, self._context.settings
        earlier = self._store.site.takeovers(source.id).get(source.id)
        if self._is_forced(source.id, earlier):
            if earlier and not self._dry_run:  # Even if it once let go, Heat has the stack now.
                self._store.site.mark(source.id, is_forced=True, is_released=False, is_stale=False)
            report.result = Result.HERE
            report.warnings = [
                "It was released by force, so Heat's records are not read. If Heat is started again, "
                f"run {self._release(source.id, source.project_id)}."
            ]
            return
        if earlier and earlier.heat_digest == heat_digest(source):
            report.result = Result.HERE
            return
        if earlier and not self._dry_run:  # The mark goes with the record, if the stack is taken over anew.
            self._store.site.mark(source.id, is_stale=True)
        # A guest's credentials keep their first URL, so only one that the site has chosen may be used.
        callback_config = replace(
            settings.callback_config, signal_url=settings.signal_url or settings.public_url
        )
        async with acting_on(context, source.project_id, source.trust) as cloud:
            stacks = stacks_for(context, cloud, callback_config)
            found = await stacks.plan_takeover(source)
            report.warnings = list(found.warnings)
            if not source.trust or cloud.login.user_id != source.trust["user_id"]:
                retrust = command_for(settings, "admin", "stacks", "retrust", source.id)
                report.warnings.append(
                    "It has no trust that works, so no alarm can scale it, as in Heat. "
                    f"Once the service has started, a member of its project can run `{retrust}`."
                )
            if not self._dry_run:
                require_stopped(self._database)
                await stacks.apply_takeover(replace(found, leftovers=list(self._leftovers(source))))
        report.result = Result.READY if self._dry_run else Result.TAKEN

    def _is_forced(self, stack_id: str, earlier: Takeover | None) -> bool:
        if earlier:
            return earlier.is_forced or earlier.is_released
        roots = self._store.roots(id=stack_id, living=True)
        return any(is_forced(self._store.read_stack(each).root, None) for each in roots)

    def _leftovers(self, source: HeatStack) -> Iterator[Json]:
        """What Heat would delete with the stack, besides its objects and its own trust."""
        stacks = [stack for _, stack in source.walk()]
        projects = {stack.user_project_id for stack in stacks} - {None, source.project_id}
        for project_id in sorted(map(str, projects)) if self._issuer.users is not None else ():
            yield {"project_id": project_id, "stack_users": self._users_by_project.get(project_id, [])}
        # An OS::Heat::Stack has one of its own, unless it shares its parent's.
        yield from (each.trust for each in stacks if each.trust and each.trust != source.trust)

    def _take_software(self, projects: Collection[str]) -> None:
        with self._database.reading() as heat:
            for project_id, records in software.free_standing(heat).items():
                if project_id in (projects or [project_id]):
                    try:
                        software.take_over(heat, self._store, self._region, project_id, records)
                    except (Unreadable, StateFull) as error:
                        self.problems.append(
                            f"The software configs of project {project_id} are not all here: {error}"
                        )


def _left_behind(orphan: Row) -> str:
    listed = ", ".join(f"{each['name']} ({each['nova_instance']})" for each in orphan["resources"])
    return (
        f"{orphan['name']} ({orphan['id']}) in project {orphan['tenant']} stays behind, "
        "since Heat has deleted a stack that it was nested in. "
        + (f"Its resources may still exist, and be in use: {listed}." if listed else "It has no resources.")
    )

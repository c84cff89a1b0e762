"""Gathers the evidence on each command, keeps the ledger up to date, and applies the rules."""

import copy
import re

from tests.model.declared import KINDS
from tests.model.judge import losses, lost_states, outcomes, snapshots
from tests.model.judge.case import SETTLED, Case, Moment, Operation
from tests.model.judge.ledger import HAND, Ledger, instances

RULES = [*losses.RULES, *outcomes.RULES, *snapshots.RULES, *lost_states.RULES]
_UNSURE = "like one that is retained"


class Court:
    def __init__(self, sandbox, state, features):
        self._sandbox, self._state, self._features = sandbox, state, features
        self.ledger = Ledger(sandbox)
        self._operations, self._scalings = {}, []

    def moment(self, stack, within=""):
        ledger, status = self.ledger, self._state.status_at(stack, within)
        entries = {id: copy.copy(entry) for id, entry in ledger.entries.items()}
        return Moment(ledger.cloud, entries, dict(ledger.makers), status, self._state.resources(stack))

    def hear(self, stack, verb, run, before, operation, stored, **circumstances):
        """`stored` is what the stack's template now declares. Gives the case and the findings."""
        operation = self._operation(stack, verb, run, before, operation)
        if operation.restores and circumstances["disturbed"]:
            changes = snapshots.overwritten(circumstances["requests"], before.entries)
            operation.plans += [{"changes": changes, "rolls": []}] if changes else []
        lost = self.ledger.take_stock(stack)
        rows, status = self._state.resources(stack), self._state.status_at(stack, operation.within)
        stored = operation.goes_back_to or stored
        findings = [] if verb == "move" else list(self._take_over(stack, rows, operation))
        self.ledger.read_listing(stack, rows, events := self._state.events(stack), self._features)
        declared = operation.declared or {}
        self.ledger.read_links(declared, rows)
        if status.startswith("ROLLBACK"):
            self.ledger.read_links(stored, rows)  # It makes again a link whose end was deleted by hand.
            declared = {path: each for path, each in declared.items() if path in stored}
        after = Moment(self.ledger.cloud, self.ledger.entries, self.ledger.makers, status, rows)
        case = Case(
            stack,
            verb,
            run,
            operation,
            before,
            after,
            lost,
            declared=declared,
            stored=stored,
            **circumstances,
        )
        self._follow_policies(case)
        self._follow_notes(stack, events)
        findings += [finding for rule in RULES for finding in rule(case, self.ledger)]
        lost_states.follow(case, self.ledger)
        operation.existing -= set(lost)
        operation.made |= after.cloud.holdings - operation.existing
        if case.reached or (verb == "signal" and run.status == 0):
            self._scalings.clear()
        return case, list(dict.fromkeys(findings))

    def disown(self, entries):
        """The state that knew these objects is no longer in use, so they count as made by hand."""
        ledger, ids = self.ledger, {each.id for each in entries}
        for entry in ledger.entries.values():
            if entry.owner != HAND and (entry.id in ids or entry.whole in ids):
                entry.stray, entry.owner, entry.kept = entry.owner, HAND, ""
        for each in ledger.makers:
            if ids.intersection(each.ends):
                ledger.makers[each] = HAND
        self._operations.clear()

    def end_operations(self):
        """The stack's records were made anew, so there is nothing to resume or to roll back."""
        self._operations.clear()
        self._scalings.clear()

    def start_afresh(self):
        """With an empty state."""
        ledger = self.ledger
        self.disown(ledger.entries.values())
        ledger.makers, ledger.declarers, ledger.snapshots = dict.fromkeys(ledger.makers, HAND), {}, []
        for entry in ledger.entries.values():
            entry.ignored = False
        self._scalings.clear()

    def _operation(self, stack, verb, run, before, operation):
        if verb in ("resume", "cancel"):
            operation = self._operations.get(stack, Operation())
            operation.existing &= before.cloud.holdings
            operation.existing |= before.cloud.holdings - operation.made
            operation.plans += run.plans
            if operation.restores:
                operation.plans.append(
                    {"changes": snapshots.replacements(operation.restores, self.ledger), "rolls": []}
                )
        else:
            operation.existing, operation.plans = set(before.cloud.holdings), list(run.plans)
            if earlier := run.plans and self._operations.get(stack):
                earlier.members = None
            if verb == "up" and before.status in SETTLED and not self._scalings:
                operation.members = outcomes.members_of(before.rows)
            if run.plans and verb in ("up", "destroy") and not operation.within:
                self._operations[stack] = operation
        if verb == "signal":
            self._scalings += run.plans
        # A scaling that was approved and then interrupted is finished by the next command.
        operation.plans += [plan for plan in self._scalings if plan not in operation.plans]
        return operation

    def _take_over(self, stack, rows, operation):
        for id, path in instances(rows):
            entry = self.ledger.entries.get(id)
            if entry and (entry.owner != stack or entry.kept) and operation.changes(path, "import"):
                declared = (operation.declared or {}).get(path)
                if declared and declared.external_id:
                    continue
                if entry.owner in (HAND, stack):
                    entry.owner, entry.kept, entry.policies = stack, "", {None, "Retain"}
                    entry.stray = ""
                else:
                    yield f"taken over: {entry} belongs to stack {entry.owner}"

    def _follow_notes(self, stack, events):
        """A volume of a server that came and went within one command is in no plan."""
        for each in events:  # Nor does the API's preview say what is retained.
            entry = self.ledger.entries.get(each["physical_resource_id"])
            if entry and not entry.listed and each["resource_status_reason"].startswith("Retained"):
                entry.kept = entry.kept or ("retained" if entry.owner == stack else "")
        reasons = (each["resource_status_reason"] for each in events)
        for id in re.findall(
            r"volume ([\w-]+)", " ".join(each for each in reasons if "leaves behind" in each)
        ):
            if (entry := self.ledger.entries.get(id)) and not entry.path and not entry.whole:
                entry.kept = entry.kept or "left behind"

    def _follow_policies(self, case):
        declared = case.operation.declared or {}
        for entry in self.ledger.of(case.stack):
            if (now := declared.get(entry.path)) and (case.operation.plans or case.reached):
                policy = "Retain" if now.external_id else now.policy
                entry.policies = {policy} | (set() if case.reached and entry.listed else entry.policies)
            entry.twin |= not entry.ever_listed and bool(case.operation.changes(entry.path, "delete"))
            if not (entry.listed or entry.twin) and _is_retained(entry, case):
                entry.kept = entry.kept or ("retained" if entry.path else _UNSURE)
            elif entry.listed and entry.kept == _UNSURE:
                entry.kept = ""
            if entry.serves and entry.whole in self.ledger.entries:
                entry.kept = self.ledger.entries[entry.whole].kept
            if entry.kind == "server" and entry.kept:  # One that failed to boot lists volumes that it lacks.
                for server, id in case.after.cloud.listed_volumes:
                    if server == entry.id and (volume := self.ledger.entries.get(id)) and not volume.path:
                        volume.kept = volume.kept or entry.kept
            lagged = any(each.fault == "lag" for each in case.requests)
            if (
                lagged
                and entry.kind == "security_group"
                and entry.whole
                and entry.whole not in self.ledger.entries
            ):
                entry.kept = "a project's default group that no listing showed"
            server_gone = entry.whole and entry.whole not in self.ledger.entries
            told = case.operation.listing("left_behind", entry.id) or entry.id in case.run.out + case.run.err
            if entry.kind == "volume" and server_gone and (entry.in_service or told):
                entry.kept = "left behind"


def _is_retained(entry, case):
    if entry.path:
        return "Retain" in entry.policies or bool(case.operation.changes(entry.path, "retain"))
    # A kill kept its id from the stack, so it is known only by its kind.
    changes = (
        each for plan in case.operation.plans for each in plan["changes"] if each["action"] == "retain"
    )
    known = {path for _, path in instances(case.before.rows)}
    kinds = {KINDS.get(each["resource_type"]) for each in changes if each["resource"] not in known}
    return entry.kind in kinds and not entry.whole

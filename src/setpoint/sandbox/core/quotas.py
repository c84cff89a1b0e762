"""The quotas that each service has, and the API for them that Nova and Cinder share."""

from setpoint.sandbox.core import checks
from setpoint.sandbox.core.api import Call, Reply, Routes
from setpoint.sandbox.core.store import Row

QUOTAS = {
    "network": (
        *("network", "subnet", "subnetpool", "port", "router", "router_route", "floatingip"),
        *("security_group", "security_group_rule"),
    ),
    "compute": (
        *("instances", "cores", "ram", "key_pairs", "metadata_items"),
        *("server_groups", "server_group_members"),
        *("injected_files", "injected_file_content_bytes", "injected_file_path_bytes"),
        *("fixed_ips", "floating_ips", "security_groups", "security_group_rules"),
    ),
    "volume": ("volumes", "gigabytes", "per_volume_gigabytes", "snapshots", "backups", "backup_gigabytes"),
}


def serve_quota_sets(route: Routes, service: str) -> None:
    def limits(call: Call, project_id: str) -> Row:
        return {name: call.cloud.quota(project_id, f"{service}.{name}") for name in QUOTAS[service]}

    @route("GET", "/os-quota-sets/{}")
    def show(call: Call, project_id: str) -> Row:
        if project_id != call.project_id:
            call.require_admin("quota-sets:show")
        return {"quota_set": {"id": project_id, **limits(call, project_id)}}

    @route("GET", "/os-quota-sets/{}/defaults")
    def defaults(call: Call, project_id: str) -> Row:
        return {"quota_set": {"id": project_id, **limits(call, "")}}  # No project has the empty id.

    @route("PUT", "/os-quota-sets/{}")
    def update(call: Call, project_id: str) -> Row:
        call.require_admin("quota-sets:update")
        given = call.section("quota_set")
        given.pop("force", None)  # A limit may be set below what is in use either way.
        shape = checks.record(dict.fromkeys(QUOTAS[service], checks.integer(-1)))
        for name, limit in checks.checked("quota_set", given, shape).items():
            call.cloud.set_quota(project_id, f"{service}.{name}", limit)
        return {"quota_set": limits(call, project_id)}

    @route("DELETE", "/os-quota-sets/{}")
    def reset(call: Call, project_id: str) -> Reply:
        call.require_admin("quota-sets:delete")
        call.cloud.reset_quotas(project_id, service, QUOTAS[service])
        return Reply(202 if service == "compute" else 200)

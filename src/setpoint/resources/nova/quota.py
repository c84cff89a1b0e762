"""OS::Nova::Quota"""

from collections.abc import Mapping
from dataclasses import replace

from setpoint.model.cloud import CloudError
from setpoint.model.steps import ReadContext
from setpoint.model.values import Json
from setpoint.resources.rest_quota import LIMIT, QuotaType, limits

_INJECTED = replace(LIMIT, status="deprecated")


class Quota(QuotaType):
    """A project's limits in Nova.

    Requests name no microversion, since only the oldest know every limit.
    """

    name = "OS::Nova::Quota"
    properties = limits(
        cores="virtual CPUs in all servers together",
        instances="servers",
        ram="MiB of memory in all servers together",
        key_pairs="key pairs for each user",
        metadata_items="metadata keys on one server",
        server_groups="server groups",
        server_group_members="servers in one group",
        fixed_ips="fixed IPs of the former nova-network",
        floating_ips="floating IPs of the former nova-network",
        security_groups="security groups of the former nova-network",
        security_group_rules="rules in a group of the former nova-network",
    ) | {
        "injected_files": _INJECTED.described("The most files in a server's `personality`."),
        "injected_file_content_bytes": _INJECTED.described("The most bytes in a `personality` file."),
        "injected_file_path_bytes": _INJECTED.described(
            "The most bytes in the path of a `personality` file."
        ),
    }
    service, path, envelope = "compute", "/os-quota-sets", "quota_set"

    async def read(self, context: ReadContext, wanted: frozenset[str]) -> Mapping[str, Json] | None:
        try:
            return await super().read(context, wanted)
        except CloudError as error:
            if error.status == 400 and "not a valid project" in error.message:
                return None
            raise

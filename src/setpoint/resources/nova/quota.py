"""OS::Nova::Quota"""

from collections.abc import Mapping
from dataclasses import replace

from setpoint.model.cloud import CloudError
from setpoint.model.steps import ReadContext
from setpoint.model.values import Json
from setpoint.resources.rest_quota import LIMIT, QuotaType, limits

_INJECTED = ("injected_files", "injected_file_content_bytes", "injected_file_path_bytes")


class Quota(QuotaType):
    """A project's limits in Nova.

    Requests name no microversion, since only the oldest know every limit.
    """

    name = "OS::Nova::Quota"
    properties = limits(
        *(
            "cores",
            "instances",
            "ram",
            "key_pairs",
            "metadata_items",
            "server_groups",
            "server_group_members",
        ),
        *("fixed_ips", "floating_ips", "security_groups", "security_group_rules"),
    ) | dict.fromkeys(_INJECTED, replace(LIMIT, status="deprecated"))
    service, path, envelope = "compute", "/os-quota-sets", "quota_set"

    async def read(self, context: ReadContext, wanted: frozenset[str]) -> Mapping[str, Json] | None:
        try:
            return await super().read(context, wanted)
        except CloudError as error:
            if error.status == 400 and "not a valid project" in error.message:
                return None
            raise

"""The requests of Zun's that take their arguments in the query."""

import json

from setpoint.model.cloud import Cloud, Query
from setpoint.model.values import Json

SERVICE = "application-container"
VERSION = "1.36"
"""The first with `tty`. Train has it."""


async def post(cloud: Cloud, path: str, query: Query, body: Json = None) -> Json:
    headers = {"OpenStack-API-Version": f"container {VERSION}", "Content-Type": "application/json"}
    answer = await cloud.service(SERVICE).exchange("POST", path, query, headers=headers, body=body)
    return json.loads(answer.content or "null")

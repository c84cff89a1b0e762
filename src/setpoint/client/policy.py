"""`--policy-command`: a shell command that is given each plan, and may block it."""

import asyncio
import json
import subprocess

from setpoint.engine.views.plans import login_report, plan_report
from setpoint.model.cloud import Login
from setpoint.model.plans import Plan

_MOST_QUOTED = 4000


async def check_policy(command: str, login: Login, plan: Plan) -> str | None:
    """Why the plan must not be applied. A command that cannot be run, or that crashes, blocks it too."""
    document = json.dumps(plan_report(plan) | login_report(login), default=str).encode()
    process = await asyncio.create_subprocess_shell(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    )
    output, _ = await process.communicate(document)
    if not process.returncode:
        return None
    said = "; ".join(filter(None, map(str.strip, output.decode(errors="replace").splitlines())))
    reason = said[:_MOST_QUOTED] + " ..." * (len(said) > _MOST_QUOTED) or "it gave no reason"
    return f"The policy command refuses this plan, with status {process.returncode}: {reason}"

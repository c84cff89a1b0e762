"""What an administrator's requests need, to see another project's objects.

Without it, Nova and Cinder list the administrator's own project, and Designate and Zun deny that an
object exists.
"""

from setpoint.model.cloud import Login, Query

_OF_THE_PROJECT = {("compute", "/servers"), ("block-storage", "/volumes")}
# A copy belongs to whoever made it, who may be an administrator too.
_OF_ANY_PROJECT = {("block-storage", "/snapshots"), ("block-storage", "/backups")}


def filters(login: Login, service: str, path: str) -> Query:
    """What to add to the query of a listing."""
    collection = service, path.removesuffix("/detail")
    if login.is_visiting and collection in _OF_THE_PROJECT:
        return {"all_tenants": "1", "project_id": login.project_id}
    return {"all_tenants": "1"} if login.is_visiting and collection in _OF_ANY_PROJECT else {}


def query(login: Login, service: str, method: str) -> Query:
    """What to add to the query of any request."""
    is_zun = service == "application-container" and method in ("GET", "DELETE")
    return {"all_projects": "true"} if login.is_visiting and is_zun else {}


def headers(login: Login, service: str) -> dict[str, str]:
    return {"X-Auth-Sudo-Project-ID": login.project_id} if login.is_visiting and service == "dns" else {}

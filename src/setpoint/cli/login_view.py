"""Says which cloud, region and project a command is about to change."""

from setpoint.cli.output import say, styled
from setpoint.model.cloud import Login
from setpoint.model.values import Json


def place_of(login: Login) -> str:
    """Such as "Cloud prod, region RegionOne, project web"."""
    return styled(login.source.place(login.auth_url, login.region, login.project_name or login.project_id))


def show_login(login: Login, *, err: bool = False) -> None:
    """The lines that stand above a plan."""
    say(place_of(login), err=err)
    warn_of_overrides(login, err=err)


def warn_of_overrides(login: Login, *, err: bool = True) -> None:
    for warning in login.source.warnings():
        say(f"{styled('warning:', 'yellow', bold=True)} {styled(warning)}", err=err)


def login_report(login: Login) -> dict[str, Json]:
    """The key `cloud` of a plan's JSON."""
    place = {
        "name": login.source.cloud_name or None,
        "auth_url": login.auth_url,
        "region": login.region,
        "project_id": login.project_id,
        "project_name": login.project_name,
        "overridden_by": list(login.source.overridden_by),
    }
    return {"cloud": place}

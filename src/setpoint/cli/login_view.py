"""Says which cloud, region and project a command is about to change."""

from setpoint.cli.output import say, styled
from setpoint.model.cloud import Login


def place_of(login: Login) -> str:
    """Such as "Cloud prod, region RegionOne, project web"."""
    return styled(login.source.place(login.auth_url, login.region, login.project_name or login.project_id))


def login_lines(login: Login) -> list[str]:
    """The lines that stand above a plan."""
    warnings = (
        f"{styled('warning:', 'yellow', bold=True)} {styled(each)}" for each in login.source.warnings()
    )
    return [place_of(login), *warnings]


def show_login(login: Login, *, err: bool = False) -> None:
    say("\n".join(login_lines(login)), err=err)


def warn_of_overrides(login: Login) -> None:
    for line in login_lines(login)[1:]:
        say(line, err=True)

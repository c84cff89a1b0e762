"""Says which cloud, region and project a command is about to change."""

from setpoint.cli.output import say, say_warning, styled, warning_line
from setpoint.model.cloud import Login


def place_of(login: Login) -> str:
    """Such as "Cloud prod, region RegionOne, project web"."""
    return styled(login.source.place(login.auth_url, login.region, login.project_name or login.project_id))


def login_lines(login: Login) -> list[str]:
    """The lines that stand above a plan."""
    return [place_of(login), *map(warning_line, login.source.warnings())]


def show_login(login: Login, *, err: bool = False) -> None:
    say("\n".join(login_lines(login)), err=err)


def warn_of_overrides(login: Login) -> None:
    for warning in login.source.warnings():
        say_warning(warning)

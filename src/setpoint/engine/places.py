"""A problem as one line, for where the template cannot be shown beside it."""

from setpoint.model.problems import Problem


def with_place(problem: Problem) -> str:
    at = problem.position
    return f"{problem.message} ({at.file.rpartition('/')[2]}, line {at.line})" if at else problem.message

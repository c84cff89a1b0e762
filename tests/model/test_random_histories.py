"""Random commands, edits, faults and kills, after each of which the promises must still hold."""

import pytest

from tests.model.course import play
from tests.model.history import new_history

QUICK, IN_CI, ALL = 3, 60, 2000


def marks(seed):
    return [] if seed < QUICK else pytest.mark.slow if seed < IN_CI else pytest.mark.long


@pytest.mark.parametrize("seed", [pytest.param(seed, marks=marks(seed)) for seed in range(ALL)])
def test_history(seed, tmp_path):
    with new_history(seed, tmp_path) as history:
        for _ in play(history):
            if history.findings:
                pytest.fail("\n".join(history.findings), pytrace=False)

"""The stored form of a host's and an eviction's status."""

import json

import pytest

from setpoint.hosts.conditions import Kind
from setpoint.hosts.status import EvictionStatus, HostStatus, Move, Phase, Reason, dump
from setpoint.model.problems import SetpointError

CONDITION = {
    "type": "Onboarding",
    "status": "True",
    "reason": "Testing",
    "message": "Testing cmp1",
    "lastTransitionTime": "2026-01-02T03:04:05Z",
}


@pytest.mark.parametrize(
    ("result", "passed"),
    [
        ("", False),
        ("The smoke test passed", True),
        ("The smoke test passed, by booting alone: Nova's fake driver runs no guest", True),
        ("The smoke test failed: No valid host was found", False),
    ],
)
def test_a_host_status_of_0_1_opens_whole(result, passed):
    stored = {
        "hypervisorId": "h",
        "serviceId": "s",
        "internalIp": "192.0.2.1",
        "aggregates": [{"name": "a", "uuid": "u"}],
        "traits": ["CUSTOM_A"],
        "evicted": True,
        "inMaintenance": True,
        "testStartedAt": 0,
        "testResult": result,
        "providerIds": ["p"],
        "lastHeartbeat": "then",
        "conditions": [CONDITION],
    }
    status = HostStatus.load(stored | {"writtenByAnother": 1})
    assert status.conditions.reason(Kind.ONBOARDING) == "Testing"
    assert dump(status) == stored | {"testPassed": passed, "admitted": False, "adopted": False}


@pytest.mark.parametrize(
    ("detail", "reason"), [("it is busy: rebooting", "Busy"), ("confirming", "Confirming"), ("to cmp2", "")]
)
def test_an_eviction_status_of_0_1_opens_whole(detail, reason):
    move = {"id": "a", "name": "web", "phase": "Moving", "method": "cold", "attempts": 1, "givenUp": False}
    move |= {"since": 1.5, "detail": detail}
    stored = {
        "hypervisorServiceId": "s",
        "outstandingInstances": ["a"],
        "outstandingRamMb": 512,
        "moves": [move],
        "stoppedInstances": ["b"],
        "conditions": [],
    }
    assert dump(EvictionStatus.load(stored)) == stored | {
        "moves": [move | {"reason": reason, "failedAt": [], "exhausted": []}]
    }


def test_a_code_does_not_depend_on_the_words_beside_it():
    moves = [Move("a", phase=Phase.MOVING, reason=Reason.BUSY, group=""), Move("b", detail="confirming")]
    for status in (EvictionStatus(moves=moves), HostStatus(test_result="Fine", test_passed=True)):
        assert type(status).load(json.loads(json.dumps(dump(status)))) == status


def test_a_malformed_status_names_its_field():
    with pytest.raises(SetpointError, match=r"moves\[0\]\.attempts"):
        EvictionStatus.load({"moves": [{"id": "a", "attempts": "many"}]})

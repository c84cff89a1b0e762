import asyncio
import json
import time

import pytest

from setpoint.model.callbacks import CallbackConfig
from setpoint.model.problems import InvalidInput
from setpoint.store import guests
from tests.support.guests import kill, outputs, reaches, ref, resource
from tests.support.rig import actions, bundle


def waiting(count=1, timeout=30, transport="TOKEN_SIGNAL", **more):
    handle = resource("WaitConditionHandle", signal_transport=transport)
    wait = resource("WaitCondition", handle=ref("handle"), count=count, timeout=timeout)
    shown = outputs(data="wait.data", signal="handle.signal")
    return bundle({"handle": handle, "wait": wait, **more}, outputs=shown)


async def test_each_sender_counts_once_and_a_late_signal_changes_nothing(rig, guest, begin):
    up = begin(rig.up(waiting(count=2)))
    for data in ("first", "again"):
        assert await guest.signal("handle", {"id": "a", "data": data}) == 200
    await asyncio.sleep(0.1)
    assert not up.done()
    assert await guest.signal("handle") == 200
    await up
    assert await guest.signal("handle", {"id": "late", "status": "FAILURE"}) == 200
    assert json.loads((await rig.outputs())["data"]) == {"a": "again", "2": None}
    assert await rig.attempt(waiting(count=2)) is None


async def test_an_early_signal_counts_and_a_higher_count_waits_for_more(rig, guest, begin):
    await rig.up({"handle": resource("WaitConditionHandle")})
    await guest.signal("handle")
    await rig.up(waiting())
    up = begin(rig.up(waiting(count=2)))
    await reaches(rig, "wait", "UPDATE_IN_PROGRESS")
    await guest.signal("handle")
    await up


async def test_a_timeout_says_how_many_came_and_those_still_count_next_time(rig, guest, begin):
    up = begin(rig.attempt(waiting(count=2, timeout=1)))
    await guest.signal("handle")
    assert (await up).failures == {"wait": "Timed out after 1 seconds: 1 of 2 signals came."}
    await guest.signal("handle")
    assert actions(await rig.up(waiting(count=2, timeout=1))) == {"wait": "replace"}


async def test_the_end_of_the_operation_or_a_failure_elsewhere_ends_the_wait(rig, guest):
    result = await rig.attempt(waiting(count=3), timeout_minutes=0.005)
    assert "timed out after 0.005 minutes: 0 of 3 signals came" in result.reason
    result = await rig.attempt(waiting(bad=resource("TestResource", fail=True)))
    assert result.reason.startswith("bad: ")
    assert result.failures["wait"] == "Stopped waiting, since bad failed: 0 of 1 signals came."


async def test_a_failure_shows_the_reason_made_harmless_and_is_not_held_against_the_next_try(
    rig, guest, begin
):
    up = begin(rig.attempt(waiting()))
    token = (await guest.instance("handle")).callback.token
    await guest.signal("handle", {"status": "FAILURE", "reason": f"disk \x1b[2Jfull\r\n{token}"})
    assert r"disk \x1b[2Jfull\r\n" in (await up).reason
    assert token[-64:] not in json.dumps(rig.events())
    up = begin(rig.up(waiting()))
    await reaches(rig, "wait", "CREATE_IN_PROGRESS")
    await guest.signal("handle")
    await up


async def test_a_kill_keeps_the_signals_and_the_deadline(rig, guest, begin):
    up = begin(rig.up(waiting(count=2)))
    await reaches(rig, "wait", "CREATE_IN_PROGRESS")
    await guest.signal("handle")
    await kill(up)
    deadline = rig.instance("wait").data["deadline"]
    resume = begin(rig.call("resume"))
    await asyncio.sleep(0.2)
    assert rig.instance("wait").data["deadline"] == deadline
    await kill(resume)
    await guest.signal("handle")
    assert (await rig.call("resume")).succeeded


@pytest.mark.slow
async def test_cloudformation_takes_what_cfn_signal_sends_and_an_update_handle_waits_again(rig, guest, begin):
    wait = resource("AWS::CloudFormation::WaitCondition", Handle=ref("handle"), Timeout=30)
    shown = outputs(data="wait.Data") | {"url": {"value": ref("handle")}}
    source = bundle({"handle": resource("UpdateWaitConditionHandle"), "wait": wait}, outputs=shown)
    body, urls = {"Status": "SUCCESS", "Reason": "done", "UniqueId": "one", "Data": "ok"}, []
    for _ in range(2):
        up = begin(rig.up(source))
        await reaches(rig, "wait", "CREATE_IN_PROGRESS")
        urls.append((await rig.outputs())["url"])
        assert (await guest.send(urls[-1], {"Status": "SUCCESS"}, method="PUT"))[0] == 400
        assert (await guest.send(urls[-1], body, method="PUT"))[0] == 200
        await up
        assert (await rig.outputs())["data"] == '{"one": "ok"}'
    assert (await guest.send(urls[0], body, method="PUT"))[0] == 403


async def test_only_the_resources_own_living_credential_is_taken(rig, guest):
    await rig.up({name: resource("WaitConditionHandle") for name in ("one", "other")})
    one, other = (rig.instance(name).callback for name in ("one", "other"))
    signed = one.signed_url("waitcondition")
    refused = {
        (one.endpoint, None): 401,
        (one.endpoint, one.token[:-1] + "x"): 401,
        (one.endpoint, other.token): 403,
        (signed[:-1] + "x", None): 403,
        (signed.replace("/one?", "/other?"), None): 403,
        (signed.replace(one.key, other.key), None): 403,
        (signed.replace(one.key, "%00%ff"), None): 403,
        (one.signed_url("metadata").replace("/metadata/", "/signal/"), None): 403,
    }
    assert {(url, token): (await guest.send(url, token=token))[0] for url, token in refused} == refused
    assert rig.store.guests.signals(one.key) == rig.store.guests.signals(other.key) == []

    assert (await guest.send(signed))[0] == 200
    assert one.secret.encode() not in b"".join(
        path.read_bytes() for path in rig.state.parent.glob("state.db*") if path.is_file()
    )
    await rig.up({"other": resource("WaitConditionHandle")})
    assert [(await guest.send(signed))[0], (await guest.send(one.endpoint, token=one.token))[0]] == [403, 401]
    assert rig.store.guests.signals(one.key) == []


async def test_a_malformed_or_oversized_signal_is_refused_and_not_kept(rig, guest, monkeypatch):
    await rig.up({"handle": resource("WaitConditionHandle")})
    bodies = ["{", "[1]", '{"status": "MAYBE"}', '{"status": []}', '{"colour": 1}', '{"data": NaN}', b"\xff{"]
    bodies += ["[" * 100_000, '{"data": ' + "[" * 200 + "]" * 200 + "}", '{"unset_hook": "pre-create"}']
    assert {await guest.signal("handle", content=each) for each in bodies} == {400}
    assert await guest.signal("handle", {"data": "x" * 2**20}) == 413
    assert await guest.signal("handle", method="GET") == 405
    assert rig.store.guests.signals(rig.instance("handle").id) == []
    monkeypatch.setattr(guests, "MOST_SIGNALS", 1)
    assert [await guest.signal("handle", {"data": "\0\ud800"}) for _ in range(2)] == [200, 400]


async def test_the_login_of_heat_signal_gives_a_token_for_its_url(rig, guest, begin):
    up = begin(rig.up(waiting(transport="HEAT_SIGNAL")))
    await guest.instance("handle")
    how = json.loads((await rig.outputs())["signal"])

    async def log_in(password):
        identity = {"password": {"user": {"id": how["user_id"], "password": password}}}
        async with guest.session.post(
            f"{how['auth_url']}/auth/tokens", json={"auth": {"identity": identity}}
        ) as reply:
            return reply.headers.get("X-Subject-Token")

    assert [await log_in("wrong"), await log_in(["no text"])] == [None, None]
    await guest.send(how["alarm_url"], token=await log_in(how["password"]))
    await up


async def test_a_plan_says_what_is_missing_or_wrong(rig):
    with pytest.raises(InvalidInput, match="handle waits for a guest's signal") as refusal:
        await rig.plan(waiting())
    assert "signal URL" in refusal.value.problems[0].suggestion
    rig.callback_config = CallbackConfig("http://127.0.0.1:8005")
    with pytest.raises(InvalidInput, match="handle is not a wait condition handle"):
        await rig.plan(waiting(handle=resource("None")))


async def test_a_delay_that_is_killed_waits_only_for_what_is_left(rig, begin):
    source = {"delay": resource("Delay", min_wait=0.4, max_jitter=0.1)}
    up = begin(rig.up(source))
    await reaches(rig, "delay", "CREATE_IN_PROGRESS")
    await kill(up)
    delay = rig.instance("delay")
    assert delay.data["until"] >= delay.created_at + 0.4
    await rig.up(source)
    assert rig.instance("delay").data["until"] == delay.data["until"] <= time.time()

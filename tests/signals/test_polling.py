"""CloudFormation's DescribeStackResource. test_real_guests.py has the real clients."""

import base64
import hmac
import json
from urllib.parse import quote, urlencode, urlsplit
from xml.etree import ElementTree

from tests.support.guests import outputs, ref, resource
from tests.support.rig import STACK, bundle


async def describe(guest, key, secret, name, **changed):
    url = f"{guest.rig.callback_config.signal_url}/v1/"
    asked = {
        "Action": "DescribeStackResource",
        "StackName": STACK,
        "LogicalResourceId": name,
        "AWSAccessKeyId": key,
    }
    query = urlencode(sorted((asked | changed).items()), quote_via=quote)
    digest = hmac.digest(secret.encode(), f"GET\n{urlsplit(url).netloc}\n/v1/\n{query}".encode(), "sha256")
    status, text = await guest.send(
        f"{url}?{query}&{urlencode({'Signature': base64.b64encode(digest)})}", method="GET"
    )
    return json.loads(ElementTree.fromstring(text).findtext(".//Metadata")) if status == 200 else status


async def test_a_server_reads_its_own_metadata_alone(rig, guest):
    await rig.up({name: resource("DeployedServer") | {"metadata": {"is": f"<{name}\x01>"}} for name in "ab"})
    a, b = (rig.instance(name).callback for name in "ab")
    assert (await describe(guest, a.key, a.token, "a"))["is"] == "<a\x01>"
    assert await describe(guest, a.key, a.token, "b") == 403
    assert await describe(guest, a.key, b.token, "a") == 403
    assert await describe(guest, a.key, a.token, "a", StackName="other") == 403
    assert await describe(guest, a.key, a.token, "a", Action="DeleteStack") == 400


async def test_an_access_key_reads_what_its_users_policy_allows_now(rig, guest):
    def source(allowed):
        resources = {name: resource("None") | {"metadata": {"is": name}} for name in "ab"} | {
            "policy": resource("AccessPolicy", AllowedResources=[allowed]),
            "user": resource("AWS::IAM::User", Policies=[ref("policy")]),
            "key": resource("AWS::IAM::AccessKey", UserName=ref("user")),
        }
        return bundle(
            resources, outputs=outputs(secret="key.SecretAccessKey") | {"key": {"value": ref("key")}}
        )

    await rig.up(source("a"))
    given = await rig.outputs()
    assert [await describe(guest, **given, name=name) for name in "abc"] == [{"is": "a"}, 403, 403]
    await rig.up(source("b"))
    assert [await describe(guest, **given, name=name) for name in "ab"] == [403, {"is": "b"}]

import pytest

from setpoint.store.store import Store
from tests.support.guests import guest_of, outputs, ref, resource
from tests.support.rig import bundle

pytestmark = pytest.mark.slow


async def test_signals_and_deployments_are_kept_in_postgresql_too(rig, postgresql, tmp_path, begin):
    resources = {
        "server": resource("DeployedServer"),
        "deployment": resource("SoftwareDeployment", server=ref("server")),
        "handle": resource("WaitConditionHandle"),
        "wait": resource("WaitCondition", handle=ref("handle"), timeout=60),
    }
    with Store(postgresql.new_database(), tmp_path / "key") as rig.store:
        async with guest_of(rig) as guest:
            up = begin(rig.up(bundle(resources, outputs=outputs(said="deployment.deploy_stdout"))))
            await guest.signal("handle", {"data": "\0"})
            await guest.answer(await guest.asked("CREATE"), deploy_stdout="\0é")
            await up
            assert await rig.outputs() == {"said": "\0é"}
            key = rig.instance("handle").id
            await rig.destroy()
            assert rig.store.guests.signals(key) == []

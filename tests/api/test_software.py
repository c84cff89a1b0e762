"""Software configs and deployments."""

from tests.support.samples import resource


def new_config(client, **fields):
    return client("POST", "/software_configs", fields)["software_config"]["id"]


def test_a_deployment_holds_its_config(demo):
    late, early = (
        new_config(demo, name="z"),
        new_config(demo, name="a", inputs=[{"name": "port", "value": 80}]),
    )
    made = [
        demo("POST", "/software_deployments", {"config_id": each, "server_id": "s"}) for each in (late, early)
    ]
    metadata = demo.get("/software_deployments/metadata/s")["metadata"]
    assert [each["id"] for each in metadata] == [early, late]
    assert metadata[0]["inputs"] == [{"name": "port", "type": "String", "description": "", "value": 80}]
    assert demo.get("/software_deployments", server_id="other") == {"software_deployments": []}
    assert [each["id"] for each in demo.get("/software_configs", marker=early)["software_configs"]] == [late]

    deployment = f"/software_deployments/{made[0]['software_deployment']['id']}"
    demo("PUT", deployment, {"output_values": {"a": 1}})
    shown = demo("PUT", deployment, {"status": "COMPLETE"})["software_deployment"]
    assert (shown["status"], shown["output_values"]) == ("COMPLETE", {"a": 1})
    demo.refused("DELETE", f"/software_configs/{late}")
    demo("DELETE", deployment, status=204)
    demo("DELETE", f"/software_configs/{late}", status=204)
    demo.refused("GET", f"/software_configs/{late}", status=404)
    demo.refused("POST", "/software_configs", {"inputs": [{"name": "a", "type": "Colour"}]})


def test_stacks_and_the_api_see_each_others_configs_within_a_project(demo, client):
    own, foreign = new_config(demo, config="echo own"), new_config(client("alt"), config="echo foreign")
    mime = resource("OS::Heat::MultipartMime", parts=[{"config": own}, {"config": foreign}])
    made = demo.resources(demo.create({"mime": mime}))["mime"]["physical_resource_id"]
    text = demo.get(f"/software_configs/{made}")["software_config"]["config"]
    assert "echo own" in text
    assert "echo foreign" not in text
    assert {each["id"] for each in demo.get("/software_configs")["software_configs"]} == {own, made}
    assert "the resource mime" in demo.refused("DELETE", f"/software_configs/{made}")["message"]
    client("alt").refused("GET", f"/software_configs/{made}", status=404)

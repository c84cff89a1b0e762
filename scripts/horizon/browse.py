"""What a user does in Horizon: list, launch, topology, events, delete. It runs in Horizon's environment."""

import os
import shutil
import sys

from playwright.sync_api import expect, sync_playwright

TEMPLATE = """\
heat_template_version: wallaby
description: A web server with a disk.
parameters:
  flavor: {type: string, label: Flavor, constraints: [{allowed_values: [m1.tiny, m1.small]}]}
  password: {type: string, label: Database password, hidden: true}
resources:
  port: {type: OS::Neutron::Port, properties: {network: private}}
  web:
    type: OS::Nova::Server
    properties:
      image: cirros
      flavor: {get_param: flavor}
      networks: [{port: {get_resource: port}}]
      user_data: {get_param: password}
  disk: {type: OS::Cinder::Volume, properties: {size: 1}}
  mount:
    type: OS::Cinder::VolumeAttachment
    properties: {volume_id: {get_resource: disk}, instance_uuid: {get_resource: web}}
  keys: {type: OS::Heat::ResourceGroup, properties: {count: 2, resource_def: {type: OS::Heat::RandomString}}}
outputs:
  address: {description: Where it listens, value: {get_attr: [web, networks, private, 0]}}
"""


def browse(page, address):
    def save(name):
        expect(page.locator(".alert-danger:visible")).to_have_count(0, timeout=1)
        page.screenshot(path=f"{name}.png", animations="disabled")

    def tab(name, words):
        page.get_by_role("link", name=name, exact=True).last.click()
        expect(page.locator(".tab-pane.active")).to_contain_text(words)
        save(name.lower())

    region = os.environ["OS_REGION_NAME"]
    page.context.add_cookies([{"name": "services_region", "value": region, "url": address}])
    page.goto(f"{address}/auth/login/?next=/project/stacks/")
    page.fill("#id_username", os.environ["OS_USERNAME"])
    page.fill("#id_password", os.environ["OS_PASSWORD"])
    page.click("#loginBtn")
    page.wait_for_url(f"{address}/project/stacks/", wait_until="networkidle")
    expect(page.locator(".context-overview").first).to_contain_text(region, timeout=1000)

    page.click("#stacks__action_launch")
    page.select_option("#id_template_source", "raw", force=True)
    page.fill("#id_template_data", TEMPLATE)
    page.click("[type=submit][value=Next]")
    page.fill("#id_stack_name", "shop")
    page.fill("#id___param_password", "not-shown")
    if page.locator("#id_password").count():
        page.fill("#id_password", os.environ["OS_PASSWORD"])
    save("launch")
    page.click("[type=submit][value=Launch]")
    expect(page.locator("#stacks")).to_contain_text("Create Complete")
    save("list")

    page.get_by_role("link", name="shop", exact=True).click()
    expect(page.locator("#heat_resource_topology .node")).to_have_count(5)
    page.wait_for_timeout(3000)  # The graph is still settling.
    save("topology")
    tab("Overview", "******")
    tab("Resources", "OS::Cinder::VolumeAttachment")
    tab("Events", "Stack CREATE completed successfully")
    tab("Template", "A web server with a disk.")

    page.goto(f"{address}/project/stacks/", wait_until="networkidle")
    page.locator("#stacks tbody .themable-checkbox label").click()
    page.click("#stacks__action_delete")
    page.click(".modal .btn-danger >> visible=true")
    expect(page.locator("#stacks")).to_contain_text("No items to display")
    save("deleted")


with sync_playwright() as playwright:
    expect.set_options(timeout=120_000)
    page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
    page.on("pageerror", lambda error: print(f"Script error at {page.url}: {error.stack[:300]}", flush=True))
    page.set_viewport_size({"width": 1280, "height": 900})
    page.set_default_timeout(60_000)
    try:
        browse(page, sys.argv[1])
    except Exception:
        page.screenshot(path="failure.png")
        raise

"""An administrator's view of the sandbox or the lab, by a client other than the product's."""

import time

from openstack.config import OpenStackConfig

VERSIONS = {"compute": "2.74", "placement": "1.29"}
HOST, TASK = "OS-EXT-SRV-ATTR:host", "OS-EXT-STS:task_state"
_STATES = {"SHUTOFF": "os-stop", "PAUSED": "pause", "SUSPENDED": "suspend"}


def until(probe, seconds=60):
    """The first true answer."""
    deadline, pause = time.monotonic() + seconds, 0.005
    while not (answer := probe()):
        assert time.monotonic() < deadline, f"It waited {seconds} s in vain"
        time.sleep(pause := min(pause * 1.5, 0.5))
    return answer


class Fleet:
    def __init__(self, config):
        loader = OpenStackConfig(load_yaml_config=False, load_envvars=False)
        self.session = loader.get_one(**config).get_session()
        self.booted, self.groups = [], []

    def call(self, service, method, path, body=None, **query):
        headers = {"OpenStack-API-Version": f"{service} {VERSIONS[service]}"} if service in VERSIONS else {}
        url = self.session.get_endpoint(service_type=service).rstrip("/") + path
        answer = self.session.request(url, method, json=body, params=query, headers=headers)
        return answer.json() if answer.content and "json" in answer.headers["Content-Type"] else None

    def nova(self, *request, **query):
        return self.call("compute", *request, **query)

    def placement(self, *request, **query):
        return self.call("placement", *request, **query)

    def service(self, host):
        return next(
            iter(self.nova("GET", "/os-services", host=host, binary="nova-compute")["services"]), None
        )

    def change_service(self, host, **changes):
        self.nova("PUT", f"/os-services/{self.service(host)['id']}", changes)

    def provider(self, name):
        found = self.placement("GET", "/resource_providers", name=name)["resource_providers"]
        return found[0]["uuid"] if found else None

    def traits(self, host):
        return set(self.placement("GET", f"/resource_providers/{self.provider(host)}/traits")["traits"])

    def providers_of(self, consumer):
        return set(self.placement("GET", f"/allocations/{consumer}")["allocations"])

    def aggregates(self):
        return {each["name"]: each for each in self.nova("GET", "/os-aggregates")["aggregates"]}

    def membership(self, host):
        return {name for name, each in self.aggregates().items() if host in each["hosts"]}

    def aggregate(self, name, zone=None, hosts=(), **metadata):
        made = self.nova("POST", "/os-aggregates", {"aggregate": {"name": name, "availability_zone": zone}})
        path = f"/os-aggregates/{made['aggregate']['id']}/action"
        if metadata:
            self.nova("POST", path, {"set_metadata": {"metadata": metadata}})
        for host in hosts:
            self.nova("POST", path, {"add_host": {"host": host}})

    def group(self, policy):
        body = {"server_group": {"name": policy, "policy": policy}}
        self.groups.append(self.nova("POST", "/os-server-groups", body)["server_group"]["id"])
        return self.groups[-1]

    def boot(
        self, name, host, state="ACTIVE", *, group=None, on_volume=False, flavor="1", zone=None, metadata=None
    ):
        image = self.call("image", "GET", "/v2/images", name="cirros")["images"][0]["id"]
        root = {"boot_index": 0, "uuid": image, "source_type": "image", "destination_type": "volume"}
        root |= {"volume_size": 1, "delete_on_termination": True}
        server = {
            "name": name,
            "flavorRef": flavor,
            "networks": "none",
            "host": host,
            "metadata": metadata or {},
        }
        server |= {"block_device_mapping_v2": [root]} if on_volume else {"imageRef": image}
        server |= {"availability_zone": zone} if zone else {}
        hints = {"os:scheduler_hints": {"group": group}} if group else {}
        id = self.nova("POST", "/servers", {"server": server} | hints)["server"]["id"]
        self.booted.append(id)
        assert self.idle(id)["status"] == "ACTIVE"
        if state != "ACTIVE":
            self.act(id, {_STATES[state]: None})
        return id

    def fill(self, **counts):
        """Boots so many servers on each host. Gives the state that each must keep, by id."""
        return {
            self.boot(f"{host}-{n}", host): "ACTIVE" for host, count in counts.items() for n in range(count)
        }

    def counts(self, hosts):
        return [len(self.servers_on(host)) for host in hosts]

    def disabled(self):
        services = self.nova("GET", "/os-services", binary="nova-compute")["services"]
        return {each["host"]: each["disabled_reason"] for each in services if each["status"] == "disabled"}

    def set_inventory(self, provider, **inventories):
        path = f"/resource_providers/{provider}/inventories"
        found = self.placement("GET", path)
        self.placement("PUT", path, found | {"inventories": found["inventories"] | inventories})

    def remove_servers(self):
        for id in self.booted:
            self.nova("DELETE", f"/servers/{id}")
        until(lambda: not {each["id"] for each in self.nova("GET", "/servers")["servers"]} & {*self.booted})
        for id in self.groups:
            self.nova("DELETE", f"/os-server-groups/{id}")

    def act(self, id, action):
        self.nova("POST", f"/servers/{id}/action", action)
        return self.idle(id)

    def server(self, id):
        return self.nova("GET", f"/servers/{id}")["server"]

    def idle(self, id):
        return until(lambda: (found := self.server(id))["status"] != "BUILD" and not found[TASK] and found)

    def where(self, id):
        server = self.server(id)
        return server[HOST], server["status"]

    def servers_on(self, host):
        return {each["id"] for each in self.nova("GET", "/servers", host=host, all_tenants=1)["servers"]}

    def migrations(self, id):
        found = self.nova("GET", "/os-migrations", instance_uuid=id)["migrations"]
        return [(each["migration_type"], each["status"]) for each in reversed(found)]

    def populate(self, host, neighbour):
        """One server of each kind. Gives the state that each must keep, by id."""
        group = self.group("anti-affinity")
        self.boot("apart-0", neighbour, group=group)
        states = {self.boot(state.lower(), host, state): state for state in ("ACTIVE", "SHUTOFF", "PAUSED")}
        running = (self.boot("on-volume", host, on_volume=True), self.boot("apart-1", host, group=group))
        return states | dict.fromkeys(running, "ACTIVE")

    def assert_moved(self, states, host):
        """Each is elsewhere, as it was, and holds resources there alone."""
        for id, state in states.items():
            now, status = self.where(id)
            assert (now != host, status) == (True, state)
            assert self.providers_of(id) == {self.provider(now)}

    def assert_gone(self, host):
        assert (self.service(host), self.provider(host), self.membership(host)) == (None, None, set())

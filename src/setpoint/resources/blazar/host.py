"""OS::Blazar::Host"""

from collections.abc import Iterable, Mapping

from setpoint.model.capabilities import Naming
from setpoint.model.cloud import CloudError, Conflict
from setpoint.model.resource_type import Objection
from setpoint.model.schema import Attribute, Property
from setpoint.model.steps import Blocked, Context, ReadContext, State
from setpoint.model.values import Json, Properties, Value
from setpoint.resources.rest import RestType
from setpoint.resources.rest_finders import ByUniqueKey
from setpoint.resources.rest_links import as_texts


class Host(RestType, Naming):
    """An empty compute host, set aside for leases."""

    name = "OS::Blazar::Host"
    properties = {
        "name": Property("string", "The name or id of a hypervisor in Nova.", required=True),
        "extra_capability": Property("map", "Keys and values by which a lease can ask for this host."),
    }
    attributes = {
        "hypervisor_hostname": Attribute("string", "The hypervisor's name in Nova."),
        "hypervisor_type": Attribute("string", "The kind of hypervisor, such as `QEMU`."),
        "hypervisor_version": Attribute("integer", "The hypervisor's version, as one number."),
        "vcpus": Attribute("integer", "How many virtual CPUs it has."),
        "cpu_info": Attribute("map", "Its processors' model and features, which Blazar gives as text."),
        "memory_mb": Attribute("integer", "Its memory in MiB."),
        "local_gb": Attribute("integer", "Its disk in GiB."),
        "service_name": Attribute("string", "The host of its compute service."),
        "reservable": Attribute("boolean", "Whether Blazar takes it for healthy.", live=True),
        "status": Attribute("string", "Its status in Blazar, if it has one.", live=True),
        "trust_id": Attribute("string", "The trust with which Blazar manages it."),
        "extra_capability": Attribute(
            "map", "The values that it has for the declared capabilities.", live=True
        ),
        "created_at": Attribute("string", "When it was set aside."),
        "updated_at": Attribute("string", "When it last changed.", live=True),
    }
    service, path, envelope, listing_key = "reservation", "/os-hosts", "host", "hosts"
    finder, administrative = ByUniqueKey("name"), True
    not_fields = frozenset({"extra_capability"})

    def unsupported(self, properties: Properties, update_policy: Properties) -> Iterable[Objection]:
        if isinstance(extra := properties["extra_capability"], dict):
            for key in sorted(extra.keys() & {"id", "name"}):
                yield Objection(
                    f"Blazar takes '{key}' for the host, not for a capability", ("extra_capability", key)
                )

    def wrapped(self, body: Json) -> Json:
        """Only answers have an envelope."""
        return body

    def attribute(self, state: State, name: str) -> Value:
        if name == "extra_capability":  # Blazar puts them among the host's own fields.
            return {key: state.observed.get(key) for key in state.properties[name] or ()}
        return super().attribute(state, name)

    async def candidates(self, context: ReadContext, filters: Mapping[str, Json]) -> list[Json]:
        """Blazar takes a hypervisor's id, or a part of its name that no other hypervisor has."""
        name, hosts = str(filters["name"]), await self.listing(context.cloud)
        exact = [each for each in hosts if name in (str(each["id"]), each["hypervisor_hostname"])]
        meant = exact or [each for each in hosts if name in each["hypervisor_hostname"]]
        return [{**each, "name": name} for each in meant]

    async def post(self, context: Context, body: Json) -> str:
        return await super().post(context, {**as_texts(context.properties["extra_capability"]), **body})

    async def meaning(self, context: Context, error: CloudError, deleting: bool) -> Exception:
        """Blazar neither takes nor lets go a host that has servers, and keeps one that is reserved."""
        return Blocked(str(error)) if isinstance(error, Conflict) else error

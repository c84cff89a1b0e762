"""The routes that every Neutron collection has: list, show, create, update, delete and tags."""

from setpoint.sandbox.core import checks
from setpoint.sandbox.core.api import Call, Refusal, Reply
from setpoint.sandbox.core.clock import parse_time
from setpoint.sandbox.core.paging import listing, page
from setpoint.sandbox.core.store import Row
from setpoint.sandbox.neutron.collection import GENERATED, Collection, invalid, route
from setpoint.sandbox.neutron.security_groups import SECURITY_GROUPS, default_group

NOT_FILTERS = ("fields", "limit", "marker", "sort_key", "sort_dir", "page_reverse", "verbose")
TAG_FILTERS = ("tags", "tags-any", "not-tags", "not-tags-any")
# The most selective first.
INDEXES = (
    *("id", "description", "device_id", "port_id", "mac_address", "floating_ip_address", "name"),
    *("security_group_id", "network_id", "router_id", "subnetpool_id", "router:external", "project_id"),
)
TAG = checks.text(shortest=1)


def serve(collection: Collection) -> None:
    path, key = collection.path, collection.key

    @route("GET", path)
    def index(call: Call) -> Row:
        if collection is SECURITY_GROUPS:
            default_group(call.cloud, (call.admin and call.param("project_id")) or call.project_id)
        lookup = collection.table(call.cloud).get
        rows = _search(collection, call)
        found = page(call, rows, lookup, order=("id", "asc"), default=None, largest=None, unknown_marker=404)
        return listing(call, collection.plural, found, lambda row: _shown(collection, call, row))

    @route("POST", path)
    def create(call: Call) -> Reply:
        if isinstance(call.body, dict) and collection.plural in call.body:
            bodies = checks.list_of(checks.record({}, closed=False))
            items = checks.checked(collection.plural, call.body[collection.plural], bodies)
            made = [collection.create(call, item.get(key, item)) for item in items]
            return Reply(201, {collection.plural: [collection.view(call, row) for row in made]})
        return Reply(201, {key: collection.view(call, collection.create(call, call.section(key)))})

    @route("GET", path + "/{}")
    def show(call: Call, id: str) -> Row:
        return {key: _shown(collection, call, collection.get(call, id))}

    @route("PUT", path + "/{}")
    def update(call: Call, id: str) -> Row:
        row = _unchanged(call, collection.get_own(call, id, "update"))
        return {key: collection.view(call, collection.update(call, row, call.section(key)))}

    @route("DELETE", path + "/{}")
    def delete(call: Call, id: str) -> Reply:
        collection.delete(call, _unchanged(call, collection.get_own(call, id, "delete")))
        return Reply(204)

    if "tags" not in collection.without:
        _serve_tags(collection)


def serve_under(parent: Collection, collection: Collection) -> None:
    """For objects whose path starts with that of another. Each has that one's id as `_KEY_id`."""
    path, key, link = f"{parent.path}/{{}}{collection.path}", collection.key, f"_{parent.key}_id"

    def get(call: Call, parent_id: str, id: str) -> Row:
        parent.get(call, parent_id)
        row = collection.table(call.cloud).get(id)
        if row is None or row[link] != parent_id:
            raise Refusal(404, f"{collection.title} {id} could not be found.", f"{collection.title}NotFound")
        return row

    @route("GET", path)
    def index(call: Call, parent_id: str) -> Row:
        rows = collection.table(call.cloud).find(link, parent.get(call, parent_id)["id"])
        filters = {name: values for name, values in call.query.items() if name not in NOT_FILTERS}
        found = [row for row in rows if all(_matches(row, *each) for each in filters.items())]
        return {collection.plural: [_shown(collection, call, row) for row in found]}

    @route("POST", path)
    def create(call: Call, parent_id: str) -> Reply:
        parent.get_own(call, parent_id, "update")
        row = collection.create(call, call.section(key), **{link: parent_id})
        return Reply(201, {key: collection.view(call, row)})

    @route("GET", path + "/{}")
    def show(call: Call, parent_id: str, id: str) -> Row:
        return {key: _shown(collection, call, get(call, parent_id, id))}

    @route("PUT", path + "/{}")
    def update(call: Call, parent_id: str, id: str) -> Row:
        parent.get_own(call, parent_id, "update")
        return {
            key: collection.view(call, collection.update(call, get(call, parent_id, id), call.section(key)))
        }

    @route("DELETE", path + "/{}")
    def delete(call: Call, parent_id: str, id: str) -> Reply:
        parent.get_own(call, parent_id, "update")
        collection.delete(call, get(call, parent_id, id))
        return Reply(204)


def _serve_tags(collection: Collection) -> None:
    path = collection.path + "/{}/tags"

    def retag(call: Call, row: Row, tags: list[str]) -> Row:
        if len(set(tags)) > 50:
            raise Refusal(400, "A resource can have at most 50 tags.", "BadRequest")
        return {"tags": collection.touch(call.cloud, row, tags=sorted(set(tags)))["tags"]}

    def given(call: Call) -> list[str]:
        try:
            return list(
                checks.record({"tags": checks.list_of(TAG, unique=True)}, ["tags"])(call.body)["tags"]
            )
        except ValueError as error:
            raise invalid(str(error)) from None

    @route("GET", path)
    def index(call: Call, id: str) -> Row:
        return {"tags": collection.get(call, id)["tags"]}

    @route("PUT", path)
    def replace(call: Call, id: str) -> Row:
        return retag(call, collection.get_own(call, id, "update"), given(call))

    @route("DELETE", path)
    def clear(call: Call, id: str) -> Reply:
        retag(call, collection.get_own(call, id, "update"), [])
        return Reply(204)

    @route("PUT", path + "/{}")
    def add(call: Call, id: str, tag: str) -> Reply:
        row = collection.get_own(call, id, "update")
        retag(call, row, [*row["tags"], checks.checked("tag", tag, TAG)])
        return Reply(201)

    @route("DELETE", path + "/{}")
    def remove(call: Call, id: str, tag: str) -> Reply:
        row = collection.get_own(call, id, "update")
        if tag not in row["tags"]:
            raise Refusal(404, f"Tag {tag} could not be found.", "TagNotFound")
        retag(call, row, [each for each in row["tags"] if each != tag])
        return Reply(204)


def _unchanged(call: Call, row: Row) -> Row:
    expected = call.headers.get("if-match")
    if expected and expected != f"revision_number={row['revision_number']}":
        message = f"Constrained to {expected}, but current revision is {row['revision_number']}"
        raise Refusal(412, message, "RevisionNumberConstraintFailed")
    return row


def _shown(collection: Collection, call: Call, row: Row) -> Row:
    call.notice(row)
    view = collection.view(call, row)
    wanted = call.query.get("fields")
    return {name: view[name] for name in wanted if name in view} if wanted else view


def _search(collection: Collection, call: Call) -> list[Row]:
    filters = {
        "project_id" if name == "tenant_id" else name: values
        for name, values in call.query.items()
        if name not in NOT_FILTERS
    }
    known = {*collection.fields, *GENERATED, *TAG_FILTERS, *collection.extra_filters, "changed_since"}
    known -= {*collection.without, *collection.not_filters}
    if unknown := [name for name in filters if name not in known]:
        raise Refusal(400, f"{unknown} is invalid attribute for filtering")

    def matches(row: Row) -> bool:
        fields = row if all(name in row for name in filters) else row | collection.derived(call, row)
        return all(_matches(fields, name, values) for name, values in filters.items())

    rows = {row["id"]: row for row in _candidates(collection, call, filters)}
    return [
        row
        for row in rows.values()
        if collection.visible(call, row) and collection.readable(call, row) and matches(row)
    ]


def _candidates(collection: Collection, call: Call, filters: dict[str, list[str]]) -> list[Row]:
    table = collection.table(call.cloud)
    for name in INDEXES:
        if name in filters and all(filters[name]) and (name == "id" or table.indexes(name)):
            return table.find_any(name, filters[name])
        if name == "name" and "tags" in filters:
            return table.find("tags", filters["tags"][0].split(",")[0])
        if name == "name" and "fixed_ips" in filters:
            index = min(filters["fixed_ips"]).partition("=")[0]
            if index in ("ip_address", "subnet_id"):
                return table.find_any(index, _parts(filters["fixed_ips"])[index])
    return table.all() if call.admin else collection.reachable(call)


def _parts(values: list[str]) -> dict[str, list[str]]:
    parts: dict[str, list[str]] = {}
    for value in values:
        parts.setdefault(value.partition("=")[0], []).append(value.partition("=")[2])
    return parts


def _matches(row: Row, name: str, values: list[str]) -> bool:
    if name in TAG_FILTERS:
        present = [tag in row["tags"] for value in values for tag in value.split(",")]
        return (any(present) if name.endswith("any") else all(present)) != name.startswith("not")
    if name == "changed_since":
        return bool(parse_time(row["updated_at"]) >= checks.checked(name, values[0], parse_time))
    if name == "fixed_ips":
        return all(
            any(
                option in held["ip_address"] if part == "ip_address_substr" else held.get(part) == option
                for held in row["fixed_ips"]
                for option in options
            )
            for part, options in _parts(values).items()
        )
    held = row.get(name)
    texts = {str(each).lower() for each in (held if isinstance(held, list) else [held]) if each is not None}
    return any(value.lower() in texts for value in values)

"""AWS::S3::Bucket."""

from collections.abc import Iterable

from setpoint.model.capabilities import Naming
from setpoint.model.resource_type import Objection
from setpoint.model.schema import AllowedValues, Attribute, Property
from setpoint.model.steps import Context, State
from setpoint.model.values import Properties, Value
from setpoint.resources.swift.base import ContainerType, as_headers, header_name, unfit_headers

_ACCESS = (
    "Private",
    "PublicRead",
    "PublicReadWrite",
    "AuthenticatedRead",
    "BucketOwnerRead",
    "BucketOwnerFullControl",
)
_PAGES = {"IndexDocument": "x-container-meta-web-index", "ErrorDocument": "x-container-meta-web-error"}
_TAG, _ANYONE = "x-container-meta-s3-tag-", ".r:*"


class Bucket(ContainerType, Naming):
    """A Swift container with a generated name. It is deleted only when it is empty."""

    name = "AWS::S3::Bucket"
    alias_of = "OS::Swift::Container"
    properties = {
        "AccessControl": Property(
            "string",
            "Who may read: anyone for `PublicRead`, the project for `AuthenticatedRead`.",
            constraints=[AllowedValues(_ACCESS)],
        ),
        "WebsiteConfiguration": Property(
            "map",
            "Pages for Swift's static web server.",
            properties={
                "IndexDocument": Property("string", "The object that is served for a folder."),
                "ErrorDocument": Property(
                    "string", "How the names of the error pages end, after the status code."
                ),
            },
        ),
        "Tags": Property(
            "list",
            "Pairs that are kept in the container's metadata.",
            items=Property(
                "map",
                properties={
                    "Key": Property("string", "The tag's name.", required=True),
                    "Value": Property("string", "The tag's text.", required=True),
                },
            ),
        ),
    }
    attributes = {
        "DomainName": Attribute("string", "The host name of Swift's endpoint."),
        "WebsiteURL": Attribute("string", "The container's URL in Swift."),
    }

    def unsupported(self, properties: Properties, update_policy: Properties) -> Iterable[Objection]:
        if properties["AccessControl"] == "PublicReadWrite":
            message = "PublicReadWrite is not supported: Swift lets nobody write without a login."
            yield Objection(message, ("AccessControl",))
        yield from unfit_headers("WebsiteConfiguration", properties["WebsiteConfiguration"])
        yield from unfit_headers("Tags", _tags(properties["Tags"]))

    def headers(self, context: Context, properties: Properties) -> dict[str, str]:
        project, site = context.cloud.login.project_id, properties["WebsiteConfiguration"] or {}
        owner = f"{project}:{context.cloud.login.user_id}"
        readers = {"PublicRead": _ANYONE, "AuthenticatedRead": f"{project}:*"}
        return {
            "x-container-read": readers.get(properties["AccessControl"], owner),
            "x-container-write": owner,
            **{header: site[key] for key, header in _PAGES.items() if site.get(key)},
            **as_headers(_TAG, _tags(properties["Tags"])),
        }

    def live_properties(self, state: State) -> Properties:
        declared, live = state.properties, state.observed["headers"]
        public = _ANYONE in live.get("x-container-read", "").split(",")
        found: dict[str, Value] = {}
        if public != (declared["AccessControl"] == "PublicRead"):
            found["AccessControl"] = "PublicRead" if public else "Private"
        if site := declared["WebsiteConfiguration"]:
            found["WebsiteConfiguration"] = {
                key: live.get(header) if site[key] else site[key] for key, header in _PAGES.items()
            }
        if tags := declared["Tags"]:
            found["Tags"] = [tag | {"Value": live.get(header_name(_TAG, tag["Key"]), "")} for tag in tags]
        return {key: value for key, value in found.items() if value != declared[key]}


def _tags(declared: Value) -> dict[Value, Value]:
    listed = declared if isinstance(declared, list) else []
    return {tag["Key"]: tag["Value"] for tag in listed if isinstance(tag, dict)}

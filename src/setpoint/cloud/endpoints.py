"""Where each service is, and how to get there: its versioned root, proxy and TLS settings."""

import re
import ssl
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from urllib.parse import urlsplit

from keystoneauth1.access import AccessInfo
from keystoneauth1.exceptions import CatalogException
from openstack.config.cloud_region import CloudRegion
from requests.utils import DEFAULT_CA_BUNDLE_PATH

from setpoint.cloud.proxies import proxy_for
from setpoint.model.cloud import CloudError
from setpoint.model.problems import InvalidInput

# The one major version of each API that is spoken here. Knowing them saves a discovery request for each.
_ROOTS = {
    "alarm": "v2",
    "application-container": "v1",
    "baremetal": "v1",
    "block-storage": "v3/{project}",
    "compute": "v2.1",
    "container-infrastructure-management": "v1",
    "database": "v1.0/{project}",
    "dns": "v2",
    "identity": "v3",
    "image": "v2",
    "key-manager": "v1",
    "load-balancer": "v2",
    "message": "v2",
    "network": "v2.0",
    "orchestration": "v1/{project}",
    "reservation": "v1",
    "shared-file-system": "v2/{project}",
    "workflow": "v2",
}
_VERSION_AND_PROJECT = re.compile(r"/(v\d+(?:\.\d+)?)(/[^/]+)?$")


@dataclass(frozen=True)
class Endpoint:
    root: str
    proxy: str | None
    tls: ssl.SSLContext | bool

    @property
    def version_document(self) -> str:
        """The URL of the service's version document: its root without the project's id."""
        parts = urlsplit(self.root)
        return parts._replace(path=_VERSION_AND_PROJECT.sub(r"/\1", parts.path) + "/").geturl()

    @property
    def version_list(self) -> str:
        """The URL of the list of all its versions: its root without the version."""
        parts = urlsplit(self.root)
        return parts._replace(path=_VERSION_AND_PROJECT.sub("", parts.path) + "/").geturl()


class Endpoints:
    def __init__(self, settings: CloudRegion, access: AccessInfo, region: str) -> None:
        self._settings, self._access, self._region = settings, access, region
        self._is_remote = False
        self._urls: dict[str, str] = {}
        self.visiting: str | None = None
        """The project whose account in Swift is meant, if that is not the token's."""

    def for_region(self, region: str, ca_cert: str | None, insecure: bool) -> "Endpoints":
        """The endpoints of another region. Only the catalog is used: overrides are for the home region."""
        other = Endpoints(self._settings, self._access, region)
        other._is_remote, other.visiting = True, self.visiting
        if insecure or ca_cert:
            try:
                other._tls = ssl.create_default_context(cadata=ca_cert or None)
            except (ssl.SSLError, TypeError, ValueError):
                raise InvalidInput("ca_cert is not a certificate in PEM") from None
            if insecure:
                other._tls.check_hostname, other._tls.verify_mode = False, ssl.CERT_NONE
        return other

    def find(self, service_type: str) -> Endpoint:
        root = self.root_of(service_type)
        return Endpoint(root, proxy_for(root), self._tls if root.startswith("https:") else True)

    def root_of(self, service_type: str) -> str:
        if service_type not in self._urls:
            self._urls[service_type] = self._from_settings(service_type) or self._from_catalog(service_type)
        root = versioned_root(self._urls[service_type], service_type, self._access.project_id or "")
        if self.visiting and service_type == "object-store":
            # A container of the same name in the token's own account must not be taken for the stack's.
            if not (own := self._access.project_id) or own not in root:
                raise CloudError("The object store has no address for another project's account", 403)
            root = root.replace(own, self.visiting)
        return root

    def _from_settings(self, service_type: str) -> str:
        """The endpoint override, if any. Its placeholders are filled in as keystoneauth does."""
        url = "" if self._is_remote else self._settings.get_endpoint(service_type) or ""
        url = url.replace("%(project_id)s", self._access.project_id or "")
        return url.replace("%(user_id)s", self._access.user_id or "")

    def _from_catalog(self, service_type: str) -> str:
        settings = self._settings
        region = (not self._is_remote and settings.get_region_name(service_type)) or self._region
        interface = settings.get_interface(service_type) or "public"
        try:
            url = self._access.service_catalog.url_for(
                service_type=settings.get_service_type(service_type),
                service_name=settings.get_service_name(service_type),
                interface=interface,
                region_name=region or None,
            )
        except CatalogException:
            url = None
        if not url:
            raise CloudError(
                f"The cloud has no {service_type} service (region '{region}', interface '{interface}')",
                kind="EndpointNotFound",
            )
        return url

    @cached_property
    def _tls(self) -> ssl.SSLContext:
        """The TLS context. It trusts the same authorities as the login, REQUESTS_CA_BUNDLE included."""
        verify, certificate = self._settings.get_requests_verify_args()
        requests = self._settings.get_session().session
        verify = requests.merge_environment_settings("https://", {}, None, verify, None)["verify"]
        authorities = Path(verify if isinstance(verify, str) else DEFAULT_CA_BUNDLE_PATH)
        if verify and not certificate and authorities.is_file():
            return _trusting(authorities, authorities.read_bytes())
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        if not verify:
            context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        elif authorities.is_dir():
            context.load_verify_locations(capath=authorities)
        else:
            context.load_verify_locations(cafile=authorities)
        if certificate:
            context.load_cert_chain(*((certificate,) if isinstance(certificate, str) else certificate))
        return context


@lru_cache(maxsize=4)
def _trusting(authorities: Path, _content: bytes) -> ssl.SSLContext:
    """A context that logins share until the file changes, since loading it takes longer than a request."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.load_verify_locations(cafile=authorities)
    return context


def versioned_root(url: str, service_type: str, project_id: str) -> str:
    """The root of the API version in use. A catalog's URL may have that version, an older one, or none."""
    parts = urlsplit(url.rstrip("/"))
    if service_type not in _ROOTS:
        return parts.geturl()
    root = _ROOTS[service_type].format(project=project_id)
    listed = _VERSION_AND_PROJECT.search(parts.path)
    if listed is None:
        return f"{parts.geturl()}/{root}"
    version = root.partition("/")[0]
    return parts._replace(path=f"{parts.path[: listed.start()]}/{version}{listed[2] or ''}").geturl()

"""Ways of logging in, each with the project that it must reach."""

import json
from dataclasses import dataclass, field

from tests.logins import identity_provider as idp


@dataclass
class Way:
    project: str
    variables: dict = field(default_factory=dict)
    """Without their OS_, and in lower case."""
    cloud: dict | None = None
    """The cloud `mine` of clouds.yaml, which is then the one named."""
    secure: dict | None = None
    asked: tuple = ()
    """What the person is asked for: a password, a passcode or a visit."""
    overridden_by: tuple = ()
    cache: bool = False

    def environ(self, folder):
        variables = {f"OS_{name.upper()}": value for name, value in self.variables.items()}
        for kind, entry in (("CONFIG", self.cloud), ("SECURE", self.secure)):
            clouds = {"mine": entry, "other": {"auth": {}}} if entry else {}
            path = folder / f"{kind.lower()}.yaml"
            path.write_text(json.dumps({"clouds": clouds, "cache": {"auth": self.cache}}))
            variables[f"OS_CLIENT_{kind}_FILE"] = str(path)
        return variables


def without(settings, *keys):
    return {key: value for key, value in settings.items() if key not in keys}


class Ways:
    """Each public method gives a `Way`. `totp_url` and `federated_url` are of a Keystone that has those."""

    def __init__(self, account, provider, totp_url, federated_url):
        self.account, self.provider = account, provider
        self.totp_url, self.federated_url = totp_url, federated_url
        self.main, self.second = f"{account.name}-main", f"{account.name}-second"
        self.user = {"auth_url": account.auth_url, "username": account.name, "user_domain_name": "Default"}
        self.secret = {"password": account.password}
        self.common = {"region_name": "RegionOne", "interface": "public", "identity_api_version": "3"}
        self.by_name = {"project_name": self.main, "project_domain_name": "Default"}
        self.by_id = {"project_id": account.projects["main"]}
        self.horizon = {"auth": self.user | self.by_id | {"project_name": self.main}, **self.common}
        self.complete = {"auth": self.user | self.secret | self.by_name, **self.common}
        self.openrc = self.horizon["auth"] | self.secret | self.common | {"project_domain_id": "default"}
        self.credential = {
            "auth_url": account.auth_url,
            "application_credential_id": account.credential["id"],
            "application_credential_secret": account.credential["secret"],
        }

    def horizons_openrc(self):
        return Way("main", self.openrc)

    def openrc_with_no_password(self):
        return Way("main", without(self.openrc, "password"), asked=("password",))

    def openrc_with_no_domain(self):
        return Way("main", without(self.openrc, "project_id", "user_domain_name", "project_domain_id"))

    def openrc_with_a_default_domain(self):
        bare = without(self.openrc, "project_id", "user_domain_name", "project_domain_id")
        return Way("foreign", bare | {"default_domain": self.account.domain})

    def openrc_with_empty_variables(self):
        names = ("auth_type", "cloud", "cacert", "region_name", "project_domain_name", "user_id", "token")
        return Way("main", self.openrc | dict.fromkeys(names, ""))

    def old_openrc(self):
        old = {"tenant_name": self.second, "endpoint_type": "publicURL", "no_cache": "1", "cloudname": "over"}
        unversioned = {"auth_url": self.account.auth_url.removesuffix("v3")}
        return Way("second", without(self.openrc, "project_id", "project_name") | old | unversioned)

    def openrc_with_no_project(self):
        return Way("default", self.user | self.secret)

    def openrc_with_files_that_are_gone(self):
        return Way("main", self.openrc | {"cacert": "/absent/ca.pem"})

    def user_id(self):
        user = {"auth_url": self.account.auth_url, "user_id": self.account.user}
        return Way("main", user | self.secret | self.by_id | {"auth_type": "v3password"})

    def token(self):
        token = {"auth_type": "token", "auth_url": self.account.auth_url, "token": self.account.token()}
        return Way("second", token | {"project_id": self.account.projects["second"]})

    def trust(self):
        trustee = self.user | self.secret | {"user_domain_name": self.account.name}
        return Way("main", trustee | {"trust_id": self.account.trust()})

    def application_credential_openrc(self):
        return Way("main", self.credential | {"auth_type": "v3applicationcredential"})

    def application_credential_by_name(self):
        auth = without(self.credential, "application_credential_id") | {"application_credential_name": "ci"}
        return Way("main", cloud={"auth_type": "v3applicationcredential", "auth": self.user | auth})

    def horizons_clouds_yaml_asks(self):
        return Way("main", cloud=self.horizon, asked=("password",))

    def horizons_clouds_yaml_and_os_password(self):
        return Way("main", self.secret, self.horizon)

    def secure_yaml(self):
        return Way("main", cloud=self.horizon, secure={"auth": self.secret})

    def one_domain_for_user_and_project(self):
        auth = without(self.user, "user_domain_name") | self.secret | {"project_name": self.main}
        return Way("foreign", cloud={"auth": auth | {"domain_name": self.account.name}})

    def list_of_regions(self):
        cloud = without(self.complete, "region_name") | {"regions": ["Elsewhere", "RegionOne"]}
        return Way("main", {"region_name": "RegionOne"}, cloud, overridden_by=("OS_REGION_NAME",))

    def os_password_over_a_stale_one(self):
        stale = self.horizon | {"auth": self.horizon["auth"] | {"password": "stale"}}
        return Way("main", self.secret, stale, overridden_by=("OS_PASSWORD",))

    def os_project_name_over_a_name(self):
        return Way("second", {"project_name": self.second}, self.complete, overridden_by=("OS_PROJECT_NAME",))

    def os_tenant_id_over_a_name(self):
        variables = {"tenant_id": self.account.projects["second"]}
        return Way("second", variables, self.complete, overridden_by=("OS_TENANT_ID",))

    def os_project_name_under_an_id(self):
        return Way("main", self.secret | {"project_name": self.second}, self.horizon)

    def os_domains_over_others(self):
        variables = dict.fromkeys(("project_domain_name", "user_domain_name"), self.account.name)
        names = ("OS_PROJECT_DOMAIN_NAME", "OS_USER_DOMAIN_NAME")
        return Way("foreign", variables, self.complete, overridden_by=names)

    def openrc_that_agrees_with_the_cloud(self):
        return Way("main", self.complete["auth"] | self.common, self.complete)

    def empty_variables_beside_a_cloud(self):
        return Way("main", dict.fromkeys(("project_name", "password", "auth_type"), ""), self.complete)

    def setting_beside_auth(self):
        return Way(
            "main", cloud=self.horizon | {"auth": self.horizon["auth"] | {"password": "no"}} | self.secret
        )

    def totp(self):
        code = {"auth_type": "v3totp", "auth_url": self.totp_url, "passcode": self.account.passcode()}
        return Way("main", self.user | self.by_name | code)

    def password_and_totp_asked_for(self):
        methods = {"auth_type": "v3multifactor", "auth_methods": ["v3password", "v3totp"]}
        cloud = methods | {"auth": self.user | self.by_name | {"auth_url": self.totp_url}}
        return Way("main", cloud=cloud, asked=("password", "passcode"))

    def password_and_totp_in_variables(self):
        methods = {"auth_type": "v3multifactor", "auth_methods": "v3password,v3totp"}
        code = {"auth_url": self.totp_url, "passcode": self.account.passcode()}
        return Way("main", self.user | self.secret | self.by_name | methods | code)

    def oidc_device_code(self):
        return Way("main", cloud=self._oidc("v3oidcdeviceauthz"), asked=("visit",))

    def oidc_password(self):
        secrets = {"password": idp.PASSWORD, "client_secret": "plain"}
        return Way("main", secrets, self._oidc("v3oidcpassword", username=idp.USER))

    def oidc_client_credentials(self):
        return Way("main", cloud=self._oidc("v3oidcclientcredentials", client_secret=idp.CLIENT_SECRET))

    def oidc_access_token(self):
        auth = without(self._oidc("")["auth"], "client_id", "discovery_endpoint")
        return Way(
            "main", auth | {"auth_type": "v3oidcaccesstoken", "access_token": self.provider.access_token()}
        )

    def _oidc(self, auth_type, **more):
        keystone = {
            "auth_url": self.federated_url,
            "identity_provider": self.account.name,
            "protocol": "mapped",
        }
        discovery = f"{self.provider.url}/.well-known/openid-configuration"
        auth = keystone | self.by_id | {"client_id": idp.CLIENT, "discovery_endpoint": discovery} | more
        return {"auth_type": auth_type, "auth": auth}


NAMES = [name for name in vars(Ways) if not name.startswith("_")]
